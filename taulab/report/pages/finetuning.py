"""Agents before and after fine-tuning, on the domains that they were trained on and on the others."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from taulab import charts, stats
from taulab.report import published, words
from taulab.report.blocks import Block, Figure, Finding, Limits, NotApplicable, ParameterError, Table
from taulab.report.page import Page
from taulab.report.pages.common import estimated, is_published, keys, require_positive, setup_noun
from taulab.report.scope import Scope, per_scope

Pairs = Sequence[str]
"""Each is `before=after`, two values of `model`."""
Seen = Sequence[str] | Mapping[str, Sequence[str]]
"""The domains trained on, for all the pairs or by the name of the tuned agent."""

_NO_PAIRS = (
    "No agents are named as before and after. Give `-p pairs BASE=TUNED`, and `-p seen` with the domains trained on."
)


def check(page: Page, *, pairs: Pairs, seen: Seen) -> None:
    """Refuse misspelt names: such a domain would otherwise count as unseen."""
    if isinstance(pairs, str | Mapping) or isinstance(seen, str):
        raise ParameterError('pairs and seen are lists, such as ["base=tuned"] and ["airline", "retail"].')
    agents = [name for pair in pairs for name in _split(pair)]
    if len(set(agents[1::2])) < len(pairs):
        raise ParameterError("Each tuned agent may stand in only one pair.")
    models, played = page.results.levels("model"), page.results.levels("domain")
    for agent in [*agents, *(seen if isinstance(seen, Mapping) else ())]:
        if agent not in models:
            raise ParameterError(f"No episode has the model {agent!r}. There are {words.listing(models, 40)}.")
    # An agent may be trained on a domain that was not played, so only a near miss is refused.
    for domain in [name for names in seen.values() for name in names] if isinstance(seen, Mapping) else seen:
        if domain not in played and (close := difflib.get_close_matches(str(domain).lower(), played, 1, 0.75)):
            raise ParameterError(f"No episode has the domain {domain!r}. Did you mean {close[0]}?")


def _split(pair: str) -> tuple[str, str]:
    before, _, after = (part.strip() for part in str(pair).partition("="))
    if not before or not after or before == after:
        raise ParameterError(f"A pair names two different agents, as in base=tuned, not {pair!r}.")
    return before, after


@dataclass(frozen=True)
class _Staged:
    """Both agents of each pair under the tuned one's name, told apart by `stage`, so that one test covers all pairs."""

    cells: pl.DataFrame
    by: list[str]

    def gains(self, k: int, *further: str) -> pl.DataFrame:
        require_positive(k=k)
        gains = stats.compare(self.cells, "stage", "before", [*self.by, "base", "trained_on", *further], k=k)
        return estimated(gains, "difference", f"No task has {words.count(k, 'scored trial')} both before and after.")


@per_scope
def _staged(scope: Scope, pairs: Pairs, seen: Seen) -> _Staged:
    if not pairs and is_published(scope):
        pairs, seen = published.PAIRS, seen or published.SEEN
    agents = set(scope.levels("model"))
    present = [pair for pair in map(_split, pairs) if agents.issuperset(pair)]
    if not present:
        raise NotApplicable("These episodes do not hold both agents of any pair." if pairs else _NO_PAIRS)
    cells = scope.results.where(model=[name for pair in present for name in pair]).cells(by="task_digest")
    frames = []
    for before, after in present:
        domains = sorted(seen.get(after, ()) if isinstance(seen, Mapping) else seen)
        exposure = pl.when(pl.col("domain").is_in(domains)).then(pl.lit("seen")).otherwise(pl.lit("unseen"))
        frames += [
            cells.filter(model=name).with_columns(
                model=pl.lit(after),
                base=pl.lit(before),
                stage=pl.lit(stage),
                trained_on=pl.lit(", ".join(domains)),
                exposure=exposure if domains else pl.lit(None, pl.String),
            )
            for name, stage in ((before, "before"), (after, "after"))
        ]
    # A setting that changes only with the stage is part of the comparison, which warns of it.
    return _Staged(pl.concat(frames), scope.where(model=[after for _, after in present]).by())


