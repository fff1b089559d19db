"""Where the variance in an episode's outcome comes from."""

from collections.abc import Iterator

import polars as pl

from taulab import charts
from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Limits, NotApplicable, Table
from taulab.report.pages.common import keys, setup_noun
from taulab.report.scope import Scope, describe, per_scope

_SOURCES = {
    "task": "differences between tasks",
    "emotion": "the emotion",
    "simulator": "the simulator",
    "interaction": "the interaction of emotion and simulator",
    "rerun": "rerun noise",
}


def four_places(variance: float) -> str:
    return words.number(variance, "z.4f")


def _by(scope: Scope) -> list[str]:
    return scope.with_a_user.by(without=["simulator", "arm"])


@per_scope
def _components(scope: Scope) -> pl.DataFrame:
    parts = scope.with_a_user.results.variance(by=_by(scope))
    if parts["variance"].null_count() == parts.height:
        raise NotApplicable(parts["note"][0])
    if parts["share"].null_count() == parts.height:
        raise NotApplicable("There is no variance to split: each agent either always succeeded or always failed.")
    return parts


def _comparable(scope: Scope) -> pl.DataFrame:
    """The agents whose design identifies the most components. Under a thinner design `task` absorbs the rest."""
    by = _by(scope)
    parts = _components(scope).with_columns(
        design=pl.col("component").filter(pl.col("share").is_not_null()).str.join(",").over(by)
    )
    designs = parts.group_by("design", maintain_order=True).len()
    fullest = designs.sort(pl.col("design").str.count_matches(r"\w+"), "len", maintain_order=True)["design"][-1]
    varied = pl.col("share").filter(pl.col("component").is_in(["emotion", "simulator", "interaction"])).sum().over(by)
    return parts.filter(design=fullest).drop("design").sort(varied, descending=True, maintain_order=True)


def finding(scope: Scope) -> Iterator[Block]:
    parts, by = _comparable(scope), _by(scope)
    known = {name: rows for (name,), rows in parts.drop_nulls("share").partition_by("component", as_dict=True).items()}
    share = {name: words.span(rows["share"]) for name, rows in known.items()}
    many, noun = known["task"].height, setup_noun(parts, by)
    whom = f", across {words.count(many, noun)}" if many > 1 else ""
    thinner = _components(scope).select(by).n_unique() - many
    if many == 1 and thinner:
        whom = f" for {describe(parts.row(0, named=True), keys(_components(scope), by))}"
    factors = [name for name in ("emotion", "simulator") if name in known]

    if len(factors) == 2:
        headline = f"Emotion accounts for {share['emotion']} of the variance in outcomes and the simulator for"
        headline += f" {share['simulator']}{whom}."
    elif factors:
        other = "emotion" if factors == ["simulator"] else "the simulator"
        headline = f"{_SOURCES[factors[0]].capitalize()} accounts for {share[factors[0]]} of the variance in outcomes"
        headline += f"{whom}. The design cannot show the share of {other}."
    else:
        headline = f"Rerun noise accounts for {share['rerun']} of the variance in outcomes{whom}."
        headline += " The design cannot show the shares of emotion or the simulator."
    rest = [f"{_SOURCES[name]} ({share[name]})" for name in known if name not in (factors or ["rerun"])]
    details = [f"The rest is {words.listing(rest)}.", *(_above_zero(known[name], name, noun) for name in factors)]
    if any("−" in text for text in share.values()):
        details.append("The estimates are unbiased, so a source with little or no effect can come out below zero.")
    if thinner:
        details.append(f"The table also has {words.count(thinner, noun)} for which fewer components can be estimated.")
    yield Finding(headline, [" ".join(details[: 1 + len(factors)]), *details[1 + len(factors) :]])
    yield Limits(list(_limits(scope, parts)))


def _above_zero(rows: pl.DataFrame, name: str, noun: str) -> str:
    above = rows.filter(pl.col("low") > 1e-12).height
    if rows.height == 1:
        return f"The 95% interval of the {name} component {'lies' if above else 'does not lie'} above zero."
    which = "all" if above == rows.height else f"{above or 'none'} of"
    return f"The 95% interval of the {name} component lies above zero for {which} {words.count(rows.height, noun)}."


def _limits(scope: Scope, parts: pl.DataFrame) -> Iterator[str]:
    if scope.origin:
        yield f"Anything about a model: these episodes are {scope.origin}."
    for name, note, share in (
        parts.drop_nulls("note")
        .unique("component", keep="first", maintain_order=True)["component", "note", "share"]
        .iter_rows()
    ):
        if share is None and name != "interaction":
            yield f"How much is due to {_SOURCES[name]}. {note}"
        elif share is not None:
            yield f"The {name} component by itself. {note.replace('Includes', 'It includes')}"
    yield "What other simulators or emotions would give: the variances are over the levels that were played."
    yield "Whose noise a rerun is: it holds the sampling of both the agent and the simulator."


def shares(scope: Scope) -> Iterator[Block]:
    caption = "Each source's share of the variance, in percent. An unbiased estimate near zero may be negative."
    yield Figure("shares", charts.variance(_comparable(scope)), caption)


def components(scope: Scope) -> Iterator[Block]:
    every, by = _components(scope), _by(scope)
    within = _comparable(scope).filter(pl.col("component") != "task").drop_nulls("variance")
    if within["component"].n_unique() > 2:
        # Rerun is usually so much larger that on its scale the others could not be compared.
        within = within.filter(pl.col("component") != "rerun")
    chart = charts.intervals(
        within, label=by, value="variance", panel="component", title="Variance", unit="number", reference=0
    )
    yield Figure("components", chart, "Components within a task, with 95% intervals.")
    shown = {
        "Component": "component",
        "Variance": words.with_interval("variance", four_places),
        "Share": words.written("share"),
        "Common to tasks": words.written("common", four_places),
        "Task-specific": words.written("task_specific", four_places),
        "Tasks": "tasks",
    }
    caption = "Every component, with its 95% interval. A dash marks one that the design cannot identify."
    yield Table("components", every, caption, keys(every, by), shown)
