"""What an emotional user does to success, against the same tasks under a neutral one."""

from collections.abc import Iterator
from typing import Literal

import polars as pl

from taulab import charts
from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Limits, NotApplicable, Table
from taulab.report.pages import emotion_labels
from taulab.report.pages.common import changes_by_level, estimated, keys, require_positive, setup_noun
from taulab.report.scope import Scope, per_scope

_DIMENSIONS = ("politeness", "urgency", "trust")
_ADD_BOTH = "Play the same tasks with --emotions neutral,families."
_UNPAIRED = "No task was scored under both a neutral and an emotional user."


@per_scope
def _against_neutral(scope: Scope, on: str, k: int, metric: Literal["pass^k", "gap"] = "pass^k") -> pl.DataFrame:
    require_positive(k=k)
    scope = scope.with_a_user
    arms = scope.levels("arm")
    if "emotional" not in arms:
        raise NotApplicable(f"No episode has an emotional user. {_ADD_BOTH}")
    if "neutral" not in arms:
        raise NotApplicable("There is no neutral arm to compare with.")
    comparison = scope.results.compare(on, "control", by=_by(scope), k=k, metric=metric)
    short = f"No task has {k} scored trials under both a neutral and an emotional user. Use --trials {k}."
    return estimated(comparison, "difference", _UNPAIRED if k == 1 else short)


def _by(scope: Scope) -> list[str]:
    return scope.with_a_user.by(without=["arm"])