def finding(scope: Scope, *, pairs: Pairs = (), seen: Seen = (), k: int = 1) -> Iterator[Block]:
    staged = _staged(scope, pairs, seen)
    gains, by = staged.gains(k), staged.by
    recipes = sorted(gains.partition_by("trained_on"), key=lambda rows: -rows["difference"].sum() / rows.height)
    (headline, *elsewhere), *others = (list(_recipe(rows, by, k)) for rows in recipes)
    details = [" ".join(elsewhere), *map(" ".join, others), words.tally(gains, setup_noun(gains, by))]
    limits = [f"Anything about a model: these episodes are {scope.origin}."] if scope.origin else []

    split = staged.gains(k, "exposure")
    unseen = split.filter(exposure="unseen")
    if unseen.height:
        trained = split.filter(pl.col("model").is_in(unseen["model"].implode()), exposure="seen")
        beside = f", against {_span(trained)} on those that it was" if trained.height else ""
        details.append(
            f"On domains that an agent was not trained on, the change is {_span(unseen)} points{beside}"
            f" ({words.listing(unseen['model'].unique(maintain_order=True))})."
            f" {words.tally(unseen, 'unseen-domain comparison')}"
        )
        limits.append("Why seen and unseen domains differ: they are different tasks, with different room to improve.")
    if untested := sorted(set(gains["model"]) - set(unseen["model"])):
        limits.append(f"Whether the change carries to new domains for {words.listing(untested)}: none is known unseen.")
    if "simulator" not in by:
        limits.append("How much of the change holds under another simulator.")
    yield Finding(headline, [detail for detail in details if detail])
    yield Limits([*limits, "What a second training run would give: the intervals cover tasks, not training seeds."])


def _span(rows: pl.DataFrame) -> str:
    return words.span(rows["difference"], words.points)


def _recipe(rows: pl.DataFrame, by: list[str], k: int) -> Iterator[str]:
    """The gains of agents trained on the same domains: under the kindest simulator, then under the others."""
    agents = words.listing(rows["model"].unique(maintain_order=True))
    groups = rows.partition_by("simulator") if "simulator" in by else [rows]
    first, *others = sorted(groups, key=lambda group: -group["difference"].sum() / group.height)
    change = words.tested(first.row(0, named=True)) if first.height == 1 else f"{_span(first)} points"
    under = f" under the simulator {words.name_of(first['simulator'][0])}" if others else ""
    yield f"Fine-tuning changes pass^{k} by {change} for {agents}{under}."
    for other in others:
        both = other.join(first, on=[column for column in by if column != "simulator"], nulls_equal=True)
        # A share of a gain means something only where there is a gain.
        clear = both.height and (both["verdict_right"] == "higher").all()
        held = (
            words.span(both["difference"] / both["difference_right"], lambda x: words.number(x, ".0%")) if clear else ""
        )
        share = f", or {held} as much" if held else ""
        yield f"Under {words.name_of(other['simulator'][0])} the change is {_span(other)} points{share}."


def overall(scope: Scope, *, pairs: Pairs = (), seen: Seen = (), k: int = 1) -> Iterator[Block]:
    staged = _staged(scope, pairs, seen)
    yield from _blocks(staged.gains(k), staged.by, "gain", None, k)


def exposure(scope: Scope, *, pairs: Pairs = (), seen: Seen = (), k: int = 1) -> Iterator[Block]:
    staged = _staged(scope, pairs, seen)
    gains = estimated(staged.gains(k, "exposure"), "exposure", "The domains trained on are not given. Use `-p seen`.")
    gains = gains.with_columns(group_of_domains=pl.format("{} domains", pl.col("exposure").str.to_titlecase()))
    yield from _blocks(gains, staged.by, "seen-unseen", "group_of_domains", k)


def emotions(scope: Scope, *, pairs: Pairs = (), seen: Seen = (), k: int = 1) -> Iterator[Block]:
    staged = _staged(scope, pairs, seen)
    if staged.cells["emotion_family"].n_unique() < 2:
        raise NotApplicable("The emotion family does not vary in these episodes.")
    by = [column for column in staged.by if column != "arm"]
    yield from _blocks(staged.gains(k, "emotion_family"), by, "emotions", "emotion_family", k)


def _blocks(gains: pl.DataFrame, by: list[str], name: str, panel: str | None, k: int) -> Iterator[Block]:
    series = "simulator" if "simulator" in by and gains["simulator"].n_unique() <= 4 else None
    chart = charts.intervals(
        gains,
        value="difference",
        label=[column for column in by if column != series],
        series=series,
        series_title="Simulator",
        panel=panel,
        title=f"Change in pass^{k}, points",
        unit="points",
        reference=0,
    )
    split = f" by {words.heading(panel).lower()}," if panel else ""
    caption = f"pass^{k} of each tuned agent minus that of its base,{split} paired by task, with 95% intervals."
    yield Figure(name, chart, caption)
    scores = {"Before": words.written("baseline_estimate"), "After": words.written("level_estimate")}
    shown = ["base", *keys(gains, by), *filter(None, [panel])]
    yield Table(name, gains, caption, shown, scores | words.comparison_columns())
