"""Shares of a whole, stacked."""

from typing import Any

import altair as alt
import polars as pl

from taulab.charts import style
from taulab.charts.rows import Columns, as_frame, chart_rows, inline, levels, require_distinct, row_names, wrap

_WIDTH = 480
_NARROWEST_NUMBER = 16


def stacked(
    table: Any,
    *,
    label: Columns,
    part: str,
    title: str,
    value: str = "share",
    part_title: str | None = None,
    panel: Columns = None,
) -> style.Chart:
    """Stack the fractions `value` of each row's parts, in the order of the rows. Negative parts go left of zero."""
    frame = as_frame(table, label, part, value, panel)
    rows = chart_rows(frame, text={"label": label, "series": part, "panel": panel}, numbers={"value": value})
    require_distinct(rows, "label", "series", "panel")
    labels = levels(rows, "label")
    # A part with no value still holds its colour, so that colours agree between charts.
    parts = list(dict.fromkeys(map(wrap, row_names(frame, part))))
    drawn = [name for name in parts if name in rows["series"]]
    key = style.legend(drawn, part_title)
    if len(parts) > len(style.COLOURS):
        parts = drawn
    columns = min(rows["panel"].n_unique(), 2)
    width = _WIDTH // columns + 60 * (columns - 1)

    share = pl.col("value")
    rows = (
        rows.sort(pl.col("series").cast(pl.Enum(parts)), maintain_order=True)
        .with_columns(end=share.cum_sum().over("label", "panel", share < 0))
        .with_columns(
            start=pl.col("end") - share,
            middle=pl.col("end") - share / 2,
            number=pl.when(share.abs() * width >= _NARROWEST_NUMBER).then((share * 100).round().cast(pl.Int64)),
            ink=pl.col("series").replace_strict(
                dict(zip(parts, style.INK_ON_COLOURS, strict=False)), default=style.INK
            ),
        )
    )
    axis = style.value_axis(title, "percent", width, grid=False, labelFlush=columns > 1)
    scale = alt.Scale(nice=False)
    base = alt.Chart().encode(
        y=alt.Y("label:N", scale=alt.Scale(domain=labels, paddingInner=0.15), axis=style.name_axis(labels))
    )
    colours = alt.Scale(domain=drawn, range=[style.COLOURS[parts.index(name)] for name in drawn])
    chart = alt.layer(
        base.mark_bar(stroke="white", strokeWidth=0.75).encode(
            x=alt.X("start:Q", axis=axis, scale=scale), x2="end:Q", fill=alt.Fill("series:N", scale=colours, legend=key)
        ),
        base.mark_text(fontSize=10)
        .encode(x=alt.X("middle:Q", axis=axis, scale=scale), text="number:Q", color=alt.Color("ink:N", scale=None))
        .transform_filter("isValid(datum.number)"),
        data=inline(rows),
    ).properties(width=width, height=(style.LINE_HEIGHT * style.line_count(labels) + 7) * len(labels))
    return style.finish(style.in_panels(chart, rows, columns=columns), frame)
