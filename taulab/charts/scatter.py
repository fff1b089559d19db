"""Named points, with each name placed clear of the other names and points."""

import math
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Any

import altair as alt
import polars as pl

from taulab.charts import style
from taulab.charts.rows import ChartError, Columns, as_frame, chart_rows, inline

_WIDTH = 640
_LETTER_WIDTH, _LINE = 5.7, 11


@dataclass(frozen=True)
class _Box:
    left: float
    bottom: float
    width: float
    height: float

    def overlap(self, other: "_Box") -> float:
        across = min(self.left + self.width, other.left + other.width) - max(self.left, other.left)
        up = min(self.bottom + self.height, other.bottom + other.height) - max(self.bottom, other.bottom)
        return max(across, 0) * max(up, 0)


def scatter(
    table: Any, *, x: str, x_title: str, label: Columns, title: str, value: str = "estimate", panel: Columns = None
) -> style.Chart:
    """Draw the rate `value`, with `low` and `high`, against a cost `x` on a logarithmic axis.

    A dashed line joins the points that no cheaper point beats.
    """
    frame = as_frame(table, x, label, value, panel)
    rows = chart_rows(
        frame, text={"label": label, "panel": panel}, numbers={"value": value, "x": x, "low": "low", "high": "high"}
    ).filter(pl.col("x") > 0)
    if rows.is_empty():
        raise ChartError(f"There is nothing to draw: a logarithmic axis needs a {x!r} above zero.")
    least, most = min(rows["x"]) / 2.2, max(rows["x"]) * 2.2
    height = 320 if max(rows["panel"].unique_counts()) > 5 else 180
    rates = pl.concat([rows["value"], rows["low"], rows["high"]]).drop_nulls()
    bottom, top = max(math.floor(min(rates) * 10 - 0.3), 0) / 10, min(math.ceil(max(rates) * 10 + 0.3), 10) / 10
    rows = pl.concat(
        _with_name_places(_with_frontier(part), (least, most), (bottom, top), height)
        for part in rows.partition_by("panel")
    )

    powers = range(math.floor(math.log10(least)), math.ceil(math.log10(most)))
    steps = (1, 2, 3, 5) if len(powers) < 5 else (1,)
    ticks = [step * 10.0**power for power in powers for step in steps]
    x_axis = alt.Axis(title=x_title, values=ticks, format=",.1~r")
    y_axis = style.value_axis(title, "percent", height)

    def at(x_field: str, y_field: str) -> dict[str, Any]:
        return {
            "x": alt.X(f"{x_field}:Q", scale=alt.Scale(type="log", domain=[least, most], nice=False), axis=x_axis),
            "y": alt.Y(f"{y_field}:Q", scale=alt.Scale(domain=[bottom, top]), axis=y_axis),
        }

    base, colour = alt.Chart(), style.COLOURS[0]
    chart = alt.layer(
        base.mark_line(color=style.COLOURS[1], strokeDash=[4, 3], strokeWidth=1.2)
        .encode(**at("x", "value"))
        .transform_filter("datum.best"),
        base.mark_rule(color=style.INK, strokeWidth=0.5).encode(**at("x", "value"), x2="tie_x:Q", y2="name_y:Q"),
        base.mark_rule(color=colour, strokeWidth=1.2).encode(**at("x", "low"), y2="high:Q"),
        base.mark_point(color=colour, filled=True, size=42, opacity=1).encode(**at("x", "value")),
        base.mark_text(
            fontSize=10,
            color=style.INK,
            lineBreak="\n",
            lineHeight=_LINE,
            align=alt.expr("datum.right ? 'left' : 'right'"),
            dx=alt.expr("datum.right ? 2 : -2"),
        ).encode(**at("tie_x", "name_y"), text="label:N"),
        data=inline(rows),
    ).properties(width=_WIDTH, height=height)
    return style.finish(style.in_panels(chart, rows, columns=1), frame)


def _with_frontier(rows: pl.DataFrame) -> pl.DataFrame:
    ordered = rows.sort("x", "value", descending=[False, True])
    return ordered.with_columns(best=pl.col("value") >= pl.col("value").cum_max())


def _with_name_places(
    rows: pl.DataFrame, across: tuple[float, float], up: tuple[float, float], height: int
) -> pl.DataFrame:
    """Put each name in the nearest free spot beside its point, working in pixels."""
    span, per_rate = math.log(across[1] / across[0]), height / (up[1] - up[0])
    points = [
        (math.log(x / across[0]) / span * _WIDTH, (y - up[0]) * per_rate) for x, y in rows["x", "value"].iter_rows()
    ]
    taken = [
        _Box(x + (next_x - x) * step / 20, y + (next_y - y) * step / 20, 2, 2)
        for (x, y), (next_x, next_y) in pairwise(compress(points, rows["best"]))
        for step in range(20)
    ]
    for (x, y), (low, high) in zip(points, rows.select("low", "high").iter_rows(), strict=True):
        taken.append(_Box(x - 5, y - 5, 10, 10))
        if low is not None and high is not None:
            taken.append(_Box(x - 2, (low - up[0]) * per_rate, 4, (high - low) * per_rate))
    plot = _Box(0, 0, _WIDTH, height)

    places = []
    for (x, y), name in zip(points, rows["label"], strict=True):
        lines = name.split("\n")
        width, tall = max(map(len, lines)) * _LETTER_WIDTH + 2, len(lines) * _LINE
        spots = []
        for rise in (0, *(sign * step for step in range(6, 90, 6) for sign in (1, -1))):
            for reach in (6, -6, 18, -18, 36, -36):
                box = _Box(x + reach - (width if reach < 0 else 0), y + rise + _LINE / 2 - tall, width, tall)
                hidden = sum(map(box.overlap, taken)) + width * tall - box.overlap(plot)
                # A name that starts beyond a neighbouring point is read as that point's.
                misleading = any(
                    0 < (other_x - x) / reach < 1.5 and abs(other_y - y) < 12 for other_x, other_y in points
                )
                spots.append((3 * hidden + 60 * misleading + math.hypot(reach, rise), reach, rise, box))
        _, reach, rise, box = min(spots, key=lambda spot: spot[0])
        taken.append(box)
        places.append((across[0] * math.exp((x + reach) / _WIDTH * span), up[0] + (y + rise) / per_rate, reach > 0))
    return rows.hstack(pl.DataFrame(places, schema=["tie_x", "name_y", "right"], orient="row"))
