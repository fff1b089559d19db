"""What changes when only the simulated user does."""

from collections.abc import Iterator

import polars as pl

from taulab import charts
from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Limits, NotApplicable, ParameterError, Table
from taulab.report.page import Page
from taulab.report.pages.common import estimated
from taulab.report.scope import Scope, per_scope
from taulab.stats import SimulatorComparison
from taulab.stats.simulators import MOST_PASS, NEARLY_ALL_FAIL

_FEWEST_AGENTS = 3


def check(page: Page, *, baseline: str) -> None:
    simulators = page.results.levels("simulator")
    if baseline and baseline not in simulators:
        raise ParameterError(f"No episode has the simulator {baseline!r}. There are {words.listing(simulators, 20)}.")


@per_scope
def _compared(scope: Scope, baseline: str) -> SimulatorComparison:
    if len(scope.simulators) < 2:
        raise NotApplicable("There are not two simulators to compare. Play the same tasks with --simulator A,B.")
    return scope.with_a_user.results.compare_simulators(baseline or None)


def _shifts(scope: Scope, baseline: str) -> pl.DataFrame:
    shifts = _compared(scope, baseline).shifts
    return estimated(shifts, "difference", "No agent played the same task under two simulators.")


def finding(scope: Scope, *, baseline: str = "") -> Iterator[Block]:
    compared, shifts = _compared(scope, baseline), _shifts(scope, baseline)
    sentences = []
    for rows in shifts.partition_by("level"):
        level, first = rows["level"][0], rows.row(0, named=True)
        change = words.tested(first) if rows.height == 1 else f"{words.span(rows['difference'], words.points)} points"
        sentences.append(
            f"Changing the simulator from {first['baseline']} to {level} moves pass^1 by {change}."
            f" {words.tally(rows, 'agent')}"
        )
        sentences += _agreement(compared, level)
    yield Finding(sentences[0], sentences[1:])

    limits = [f"Anything about a model: these episodes are {scope.origin}."] if scope.origin else []
    if shifts["model"].n_unique() < _FEWEST_AGENTS:
        limits.append(
            f"Whether the simulators rank agents alike. That takes {_FEWEST_AGENTS} or more agents under both."
        )
    yield Limits(
        [
            *limits,
            "Which simulator is closer to real customers. A higher score may mean one that makes fewer mistakes, or one"
            " that gives the answer away.",
            "Why the scores differ. That takes reading the conversations.",
        ]
    )


def _agreement(compared: SimulatorComparison, level: str) -> Iterator[str]:
    for row in compared.agreement.filter(pl.col("agents") >= _FEWEST_AGENTS, simulator=level).iter_rows(named=True):
        if row["tau"] is not None:
            swapped = compared.flips.filter(simulator=level).height
            yield (
                f"The two rankings of {row['agents']} agents have a Kendall's τ of {words.number(row['tau'])}"
                f" ({words.interval(row, words.number)}). Of {row['pairs']} pairs of agents, {swapped or 'none'} change"
                " order"
                + (f", {row['flips'] or 'none'} of them by more than chance would explain." if swapped else ".")
            )
        if row["difficulty_correlation"] is not None:
            ceiling = row["difficulty_ceiling"]
            allowed = "" if ceiling is None else f", where rerun noise alone would allow {words.number(ceiling)}"
            lopsided = compared.difficulty.filter(simulator=level).drop_nulls("fails_only_under").height
            yield (
                f"Task difficulty under the two correlates at {words.number(row['difficulty_correlation'])}{allowed}."
                f" On {lopsided or 'none'} of the {words.count(row['tasks'], 'task')}, nearly all agents fail under one"
                " simulator only."
            )


def shifts(scope: Scope, *, baseline: str = "") -> Iterator[Block]:
    rows = _shifts(scope, baseline)
    level = rows["level"][0] if rows["level"].n_unique() == 1 else "each simulator"
    caption = f"pass^1 under {level} minus pass^1 under {rows['baseline'][0]}, paired by task, with 95% intervals."
    title = f"Change in pass^1 from {rows['baseline'][0]} to {level}, in points"
    yield Figure("shifts", charts.differences(rows, title=title), caption)
    shown = {
        "Simulator": "level",
        "Under the baseline": words.written("baseline_estimate"),
        "Under the simulator": words.written("level_estimate"),
    }
    yield Table("shifts", rows, caption, ["model"], shown | words.comparison_columns())


def ranks(scope: Scope, *, baseline: str = "") -> Iterator[Block]:
    compared = _compared(scope, baseline)
    if compared.ranks["model"].n_unique() < _FEWEST_AGENTS:
        raise NotApplicable(f"A ranking takes {_FEWEST_AGENTS} or more agents under both simulators.")
    base = pl.lit(compared.shifts["baseline"][0])
    other = pl.when(pl.col("simulator") == base).then("against").otherwise("simulator")
    rows = compared.ranks.with_columns(other=other).sort(pl.mean("rank").over("model"), "model", maintain_order=True)
    chart = charts.intervals(
        rows,
        label="model",
        value="rank",
        series="simulator",
        series_title="Simulator",
        panel="other" if rows["other"].n_unique() > 1 else None,
        title="Rank by pass^1 (1 is best), with 95% interval",
        unit="rank",
    )
    yield Figure("ranks", chart, "Each agent's rank under each simulator, among the agents that played under both.")
    shown = {"pass^1": words.written("estimate"), "Rank": words.with_interval("rank", "{:d}".format)}
    yield Table("ranks", rows.drop("other"), "Ranks, with 95% intervals.", ["model", "simulator"], shown)
    if compared.flips.height:
        leads = {
            "Rival": "other",
            "Lead under the baseline": words.written("baseline_difference", words.points),
            "Simulator": "simulator",
            "Lead under it": words.written("difference", words.points),
            "p (Holm)": words.written("p_holm", words.p_value),
        }
        yield Table("flips", compared.flips, "Pairs of agents whose order changes; leads in points.", ["model"], leads)


def difficulty(scope: Scope, *, baseline: str = "") -> Iterator[Block]:
    compared = _compared(scope, baseline)
    tasks = estimated(compared.difficulty, "pass1", "Too few tasks were played by every agent under both simulators.")
    caption = (
        "Each dot is a task, scored by its pass^1 averaged over agents; a larger dot is several. On the diagonal the"
        " simulators agree."
    )
    for number, rows in enumerate(tasks.partition_by("simulator"), start=1):
        chart = charts.agreement(
            rows,
            x="baseline_pass1",
            y="pass1",
            x_title=f"pass^1 under {rows['baseline'][0]}",
            y_title=f"pass^1 under {rows['simulator'][0]}",
            marked="fails_only_under",
            marked_title="Nearly all agents fail only under",
        )
        yield Figure("difficulty" if number == 1 else f"difficulty-{number}", chart, caption)
    lopsided = tasks.drop_nulls("fails_only_under")
    if lopsided.height:
        shown = {
            "Under the baseline": words.written("baseline_pass1"),
            "Simulator": "simulator",
            "Under it": words.written("pass1"),
        }
        caption = (
            f"Tasks at {NEARLY_ALL_FAIL:.0%} or less under one simulator and {MOST_PASS:.0%} or more under the other."
        )
        yield Table("lopsided-tasks", lopsided, caption, ["domain", "task_id"], shown)