def finding(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    if scope.with_a_user.levels("arm") == ["emotional"]:
        yield from emotion_labels.finding(scope)
        return
    effects, by = _against_neutral(scope, "arm", k), _by(scope)
    noun = setup_noun(effects, by)
    if effects.height == 1:
        row = effects.row(0, named=True)
        verdict = {"lower": "is lower", "higher": "is higher"}.get(row["verdict"], "is not clearly different")
        headline = f"With emotional users, pass^{k} {verdict}: a change of {words.tested(row)}."
        level, baseline = words.percent(row["level_estimate"]), words.percent(row["baseline_estimate"])
        details = [f"On those tasks it is {baseline} with a neutral user and {level} with emotional ones."]
    else:
        change = words.span(effects["difference"], words.points)
        headline = f"With emotional users, pass^{k} changes by {change} points. {words.tally(effects, noun)}"
        largest = effects.with_columns(name=pl.Series(charts.row_names(effects, by))).sort(pl.col("difference").abs())
        row = largest.row(-1, named=True)
        details = [f"The largest change is for {row['name']}: {words.tested(row)}."] if row["difference"] else []
    if "prompt_variant" in by:
        details.append(_rewording_verdict(effects, by))
    yield Finding(headline, details)
    yield Limits(list(_limits(scope, effects)))


def _limits(scope: Scope, effects: pl.DataFrame) -> Iterator[str]:
    users = scope.with_a_user
    if scope.origin:
        yield f"How any model responds to emotion: these episodes are {scope.origin}."
    if (effects["verdict"] == "not significant").any():
        yield "That emotion has no effect where the test finds none: any change within the interval fits the data."
    if True in users.results.levels("confounded"):
        yield "Which emotion is hardest: the emotions were fitted to the tasks, so each was played on different ones."
    if len(users.simulators) < 2:
        yield "Whether the result holds under another simulator. Play a second with --simulator A,B."
    if len(users.levels("prompt_variant")) < 2:
        yield "Whether it survives a rewording of the simulator's prompt. Play --prompt-variant a,b,c."
    yield "How people who feel these emotions would behave: a simulator acts them."


def overall(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    effects, by = _against_neutral(scope, "arm", k), _by(scope)
    caption = f"pass^{k} under emotional users minus the same under a neutral one, paired by task, with 95% intervals."
    yield Figure("effect", charts.differences(effects, title=f"Change in pass^{k} from neutral, in points"), caption)
    scores = {"Neutral": words.written("baseline_estimate"), "Emotional": words.written("level_estimate")}
    yield Table("effect", effects, caption, keys(effects, by), scores | words.comparison_columns())


def families(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    _against_neutral(scope, "arm", k)
    emotional = scope.results.where(arm="emotional")
    # Labels from outside the taxonomy have no family.
    on = next((name for name in ("emotion_family", "emotion") if any(emotional.levels(name))), "condition")
    yield from _by_level(scope, _against_neutral(scope, on, k), "families", words.heading(on), k)


def dimensions(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    _against_neutral(scope, "arm", k)
    emotional = scope.results.where(arm="emotional")
    varied = [name for name in _DIMENSIONS if len(list(filter(None, emotional.levels(name)))) > 1]
    if not varied:
        raise NotApplicable("Politeness, urgency and trust do not vary. Play with --emotions neutral,sample:6.")
    levels = pl.concat(
        _against_neutral(scope, name, k).with_columns(level=pl.format(f"{name}: {{}}", "level")) for name in varied
    )
    yield from _by_level(scope, levels, "dimensions", "Dimension", k)


def _by_level(scope: Scope, effects: pl.DataFrame, name: str, heading: str, k: int) -> Iterator[Block]:
    caption = f"Change in pass^{k} from the neutral user, by {heading.lower()}, with 95% intervals."
    yield Figure(name, changes_by_level(effects, _by(scope), f"Change in pass^{k}, points"), caption)
    yield Table(name, effects, caption, keys(effects, _by(scope)), {heading: "level"} | words.comparison_columns())


def excess_gap(scope: Scope, *, k: int = 2) -> Iterator[Block]:
    require_positive(gap_k=k)
    if k < 2:
        raise NotApplicable("The gap pass^1 − pass^k needs a k of 2 or more.")
    gaps, by = _against_neutral(scope, "arm", k, "gap"), _by(scope)
    noun = setup_noun(gaps, by)
    change = words.span(gaps["difference"], words.points)
    yield Finding(f"Under emotion the gap pass^1 − pass^{k} changes by {change} points. {words.tally(gaps, noun)}")
    beside = {"pass1_change": "pass^1", "passk_change": f"pass^{k}"}
    rows = pl.concat(
        [gaps.select(*by, "difference", "low", "high", panel=pl.lit("Excess gap"))]
        + [gaps.select(*by, difference=column, panel=pl.lit(name)) for column, name in beside.items()],
        how="diagonal",
    )
    chart = charts.intervals(
        rows,
        label=by,
        value="difference",
        panel="panel",
        title="Change from neutral, points",
        unit="points",
        reference=0,
    )
    caption = f"The excess gap with its 95% interval, beside the changes in pass^1 and pass^{k} that make it up."
    yield Figure("excess-gap", chart, caption)
    changes = {f"Change in {name}": words.written(column, words.points) for column, name in beside.items()}
    yield Table("excess-gap", gaps, caption, keys(gaps, by), changes | words.comparison_columns("Excess gap, points"))


def rewording(scope: Scope, *, k: int = 1) -> Iterator[Block]:
    effects, by = _against_neutral(scope, "arm", k), _by(scope)
    if "prompt_variant" not in by:
        raise NotApplicable("The simulator's prompt has one wording. Play --prompt-variant a,b,c.")
    others = [column for column in by if column != "prompt_variant"]
    worded = effects.with_columns(level=pl.format("wording {}", pl.col("prompt_variant").fill_null("unknown")))
    yield Finding(_rewording_verdict(effects, by))
    caption = f"Change in pass^{k} from the neutral user under each wording of the simulator's prompt."
    yield Figure("rewording", changes_by_level(worded, others, f"Change in pass^{k}, points"), caption)
    yield Table("rewording", effects, caption, [*keys(effects, others), "prompt_variant"], words.comparison_columns())


def _rewording_verdict(effects: pl.DataFrame, by: list[str]) -> str:
    """An effect survives when the test finds it, with the same sign, under every wording."""
    others = [column for column in by if column != "prompt_variant"]
    verdicts = [set(group["verdict"]) for group in effects.partition_by(others) if group.height > 1]
    if not verdicts:
        return "No agent was played under two wordings with everything else held fixed."
    found = [verdict for verdict in verdicts if verdict != {"not significant"}]
    if not found:
        return "No wording of the simulator's prompt shows a clear effect."
    survive = sum(len(verdict) == 1 for verdict in found)
    reverse = sum({"lower", "higher"} <= verdict for verdict in found)
    outcomes = [
        (survive, "survives rewording, with the same sign under every wording"),
        (reverse, "reverses with the wording"),
        (len(found) - survive - reverse, "is found under only some wordings, which may be a matter of power"),
    ]
    noun = setup_noun(effects, others)
    return " ".join(
        f"The effect {what}." if len(verdicts) == 1 else f"For {many} of {len(verdicts)} {noun}s the effect {what}."
        for many, what in outcomes
        if many
    )
