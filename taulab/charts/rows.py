"""Turn a table into the rows of a chart.

The rows have fixed field names, and names from the data appear only as values, so none can reach a Vega expression.
"""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

Columns = str | Sequence[str] | None

UNKNOWN = "unknown"
NOT_MODELS = ("scripted", "synthetic")
_LINE = 40
# Values such as `a`, `none` or `200` mean nothing by themselves.
_PREFIXES = {"prompt_variant": "wording ", "persona": "persona ", "max_steps": "step cap ", "calls_per_turn": "calls: "}
# XML cannot hold control characters, and the direction marks reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


class ChartError(ValueError):
    """A table that the chart cannot be drawn from."""

    exit_code = 2


def as_frame(table: Any, *needed: Columns) -> pl.DataFrame:
    frame = table if isinstance(table, pl.DataFrame) else pl.DataFrame(table)
    missing = [name for columns in needed for name in as_list(columns) if name not in frame.columns]
    if missing:
        raise ChartError(f"The chart needs the column {missing[0]!r}; the table has {', '.join(frame.columns)}.")
    return frame


def as_list(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


def telling(frame: pl.DataFrame, columns: Columns, *, given: Columns = None) -> list[str]:
    """Those of the columns that tell rows apart which `given` and the earlier ones do not."""
    known, kept, groups = as_list(given), list[str](), 1
    if known:
        groups = frame.select(known).n_unique()
    for column in as_list(columns):
        if column not in known + kept and (finer := frame.select(*known, *kept, column).n_unique()) > groups:
            kept.append(column)
            groups = finer
    return kept


def row_names(frame: pl.DataFrame, columns: Columns) -> list[str]:
    """A name for each row, from the first column and those others that are needed to tell rows apart."""
    wanted = as_list(columns)
    if not wanted or frame.is_empty():
        return [""] * frame.height
    shown = [wanted[0], *telling(frame, wanted[1:], given=wanted[0])]
    return [
        " · ".join(_named(column, value) for column, value in row.items())
        for row in frame.select(shown).iter_rows(named=True)
    ]


def _named(column: str, value: Any) -> str:
    return "no user" if (column, value) == ("simulator", "none") else _PREFIXES.get(column, "") + printable(value)


def printable(value: Any) -> str:
    text = UNKNOWN if value is None else str(value)
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def wrap(name: str, width: int = _LINE) -> str:
    """Break between the parts of a name; in a part wider than a line, after punctuation; and last, inside a word."""
    lines, word = [""], rf"[^-/:_, ]{{1,{width}}}[-/:_,]? ?(?:· )?|."
    parts = re.split("(?<= · )", name)
    for piece in [piece for part in parts for piece in ([part] if len(part) <= width else re.findall(word, part))]:
        if lines[-1] and len((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(lines)


def chart_rows(frame: pl.DataFrame, *, text: dict[str, Columns], numbers: dict[str, str | None]) -> pl.DataFrame:
    """The rows that have the first of the `numbers`, under the field names given as keys.

    Two rows that would be drawn on the same spot are refused: one would hide the other.
    """
    rows = pl.DataFrame(
        [pl.Series(field, map(wrap, row_names(frame, columns)), dtype=pl.String) for field, columns in text.items()]
        + [
            frame[column].cast(pl.Float64).fill_nan(None).alias(field)
            if column in frame.columns and column is not None
            else pl.Series(field, [None] * frame.height, dtype=pl.Float64)
            for field, column in numbers.items()
        ]
    ).drop_nulls(next(iter(numbers)))
    if rows.is_empty():
        raise ChartError("There is nothing to draw: the table holds no estimate.")
    return rows


def require_distinct(rows: pl.DataFrame, *fields: str) -> None:
    if rows.select(fields).n_unique() < rows.height:
        raise ChartError("Several rows would be drawn in one place. Filter the table, or name the column that differs.")


def levels(rows: pl.DataFrame, field: str) -> list[str]:
    return rows[field].unique(maintain_order=True).to_list()


def inline(rows: pl.DataFrame) -> dict[str, Any]:
    """Chart data that keeps the panels in the order of the rows."""
    if "panel" in rows.columns:
        rows = rows.with_columns(panel_order=pl.col("panel").cast(pl.Enum(levels(rows, "panel"))).to_physical())
    return {"values": rows.to_dicts()}


def notice(frame: pl.DataFrame) -> str | None:
    """What a chart must say of itself when some of its rows are not measurements of a model."""
    origins = set(frame["origin"]) if "origin" in frame.columns else set()
    found = [origin for origin in NOT_MODELS if origin in origins]
    if not found:
        return None
    kinds = " and ".join(found)
    return f"Includes {kinds} episodes" if origins - set(found) else f"{kinds.capitalize()} episodes, not model results"
