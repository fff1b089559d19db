"""What several pages need."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from taulab import charts
from taulab.report import published
from taulab.report.blocks import NotApplicable, ParameterError
from taulab.report.scope import Scope

_MOST_SERIES = 3


def require_positive(**parameters: Any) -> None:
    for name, value in parameters.items():
        if not isinstance(value, int) or value < 1:
            raise ParameterError(f"{name} must be a whole number of 1 or more, not {value!r}.")


def estimated(frame: pl.DataFrame, column: str, otherwise: str) -> pl.DataFrame:
    """The rows that have a value. With none, the section does not apply."""
    known = frame.drop_nulls(column)
    if known.is_empty():
        raise NotApplicable(otherwise)
    return known


def keys(frame: pl.DataFrame, by: Sequence[str]) -> list[str]:
    """The first of the columns, and those others that tell the rows apart."""
    return [by[0], *charts.telling(frame, by[1:], given=by[0])]


def setup_noun(frame: pl.DataFrame, by: Sequence[str]) -> str:
    return "agent" if keys(frame, by) == ["model"] else "set-up"


def is_published(scope: Scope) -> bool:
    return any(run.name == published.RUN for run in scope.runs)


def changes_by_level(comparison: pl.DataFrame, by: Sequence[str], title: str) -> charts.Chart:
    """Paired changes at several levels: a row per level for a few set-ups, and a panel per level for many."""
    setups = comparison.select(by).n_unique()
    layout: dict[str, Any] = (
        {"label": "level", "series": by} if setups <= _MOST_SERIES else {"label": by, "panel": "level"}
    )
    return charts.intervals(comparison, value="difference", title=title, unit="points", reference=0, **layout)
