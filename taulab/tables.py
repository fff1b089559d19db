"""Print a frame in each output format. Whatever a user or a model wrote stays text in all of them."""

import csv
import io
import json
import math
import re
import textwrap
import unicodedata
from collections.abc import Callable
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import polars as pl

from taulab.core.errors import InputError

__all__ = ["fitted_table", "latex_text", "plain_text", "render_table"]

# Control characters drive terminals, and the direction marks reorder the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$^]|(?<![^\W_])_|_(?![^\W_])")
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_GREEK = ("alpha", "beta", "gamma", "delta", "epsilon", "kappa", "mu", "pi", "rho", "sigma", "tau", "chi")
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # A row that opens with one of these would be read as an argument of the line break before it.
        **{character: "{" + character + "}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        **{unicodedata.lookup(f"greek small letter {name}"): f"$\\{name}$" for name in _GREEK},
        "Δ": r"$\Delta$",
        "²": r"$^2$",
        "×": r"$\times$",
        "−": "$-$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "≈": r"$\approx$",
    }
)


def render_table(frame: pl.DataFrame, format: str = "table") -> str:
    """The frame as `table` (for a terminal), `json`, `csv`, `markdown` or `latex`, with no final newline.

    `json` and `csv` keep every digit. The others round to four decimals and show null as a dash.
    """
    if format not in _RENDERERS:
        raise InputError(f"Unknown format {format!r}. Choose from {', '.join(_RENDERERS)}.")
    return _RENDERERS[format](frame)


def plain_text(text: str) -> str:
    """One line that a terminal prints as it is: control characters are spelt out."""
    return _INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _jsonable(value: Any) -> Any:
    match value:
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            return value.hex()
        case dict():
            return {str(key): _jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [_jsonable(item) for item in value]
    return value


def _json(frame: pl.DataFrame) -> str:
    rows = [json.dumps(_jsonable(row), default=str) for row in frame.iter_rows(named=True)]
    return "[\n" + ",\n".join(rows) + "\n]" if rows else "[]"


def _csv_field(value: Any) -> str:
    value = _jsonable(value)
    if value is None:
        return ""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False, default=str)
    # A spreadsheet would run such text as a formula; the apostrophe makes it show the text.
    return "'" + value if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


def _csv(frame: pl.DataFrame) -> str:
    lines = []
    for row in [frame.columns, *frame.iter_rows()]:
        line = io.StringIO()
        # The default terminator makes the writer quote both kinds of line break.
        csv.writer(line).writerow(map(_csv_field, row))
        lines.append(line.getvalue().removesuffix("\r\n"))
    return "\n".join(lines)


def _readable(value: Any) -> str:
    value = _jsonable(value)
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 5e-5 else f"{value:z.4f}"
    return plain_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))


def _readable_rows(frame: pl.DataFrame, escape: Callable[[str], str] = str) -> list[list[str]]:
    return [[escape(_readable(value)) for value in row] for row in [frame.columns, *frame.iter_rows()]]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _terminal(frame: pl.DataFrame) -> str:
    header, *body = _readable_rows(frame)
    widths = [max(map(_width, column)) for column in zip(header, *body, strict=True)]
    # One long note should not stretch the rule past the screen.
    rule = ["-" * width for width in widths[:-1]] + ["-" * min(width, 40) for width in widths[-1:]]

    def line(row: list[str]) -> str:
        padded = (
            " " * (width - _width(text)) + text if dtype.is_numeric() else text + " " * (width - _width(text))
            for text, width, dtype in zip(row, widths, frame.dtypes, strict=True)
        )
        return "  ".join(padded).rstrip()

    return "\n".join(map(line, [header, rule, *body]))


def fitted_table(frame: pl.DataFrame, width: int) -> str:
    """The `table` format, rearranged as far as it takes to fit this many characters. No value is left out."""

    def fits(part: pl.DataFrame) -> bool:
        return max(map(_width, _terminal(part).split("\n"))) <= width

    def wrapped(text: str, indent: int) -> str:
        return textwrap.fill(
            text, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
        )

    if frame.is_empty() or fits(frame):
        return _terminal(frame)
    if frame.height == 1:
        names, values = _readable_rows(frame)
        margin = max(map(len, names)) + 2
        return "\n".join(wrapped(name.ljust(margin) + value, margin) for name, value in zip(names, values, strict=True))
    above, below = [], []
    if frame.schema.get("note") == pl.String and len(notes := frame["note"].drop_nulls().unique(maintain_order=True)):
        marks = {note: f"[{number}]" for number, note in enumerate(notes, start=1)}
        frame = frame.with_columns(pl.col("note").replace(marks))
        below = ["\n".join(wrapped(f"{mark} {plain_text(note)}", 4) for note, mark in marks.items())]
    # An estimate stays in the table even if every row has the same.
    alike = [
        column.name for column in frame if column.n_unique() == 1 and not (column.dtype.is_float() and column.count())
    ]
    if not fits(frame) and 0 < len(alike) < frame.width:
        settings = ", ".join(f"{plain_text(name)}={_readable(frame[name][0])}" for name in alike)
        above, frame = [wrapped(f"In every row: {settings}", 2)], frame.select(~pl.selectors.by_name(alike))
    blocks = [frame]
    if not fits(frame):
        number = pl.int_range(1, frame.height + 1, eager=True).alias("#")
        blocks = [pl.DataFrame([number, frame.to_series()])]
        for column in frame.get_columns()[1:]:
            if fits(wider := blocks[-1].with_columns(column)):
                blocks[-1] = wider
            else:
                blocks.append(pl.DataFrame([number, column]))
    return "\n\n".join([*above, *map(_terminal, blocks), *below])


def _markdown(frame: pl.DataFrame) -> str:
    header, *body = _readable_rows(frame, lambda text: _MARKDOWN.sub(r"\\\g<0>", text).translate(_HTML))
    rule = ["---:" if dtype.is_numeric() else "---" for dtype in frame.dtypes]
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, rule, *body])


def latex_text(text: str) -> str:
    # TeX would set the two hyphens of a flag as a dash.
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX))


def _latex(frame: pl.DataFrame) -> str:
    header, *body = (" & ".join(row) + r" \\" for row in _readable_rows(frame, latex_text))
    columns = "".join("r" if dtype.is_numeric() else "l" for dtype in frame.dtypes)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join(lines)


_RENDERERS = {"table": _terminal, "json": _json, "csv": _csv, "markdown": _markdown, "latex": _latex}
