"""summary, compare and variance on one million and on ten million synthetic episodes.

Each agent and simulator plays 594 conditions and the control on 580 tasks, three times: 345,100 cells.

    python benchmarks/analysis_scale.py [FOLDER]    # a folder keeps the stores for the next time
"""

import multiprocessing
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from measured import run_taulab

TASKS, TRIALS = 580, 3
COMMANDS = {
    "summary": ["summary"],
    "compare on arm": ["compare", "--on", "arm", "--baseline", "neutral"],
    "compare on emotion": ["compare", "--on", "emotion", "--baseline", "neutral"],
    "compare on simulator": ["compare", "--on", "simulator", "--baseline", "simulator-0"],
    "variance": ["variance"],
}


def build(folder, agents, tasks):
    import numpy as np
    import polars as pl

    from taulab.core.episode import Run
    from taulab.emotions import NEUTRAL, load_taxonomy
    from taulab.store import Store

    generator = np.random.default_rng(0)
    conditions = pl.DataFrame([condition.columns() for condition in (NEUTRAL, *load_taxonomy().conditions())])
    names = pl.DataFrame({"task_id": [f"task-{number:04}" for number in range(tasks)]}).with_columns(
        domain="domain-" + (pl.int_range(tasks) % 10).cast(pl.String),
        task_digest=pl.col("task_id").hash().cast(pl.String),
        chance=generator.beta(2, 2, tasks),
    )
    grid = (
        names.join(conditions, how="cross")
        .with_columns(prompt_digest=pl.struct("task_id", "condition").hash().cast(pl.String))
        .join(pl.DataFrame({"trial": range(TRIALS)}), how="cross")
    )
    for agent in range(agents):
        for simulator in range(2):
            setup = {"model": f"agent-{agent}", "simulator": f"simulator-{simulator}", "benchmark": "synthetic"}
            setup |= {"mode": "default", "agent_strategy": "tool-calling", "user_strategy": "plain", "persona": "none"}
            setup["sampling"] = '{"agent": {"temperature": 0.0}, "user": {"temperature": 1.0}}'
            frame = grid.with_columns(
                **{name: pl.lit(value) for name, value in setup.items()},
                success=pl.col("chance") > generator.random(grid.height),
            )
            run = Run(name=f"run-{agent}-{simulator}", origin="synthetic", created_at=datetime.now(UTC))
            Store(folder).add_run(run, frame.drop("chance"))


def main(root):
    costs = {}
    for agents, tasks in ((1, TASKS // 2), (5, TASKS)):
        episodes = agents * 2 * tasks * 595 * TRIALS
        folder = Path(root) / str(episodes)
        if not folder.exists():
            # In a process of its own, since a child's peak memory starts from its parent's.
            builder = multiprocessing.Process(target=build, args=(folder, agents, tasks))
            builder.start()
            builder.join()
        for name, arguments in COMMANDS.items():
            cost = run_taulab(*arguments, "--runs", folder)
            growth = f"{cost.cpu / costs[name].cpu:.1f} times the CPU" if name in costs else ""
            costs[name] = cost
            figures = f"{cost.wall:5.1f} s {cost.cpu:5.1f} s CPU {cost.gigabytes:5.2f} GB"
            print(f"{episodes:>10,} episodes  {name:<21} {figures}  {growth}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if len(sys.argv) > 1 else scratch)
