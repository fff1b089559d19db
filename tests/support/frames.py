"""Stores filled from frames of cells."""

from datetime import UTC, datetime

import polars as pl

import taulab
from taulab.core.episode import Run
from taulab.store import Store


def store_cells(location, frame, name="run", origin="imported"):
    """Each cell becomes its trials, then its errors."""
    trial = pl.col("trial")
    episodes = (
        frame.with_columns(trial=pl.int_ranges(pl.col("trials") + (pl.col("errors") if "errors" in frame else 0)))
        .explode("trial")
        .with_columns(success=pl.when(trial < pl.col("trials")).then(trial < pl.col("successes")))
        .drop("successes", "trials", "errors", strict=False)
    )
    Store(location).add_run(Run(name=name, origin=origin, created_at=datetime(2026, 1, 1, tzinfo=UTC)), episodes)
    return taulab.open(location)
