"""Who scores best, how reliably, in which domains, and at what cost."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from taulab import charts
from taulab.report import published, words
from taulab.report.blocks import Block, Figure, Finding, Limits, NotApplicable, Table
from taulab.report.pages.common import estimated, is_published, keys, require_positive
from taulab.report.scope import Scope, describe, per_scope

_SETTINGS_IN_WORDS = 2
_FEW_TASKS = 30


@per_scope
def _scores(scope: Scope) -> pl.DataFrame:
    return scope.results.summary(by=scope.by())


def _pass(scope: Scope, k: int) -> pl.DataFrame:
    require_positive(k=k)
    rows = _scores(scope).filter(metric="pass^k", k=k).sort("estimate", descending=True, maintain_order=True)
    return estimated(rows, "estimate", f"No task has {words.count(k, 'scored trial')}, so pass^{k} is unknown.")


def _settings(scope: Scope, ranked: pl.DataFrame) -> list[tuple[dict[str, Any], pl.DataFrame]]:
    """The rows that can be ranked against each other, the largest group first. Sampling may differ by agent."""
    own = [] if charts.telling(ranked, scope.by(), given=scope.by(without=["sampling"])) else ["sampling"]
    columns = scope.by(without=["model", *own])
    groups = ranked.partition_by(columns) if columns else [ranked]
    groups.sort(key=lambda group: (-group.height, -group["episodes"].sum()))
    return [({column: group[column][0] for column in columns}, group) for group in groups]


@per_scope
def _same_tasks(scope: Scope) -> bool:
    query = "select count(distinct (domain, task_id)) as tasks from episodes group by model"
    return bool(scope.results.sql(query)["tasks"].min() == scope.size["tasks"])


def finding(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    ranked = _pass(scope, k)
    settings = _settings(scope, ranked)
    named = charts.telling(ranked, list(settings[0][0]))
    sentences = [_standing(scope, setting, named, rows, k) for setting, rows in settings[:_SETTINGS_IN_WORDS]]
    details = [f"{sentences[0][1]} {_reliability(scope, settings[0][1])}".strip(), *map(" ".join, sentences[1:])]
    if len(settings) > _SETTINGS_IN_WORDS:
        details.append(f"Over all {len(settings)} settings, pass^{k} is {words.span(ranked['estimate'])}.")
    yield Finding(sentences[0][0], [detail for detail in details if detail])
    yield Limits(list(_limits(scope, ranked)))


def _standing(scope: Scope, setting: dict[str, Any], named: list[str], rows: pl.DataFrame, k: int) -> tuple[str, str]:
    best = rows.row(0, named=True)
    under = f" with {describe(setting, named)}" if named else ""
    score = f"{words.percent(best['estimate'])} ({words.interval(best)}; {words.count(best['tasks'], 'task')})"
    name = best["model"] or "The unnamed agent"
    if rows.height == 1:
        return f"{name} has a pass^{k} of {score}{under}.", ""
    together = scope.where(**setting)
    if not _same_tasks(together):
        scores = words.span(rows["estimate"])
        headline = (
            f"The {rows.height} agents{under} played different tasks, so their pass^{k} ({scores}) is no ranking."
        )
        return headline, _lead(_against_first(together, rows, k), name)
    tied = rows.filter((pl.col("estimate") - best["estimate"]).abs() < 1e-9)["model"]
    lead = f"{words.listing(tied)} share first place" if len(tied) > 1 else f"{name} comes first"
    tests = _against_first(together, rows, k)
    unclear = len(tied) == 1 and tests is not None and (tests["verdict"] != "lower").any()
    doubt = " Its lead could be chance." if unclear else ""
    return f"{lead} of {rows.height} agents{under}: pass^{k} is {score}.{doubt}", _lead(tests, name)


def _against_first(scope: Scope, rows: pl.DataFrame, k: int) -> pl.DataFrame | None:
    if rows["model"].null_count():
        return None
    return scope.results.compare("model", rows["model"][0], by=[], k=k).drop_nulls("p_holm")


def _lead(tests: pl.DataFrame | None, best: str) -> str:
    if tests is None:
        return ""
    if tests.is_empty():
        return "The agents share no task, so no paired test can order them."
    level = tests.filter(pl.col("verdict") != "lower").sort("difference", descending=True)["level"]
    if tests.height == 1:
        return (
            f"Paired by task, {tests['level'][0]} differs from {best} by {words.tested(tests.row(0, named=True))}"
            + (", which could be chance." if len(level) else ".")
        )
    if level.is_empty():
        return f"Paired tests with Holm's correction put {best} ahead of all {tests.height} others."
    # Holm's correction does not cover the choice of the leader, which matters unless it beats every rival.
    beaten = tests.height - len(level)
    leaning = ", a count that leans high since the same scores chose the leader" if beaten else ""
    return (
        f"Paired tests with Holm's correction put {best} ahead of {beaten or 'none'} of the {tests.height}"
        f" others{leaning}. They do not put it ahead of {words.listing(level)}."
    )


def _reliability(scope: Scope, rows: pl.DataFrame) -> str:
    key = {column: rows[column][0] for column in scope.by()}
    curve = _scores(scope).filter(*(pl.col(name).eq_missing(value) for name, value in key.items()), metric="pass^k")
    # Only where the same cells enter both figures.
    curve = curve.filter(pl.col("cells_left_out") == curve["cells_left_out"][0])
    if curve.height < 2:
        return ""
    once, always = curve.row(0, named=True), curve.row(-1, named=True)
    return (
        f"{key['model'] or 'It'} succeeds in one trial {words.percent(once['estimate'])} of the time, and in all of"
        f" {always['k']} trials {words.percent(always['estimate'])} of the time ({words.interval(always)})."
    )


def _limits(scope: Scope, ranked: pl.DataFrame) -> Iterator[str]:
    if scope.origin:
        yield f"How any model performs: these episodes are {scope.origin}."
    if not _same_tasks(scope):
        yield "Which agent is best overall: they did not all play the same tasks."
    most = _scores(scope).filter(metric="pass^k").drop_nulls("estimate")["k"].max()
    if most == 1:
        yield "Reliability over repeated trials: no task was scored twice under one condition. Use --trials 3."
    else:
        yield f"Reliability beyond {most!s} trials, the most that any task was played under one condition."
    if (fewest := min(ranked["tasks"])) < _FEW_TASKS:
        yield f"Anything precise: some scores rest on only {words.count(fewest, 'task')}."
    if not scope.origin:
        yield "How the agents do with people, or with another simulator. The intervals cover other tasks like these."


def ranking(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    ranked = _pass(scope, k)
    caption = f"pass^{k} with its 95% interval, averaged over tasks and then over domains."
    if not _same_tasks(scope):
        caption += " The agents did not all play the same tasks."
    yield Figure("ranking", charts.leaderboard(ranked, k=k), caption)
    counts = {"Tasks": "tasks", "Scored episodes": "episodes", "Errors": "errors"}
    every_row = _scores(scope).filter(metric="pass^k", k=k).sort("estimate", descending=True, nulls_last=True)
    yield _table(scope, "ranking", every_row, caption, {f"pass^{k}": words.with_interval(), **counts})


def _as_text(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).fill_null("unknown")


def _table(scope: Scope, name: str, rows: pl.DataFrame, caption: str, shown: dict[str, Any]) -> Table:
    """Settings that no row needs in its name follow the scores, which they would push off the page."""
    by = scope.by()
    first = [column for column in by if column in (*keys(rows, by), "simulator", "mode", "arm")]
    rest = {words.heading(column): _as_text(column) for column in by if column not in first}
    return Table(name, rows, caption, first, shown | rest)


def curves(scope: Scope) -> Iterator[Block]:
    scores = _scores(scope)
    estimated(
        scores.filter(pl.col("k") > 1, metric="pass^k"), "estimate", "A curve needs two or more trials of a task."
    )
    yield Figure("pass-k", charts.pass_k(scores), "The chance that all k trials of a task succeed, with 95% bands.")
    shown = {"Metric": "metric", "k": "k", "Estimate": words.with_interval(), "Tasks": "tasks"}
    yield _table(scope, "pass-k", scores, "Every metric at every k, with 95% intervals.", shown)


def _titled(rows: pl.DataFrame) -> pl.DataFrame:
    """Over a panel, a bare model name could be taken for an agent's."""
    titles = {"simulator": "Simulator: {}", "arm": "{} user"}
    return rows.with_columns(
        pl.format(title, column).alias(column) for column, title in titles.items() if column in rows.columns
    )


