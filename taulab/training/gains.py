"""Decision points become estimates, with tasks as the unit, by the same statistics as played episodes."""

from collections.abc import Mapping

import polars as pl

from taulab import results

_METRICS = {"loss": "loss", "valid": "valid call", "right_tool": "right tool", "correct": "correct call"}
_KEYS = ["exposure", "model"]
_CHANGES = {"difference": "change", "low": "change_low", "high": "change_high", "p": "p"}


def gains(points: pl.DataFrame, trained_on: Mapping[str, str | None]) -> pl.DataFrame:
    """`trained_on` gives each model's kind of training data, and the first model is the baseline."""
    baseline, *others = trained_on
    # A point stands where a trial would. A task's loss is on each of its points, so their mean is that loss.
    trials = results.open(points.select(*_KEYS, "domain", "task_id", *_METRICS, success="correct"))
    sizes = points.group_by(_KEYS).agg(points=pl.len(), references=pl.col("references").unique().sort().str.join("+"))
    tables = []
    for column, metric in _METRICS.items():
        table = trials.mean(column, by=_KEYS).select(*_KEYS, "estimate", "low", "high", "tasks")
        if others:
            changes = trials.compare_mean(column, "model", baseline, by="exposure").rename({"level": "model"})
            table = table.join(changes.select(*_KEYS, *_CHANGES).rename(_CHANGES), on=_KEYS, how="left")
        tables.append(table.with_columns(metric=pl.lit(metric)))
    table = (
        pl.concat(tables)
        .join(sizes, on=_KEYS)
        .with_columns(trained_on=pl.col("model").replace_strict(dict(trained_on), return_dtype=pl.String))
    )
    order = [pl.col("metric").cast(pl.Enum(_METRICS.values())), pl.col("model").cast(pl.Enum(list(trained_on)))]
    figures = ["estimate", "low", "high", *(_CHANGES.values() if others else ())]
    return table.sort("exposure", *order).select(
        "exposure", "metric", "model", "trained_on", "references", *figures, "tasks", "points"
    )
