"""How much the next study must play, with these episodes as its pilot."""

from collections.abc import Iterator

import polars as pl

from taulab.report import words
from taulab.report.blocks import Block, Finding, Limits, ParameterError, Table
from taulab.report.pages.common import estimated, keys, require_positive, setup_noun
from taulab.report.pages.transcripts import origin_limits
from taulab.report.scope import Scope, per_scope


def _by(scope: Scope) -> list[str]:
    return scope.by(without=["arm"])


@per_scope
def _plans(scope: Scope, effect: float, trials: int) -> pl.DataFrame:
    require_positive(trials=trials)
    if not 1e-4 <= abs(effect) <= 1:
        raise ParameterError(f"effect is a change in pass^1 from 0.0001 to 1, as 0.05 for 5 points, not {effect!r}.")
    return estimated(scope.results.plan(effect, trials, _by(scope)), "tasks", "No episode was scored.")


def _whole(amount: float) -> str:
    return f"{amount:,.0f}"


def _points(rate: float) -> str:
    return words.number(100 * rate, ".1f")


def finding(scope: Scope, *, effect: float = 0.05, trials: int = 3) -> Iterator[Block]:
    plans = _plans(scope, effect, trials)
    whom = f", across {words.count(plans.height, setup_noun(plans, _by(scope)))}" if plans.height > 1 else ""
    headline = (
        f"Detecting a paired change of {100 * abs(effect):g} points at 80% power takes"
        f" {words.span(plans['tasks'], _whole)} tasks with {words.count(trials, 'trial')} in each of two arms{whom}."
    )
    details = [
        f"That is {words.span(plans['episodes'], _whole)} episodes, if h, the standard deviation of the effect over"
        f" tasks, is {words.span(plans['h'], words.number)}."
    ]
    reach = plans["detectable_effect"].drop_nulls()
    if len(reach):
        which = "" if len(reach) == plans.height else f" (known for {len(reach)} of the {plans.height})"
        details.append(
            f"The stored tasks and trials can detect a change of {words.span(reach, _points)} points{which}."
        )
    yield Finding(headline, [" ".join(details)])
    limits = [
        "The exact number. It rests on the pilot's rerun noise and on h. A small pilot gives both roughly, and one"
        " without two emotion arms does not give h at all: the table's notes say where it was assumed.",
        "What another agent, simulator or set of tasks would need.",
    ]
    yield Limits([*origin_limits(scope), *limits])


def needs(scope: Scope, *, effect: float = 0.05, trials: int = 3) -> Iterator[Block]:
    plans = _plans(scope, effect, trials)
    shown = {
        "Tasks": "tasks",
        "Episodes": "episodes",
        "Tokens": words.written("tokens", _whole),
        "US$": words.written("cost", words.number),
        "Note": pl.col("note").fill_null("").str.replace_all("`", ""),
    }
    caption = f"What detects {100 * abs(effect):g} points at 80% power. A dash is unknown."
    yield Table("needs", plans, caption, keys(plans, _by(scope)), shown)


def reach(scope: Scope, *, effect: float = 0.05, trials: int = 3) -> Iterator[Block]:
    plans = estimated(
        _plans(scope, effect, trials), "detectable_effect", "The pilot has too few tasks, or no noise to go by."
    )
    shown = {
        "Stored tasks": "tasks_available",
        "As stored": words.written("detectable_effect", _points),
        "Twice the tasks": words.written("with_double_tasks", _points),
        "Twice the trials": words.written("with_double_trials", _points),
        "Better buy": "better_buy",
    }
    caption = "The smallest paired change detected at 80% power, in points."
    yield Table("reach", plans, caption, keys(plans, _by(scope)), shown)
