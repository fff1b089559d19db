"""Simulated benchmarks with a known truth, put through the public functions. Each benchmark is one `model`."""

import numpy as np
import polars as pl

from taulab import stats
from taulab.results import collect_warnings
from tests.support.cells import beta_moment

TRIALS = 3
WEAK, MIDDLING, STRONG = (0.5, 9.5), (1.0, 1.0), (9.5, 0.5)


def play(generator, chances, sizes, trials=TRIALS):
    """Cells from chances of benchmarks × tasks × conditions × simulators, in domains of these sizes."""
    model, task, condition, simulator = np.indices(chances.shape).reshape(4, -1)
    frame = pl.DataFrame(
        {
            "model": model,
            "task_id": task,
            "domain": np.repeat(np.arange(len(sizes)), sizes)[task],
            "condition": np.where(condition, condition.astype(str), "neutral"),
            "simulator": simulator,
        }
    )
    successes = generator.binomial(trials, chances).ravel()
    return frame.cast(pl.String).with_columns(successes=successes, trials=trials)


def covered(rows, truth):
    return rows.select(((pl.col("low") <= truth) & (pl.col("high") >= truth)).mean()).item()


def pass_k_coverage(beta, sizes, benchmarks, **options):
    """For k = 1 and 3."""
    generator = np.random.default_rng(1)
    cells = play(generator, generator.beta(*beta, (benchmarks, sum(sizes), 1, 1)), sizes)
    rows = stats.summary(cells, k=[1, 3], **options).filter(metric="pass^k")
    return [covered(rows.filter(k=k), beta_moment(*beta, k)) for k in (1, 3)]


def difference_calibration(beta, sizes, benchmarks, *, loss, **options):
    """The interval's coverage, and how often p < 0.05, when emotion takes a share `loss` of each task's chance."""
    generator = np.random.default_rng(2)
    chances = generator.beta(*beta, (benchmarks, sum(sizes), 1, 1)) * np.array([1, 1 - loss])[:, None]
    rows = stats.compare(play(generator, chances, sizes), "condition", "neutral", **options)
    return covered(rows, -loss * beta_moment(*beta, 1)), (rows["p"] < 0.05).mean()


def variance_coverage(sizes, benchmarks, **options):
    """By component, with four conditions and two simulators whose effects vary over tasks."""
    generator = np.random.default_rng(3)

    def chances(*shape):
        emotion = np.array([0.6, 0.2, -0.2, -0.6])[:, None] + generator.normal(0, 0.5, (*shape, 4, 1))
        simulator = np.array([0.4, -0.4]) + generator.normal(0, 0.4, (*shape, 1, 2))
        return 1 / (1 + np.exp(-(generator.normal(0, 1.2, (*shape, 1, 1)) + emotion + simulator)))

    p = chances(200_000)
    g = p.mean(axis=(1, 2), keepdims=True)
    r, s = p.mean(axis=2, keepdims=True) - g, p.mean(axis=1, keepdims=True) - g
    truths = {"task": g.var(), "emotion": (r**2).mean(), "simulator": (s**2).mean()}
    truths |= {"interaction": ((p - g - r - s) ** 2).mean(), "rerun": (p * (1 - p)).mean()}
    rows = stats.variance(play(generator, chances(benchmarks, sum(sizes)), sizes), **options)
    return {name: covered(rows.filter(component=name), truth) for name, truth in truths.items()}


def planned_power(effect, trials, shares, benchmarks, *, h=0.1, column="tasks", **options):
    """The tasks that a large pilot asks for in `column`, and how often the real test then finds the effect."""
    generator = np.random.default_rng(4)

    def chances(*shape):
        change = effect + h * generator.choice([-1, 1], (*shape, 1, 1))
        margin = max(0.15, (effect + h) / 2)
        return generator.uniform(margin, 1 - margin, (*shape, 1, 1)) + change * np.array([0.5, -0.5])[:, None]

    def sizes(tasks):
        return np.diff(np.round(np.cumsum([0, *shares]) / sum(shares) * tasks)).astype(int)

    with collect_warnings():
        pilot = play(generator, chances(1, 20_000), sizes(20_000), trials=10)
        tasks = stats.plan(pilot, effect=effect, trials=trials)[column].item()
        study = play(generator, chances(benchmarks, tasks), sizes(tasks), trials)
        return tasks, (stats.compare(study, "condition", "neutral", **options)["p"] < 0.05).mean()
