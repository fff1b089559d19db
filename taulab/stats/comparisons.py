"""Paired differences between each level of a column and a baseline."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from taulab.stats.cells import Cells, Floats, Ints
from taulab.stats.groups import ERROR_SHARE_TO_WARN, edited_tasks, table, warn_if_confounded
from taulab.stats.matching import EMOTION_FACTOR, Contrast, Paired, find_contrasts, pair
from taulab.stats.notices import AnalysisError, AnalysisNote, Findings, check_choice, describe
from taulab.stats.resampling import ALPHA, RATE_DIFFERENCE, Bounds, Resampler, holm
from taulab.stats.scores import METRICS, cell_mean, k_values, pass_hat

COMPARISON_SCHEMA = {
    "metric": pl.String,
    "k": pl.Int64,
    **dict.fromkeys(["difference", "low", "high", "p", "p_holm"], pl.Float64),
    "tasks": pl.Int64,
    **dict.fromkeys(["pass1_change", "passk_change", "level_estimate", "baseline_estimate"], pl.Float64),
    **dict.fromkeys(["tasks_dropped", "cells_left_out", "errors"], pl.Int64),
    "verdict": pl.String,
}


@dataclass(frozen=True)
class _Measure:
    metric: str
    k: int | None
    bounds: Bounds | None = RATE_DIFFERENCE

    def scorer(self, cells: Cells) -> Callable[[Ints], Floats]:
        def score(rows: Ints) -> Floats:
            successes, trials = cells.successes[rows], cells.trials[rows]
            if self.k is None:
                return cell_mean(successes, trials)[None]
            if self.metric != "gap":
                return METRICS[self.metric](successes, trials, self.k)[None]
            once, every_time = pass_hat(successes, trials, 1), pass_hat(successes, trials, self.k)
            return np.array([once - every_time, once, every_time])

        return score


def compare(
    cells: Cells | pl.DataFrame,
    on: str,
    baseline: Any,
    by: Sequence[str] | None = None,
    *,
    k: int | Iterable[int] | None = None,
    metric: str = "pass^k",
    errors: str = "exclude",
    weights: str = "domain",
    interval: str = "bayesian",
    resamples: int = 10_000,
    seed: int = 0,
) -> pl.DataFrame:
    """Each level of `on` minus the baseline, paired by task. k is 1 unless given, or 2 for the excess gap."""
    check_choice("metric", metric, [*METRICS, "gap"])
    ks = k_values((2 if metric == "gap" else 1) if k is None else k)
    if metric == "gap" and 1 in ks:
        raise AnalysisError("The gap is pass^1 − pass^k, which is always 0 at k = 1. Give a k of 2 or more.")
    resampler = Resampler(weights, interval, resamples, seed)
    cells = Cells.of(cells, [on, *(by or ())])
    frame = _compare(cells, on, baseline, by, [_Measure(metric, k) for k in ks], resampler, errors)
    return frame if metric == "gap" else frame.drop("pass1_change", "passk_change")


def compare_mean(
    cells: Cells, quantity: str, on: str, baseline: Any, by: Sequence[str] | None, is_rate: bool, resampler: Resampler
) -> pl.DataFrame:
    """The same for a quantity whose sum each cell holds in place of its successes."""
    measure = _Measure(quantity, None, RATE_DIFFERENCE if is_rate else None)
    frame = _compare(cells, on, baseline, by, [measure], resampler, "exclude")
    return frame.drop("k", "pass1_change", "passk_change").rename({"metric": "quantity", "errors": "episodes_left_out"})


def _compare(
    played: Cells,
    on: str,
    baseline: Any,
    by: Sequence[str] | None,
    measures: list[_Measure],
    resampler: Resampler,
    errors: str,
) -> pl.DataFrame:
    played = played.without_task_personas([on, *(by or ())])
    cells = played.scoring(errors)
    findings, results = Findings(), []
    by, baseline, contrasts = find_contrasts(cells, on, baseline, by, findings)
    matches = [match for contrast in contrasts for match in contrast.matches]
    warn_if_confounded(cells, [on, *by], {setup for match in matches for setup in (*match.level, *match.baseline)})
    for contrast in contrasts:
        arms = contrast.rows(cells)
        rows = np.concatenate(arms)
        name = describe({**contrast.key, on: contrast.level})
        heading = {**contrast.key, "origin": cells.origin(rows), "level": contrast.level, "baseline": baseline}
        for measure in measures:
            paired = pair(cells, contrast, measure.scorer(cells))
            row = heading | _difference(cells, rows, paired, measure, resampler)
            results.append(row)
            _check_pairs(cells, on, name, contrast, arms, paired, findings)
            if row["tasks_dropped"]:
                case = f"{name}: {row['tasks_dropped']} dropped, {row['tasks']} paired"
                findings.add("Tasks that lack enough scored trials in both arms are dropped", case, AnalysisNote)
            if measure.k is not None:
                _check_errors(played, name, contrast, arms, measure, resampler, findings)
    findings.issue()
    level_type = cells.setups.schema[on]
    frame = table(cells, by, results, {"level": level_type, "baseline": level_type, **COMPARISON_SCHEMA})
    adjusted = pl.Series(holm(frame["p"].to_numpy()), nan_to_null=True)
    direction = pl.when(pl.col("difference") > 0).then(pl.lit("higher")).otherwise(pl.lit("lower"))
    verdict = pl.when(adjusted < ALPHA).then(direction).when(adjusted >= ALPHA).then(pl.lit("not significant"))
    return frame.with_columns(p_holm=adjusted, verdict=verdict)


def _difference(cells: Cells, rows: Ints, paired: Paired, measure: _Measure, resampler: Resampler) -> dict[str, Any]:
    domains, changes = cells.domain[paired.tasks], paired.level - paired.baseline
    estimate = resampler.interval(changes[0], domains, measure.bounds)
    beside = zip(["pass1_change", "passk_change"], changes[1:], strict=False)
    return {
        "metric": measure.metric,
        "k": measure.k,
        "difference": estimate.estimate,
        "low": estimate.low,
        "high": estimate.high,
        "p": resampler.p_value(changes[0], domains),
        "tasks": len(paired.tasks),
        **{column: resampler.mean(change, domains) for column, change in beside},
        "level_estimate": resampler.mean(paired.level[0], domains),
        "baseline_estimate": resampler.mean(paired.baseline[0], domains),
        "tasks_dropped": np.count_nonzero(np.bincount(cells.task[rows])) - len(paired.tasks),
        "cells_left_out": np.count_nonzero(cells.trials[rows] < (measure.k or 1)),
        "errors": cells.errors[rows].sum(),
    }


def _check_pairs(
    cells: Cells, on: str, name: str, contrast: Contrast, arms: tuple[Ints, Ints], paired: Paired, findings: Findings
) -> None:
    if not len(paired.tasks):
        findings.add("No task can be paired by its domain and id, so there is no estimate", name)
        return
    if confounded := list(dict.fromkeys(factor for match in contrast.matches for factor in match.confounded)):
        others = ", ".join(confounded)
        findings.add(f"The arms differ in {others} too, so the effect of {on} cannot be told apart from that", name)
    if edited := np.isin(edited_tasks(cells, np.concatenate(arms)), paired.tasks).sum():
        findings.add(
            "Paired tasks differ in content under the same id", f"{name}: {edited} of {len(paired.tasks)} tasks"
        )
    if on in EMOTION_FACTOR:
        level, baseline = (rows[cells.prompt[rows] != 0] for rows in arms)
        same = level[np.isin(cells.prompt[level], cells.prompt[baseline])]
        if tasks := np.isin(paired.tasks, cells.task[same]).sum():
            findings.add(
                "The simulator's prompts are the same in both arms, so the difference is not an effect of emotion",
                f"{name}: {tasks} of {len(paired.tasks)} tasks",
            )


def _check_errors(
    cells: Cells,
    name: str,
    contrast: Contrast,
    arms: tuple[Ints, Ints],
    measure: _Measure,
    resampler: Resampler,
    findings: Findings,
) -> None:
    counts = [(cells.trials[rows].sum(), (cells.trials[rows] + cells.errors[rows]).sum()) for rows in arms]
    if all(played - scored <= ERROR_SHARE_TO_WARN * played for scored, played in counts):
        return
    figures = []
    for errors in ("exclude", "fail"):
        paired = pair(cells, contrast, measure.scorer(cells.scoring(errors)))
        difference = resampler.mean(paired.level[0] - paired.baseline[0], cells.domain[paired.tasks])
        figures.append("unknown" if difference is None else f"{100 * difference:+.1f} points")
    scored = " against ".join(f"{scored} of {played}" for scored, played in counts)
    findings.add(
        "Over 5% of an arm's episodes ended in an error and have no score",
        f"{name}: {scored} scored, the difference at k={measure.k} is {figures[0]} without the errors "
        f"and {figures[1]} with them as failures",
    )
