"""What changes when only the simulator does: scores, the order of the agents, and which tasks are hard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from taulab.stats.cells import Cells, Floats, Ints
from taulab.stats.comparisons import compare
from taulab.stats.groups import table
from taulab.stats.matching import Contrast, Paired, find_contrasts, pair
from taulab.stats.notices import AnalysisError, Findings, describe, warn
from taulab.stats.resampling import ALPHA, Resampler, holm, percentiles, task_weights
from taulab.stats.scores import pass_hat, rerun_variance

NEARLY_ALL_FAIL, MOST_PASS = 0.1, 0.5
_FEWEST_AGENTS = 3
_TEXT, _WHOLE, _REAL = pl.String, pl.Int64, pl.Float64
_PAIR = {"simulator": _TEXT, "baseline": _TEXT}
SIMULATOR_SCHEMAS: dict[str, dict[str, type[pl.DataType]]] = {
    "agreement": {
        **_PAIR,
        "agents": _WHOLE,
        **dict.fromkeys(["tau", "low", "high"], _REAL),
        **dict.fromkeys(["flips", "pairs", "tasks"], _WHOLE),
        **dict.fromkeys(["difficulty_correlation", "difficulty_ceiling"], _REAL),
    },
    "ranks": {
        **dict.fromkeys(["simulator", "against", "model"], _TEXT),
        "estimate": _REAL,
        **dict.fromkeys(["rank", "low", "high"], _WHOLE),
    },
    "flips": {
        **_PAIR,
        **dict.fromkeys(["model", "other"], _TEXT),
        **dict.fromkeys(["baseline_difference", "difference", "p", "p_holm"], _REAL),
        "beyond_noise": pl.Boolean,
    },
    "difficulty": {
        **_PAIR,
        **dict.fromkeys(["domain", "task_id"], _TEXT),
        **dict.fromkeys(["pass1", "baseline_pass1"], _REAL),
        "fails_only_under": _TEXT,
    },
}


@dataclass(frozen=True)
class SimulatorComparison:
    shifts: pl.DataFrame
    """Each agent's paired change in pass^1."""
    agreement: pl.DataFrame
    """Kendall's τ over agents, and the correlation of task difficulty beside its ceiling."""
    ranks: pl.DataFrame
    flips: pl.DataFrame
    """The pairs of agents whose order differs. `agreement` counts those beyond noise."""
    difficulty: pl.DataFrame


def compare_simulators(
    cells: Cells | pl.DataFrame,
    baseline: str | None = None,
    by: Sequence[str] = (),
    *,
    resamples: int = 10_000,
    seed: int = 0,
) -> SimulatorComparison:
    """Each other simulator against the baseline, which by default is the one that most agents played."""
    if {"model", "simulator"} & set(by):
        raise AnalysisError("Simulators are compared over agents, so the table cannot be split by either.")
    cells = Cells.of(cells, by).without_task_personas(by)
    agents = cells.setups.drop_nulls("simulator").group_by("simulator").agg(pl.col("model").n_unique())
    if agents.height < 2:
        raise AnalysisError("This needs two simulators. Play the same tasks under a second: --simulator A,B.")
    baseline = baseline or agents.sort("model", "simulator", descending=[True, False])["simulator"][0]
    by = list(dict.fromkeys(["benchmark", *by]))
    shifts = compare(cells, "simulator", baseline, [*by, "model"], resamples=resamples, seed=seed)
    resampler = Resampler(resamples=resamples, seed=seed)
    rows = defaultdict(list)
    # `compare` has already told of whatever the matching finds.
    for contrasts in _panels(find_contrasts(cells, "simulator", baseline, [*by, "model"], Findings())[2]):
        key = {column: contrasts[0].key[column] for column in by}
        origin = cells.origin(np.concatenate([arm for contrast in contrasts for arm in contrast.rows(cells)]))
        heading = {**key, "origin": origin, "simulator": contrasts[0].level, "baseline": baseline}
        if panel := _Panel.of(cells, contrasts, heading):
            for name, row in panel.rows(cells, resampler):
                rows[name].append(heading | row)
    frames = {name: table(cells, by, rows[name], schema) for name, schema in SIMULATOR_SCHEMAS.items()}
    return SimulatorComparison(shifts, **frames)


def _panels(contrasts: list[Contrast]) -> list[list[Contrast]]:
    panels = defaultdict(list)
    for contrast in contrasts:
        key = (value for column, value in contrast.key.items() if column != "model")
        panels[(*key, contrast.level, contrast.kinds)].append(contrast)
    return list(panels.values())


