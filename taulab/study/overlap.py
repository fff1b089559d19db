"""Analyses add up a cell's trials over runs. This says where those of another run are not more of the same."""

from collections.abc import Iterator
from itertools import islice

from taulab.core.episode import Run
from taulab.store import Store
from taulab.study.plan import Plan

# Domains take turns and first trials come first, so runs that share cells nearly always share early ones.
_JOBS_COMPARED = 50_000


def overlap_warnings(plan: Plan, store: Store) -> Iterator[str]:
    for other in store.runs():
        if other.name == plan.run.name or "prompts" not in other.digests:
            continue
        if (reasons := list(_reasons(plan.run, other))) and _share_cells(plan, other, store):
            yield (
                f"Warning: the run {other.name!r} has cells in common with this one, and analyses will pool their "
                f"trials, but {' and '.join(reasons)}. Extend that run, give this one other --runs, or analyse "
                "them apart with --by run."
            )


def _reasons(run: Run, other: Run) -> Iterator[str]:
    seed = run.settings["seed"]
    if seed is not None and seed == other.settings.get("seed") and "scripted" not in (run.origin, other.origin):
        yield f"both have --seed {seed}, so a model may repeat an episode, which inflates pass^k"
    # A digest of tasks or conditions also changes with the choice of them. Edited tasks are found by the analyses.
    wordings = [key for key in run.digests if not key.endswith((" tasks", " conditions"))]
    if changed := [key for key in wordings if other.digests.get(key, run.digests[key]) != run.digests[key]]:
        yield f"they differ in their {', '.join(changed)}"


def _share_cells(plan: Plan, other: Run, store: Store) -> bool:
    stored = set(store.query("SELECT episode_id FROM episodes WHERE run = ? AND trial = 0", [other.name]).to_series())
    return any(job.episode_id(other.name) in stored for job in islice(plan.grid.jobs(other.name, ()), _JOBS_COMPARED))
