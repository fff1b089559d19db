"""A task: what the customer is told, and what a correct agent does about it."""

from typing import Any, Literal

from taulab.core.messages import Party, Record


class Action(Record):
    """One tool call of the reference solution."""

    name: str
    arguments: dict[str, Any]
    caller: Party = "assistant"
    writes: bool | None = None


class Fact(Record):
    """Something the agent must tell the customer."""

    kind: Literal["money", "number", "date", "time", "text"]
    value: str
    """Canonical form: `1250.00` (dollars), `10`, `2031-03-06`, `17:05`, or the words themselves."""
    label: str = ""
    """What the value is, such as `the refund`."""


class Task(Record):
    benchmark: str
    domain: str
    id: str
    split: str
    digest: str
    """Changes whenever the instruction or the right outcome does."""
    instruction: str
    """For the simulated user alone."""
    ticket: str | None = None
    """The same errand, for an agent that works with no user. None where solo mode does not apply."""
    actions: tuple[Action, ...] = ()
    facts: tuple[Fact, ...] = ()
    intents: tuple[str, ...] = ()
    """The kind of each request, in order."""
    refusals: tuple[str, ...] = ()
    """The rules that block something that the customer asks for."""
    faults: tuple[str, ...] = ()
    """In dual control, what is wrong with the customer's device or line."""
    change_of_mind: bool = False
    traps: tuple[str, ...] = ()
    """The wrong agents that this task is shown to fail."""
    best_fit_condition: str | None = None
    """The emotion condition that suits the task best. Playing it confounds emotion with task."""
