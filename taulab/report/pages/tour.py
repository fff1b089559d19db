"""The parts of the guided tour that must adapt to the store."""

import warnings
from collections.abc import Iterator
from typing import Any

import altair as alt
import polars as pl

from taulab.report import words
from taulab.report.blocks import Block, Finding, Limits, NotApplicable, Table, Text
from taulab.report.methods import contents
from taulab.report.scope import Scope


def set_up_display() -> None:
    """Draw charts without the network, show whole names in frames, and print warnings as plain sentences."""

    def show(message: Any, *_: Any, **__: Any) -> None:
        print(message)

    alt.renderers.enable("svg")
    pl.Config(fmt_str_lengths=120, float_precision=3, tbl_hide_column_data_types=True, tbl_rows=12)
    warnings.showwarning = show


def _levels(scope: Scope, column: str) -> list[Any]:
    return scope.simulators if column == "simulator" else scope.levels(column)


def _varying(scope: Scope) -> list[str]:
    return [column for column in scope.by() if len(_levels(scope, column)) > 1]


def finding(scope: Scope) -> Iterator[Block]:
    varying = [f"{column} ({len(_levels(scope, column))} levels)" for column in _varying(scope)]
    compare = (
        f"You can compare on {words.listing(varying, 12)}." if varying else "They were all played under one set-up."
    )
    yield Finding(f"There {'is' if scope.size['episodes'] == 1 else 'are'} {contents(scope)}.", [compare])
    recorded = scope.results.sql("select count(ending) as ending, count(condition) as emotion from episodes")
    unknown = {"ending": "How the conversations ended", "emotion": "Anything about emotion"}
    limits = [f"{what}: no episode records it." for column, what in unknown.items() if not recorded[column][0]]
    yield Limits([*limits, "The effect of anything that was not varied on the same tasks."])


def comparison(scope: Scope) -> Iterator[Block]:
    on = next((column for column in ("arm", "simulator", *_varying(scope)) if column in _varying(scope)), None)
    if on is None:
        raise NotApplicable("Nothing varies in these episodes, so there is nothing to compare.")
    baseline = "neutral" if on == "arm" else _levels(scope, on)[0]
    rows = scope.results.compare(on, baseline)
    yield Text(f"For these episodes, try `results.compare(on={on!r}, baseline={baseline!r})`. It gives:")
    shown = [column for column in scope.by() if column in rows.columns]
    yield Table("comparison", rows, f"Change in pass^1 from {baseline}.", [*shown, "level"], words.comparison_columns())