def domains(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    if scope.size["domains"] < 2:
        raise NotApplicable("The episodes are all from one domain.")
    ranked, by = _pass(scope, k), scope.by()
    scores = scope.results.summary(by=[*by, "domain"]).filter(metric="pass^k")
    panel = [column for column in ("simulator", "arm") if column in by]
    label = [column for column in by if column not in panel]
    setting, rows = _settings(scope, ranked)[0]
    ordered = pl.concat([rows, ranked]).select(label).unique(maintain_order=True)
    ordered = ordered.join(scores.filter(k=k), on=label, nulls_equal=True, maintain_order="left_right")
    chart = charts.heatmap(_titled(ordered), label=label, column="domain", panel=panel, title=f"pass^{k}")
    yield Figure("domains", chart, f"pass^{k} in each domain, in percent. The table has the intervals.")

    leader = scores.filter(*(pl.col(column).eq_missing(rows[column][0]) for column in by)).drop_nulls("estimate")
    if leader["k"].n_unique() > 1:
        chart = charts.curves(leader, x="k", x_title="Trials, k", title="pass^k", panel="domain")
        under = f" with {describe(setting, setting)}" if setting else ""
        yield Figure("domain-curves", chart, f"pass^k of {words.name_of(rows['model'][0])}{under}, with 95% bands.")
    shown = {"Domain": _as_text("domain"), "k": "k", "pass^k": words.with_interval(), "Tasks": "tasks"}
    yield _table(scope, "domains", scores, "pass^k by domain, with 95% intervals.", shown)


def cost(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    by = scope.by()
    joined = _pass(scope, k).join(_costs(scope), on=by, nulls_equal=True, maintain_order="left")
    priced = joined.filter(pl.col("cost") > 0)
    if priced.is_empty():
        raise NotApplicable("No episode records what the agent cost.")
    panel = [column for column in ("simulator", "arm") if column in by]
    chart = charts.scatter(
        _titled(priced),
        x="cost",
        x_title="Agent's cost per episode, US$ (logarithmic)",
        label=[column for column in by if column not in panel],
        panel=panel,
        title=f"pass^{k}, with 95% interval",
    )
    source = "published token totals at October 2026 list prices" if is_published(scope) else "stored costs"
    unpriced = set(joined["model"]) - set(priced["model"])
    caption = (
        f"pass^{k} against the agent's mean cost, from {source}; the simulator's cost is not included."
        " The dashed line joins the agents that no cheaper one outscores."
        + (f" Left out for want of a price: {words.count(len(unpriced), 'agent')}." if unpriced else "")
    )
    yield Figure("cost", chart, caption)
    shown = {
        f"pass^{k}": words.with_interval(),
        "US$ per episode": words.written("cost", lambda dollars: f"{dollars:.4f}"),
        "Episodes with a cost": words.written("share_priced"),
    }
    yield Table("cost", priced, "Score and mean cost per episode.", keys(priced, by), shown)


def _costs(scope: Scope) -> pl.DataFrame:
    columns = ", ".join(dict.fromkeys([*scope.by(), "run", "simulator", "domain"]))
    totals = scope.results.sql(
        f"select {columns}, count(*) as played, count(agent_cost) as priced, sum(agent_cost) as dollars"
        " from episodes where success is not null group by all"
    )
    if is_published(scope):
        listed = published.costs().with_columns(run=pl.lit(published.RUN))
        totals = totals.join(listed, on=["run", "simulator", "model", "domain"], how="left").with_columns(
            priced=pl.when(pl.col("cost").is_null()).then("priced").otherwise("played"),
            dollars=pl.coalesce(pl.col("cost") * pl.col("played"), "dollars"),
        )
    return totals.group_by(scope.by()).agg(
        cost=(pl.sum("dollars") / pl.sum("priced")).fill_nan(None), share_priced=pl.sum("priced") / pl.sum("played")
    )
