"""Whether the simulated user behaves, and whether it plays the emotion that it was given."""

from collections.abc import Iterator

import polars as pl

from taulab import charts, explain
from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Limits, NotApplicable, Table
from taulab.report.pages.common import estimated, keys
from taulab.report.pages.transcripts import diagnosed, origin_limits, require_a_user
from taulab.report.scope import Scope, per_scope
from taulab.stats import AnalysisError

_COUNTS = {"turns": "Turns", "words": "Words"}
_RATES = {
    "abandonment": "Walks away",
    "step_cap": "Reaches the step cap",
    "stop_with_text": "Stops with other text",
    "invented_id": "Invents an identifier",
}


def _by(scope: Scope) -> list[str]:
    return ["simulator", *scope.with_a_user.by(without=["simulator"])]


@per_scope
def _measures(scope: Scope) -> pl.DataFrame:
    require_a_user(scope)
    return explain.simulator_checks(diagnosed(scope), _by(scope))


@per_scope
def _separation(scope: Scope) -> pl.DataFrame:
    """Each family against the neutral user, or with no neutral user the families against each other."""
    require_a_user(scope)
    users = scope.with_a_user
    if "emotional" not in users.levels("arm"):
        raise NotApplicable("No episode has an emotion to look for.")
    unfamiliar = users.results.sql("select count(*) from episodes where arm = 'emotional' and emotion_family is null")
    baseline = "neutral" if "neutral" in users.levels("arm") else None
    table = explain.manipulation_check(users.results, "condition" if unfamiliar.item() else "emotion_family", baseline)
    estimated(table, "accuracy", str(table["note"][0]))
    return table


def finding(scope: Scope) -> Iterator[Block]:
    measures = _measures(scope).drop_nulls("estimate")
    rates = [
        f"{_RATES[name].lower()} in {words.span(rows['estimate'])}"
        for (name,), rows in measures.partition_by("measure", as_dict=True).items()
        if name in _RATES
    ]
    conduct = f"The user {words.listing(rates)} of episodes." if rates else "The user's conduct is not recorded."
    limits = origin_limits(scope)
    try:
        tested = _separation(scope).drop_nulls("accuracy")
    except (NotApplicable, AnalysisError) as reason:
        yield Finding(conduct)
        limits.append(f"Whether the simulator plays an emotion. {reason}")
    else:
        yield Finding(_shows(tested), [conduct])
        limits += [f"Emotion apart from task. {note}" for note in tested["note"].drop_nulls().unique()]
    yield Limits([*limits, "Whether people behave like this. Words that differ need not be a convincing emotion."])


def _shows(tested: pl.DataFrame) -> str:
    found = tested.filter("separates")
    quoted = found if found.height else tested
    accuracy = (
        f"a balanced accuracy of {words.span(quoted['accuracy'])} against {words.span(quoted['shuffled'])} for"
        " shuffled labels"
    )
    checks = words.count(tested.height, "check")
    if found.is_empty():
        return f"The user's emotion does not clearly show in its words: {checks} found {accuracy}."
    if found["note"].is_not_null().any():
        return (
            f"The user's words go with its emotion in {found.height} of {checks}, with {accuracy}. Each task has one"
            " emotion, so the words may be those of the task."
        )
    return f"The user's words give its emotion away in {found.height} of {checks}, with {accuracy}."


def conduct(scope: Scope) -> Iterator[Block]:
    table = _measures(scope)
    by = keys(table, _by(scope))
    for name, titles, write in (("rates", _RATES, words.percent), ("length", _COUNTS, words.number)):
        rows = table.filter(pl.col("measure").is_in(list(titles))).with_columns(pl.col("measure").replace(titles))
        if name == "rates" and rows["estimate"].null_count() < rows.height:
            chart = charts.intervals(rows.drop_nulls("estimate"), label=by, panel="measure", title="Episodes")
            yield Figure(name, chart, "How often each thing happens, with 95% intervals.")
        shown = {"Measure": "measure", "Mean": words.with_interval(write=write), "Episodes": "episodes"}
        caption = "Shares of scored episodes." if name == "rates" else "The user's turns and words per episode."
        yield Table(name, rows, f"{caption} A dash is unknown.", by, shown)


def manipulation(scope: Scope) -> Iterator[Block]:
    table = _separation(scope)
    tested = table.drop_nulls("accuracy")
    drawn = pl.concat(
        [
            tested.with_columns(estimate="accuracy", labels=pl.lit("True labels")),
            tested.with_columns(estimate="shuffled_high", labels=pl.lit("95th percentile of shuffles")),
        ]
    ).with_columns(low=pl.lit(None, pl.Float64), high=pl.lit(None, pl.Float64))
    chart = charts.intervals(drawn, label="level", series="labels", panel="simulator", title="Balanced accuracy")
    yield Figure("manipulation", chart, "Accuracy on tasks that the classifier has not seen.")
    shown = {
        "Level": "level",
        "Against": pl.col("baseline").fill_null("each other"),
        "Accuracy": words.written("accuracy"),
        "Shuffled": words.written("shuffled"),
        "p (Holm)": words.written("p_holm", words.p_value),
        "Tasks": "tasks",
    }
    yield Table("manipulation", table, "The manipulation check.", ["simulator"], shown)
