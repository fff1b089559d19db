"""How much must be run to detect a paired difference, with the stored cells as the pilot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from taulab.stats.cells import NEUTRAL, OTHER_FACTORS, Cells, Floats, Ints, means_by
from taulab.stats.groups import check_group, split_columns, table
from taulab.stats.notices import AnalysisError, Findings
from taulab.stats.resampling import ALPHA, task_weights
from taulab.stats.scores import pass_hat, rerun_variance

ASSUMED_H = 0.1
_Z = NormalDist().inv_cdf(1 - ALPHA / 2) + NormalDist().inv_cdf(0.8)
# With fewer, the sign-flip test cannot reach p < 0.05.
_FEWEST_TASKS = 6
_FEW_TASKS = "Under 100 tasks the exact test has less power than the formula gives it, so plan a few more."
PLAN_SCHEMA = {
    "effect": pl.Float64,
    **dict.fromkeys(["trials", "tasks", "episodes", "tasks_available", "trials_needed"], pl.Int64),
    **dict.fromkeys(["detectable_effect", "with_double_tasks", "with_double_trials"], pl.Float64),
    "better_buy": pl.String,
    **dict.fromkeys(["rerun", "h"], pl.Float64),
    "note": pl.String,
}


def plan(
    cells: Cells | pl.DataFrame,
    by: Sequence[str] | None = None,
    *,
    effect: float = 0.05,
    trials: int = 3,
    h: float | None = None,
    weights: str = "domain",
) -> pl.DataFrame:
    """The tasks that detect `effect` at 80% power with `trials` in each arm. `h` is how much it varies over tasks."""
    if not 1e-4 <= abs(effect) <= 1:
        raise AnalysisError(f"The effect is a change in pass^1 from 0.0001 to 1, as 0.05 for 5 points, not {effect}.")
    if not 1 <= trials <= 10**6 or (h is not None and not 0 <= h <= 1) or weights not in ("domain", "task"):
        raise AnalysisError("trials must be from 1 to a million, h from 0 to 1, and weights domain or task.")
    cells = Cells.of(cells, by).without_task_personas(by or ())
    columns = split_columns(cells, by, OTHER_FACTORS)
    if by is None:
        columns = list(dict.fromkeys([*columns[:2], "simulator", *columns]))
    players = cells.codes(OTHER_FACTORS)
    findings, results = Findings(), []
    for key, setups in cells.groups(columns):
        rows = cells.rows(setups)
        check_group(cells, key, rows, findings, weights)
        row = {**key, "origin": cells.origin(rows), "effect": effect, "trials": trials}
        scored = rows[cells.trials[rows] > 0]
        if len(scored):
            results.append(row | _Pilot.of(cells, scored, players, h, weights).advice(effect, trials))
        else:
            results.append(row | {"tasks_available": 0, "note": "No episode was scored."})
    findings.issue()
    return table(cells, columns, results, PLAN_SCHEMA)


@dataclass(frozen=True)
class _Pilot:
    rerun: float
    h: float
    weights: Floats
    """Of every task."""
    paired_weights: Floats
    noise_factor: Floats
    """Of the tasks that a comparison can use: 1/n summed over the two arms."""
    notes: list[str]

    @classmethod
    def of(cls, cells: Cells, rows: Ints, players: Ints, h: float | None, weighting: str) -> "_Pilot":
        def weigh(tasks: Ints) -> Floats:
            return task_weights(cells.domain[tasks], weighting)

        notes = []
        everything = _Arm.of(cells, rows, np.zeros_like(players))
        tasks, variances = cells.task_means(rows, rerun_variance(cells.successes[rows], cells.trials[rows]))
        if len(tasks):
            rerun = float(weigh(tasks) @ variances)
        else:
            rate = float(weigh(everything.keys) @ everything.scores)
            rerun = rate * (1 - rate)
            notes.append(
                "With one trial per cell, rerun is taken at its upper bound, so the plan errs on the safe side."
            )
        if rerun == 0:
            notes.append("The pilot shows no rerun noise at all, so the plan is likely too small.")
        usable, noise_factor = everything.keys, 2 * everything.noise_factor
        paired, differences, factors = _two_arms(cells, rows, players)
        if len(paired) > 1:
            usable, noise_factor = paired, factors
            if h is None and len(tasks):
                w = weigh(paired)
                excess = w @ (differences - w @ differences) ** 2 - rerun * (w * (1 - w)) @ factors
                h = math.sqrt(max(float(excess / (1 - w @ w)), 0))
                notes.append(f"h is estimated from {len(paired)} paired tasks.")
        if h is None:
            h = ASSUMED_H
            notes.append(f"h is assumed to be {ASSUMED_H}: the pilot lacks two emotion arms with repeated trials.")
        return cls(rerun, h, weigh(everything.keys), weigh(usable), noise_factor, notes)

    def detectable(self, *, more_trials: int = 1) -> float:
        return _Z * math.sqrt(self.paired_weights**2 @ (self.rerun * self.noise_factor / more_trials + self.h**2))

    def advice(self, effect: float, trials: int) -> dict[str, Any]:
        available = len(self.weights)
        # Unequal domains that weigh equally are worth fewer tasks than they hold.
        tasks_per_variance = (_Z / effect) ** 2 * available * float(self.weights @ self.weights)
        tasks = max(math.ceil(tasks_per_variance * (2 * self.rerun / trials + self.h**2)), _FEWEST_TASKS)
        room_for_noise = available / tasks_per_variance - self.h**2
        reachable = room_for_noise > 0 and available >= _FEWEST_TASKS
        testable = len(self.paired_weights) >= _FEWEST_TASKS
        # A pilot with no noise at all would claim to detect an effect of 0.
        known = testable and (self.rerun > 0 or self.h > 0)
        notes = [*self.notes, _FEW_TASKS] if tasks < 100 else self.notes
        return {
            "tasks": tasks,
            "episodes": 2 * tasks * trials,
            "tasks_available": available,
            "trials_needed": max(math.ceil(2 * self.rerun / room_for_noise), 1) if reachable else None,
            "detectable_effect": self.detectable() if known else None,
            "with_double_tasks": self.detectable() / math.sqrt(2) if known else None,
            "with_double_trials": self.detectable(more_trials=2) if known else None,
            "better_buy": "tasks" if self.h > 0 or not testable else "either",
            "rerun": self.rerun,
            "h": self.h,
            "note": " ".join(notes) or None,
        }


@dataclass(frozen=True)
class _Arm:
    keys: Ints
    scores: Floats
    noise_factor: Floats

    @classmethod
    def of(cls, cells: Cells, rows: Ints, players: Ints) -> "_Arm":
        keys = players[cells.setup[rows]] * cells.tasks.height + cells.task[rows]
        distinct, key, count = np.unique(keys, return_inverse=True, return_counts=True)
        scores = pass_hat(cells.successes[rows], cells.trials[rows], 1)
        return cls(distinct, means_by(key, scores)[1], means_by(key, 1 / cells.trials[rows])[1] / count)


def _two_arms(cells: Cells, rows: Ints, players: Ints) -> tuple[Ints, Floats, Floats]:
    """The paired tasks of the control against the rest, or of two conditions, with their differences and noise."""
    setup = cells.setup[rows]
    first, condition = cells.in_arm(NEUTRAL)[setup], cells.condition[setup]
    if not first.any() and np.count_nonzero(np.bincount(condition)) == 2:
        first = condition == condition.min()
    one, other = _Arm.of(cells, rows[first], players), _Arm.of(cells, rows[~first], players)
    keys, here, there = np.intersect1d(one.keys, other.keys, assume_unique=True, return_indices=True)
    tasks, task, count = np.unique(keys % cells.tasks.height, return_inverse=True, return_counts=True)
    differences = means_by(task, one.scores[here] - other.scores[there])[1]
    return tasks, differences, means_by(task, one.noise_factor[here] + other.noise_factor[there])[1] / count
