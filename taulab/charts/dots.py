"""One row per name: a dot for the estimate and a line for its interval."""

import math
from typing import Any

import altair as alt
import polars as pl

from taulab.charts import style
from taulab.charts.rows import Columns, as_frame, chart_rows, inline, levels, printable, require_distinct, wrap

_WIDTH = 480
_MOST_COLUMNS = 4


def intervals(
    table: Any,
    *,
    label: Columns,
    title: str,
    value: str = "estimate",
    series: Columns = None,
    series_title: str | None = None,
    panel: Columns = None,
    unit: style.Unit = "percent",
    reference: float | None = None,
    truth: str | None = None,
    own_scales: bool = False,
) -> style.Chart:
    """Draw `value` with the table's `low` and `high`, in the order of the rows.

    `title` names the axis. `reference` draws a line, and `truth` names a column to mark beside each estimate.
    `own_scales` gives each panel an axis of its own.
    """
    frame = as_frame(table, label, value, series, panel, truth)
    rows = chart_rows(
        frame,
        text={"label": label, "series": series, "panel": panel},
        numbers={"value": value, "low": "low", "high": "high", "truth": truth},
    )
    require_distinct(rows, "label", "series", "panel")
    labels, all_series = levels(rows, "label"), sorted(levels(rows, "series"))
    panels = rows["panel"].n_unique()
    columns = math.ceil(panels / math.ceil(panels / _MOST_COLUMNS))
    width = max(_WIDTH // columns, 150 if columns > 3 else 180)
    rows = rows.with_columns(pl.col("panel").map_elements(lambda name: wrap(name.replace("\n", ""), width // 7)))

    lines = [line.strip() for line in wrap(printable(title), width // 6).split("\n")]
    scale, axis = _scale(rows, unit), style.value_axis(lines, unit, width, labelFlush=columns > 1, labelSeparation=6)
    place: dict[str, Any] = {
        "y": alt.Y("label:N", scale=alt.Scale(type="band", domain=labels), axis=style.name_axis(labels))
    }
    if len(all_series) > 1:
        place["yOffset"] = alt.YOffset("series:N", scale=alt.Scale(domain=all_series, paddingOuter=0.6))
    channels = style.series_channels(all_series, series_title)

    def along(field: str) -> alt.X:
        return alt.X(f"{field}:Q", scale=scale, axis=axis)

    base = alt.Chart()
    layers = [
        base.mark_rect(color=style.INK, opacity=0.04).encode(y=place["y"]).transform_filter("datum.shaded"),
        base.mark_rule(strokeWidth=1.5).encode(x=along("low"), x2="high:Q", color=channels["color"], **place),
        base.mark_point(filled=True, size=42, opacity=1).encode(x=along("value"), **channels, **place),
    ]
    if reference is not None:
        rule = base.mark_rule(color=style.INK, strokeDash=[3, 3]).encode(x=alt.datum(reference))
        layers.insert(1, rule.transform_aggregate(rows="count()"))
    if truth:
        layers.append(base.mark_tick(color=style.INK, size=14, thickness=1.5).encode(x=along("truth"), **place))

    first_in_row = pl.struct("label", "panel").is_first_distinct()
    rows = rows.with_columns(shaded=first_in_row & pl.col("label").is_in(labels[::2]))
    step = max(17, 6 * len(all_series) + 7, style.LINE_HEIGHT * style.line_count(labels) + 5)
    chart = alt.layer(*layers, data=inline(rows)).properties(width=width, height=step * len(labels))
    panelled = style.in_panels(chart, rows, columns=columns)
    return style.finish(panelled.resolve_scale(x="independent") if own_scales and panels > 1 else panelled, frame)


def _scale(rows: pl.DataFrame, unit: style.Unit) -> alt.Scale:
    if unit == "percent":
        return alt.Scale(domain=[0, 1])
    if unit == "share":
        largest = rows.select(pl.max_horizontal("value", "high", "truth").max()).item()
        return alt.Scale(domain=[0, max(1, math.ceil(largest * 10)) / 10])
    return alt.Scale(zero=unit != "rank", padding=8, nice=False)
