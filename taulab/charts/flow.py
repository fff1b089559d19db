"""A graph drawn in three columns: what gives a thing, the thing, and what needs it."""

from typing import Any

import altair as alt
import polars as pl

from taulab.charts import style
from taulab.charts.rows import as_frame, inline

_ROW_HEIGHT = 17
_WIDTH = 340


def flow(table: Any, *, source: str, via: str, target: str, titles: tuple[str, str, str]) -> style.Chart:
    """Each row of the table is one edge, from `source` through `via` to `target`."""
    edges = as_frame(table, source, via, target)
    if edges.is_empty():
        return style.blank(edges)
    # The outer columns follow the middle one's order, which keeps most lines from crossing.
    ranked = edges.with_columns(rank=pl.col(via).rank("dense"))
    columns = [
        ranked.group_by(name=column).agg(pl.col("rank").mean()).sort("rank", "name")["name"].to_list()
        for column in (source, via, target)
    ]
    height = _ROW_HEIGHT * max(map(len, columns))
    places = [{name: height * (row + 0.5) / len(names) for row, name in enumerate(names)} for names in columns]
    nodes = [{"name": n, "x": side * _WIDTH / 2, "y": y} for side in range(3) for n, y in places[side].items()]
    lines = [
        {"x": side * _WIDTH / 2, "y": places[side][a], "x2": (side + 1) * _WIDTH / 2, "y2": places[side + 1][b]}
        for side, pair in enumerate([(source, via), (via, target)])
        for a, b in edges.select(pair).unique(maintain_order=True).iter_rows()
    ]
    headings = [{"name": title, "x": side * _WIDTH / 2, "y": -12.0} for side, title in enumerate(titles)]

    def placed(rows: list[dict[str, Any]]) -> Any:
        return alt.Chart(inline(pl.DataFrame(rows))).encode(x=alt.X("x:Q", scale=None), y=alt.Y("y:Q", scale=None))

    def named(rows: list[dict[str, Any]], side: int, **look: Any) -> Any:
        position: dict[str, Any] = {
            "align": ("right", "center", "left")[side],
            "dx": 8 * (side - 1),
            "color": style.INK,
        }
        column = placed([row for row in rows if row["x"] == side * _WIDTH / 2])
        return column.mark_text(**position | look).encode(text="name:N")

    layers = [
        placed(lines).mark_rule(color=style.COLOURS[4], opacity=0.7).encode(x2="x2:Q", y2="y2:Q"),
        placed(nodes).mark_circle(color=style.COLOURS[0], opacity=1, size=35),
        named(nodes, 0),
        named(nodes, 1, dy=-10, stroke="white", strokeWidth=4),
        named(nodes, 1, dy=-10),
        named(nodes, 2),
        *(named(headings, side, fontWeight="bold") for side in range(3)),
    ]
    return style.finish(alt.layer(*layers).properties(width=_WIDTH, height=height), edges)
