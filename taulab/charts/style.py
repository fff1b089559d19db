"""The one look that every chart shares, made for print and for colour-blind readers."""

from typing import Any, Literal, cast

import altair as alt
import polars as pl

from taulab.charts.rows import ChartError, levels, notice

Chart = alt.Chart | alt.LayerChart | alt.FacetChart
Unit = Literal["percent", "share", "points", "number", "rank"]
"""`percent` is a rate on an axis up to 100%, `share` one on an axis that ends at the largest, and `points` a difference
of rates. All are given as fractions."""

# Okabe and Ito's palette, without the yellow, which is faint on white.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
INK_ON_COLOURS = ("white", "black", "white", "black", "black", "white", "white")
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
INK = "#1f2933"
MUTED = "#7b8794"
LINE_HEIGHT = 12
_LINES = "split(datum.label, '\\n')"

_CONFIG = {
    # The converter carries Liberation Sans, and Arial has the same widths, so layout is the same on every machine.
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "background": "white",
    "padding": 10,
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 11,
        "labelColor": INK,
        "labelLimit": 0,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": INK,
        "titlePadding": 8,
        "gridColor": "#e9ecef",
        "domainColor": MUTED,
        "tickColor": MUTED,
    },
    "legend": {
        "orient": "top",
        "labelFontSize": 11,
        "labelColor": INK,
        "labelLimit": 0,
        "titleFontSize": 11,
        "titleColor": INK,
        "titleLimit": 0,
        "symbolOpacity": 1,
        "offset": 10,
    },
    "header": {"labelFontSize": 11, "labelFontWeight": "bold", "labelColor": INK, "labelLimit": 0, "labelPadding": 5},
    "title": {"anchor": "start", "fontSize": 12, "color": "#9a3d00", "offset": 10},
}


def finish(chart: Chart, source: pl.DataFrame) -> Chart:
    title = notice(source)
    configured: Chart = chart.properties(config=_CONFIG)
    return configured.properties(title=title) if title else configured


def blank(source: pl.DataFrame) -> Chart:
    words = alt.Chart({"values": [{}]}).mark_text(text="No estimate to draw", color=MUTED, fontSize=12)
    return finish(words.properties(width=200, height=30), source)


def value_axis(title: str | list[str], unit: Unit, width: int, **more: Any) -> alt.Axis:
    labels: dict[str, dict[str, Any]] = {
        "percent": {"format": ".2~%"},
        "share": {"format": ".2~%"},
        "points": {"labelExpr": "datum.value ? format(datum.value * 100, '+.2~f') : '0'"},
        "number": {"labelExpr": "format(datum.value, ',.6~r')"},
        "rank": {"format": "d", "tickMinStep": 1},
    }
    # Asked for two ticks, Vega may draw only the one at zero.
    ticks = {} if "values" in more else {"tickCount": max(3, width // 60)}
    return alt.Axis(**{"title": title, "grid": True, **ticks, **labels[unit], **more})


def name_axis(labels: list[str], **more: Any) -> alt.Axis:
    """An axis of names, each wrapped over as many lines as it needs and centred on its row."""
    centred = alt.expr(f"-{LINE_HEIGHT / 2} * (length({_LINES}) - 1)") if line_count(labels) > 1 else 0
    return alt.Axis(
        title=None,
        labelExpr=_LINES,
        labelLineHeight=LINE_HEIGHT,
        labelOffset=centred,
        labelPadding=6,
        ticks=False,
        domain=False,
        **more,
    )


def line_count(labels: list[str]) -> int:
    return max(label.count("\n") for label in labels) + 1


def legend(series: list[str], title: str | None) -> alt.Legend | None:
    if len(series) > len(COLOURS):
        raise ChartError(f"{len(series)} series cannot be told apart by colour; the most is {len(COLOURS)}.")
    if series == [""]:
        return None
    long = sum(map(len, series)) > 70
    return alt.Legend(title=title or None, labelExpr=_LINES, direction="vertical" if long else "horizontal")


def series_channels(series: list[str], title: str | None) -> dict[str, Any]:
    """Colour, and shape with it, so that a series never depends on colour alone."""
    shown = legend(series, title)
    return {
        "color": alt.Color("series:N", scale=alt.Scale(domain=series, range=COLOURS[: len(series)]), legend=shown),
        "shape": alt.Shape("series:N", scale=alt.Scale(domain=series, range=SHAPES[: len(series)]), legend=shown),
    }


def in_panels(chart: Any, rows: pl.DataFrame, *, columns: int, spacing: int = 18) -> Chart:
    panels = levels(rows, "panel")
    if panels == [""]:
        return cast(Chart, chart)
    header = alt.Header(title=None, labelExpr="split(datum.value, '\\n')", labelLineHeight=LINE_HEIGHT)
    facet = alt.Facet("panel:N", sort=alt.EncodingSortField("panel_order", op="min"), header=header)
    return cast(Chart, chart.facet(facet=facet, columns=min(columns, len(panels)), spacing=spacing))
