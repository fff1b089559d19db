"""A peer's task, as the worker lists it, becomes ours."""

from typing import Any

from taulab.core.digest import digest
from taulab.core.task import Action, Fact, Task

LABELS = ("emotion_leaf", "dimension_politeness", "dimension_urgency", "dimension_trust_in_agent")


def read_task(benchmark: str, domain: str, split: str, entry: dict[str, Any], writes: dict[str, bool]) -> Task:
    record = entry["record"]
    if benchmark == "tau-bench":
        actions = [(a["name"], a["kwargs"], "assistant") for a in record["actions"] if a["name"] != "respond"]
        facts, labels = record["outputs"], {}
    else:
        criteria = record["evaluation_criteria"] or {}
        actions = [(a["name"], a["arguments"], a["requestor"]) for a in criteria.get("actions") or ()]
        facts, labels = criteria.get("communicate_info") or (), record["user_scenario"].get("emotion_metadata") or {}
    return Task(
        benchmark=benchmark,
        domain=domain,
        split=split,
        id=entry["id"],
        digest=digest(record),
        instruction=entry["instruction"],
        ticket=record.get("ticket"),
        actions=tuple(Action(name=n, arguments=a, caller=c, writes=writes.get(n)) for n, a, c in actions),
        facts=tuple(Fact(kind="text", value=fact) for fact in facts),
        best_fit_condition="/".join(labels[key] for key in LABELS) if labels else None,
    )
