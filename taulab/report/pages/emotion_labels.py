"""What can be said of emotion when there is no neutral arm: an association at most."""

import warnings
from collections.abc import Iterator

import polars as pl

from taulab import charts
from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Limits, NotApplicable, Table
from taulab.report.scope import Scope, per_scope
from taulab.stats import AnalysisNote

_LABELS = ("emotion_family", "emotion", "politeness", "urgency", "trust")


@per_scope
def _tasks(scope: Scope) -> pl.DataFrame:
    """Each task's labels, where it has one condition."""
    labels = ", ".join(f"min({label}) as {label}" for label in _LABELS)
    tasks = scope.results.sql(
        f"select domain, task_id, count(distinct condition) as conditions, {labels} from episodes"
        " where arm = 'emotional' and success is not null group by all order by all"
    )
    return tasks if (tasks["conditions"] <= 1).all() else tasks.clear()


@per_scope
def _associations(scope: Scope) -> pl.DataFrame:
    tasks, emotional = _tasks(scope), scope.results.where(arm="emotional")
    # The notes say that this is an association, once per label; the page says so itself.
    with warnings.catch_warnings(action="ignore", category=AnalysisNote):
        found = [emotional.association(label, by=[]) for label in _LABELS if tasks[label].drop_nulls().n_unique() > 1]
    return pl.concat(found).drop_nulls("p") if found else pl.DataFrame()


def finding(scope: Scope) -> Iterator[Block]:
    associations = _associations(scope)
    if associations.is_empty():
        raise NotApplicable("There is no neutral arm to compare with. Play the same tasks with `--emotions neutral`.")
    row = associations.row(0, named=True)
    unclear = "not clearly more than" if row["share"] > row["null_mean"] else "no more than"
    verdict = "more than" if row["p"] < words.ALPHA else unclear
    yield Finding(
        "These data cannot show what emotion does: each task has one emotion, and there is no neutral arm.",
        [
            f"As an association only: within domains, {words.heading(row['label']).lower()} accounts for"
            f" {words.percent(row['share'])} of the variance in task difficulty, {verdict} shuffled labels do"
            f" ({words.percent(row['null_mean'])} on average; {words.p_is(row['p'])};"
            f" {words.count(row['tasks'], 'task')})."
        ],
    )
    yield Limits(
        [
            "Whether an emotional user lowers success, or widens the gap between pass^1 and pass^k. That takes the same"
            " tasks under a neutral user too: --emotions neutral,families.",
            "Whether one emotion is harder than another. Each was played on its own tasks, so a weak association is no"
            " evidence that emotion is harmless, and a strong one none that it is the cause.",
        ]
    )


def association(scope: Scope) -> Iterator[Block]:
    associations = _associations(scope)
    if associations.is_empty():
        raise NotApplicable("This takes tasks that each have one emotion, and not all the same one.")
    label = associations["label"][0]
    tasks = _tasks(scope).drop_nulls(label)
    mix = (
        tasks.select("domain")
        .unique()
        .join(tasks.select(label).unique(), how="cross")
        .join(tasks.group_by("domain", label).len("tasks"), on=["domain", label], how="left", nulls_equal=True)
        .with_columns(pl.col("tasks").fill_null(0))
        .with_columns(share=pl.col("tasks") / pl.sum("tasks").over("domain"))
        .sort(label, "domain")
    )
    name = words.heading(label).lower()
    chart = charts.heatmap(mix, label=label, column="domain", value="share", title="Share of the domain's tasks")
    yield Figure("labels", chart, f"How the tasks of each domain divide by {name}, in percent.")

    shown = {
        "Label": words.written("label", words.heading),
        "Levels": "levels",
        "Variance explained": words.written("share"),
        "Shuffled, mean": words.written("null_mean"),
        "Shuffled, 95th percentile": words.written("null_high"),
        "p (uncorrected)": words.written("p", words.p_value),
        "Tasks": "tasks",
    }
    caption = (
        "The share of the within-domain variance in task pass^1, averaged over all set-ups, that each label explains."
    )
    yield Table("association", associations, caption, show=shown)
