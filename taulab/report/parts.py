"""Blocks made ready to display: plain data that travels in a notebook's output to the report's pages and files."""

import base64
import html
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
import polars as pl

from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Html, Limits, Table, Text
from taulab.tables import plain_text, render_table

MIME = "application/vnd.taulab.parts+json"
Part = dict[str, Any]

_MOST_ROWS_SHOWN = 600
_NUMERIC = re.compile(r"[-−+–<$]? ?[\d.,]*%?( \[.*\])?")
# Text in backticks, or an option with the number or list that follows it.
_CODE = re.compile(r"`([^`\n]+)`|((?<![\w-])--[a-z][a-z-]*(?: (?:\d+\b|[\w-]+(?:[,:][\w-]+)+))?)")


def to_part(block: Block, *, suffix: str = "", label: str = "", marks: Mapping[str, str] | None = None) -> Part:
    """`suffix` ends the names of the files; `label` heads a figure, and `marks` become columns of a table."""
    match block:
        case Finding():
            return {"kind": "finding", "headline": block.headline, "details": list(block.details)}
        case Limits():
            return {"kind": "limits", "entries": list(block.items)}
        case Text():
            return {"kind": "text", "text": block.text}
        case Html():
            return {"kind": "html", "markup": block.markup}
        case Figure():
            chart = block.chart.properties(title=plain_text(label)) if label else block.chart
            return figure_part(block.name + suffix, _draw(chart), block.caption)
        case Table():
            return _table_part(block, block.name + suffix, marks or {})


def figure_part(name: str, svg: str, caption: str = "") -> Part:
    return {"kind": "figure", "name": name, "svg": svg, "caption": caption}


def _draw(chart: Any) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])


def _table_part(table: Table, name: str, marks: Mapping[str, str]) -> Part:
    missing = {column: pl.lit(value) for column, value in marks.items() if column not in table.frame.columns}
    shown = frame = table.frame.with_columns(**missing)
    if table.show:
        keys = [key for key in dict.fromkeys([*table.keys, *marks]) if key in frame.columns]
        shown = frame.select(
            *(pl.col(key).cast(pl.String).fill_null("unknown").alias(words.heading(key)) for key in keys), **table.show
        )
    rows = [list(map(_cell, row)) for row in shown.head(_MOST_ROWS_SHOWN).iter_rows()]
    return {
        "kind": "table",
        "name": name,
        "caption": table.caption,
        "header": shown.columns,
        "rows": rows,
        "length": shown.height,
        "numeric": [all(_NUMERIC.fullmatch(cell) for cell in column) for column in zip(*rows, strict=True)],
        "csv": render_table(frame, "csv") + "\n",
        "tex": render_table(shown, "latex") + "\n",
    }


def _cell(value: Any) -> str:
    if value is None or isinstance(value, float):
        return words.number(value, "z.4f")
    return f"{value:,}" if type(value) is int else str(value)


def _with_code(text: str) -> str:
    """The text as HTML. Advice is worded for the terminal too, where backticks mark a command."""
    return _CODE.sub(lambda found: f"<code>{found[1] or found[2]}</code>", html.escape(plain_text(text)))


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("taulab.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: plain_text(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg_uri"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    environment.filters["with_code"] = _with_code
    return environment
