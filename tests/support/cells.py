"""Small and simulated frames of cells, with known truths."""

import itertools
import math

import numpy as np
import polars as pl

from taulab.results import collect_warnings


def cells(successes, trials=1, first_task=0, **columns):
    """One cell per task."""
    names = [f"t{first_task + number:03}" for number in range(len(successes))]
    frame = pl.DataFrame({"task_id": names, "successes": np.asarray(successes)})
    listed = {name: pl.Series(value) if isinstance(value, list) else pl.lit(value) for name, value in columns.items()}
    return frame.with_columns(trials=np.broadcast_to(trials, len(names)).copy(), **listed)


def stack(*frames):
    return pl.concat(frames, how="diagonal_relaxed")


def said(analysis, *arguments, **options):
    """The table, and all its warnings as one text."""
    with collect_warnings() as texts:
        frame = analysis(*arguments, **options)
    return frame, "\n".join(texts)


def only(frame, **values):
    (row,) = frame.filter(*(pl.col(name).eq_missing(value) for name, value in values.items()), True).to_dicts()
    return row


def grid(successes, trials, **columns):
    """From a tasks × conditions × simulators array. The first condition is the control."""
    _, conditions, simulators = successes.shape
    return stack(
        *(
            cells(successes[:, e, s], trials, condition=f"e{e}" if e else "neutral", simulator=f"s{s}", **columns)
            for e, s in itertools.product(range(conditions), range(simulators))
        )
    )


def beta_moment(a, b, k):
    """The true pass^k where tasks' chances follow a Beta."""
    return math.prod((a + j) / (a + b + j) for j in range(k))
