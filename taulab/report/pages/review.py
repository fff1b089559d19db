"""What judge models have said of the episodes. This page reads their cached answers, and calls no model."""

from collections.abc import Iterator

import polars as pl

from taulab import charts, explain
from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Limits, NotApplicable, Table
from taulab.report.pages.common import estimated, keys
from taulab.report.pages.transcripts import origin_limits, require_transcripts, spelt
from taulab.report.scope import Scope, per_scope


@per_scope
def _reviews(scope: Scope) -> list[explain.Review]:
    require_transcripts(scope)
    if found := explain.reviews(scope.results):
        return found
    raise NotApplicable("No judge has labelled these episodes; `taulab review --judge MODEL` does that.")


def finding(scope: Scope) -> Iterator[Block]:
    for review in _reviews(scope):
        faults, erred = review.labels["fault"].drop_nulls(), review.labels["simulator_error"].drop_nulls()
        blamed = [f"the {party} for {(faults == party).sum():,}" for party in ("agent", "user", "task")]
        said = f"of {words.count(len(faults), 'failure')}, it blames {words.listing(blamed)}"
        details = [
            f"It finds a simulator error in {erred.sum():,} of {words.count(len(erred), 'episode')}.",
            f"It answered on {review.labels.height:,} of {words.count(scope.size['scored'], 'scored episode')}; "
            f"{words.count(review.unparsed, 'answer')} could not be read.",
        ]
        yield Finding(
            f"Model-labelled by {review.judge}: {said if len(faults) else 'no failure is labelled'}.", details
        )
    limits = [
        "Whether the judge is right. Its labels are a model's opinion, and change no reward.",
        "Whether empathy causes success. An agent that is doing well may simply have more occasion to be warm.",
    ]
    yield Limits([*origin_limits(scope), *limits])


def labels(scope: Scope) -> Iterator[Block]:
    for review in _reviews(scope):
        table = review.summary(scope.by()).with_columns(spelt("measure"))
        by, mark = keys(table, scope.by()), f"model-labelled by {review.judge}"
        rates = estimated(table.filter(pl.col("measure") != "empathy"), "estimate", "No answer could be read.")
        chart = charts.intervals(rates, label="measure", panel=by, title="Share (model-labelled)")
        yield Figure("labels", chart, f"Fault as a share of failures, and simulator errors of episodes; {mark}.")
        shown = {
            "Measure": "measure",
            "Mean (model-labelled)": words.with_interval(write=words.number),
            "Episodes": "episodes",
        }
        yield Table("labels", table, f"Means over tasks: shares, and empathy from 1 to 5; {mark}.", by, shown)


def empathy(scope: Scope) -> Iterator[Block]:
    for review in _reviews(scope):
        by, mark = scope.with_a_user.by(), f"model-labelled by {review.judge}"
        table = review.success_by_empathy(by)
        drawn = table.with_columns(score=pl.format("Empathy {} (model-labelled)", "empathy"))
        chart = charts.intervals(drawn, label="score", panel=keys(table, by), title="pass^1")
        yield Figure("empathy", chart, f"Success at each empathy score, {mark}. An association, not an effect.")
        shown = {"Empathy (model-labelled)": "empathy", "pass^1": words.with_interval(), "Episodes": "episodes"}
        yield Table("empathy", table, f"Success by empathy, {mark}.", keys(table, by), shown)


def empathy_within_tasks(scope: Scope) -> Iterator[Block]:
    for review in _reviews(scope):
        by = scope.with_a_user.by()
        table = estimated(
            review.empathy_association(by), "difference", "No cell has trials of both high and low empathy."
        )
        caption = f"pass^1 with empathy of 4 or 5 minus that with less, model-labelled by {review.judge}."
        shown = words.comparison_columns("Difference, points (model-labelled)")
        yield Table("empathy-within-tasks", table, caption, keys(table, by), shown)
