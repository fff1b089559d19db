"""The 162 intervals of the published results (54 rows, pass^1 to pass^3), against scipy.stats.bootstrap.

SciPy resamples each domain's tasks, cell by cell, with a vectorised statistic. Its time leaves out its import and the
reading of the data. taulab also computes the 162 intervals of pass@k, in the time shown.

    python benchmarks/analysis_intervals.py
"""

import tempfile
import time

import numpy as np
import polars as pl
from measured import run_taulab
from scipy.special import comb
from scipy.stats import bootstrap

import taulab
from taulab.report import published
from taulab.store import Store

RESAMPLES, REPEATS = 10_000, 3


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return time.perf_counter() - wall, time.process_time() - cpu, result


def mean_of_domains(*domains, axis):
    return np.mean([scores.mean(axis=axis) for scores in domains], axis=0)


def with_scipy(samples):
    options = {"n_resamples": RESAMPLES, "method": "percentile", "vectorized": True, "rng": 0}
    return [bootstrap(domains, mean_of_domains, **options).confidence_interval for domains in samples]


def main(folder):
    Store(folder).add_run(published.run(), published.episodes())
    cells = taulab.open(folder).cells().sort("model", "simulator")
    samples = [
        [comb(part["successes"].to_numpy(), k) / comb(3, k) for part in row.partition_by("domain")]
        for row in cells.partition_by("model", "simulator")
        for k in (1, 2, 3)
    ]
    wall, cpu, theirs = timed(lambda: with_scipy(samples))
    ours = [timed(lambda: taulab.stats.summary(cells, resamples=RESAMPLES)) for _ in range(REPEATS)]
    commands = [run_taulab("summary", "--runs", folder, "--resamples", RESAMPLES) for _ in range(REPEATS)]
    print(f"scipy.stats.bootstrap  {wall:5.2f} s {cpu:5.2f} s CPU  ({len(theirs)} intervals)")
    for name, repeats in (("taulab.stats.summary", ours), ("taulab summary", commands)):
        our_wall, our_cpu = np.median([repeat[:2] for repeat in repeats], axis=0)
        ratios = f"{wall / our_wall:.1f} times faster, {cpu / our_cpu:.1f} times less CPU"
        print(f"{name:<22} {our_wall:5.2f} s {our_cpu:5.2f} s CPU  {ratios}")
    bounds = ours[0][2].filter(pl.col("metric") == "pass^k").select("low", "high").to_numpy()
    print(f"The largest difference between two bounds is {np.abs(bounds - np.array(theirs)).max():.4f}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
