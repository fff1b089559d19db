"""A table of rates, shaded."""

from typing import Any

import altair as alt
import polars as pl

from taulab.charts import style
from taulab.charts.rows import Columns, as_frame, chart_rows, inline, levels, require_distinct

_CELL = 30


def heatmap(
    table: Any, *, label: Columns, column: Columns, title: str, value: str = "estimate", panel: Columns = None
) -> style.Chart:
    """Shade the rate `value` and print it in percent. A cell with no estimate stays blank."""
    frame = as_frame(table, label, column, value, panel)
    rows = chart_rows(frame, text={"label": label, "column": column, "panel": panel}, numbers={"value": value})
    require_distinct(rows, "label", "column", "panel")
    rows = rows.with_columns(ink=pl.when(pl.col("value") > 0.6).then(pl.lit("white")).otherwise(pl.lit(style.INK)))
    labels, columns = levels(rows, "label"), levels(rows, "column")

    slanted = alt.Axis(title=None, labelAngle=-45, ticks=False, domain=False, labelPadding=4)
    base = alt.Chart().encode(
        x=alt.X("column:N", scale=alt.Scale(domain=columns), axis=slanted),
        y=alt.Y("label:N", scale=alt.Scale(domain=labels), axis=style.name_axis(labels)),
    )
    # One hue from light to dark reads the same in grey and to every kind of colour vision.
    shade = alt.Scale(domain=[0, 0.5, 1], range=["#f4f8fb", "#74b0d6", "#08457e"], interpolate="lab")
    legend = alt.Legend(title=title, format=".0%", gradientLength=160, gradientThickness=8, values=[0, 0.5, 1])
    chart = alt.layer(
        base.mark_rect(stroke="white").encode(fill=alt.Fill("value:Q", scale=shade, legend=legend)),
        base.mark_text(fontSize=10)
        .encode(text=alt.Text("percent:Q", format=".0f"), color=alt.Color("ink:N", scale=None))
        .transform_calculate(percent="datum.value * 100"),
        data=inline(rows),
    ).properties(
        width=max(_CELL * len(columns), 180),
        height=(style.LINE_HEIGHT * style.line_count(labels) + 5) * len(labels),
    )
    return style.finish(style.in_panels(chart, rows, columns=2), frame)
