"""Finished estimates in, Altair charts out. Nothing here computes a statistic.

`leaderboard`, `pass_k`, `differences` and `variance` take the tables of `Results` as they are. The others are the
forms that those are drawn with, and take any Polars or pandas frame and the names of its columns.
"""

from taulab.charts.agreement import agreement
from taulab.charts.bars import stacked
from taulab.charts.curves import curves
from taulab.charts.dots import intervals
from taulab.charts.estimates import differences, leaderboard, pass_k, variance
from taulab.charts.grid import heatmap
from taulab.charts.rows import ChartError, row_names, telling
from taulab.charts.scatter import scatter
from taulab.charts.style import Chart

__all__ = [
    "Chart",
    "ChartError",
    "agreement",
    "curves",
    "differences",
    "heatmap",
    "intervals",
    "leaderboard",
    "pass_k",
    "row_names",
    "scatter",
    "stacked",
    "telling",
    "variance",
]
