"""Lines with bands, in one panel or in small multiples."""

import math
from typing import Any

import altair as alt
import polars as pl

from taulab.charts import style
from taulab.charts.rows import Columns, as_frame, chart_rows, inline, require_distinct, wrap

_WIDTH = 660
_MOST_TICKS = 8


def curves(
    table: Any,
    *,
    x: str,
    x_title: str,
    title: str,
    value: str = "estimate",
    series: Columns = None,
    series_title: str | None = None,
    panel: Columns = None,
) -> style.Chart:
    """Draw the rate `value` against the whole number `x`, with a band from `low` to `high`."""
    frame = as_frame(table, x, value, series, panel)
    rows = chart_rows(
        frame,
        text={"series": series, "panel": panel},
        numbers={"value": value, "x": x, "low": "low", "high": "high"},
    ).drop_nulls("x")
    require_distinct(rows, "series", "panel", "x")
    panels = rows["panel"].n_unique()
    columns = math.ceil(panels / math.ceil(panels / 6))
    width = min(400, _WIDTH // columns)
    rows = rows.with_columns(
        pl.col("panel").map_elements(lambda name: wrap(name.replace("\n", ""), int(width / 6.2))),
        alone=pl.len().over("series", "panel") == 1,
    )

    steps = sorted(set(rows["x"]))
    ticks = alt.Axis(title=x_title, values=steps[:: math.ceil(len(steps) / _MOST_TICKS)], format="d", grid=False)
    across = alt.X("x:Q", axis=ticks, scale=alt.Scale(zero=False, nice=False, padding=10))
    height = min(260, int(width * 0.8))
    axis = style.value_axis(title, "percent", height, values=[0, 0.5, 1] if height < 120 else [0, 0.25, 0.5, 0.75, 1])
    channels = style.series_channels(sorted(set(rows["series"])), series_title)

    def up(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", scale=alt.Scale(domain=[0, 1]), axis=axis)

    base = alt.Chart().encode(x=across, color=channels["color"])
    layers = [
        base.mark_area(opacity=0.2).encode(y=up("low"), y2="high:Q"),
        base.mark_line(strokeWidth=1.5).encode(y=up("value")),
        base.mark_point(filled=True, size=40 if columns < 4 else 20, opacity=1).encode(y=up("value"), **channels),
    ]
    if rows["alone"].any():
        # A band over one point has no width.
        layers.append(base.mark_rule(strokeWidth=1.5).encode(y=up("low"), y2="high:Q").transform_filter("datum.alone"))
    chart = alt.layer(*layers, data=inline(rows)).properties(width=width, height=height)
    return style.finish(style.in_panels(chart, rows, columns=columns, spacing=14), frame)
