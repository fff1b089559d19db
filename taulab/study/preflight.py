"""What is checked before any model is called."""

from contextlib import closing

from taulab.core.digest import canonical_json
from taulab.core.environment import Benchmark
from taulab.core.errors import InputError
from taulab.core.task import Task
from taulab.play import Model
from taulab.study.plan import Plan


def check_plan(plan: Plan) -> None:
    settings = plan.settings
    for setup in plan.grid.setups:
        # An existing cluster's workers hold the keys; this process need not.
        if not settings.scheduler:
            setup.check()
        if settings.workers or settings.scheduler:
            if not all(isinstance(player, Model | str) for player in (setup.agent, setup.simulator)):
                raise InputError(
                    "a player object would pass through the Dask scheduler, with any key that it holds. "
                    "Name it as python:FILE.py:OBJECT, which each worker loads for itself"
                )
            if "human" in (setup.columns["model"], setup.columns["simulator"]):
                raise InputError("a human plays at this terminal, so leave out --workers and --scheduler")
    # Some official tasks have gold actions that fail by design, and their own graders pass over those.
    if not settings.official:
        for task in plan.grid.selection.in_turn():
            _check_gold_actions(plan.benchmark, task)


def _check_gold_actions(benchmark: Benchmark, task: Task) -> None:
    """A task whose own solution fails would score every agent 0, after the episodes have been paid for."""
    with closing(benchmark.environment(task)) as environment:
        for action in task.actions:
            broken = f"task {task.id} of {task.domain} is broken, so nothing was played: its gold action {action.name}"
            try:
                result = environment.call(action.caller, action.name, canonical_json(action.arguments))
            except Exception as error:  # A user's own tool may raise anything.
                raise InputError(f"{broken} raised {error!r}") from error
            if result.error:
                raise InputError(f"{broken} failed with {result.content!r}")
