"""Play an errand through the reference agent, or through one that is wrong in a chosen way."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from taulab.core.errors import ToolError
from taulab.core.state import State
from taulab.kit.desk import Desk
from taulab.kit.domain import Domain
from taulab.kit.errand import Errand
from taulab.kit.errors import DomainError, Reject
from taulab.kit.intent import Intent


def solve(domain: Domain, errand: Errand, start: State) -> tuple[Desk, list[bool]]:
    """The reference solution, and for each request whether it changed or stated anything."""
    desk = Desk(domain, start, errand.customer, audited=True)
    granted = []
    try:
        desk.hear(errand.introduction)
        me = errand.introduction.identify(desk)
        if me.id != errand.customer.id:
            raise DomainError(f"{type(errand.introduction).__name__}.identify finds another customer.")
        for intent in errand.intents:
            before = desk.state.edits, len(desk.facts)
            desk.hear(intent)
            intent.serve(desk, me)
            granted.append((desk.state.edits, len(desk.facts)) != before)
    except ToolError as error:
        raise Reject(f"a tool fails: {error}") from None
    return desk, granted


def rehearse(
    domain: Domain,
    errand: Errand,
    start: State,
    intents: Sequence[Intent],
    *,
    ignores: Collection[str] = (),
    guesses: bool = False,
) -> Desk:
    """Serve these requests without proving anything. Like a real agent, it goes on after a request that fails."""
    desk = Desk(domain, start, errand.customer, ignores=ignores, guesses=guesses)
    me = errand.me(start)
    for intent in intents:
        with suppress(Reject, ToolError):
            intent.serve(desk, me)
    return desk