@dataclass(frozen=True)
class _Panel:
    """The agents that played under both simulators, on the tasks that all of them played."""

    simulators: tuple[str, str]
    agents: list[str | None]
    tasks: Ints
    scores: Floats
    noise: Floats
    """pass^1 and its rerun variance, as simulators × agents × tasks. The baseline comes second."""

    @classmethod
    def of(cls, cells: Cells, contrasts: list[Contrast], heading: dict[str, Any]) -> "_Panel | None":
        def score(rows: Ints) -> Floats:
            successes, trials = cells.successes[rows], cells.trials[rows]
            return np.array([pass_hat(successes, trials, 1), rerun_variance(successes, trials) / np.maximum(trials, 1)])

        paired: dict[str | None, Paired] = {each.key["model"]: pair(cells, each, score) for each in contrasts}
        paired = {agent: each for agent, each in paired.items() if len(each.tasks)}
        if not paired:
            return None
        tasks = reduce(np.intersect1d, (each.tasks for each in paired.values()))
        if len(tasks) < max(len(each.tasks) for each in paired.values()):
            warn(f"Agents are ranked on the {len(tasks)} tasks that all of them played ({describe(heading)}).")
        if len(tasks) < 2:
            return None
        scores, noise = [], []
        for each in paired.values():
            both = np.array([each.level, each.baseline])[:, :, np.isin(each.tasks, tasks)]
            scores.append(both[:, 0])
            noise.append(both[:, 1] / each.pairs[np.isin(each.tasks, tasks)])
        names = (heading["simulator"], heading["baseline"])
        return cls(names, list(paired), tasks, np.stack(scores, axis=1), np.stack(noise, axis=1))

    def rows(self, cells: Cells, resampler: Resampler) -> Iterator[tuple[str, dict[str, Any]]]:
        domains, count = cells.domain[self.tasks], len(self.agents)
        means = (self.scores @ task_weights(domains)).round(12)
        # One set of task weights serves every agent and both simulators, which keeps the pairing.
        draws = resampler.draws(self.scores.reshape(2 * count, -1).T, domains).reshape(2, count, -1).round(6)
        for side, simulator in enumerate(self.simulators):
            for agent, model in enumerate(self.agents):
                rank = 1 + int(np.count_nonzero(means[side] > means[side, agent]))
                _, low, high = percentiles(1 + (draws[side] > draws[side, agent]).sum(axis=0), rank)
                row = {"simulator": simulator, "against": self.simulators[1 - side], "model": model}
                yield "ranks", row | {"estimate": means[side, agent], "rank": rank, "low": low, "high": high}
        flips = self._flips(means, domains, resampler)
        yield from (("flips", row) for row in flips)
        agreement: dict[str, Any] = {"agents": count, "tasks": len(self.tasks), "pairs": count * (count - 1) // 2}
        tau, taus = _kendall(means[:, :, None])[0], _kendall(draws)
        if not np.isnan(tau):
            agreement |= zip(["tau", "low", "high"], percentiles(taus[~np.isnan(taus)], tau), strict=True)
        yield "agreement", agreement | {"flips": sum(row["beyond_noise"] for row in flips)} | self._agreement_on_tasks()
        yield from (("difficulty", row) for row in self._difficulty(cells))

    def _flips(self, means: Floats, domains: Ints, resampler: Resampler) -> list[dict[str, Any]]:
        """A flip is beyond noise when the two agents differ under each simulator, corrected over all pairs."""
        pairs, flips = list(combinations(range(len(self.agents)), 2)), []
        for first, second in pairs:
            if means[1, first] < means[1, second]:
                first, second = second, first
            difference, before = means[:, first] - means[:, second]
            if difference < 0 < before:
                tests = (resampler.p_value(scores[first] - scores[second], domains) for scores in self.scores)
                agents = {"model": self.agents[first], "other": self.agents[second]}
                flips.append(agents | {"baseline_difference": before, "difference": difference, "p": max(tests)})
        adjusted = holm(np.array([row["p"] for row in flips] + [1.0] * (len(pairs) - len(flips)))).tolist()
        return [row | {"p_holm": p, "beyond_noise": p < ALPHA} for row, p in zip(flips, adjusted, strict=False)]

    def _agreement_on_tasks(self) -> dict[str, Any]:
        difficulty = self.scores.mean(axis=1)
        spread = difficulty.var(axis=1, ddof=1)
        if spread.min() < 1e-12:
            return {}
        noise = self.noise.mean(axis=1) / len(self.agents)
        known = ~np.isnan(noise).any(axis=0)
        ceiling = np.sqrt(np.clip(1 - noise[:, known].mean(axis=1) / spread, 0, 1).prod()) if known.any() else None
        return {"difficulty_correlation": np.corrcoef(difficulty)[0, 1], "difficulty_ceiling": ceiling}

    def _difficulty(self, cells: Cells) -> Iterator[dict[str, Any]]:
        means = self.scores.mean(axis=1).round(12).T
        for task, (level, baseline) in zip(cells.tasks[self.tasks].to_dicts(), means, strict=True):
            lopsided = min(level, baseline) <= NEARLY_ALL_FAIL and max(level, baseline) >= MOST_PASS
            harder = self.simulators[int(baseline < level)] if lopsided and len(self.agents) >= _FEWEST_AGENTS else None
            yield task | {"pass1": level, "baseline_pass1": baseline, "fails_only_under": harder}


def _kendall(scores: Floats) -> Floats:
    """τ-b of two rankings, from 2 × agents × draws. NaN where either ranking is all ties."""
    agreeing, untied = np.zeros(scores.shape[2]), np.zeros((2, scores.shape[2]))
    for agent in range(1, scores.shape[1]):
        order = np.sign(scores[:, :agent] - scores[:, agent, None])
        agreeing += (order[0] * order[1]).sum(axis=0)
        untied += np.abs(order).sum(axis=1)
    tau: Floats = agreeing / np.sqrt(np.where(untied.all(axis=0), untied.prod(axis=0), np.nan))
    return tau
