"""The transcript viewer, and what the other pages that read transcripts share."""

import os
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from taulab import explain
from taulab.explain.subsets import has_transcripts
from taulab.report import words
from taulab.report.blocks import Block, Finding, Html, Limits, NotApplicable
from taulab.report.folder import FOLDER_VARIABLE
from taulab.report.pages.common import require_positive
from taulab.report.scope import Scope, per_scope
from taulab.results import Results

_NONE_STORED = "These episodes have scores but no transcripts; play a run, or import result files that hold them."


@per_scope
def _has_transcripts(scope: Scope) -> bool:
    return has_transcripts(scope.results)


def require_transcripts(scope: Scope) -> None:
    if not _has_transcripts(scope):
        raise NotApplicable(_NONE_STORED)


@per_scope
def diagnosed(scope: Scope) -> Results:
    require_transcripts(scope)
    return explain.diagnose(scope.results)


def require_a_user(scope: Scope) -> None:
    require_transcripts(scope)
    if not scope.with_a_user.size["scored"]:
        raise NotApplicable("No scored episode has a user: solo mode has none.")


def require_both_arms(scope: Scope) -> None:
    require_a_user(scope)
    if len(scope.with_a_user.levels("arm")) < 2:
        raise NotApplicable("There is no neutral and emotional arm to compare; play both, as `taulab run` does.")


def origin_limits(scope: Scope) -> list[str]:
    return [f"Anything about a model: these episodes are {scope.origin}."] if scope.origin else []


def spelt(column: str) -> pl.Expr:
    return pl.col(column).str.replace_all("_", " ")


def finding(scope: Scope) -> Iterator[Block]:
    require_transcripts(scope)
    stored, failed, fieldless = scope.results.sql(
        "select count(*), count(*) filter (not success), count(*) filter (differences is null) from episodes"
        " semi join messages using (run, episode_id)"
    ).row(0)
    yield Finding(f"{words.count(stored, 'transcript')} can be read here, with {words.count(failed, 'failure')}.")
    limits = origin_limits(scope)
    if fieldless:
        limits.append(
            f"The final state field by field, and the rules broken, in {words.count(fieldless, 'episode')} whose "
            "source does not record them. The calls are set against the reference solution instead."
        )
    yield Limits([*limits, "How common anything is that you notice while reading: count it with a filter or SQL."])


def viewer(scope: Scope, *, embedded: int = 2_000) -> Iterator[Block]:
    require_positive(embedded=embedded)
    require_transcripts(scope)
    shown, report = explain.view(scope.results, limit=embedded), os.environ.get(FOLDER_VARIABLE)
    beside = Path(report) / f"transcripts-{scope.slug}" if report and shown.episodes > embedded else None
    yield Html(shown.markup(beside))
