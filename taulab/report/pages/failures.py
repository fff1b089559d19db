"""How the agent fails, which rules it breaks, and how both move with emotion."""

from collections.abc import Iterator

import polars as pl

from taulab import charts, explain
from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Limits, Table
from taulab.report.pages.common import estimated, keys
from taulab.report.pages.transcripts import (
    diagnosed,
    origin_limits,
    require_a_user,
    require_both_arms,
    require_transcripts,
    spelt,
)
from taulab.report.scope import Scope, per_scope

_RULES_DRAWN = 12
_UNPAIRED = "No task was played under both a neutral and an emotional user."


def _named(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(spelt("failure"))


@per_scope
def _mix(scope: Scope) -> pl.DataFrame:
    return _named(explain.failure_mix(diagnosed(scope), scope.by()))


@per_scope
def _shifts(scope: Scope) -> pl.DataFrame:
    require_both_arms(scope)
    with_a_user = diagnosed(scope).where("mode is distinct from 'solo'")
    table = explain.failure_mix(with_a_user, scope.with_a_user.by(without=["arm"]), on="arm")
    return _named(estimated(table, "difference", _UNPAIRED))


def finding(scope: Scope) -> Iterator[Block]:
    counts = diagnosed(scope).sql(
        "select replace(failure, '_', ' '), count(*) from episodes where not success group by 1 order by 2 desc, 1"
    )
    failed, scored = sum(counts.to_series(1)), scope.size["scored"]
    limits = origin_limits(scope)
    if not scored:
        yield Finding("No episode was scored, so there is no failure to class.")
    elif not failed:
        yield Finding(f"None of the {words.count(scored, 'scored episode')} failed.")
    else:
        most = counts.row(0)[1]
        top = [kind for kind, count in counts.iter_rows() if count == most]
        others = counts.rows()[len(top) :]
        details = [f"The rest: {', '.join(f'{kind} {count:,}' for kind, count in others)}."] if others else []
        if (setups := scope.setups.filter(pl.col("scored") > 0).height) > 1:
            details.append(f"These counts are over {setups} set-ups, which the figures keep apart.")
        which = f"class is {top[0]}:" if len(top) == 1 else f"classes are {words.listing(top, 10)}: each has"
        yield Finding(f"The commonest {which} {most:,} of {words.count(failed, 'failure')}.", details)
    limits.append("Whose fault a failure is. A class says what went wrong; `taulab review` asks a model who caused it.")
    limits.append("Second faults, and false statements that the task does not check: each failure has one class.")
    yield Limits(limits)


def mix(scope: Scope) -> Iterator[Block]:
    table, by = _mix(scope), scope.by()
    title = "Share of scored episodes"
    chart = charts.intervals(table, label="failure", panel=keys(table, by), title=title, unit="share")
    yield Figure("mix", chart, "Episodes that fail in each way, with 95% intervals. They add up to the failure rate.")
    shown = {"Class": "failure", "Of episodes": words.with_interval(), "Of failures": words.written("share")}
    yield Table("mix", table, "Each class, as a share of scored episodes and of failures.", keys(table, by), shown)


def mix_against_emotion(scope: Scope) -> Iterator[Block]:
    yield from _changes("mix-by-emotion", _shifts(scope), scope, "failure", "Class")


def rules(scope: Scope) -> Iterator[Block]:
    require_transcripts(scope)
    table = explain.rule_violations(scope.results, scope.by()).drop_nulls("estimate")
    drawn = _with_rule_names(table, "estimate")
    title = "Episodes that break the rule"
    chart = charts.intervals(drawn, label="rule", panel=keys(table, scope.by()), title=title, unit="share")
    yield Figure("rules", chart, f"The rules broken most often ({_RULES_DRAWN} at most), with 95% intervals.")
    shown = {"Rule": "rule", "Episodes": words.with_interval(), "Tasks": "tasks"}
    yield Table("rules", table, "Each rule that was broken.", [*keys(table, scope.by()), "domain"], shown)


def rules_against_emotion(scope: Scope) -> Iterator[Block]:
    require_both_arms(scope)
    users = scope.with_a_user
    table = estimated(
        explain.rule_violations(users.results, users.by(without=["arm"]), on="arm"), "difference", _UNPAIRED
    )
    drawn = _with_rule_names(table, "level_estimate")
    named = table.with_columns(rule=pl.format("{}: {}", "domain", "rule"))
    yield from _changes("rules-by-emotion", named, scope, "rule", "Rule", drawn)


def _with_rule_names(table: pl.DataFrame, size: str) -> pl.DataFrame:
    named = table.with_columns(rule=pl.format("{}: {}", pl.col("domain").fill_null("unknown"), spelt("rule")))
    ordered = named.sort(pl.col(size).max().over("rule"), descending=True, maintain_order=True)
    return ordered.filter(pl.col("rule").is_in(ordered["rule"].unique(maintain_order=True)[:_RULES_DRAWN].to_list()))


def _changes(
    name: str, table: pl.DataFrame, scope: Scope, column: str, title: str, drawn: pl.DataFrame | None = None
) -> Iterator[Block]:
    by = keys(table, scope.with_a_user.by(without=["arm"]))
    chart = charts.intervals(
        table if drawn is None else drawn,
        label=column,
        panel=by,
        value="difference",
        title="Emotional minus neutral, points",
        unit="points",
        reference=0,
    )
    yield Figure(name, chart, f"The change in the share of episodes. {words.tally(table, 'comparison')}")
    yield Table(name, table, "Emotional minus neutral, by task.", by, {title: column, **words.comparison_columns()})


def conduct(scope: Scope) -> Iterator[Block]:
    require_a_user(scope)
    by = scope.with_a_user.by()
    table = estimated(explain.agent_conduct(diagnosed(scope), by), "estimate", "No calls or questions are counted.")
    table = table.with_columns(spelt("measure"))
    chart = charts.intervals(table, label=keys(table, by), series="measure", title="Per episode", unit="number")
    yield Figure("conduct", chart, "Tool calls and follow-up questions per episode, with 95% intervals.")
    shown = {"Measure": "measure", "Per episode": words.with_interval(write=words.number)}
    yield Table("conduct", table, "Tool calls and follow-up questions.", keys(table, by), shown)
    if "arm" in by and len(scope.with_a_user.levels("arm")) > 1:
        by.remove("arm")
        shifts = explain.agent_conduct(diagnosed(scope), by, on="arm").with_columns(spelt("measure"))
        change = {"Change per episode": words.with_interval("difference", words.number)}
        shown = {"Measure": "measure", **words.comparison_columns("Change per episode"), **change}
        yield Table("conduct-by-emotion", shifts, "Emotional minus neutral, by task.", keys(shifts, by), shown)


def odds(scope: Scope) -> Iterator[Block]:
    require_a_user(scope)
    by = scope.with_a_user.by(without=["arm"])
    table = scope.with_a_user.results.emotion_model(by)
    table = table.with_columns(label=pl.format("{}: {} against {}", spelt("term"), "level", "reference"))
    fitted = estimated(table, "odds_ratio", f"No odds ratio can be estimated. {table['note'][0]}")
    logged = fitted.with_columns(pl.col("odds_ratio", "low", "high").log())
    chart = charts.intervals(
        logged,
        label="label",
        panel=keys(table, by),
        value="odds_ratio",
        title="Log odds ratio",
        unit="number",
        reference=0,
    )
    yield Figure("odds", chart, "Each level against its reference, with 95% intervals. Left of zero, success is rarer.")
    shown = {
        "Term": "label",
        "Odds ratio": words.with_interval("odds_ratio", words.number),
        "p (uncorrected)": words.written("p", words.p_value),
        "Note": pl.col("note").fill_null(""),
    }
    yield Table("odds", table, "The logistic model.", keys(table, by), shown)
