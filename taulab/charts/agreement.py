"""Two rates of the same things, one against the other."""

from typing import Any

import altair as alt
import polars as pl

from taulab.charts import style
from taulab.charts.rows import as_frame, chart_rows, inline, printable, wrap

_SIDE = 340


def agreement(
    table: Any,
    *,
    x: str,
    y: str,
    x_title: str,
    y_title: str,
    marked: str | None = None,
    marked_title: str | None = None,
) -> style.Chart:
    """A dot per row, and the diagonal. Rows that have a value in the column `marked` are coloured by it."""
    frame = as_frame(table, x, y, marked)
    named = frame.with_columns(pl.col(marked).cast(pl.String).fill_null("")) if marked else frame
    # Rates from few trials coincide, so a dot grows with the number of rows under it.
    rows = chart_rows(named, text={"series": marked}, numbers={"y": y, "x": x}).group_by(pl.all(), maintain_order=True)
    counted = rows.len("rows")

    def axis(title: str) -> dict[str, Any]:
        lines = wrap(printable(title), 55).split("\n")
        return {"scale": alt.Scale(domain=[0, 1]), "axis": style.value_axis(lines, "percent", _SIDE)}

    size = alt.Size("area:Q", scale=None)
    dots = alt.Chart().encode(x=alt.X("x:Q", **axis(x_title)), y=alt.Y("y:Q", **axis(y_title)), size=size)
    diagonal = alt.Chart({"values": [{}]}).mark_rule(color=style.INK, strokeDash=[3, 3])
    diagonal = diagonal.encode(x=alt.datum(0), y=alt.datum(0), x2=alt.datum(1), y2=alt.datum(1))
    layers = [diagonal, dots.mark_point(filled=True, color=style.MUTED, opacity=0.5).transform_filter("!datum.series")]
    if series := sorted(set(counted["series"]) - {""}):
        channels = style.series_channels(series, marked_title)
        layers.append(dots.mark_point(filled=True, opacity=1).encode(**channels).transform_filter("!!datum.series"))
    data = inline(counted.with_columns(area=22 * pl.col("rows").clip(upper_bound=30)))
    return style.finish(alt.layer(*layers, data=data).properties(width=_SIDE, height=_SIDE), frame)
