"""Charts of the tables that `summary`, `compare` and `variance` return.

Each such table starts with the columns that it is split by. Those decide the rows, colours and panels. A table
whose estimates are all null gives a chart that says so.
"""

from typing import Any

import polars as pl

from taulab.charts import style
from taulab.charts.bars import stacked
from taulab.charts.curves import curves
from taulab.charts.dots import intervals
from taulab.charts.rows import NOT_MODELS, ChartError, as_frame, telling

_MOST_LINES = 4
_TITLES = {"model": "Agent", "simulator": "Simulator", "arm": "User", "prompt_variant": "Prompt"}
# Colour goes to the first of these that varies.
_COLOURED = ("simulator", "arm", "mode", "persona", "prompt_variant")


def leaderboard(summary: Any, *, metric: str = "pass^k", k: int = 1) -> style.Chart:
    """Rank the rows of a summary, best first, with their intervals."""
    frame = _rows_of(summary, metric).filter(pl.col("k") == k)
    if _is_blank(frame, "estimate"):
        return style.blank(frame)
    series, label = _roles(frame, _split_by(frame, "metric"))
    panel = ["arm"] if "arm" in label[1:] and frame["arm"].n_unique() > 1 else []
    label = [column for column in label if column not in panel]
    return intervals(
        _ranked(frame, label, series, "estimate"),
        label=label,
        series=series,
        series_title=_title(series),
        panel=panel,
        title=f"{_named(metric, k)}, with 95% interval",
    )


def pass_k(summary: Any, *, metric: str = "pass^k") -> style.Chart:
    """The metric against k, with bands. A few curves share a panel; many get small multiples, best first."""
    frame = _rows_of(summary, metric)
    if _is_blank(frame, "estimate"):
        return style.blank(frame)
    groups = _split_by(frame, "metric")
    series, panel = _roles(frame, groups)
    if not groups or frame.select(groups).n_unique() <= _MOST_LINES:
        series, panel = telling(frame, groups) or groups[:1], []
    return curves(
        _ranked(frame, panel, series, "estimate"),
        x="k",
        x_title="Trials, k",
        title=metric,
        series=series,
        series_title=_title(series),
        panel=panel,
    )


def differences(comparison: Any, *, title: str | None = None) -> style.Chart:
    """The paired differences of a comparison, largest first, against a line at zero."""
    frame = as_frame(comparison, "level", "baseline", "difference")
    if _is_blank(frame, "difference"):
        return style.blank(frame)
    frame = _marked(frame)
    label = _split_by(frame, "level")
    series = telling(frame, "level", given=label)
    if not label or frame["level"].n_unique() > _MOST_LINES:
        label, series = [*label, "level"], []
    elif not series:
        series, label = _roles(frame, label)
    if title is None:
        metric = frame["metric"][0] if "metric" in frame.columns else "pass^k"
        name = _named(metric, frame["k"][0]) if "k" in frame.columns and frame["k"].n_unique() == 1 else metric
        title = f"Change in {name} from {frame['baseline'][0]}, in points"
    if "k" in frame.columns and frame["k"].n_unique() > 1:
        frame = frame.with_columns(panel=pl.format("k = {}", "k"))
    return intervals(
        _ranked(frame, label, series, "difference"),
        value="difference",
        label=label,
        series=series,
        series_title=_title([column for column in series if column != "level"]),
        panel="panel" if "panel" in frame.columns else None,
        title=title,
        unit="points",
        reference=0,
    )


def variance(components: Any) -> style.Chart:
    """Each component's share of the variance. A component that the design cannot identify is not drawn."""
    frame = _marked(as_frame(components, "component", "share"))
    if _is_blank(frame, "share"):
        return style.blank(frame)
    return stacked(
        frame,
        label=_split_by(frame, "component"),
        part="component",
        part_title="Source",
        title="Share of the variance in an episode's outcome",
    )


def _rows_of(summary: Any, metric: str) -> pl.DataFrame:
    frame = as_frame(summary, "metric", "k", "estimate")
    if metric not in frame["metric"]:
        raise ChartError(f"There is nothing to draw: the table has no rows for {metric!r}.")
    return _marked(frame.filter(pl.col("metric") == metric))


def _is_blank(frame: pl.DataFrame, value: str) -> bool:
    return frame[value].null_count() == frame.height


def _marked(frame: pl.DataFrame) -> pl.DataFrame:
    """Where scripted or synthetic rows stand beside real ones, say which they are."""
    if "origin" not in frame.columns or frame.columns[0] == "origin" or frame["origin"].n_unique() < 2:
        return frame
    name = pl.col(frame.columns[0]).cast(pl.String)
    marked = pl.format("{} ({})", name.fill_null("unknown"), "origin")
    return frame.with_columns(
        pl.when(pl.col("origin").is_in(NOT_MODELS)).then(marked).otherwise(name).alias(frame.columns[0])
    )


def _split_by(frame: pl.DataFrame, first_result: str) -> list[str]:
    """The columns before the results. The agent leads, and `origin` counts only where it tells rows apart."""
    groups = frame.columns[: frame.columns.index(first_result)]
    named = sorted((column for column in groups if column != "origin"), key=lambda column: column != "model")
    return named + telling(frame, [column for column in groups if column == "origin"], given=named)


def _roles(frame: pl.DataFrame, groups: list[str]) -> tuple[list[str], list[str]]:
    """The column to colour by, if one suits, and the others."""
    varying = [column for column in _COLOURED if column in groups and 1 < frame[column].n_unique() <= _MOST_LINES]
    if not varying or len(groups) == 1:
        return [], groups
    others = {column: [other for other in groups if other != column] for column in varying}
    # Colour is best spent on a column that sets rows with the same name side by side.
    column = next((column for column in varying if telling(frame, column, given=others[column])), varying[0])
    return [column], others[column]


def _ranked(frame: pl.DataFrame, label: list[str], series: list[str], value: str) -> pl.DataFrame:
    """Order the names by their value in the series that has the most of them."""
    frame = frame.drop_nulls(value)
    if not label:
        return frame
    fullest = pl.len().over(series) == pl.len().over(series).max() if series else pl.lit(True)
    score = pl.col(value).filter(pl.col("_fullest")).mean().over(label)
    ranked = frame.with_columns(_fullest=fullest).sort(
        score, *label, descending=[True] + [False] * len(label), nulls_last=True, maintain_order=True
    )
    return ranked.drop("_fullest")


def _named(metric: str, k: int) -> str:
    return f"the gap pass^1 − pass^{k}" if metric == "gap" else metric.replace("^k", f"^{k}").replace("@k", f"@{k}")


def _title(columns: list[str]) -> str:
    return " · ".join(_TITLES.get(column, column.replace("_", " ").capitalize()) for column in columns)
