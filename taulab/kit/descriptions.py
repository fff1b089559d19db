"""Customers describe things and seldom give ids.

A thing's *clues* are English phrases: a noun first, then qualifiers, as in ("desk lamp", "in black", "ordered on
March 3"). A description is a few of them. The reference agent matches on the same phrases that the customer says.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from random import Random
from typing import TypeVar

from taulab.core.rows import Value
from taulab.kit.errors import Reject

T = TypeVar("T")
Clues = Callable[[T], Sequence[str]]

NEAR_MISS_WEIGHT = 3


class Description(Value):
    clues: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.clues)

    def fits(self, clues: Sequence[str]) -> bool:
        return set(self.clues) <= set(clues)


def choose(rng: Random, options: Iterable[T]) -> T:
    """One of the options. With none, this customer cannot make the request."""
    pool = list(options)
    if not pool:
        raise Reject("nothing to choose from")
    return rng.choice(pool)


def describe(thing: T, among: Iterable[T], clues: Clues[T]) -> Description:
    """The shortest description that fits this thing and no other."""
    noun, *qualifiers = clues(thing)
    rivals = [theirs for other in among if other != thing and noun in (theirs := clues(other))]
    for size in range(len(qualifiers) + 1):
        for chosen in combinations(qualifiers, size):
            description = Description((noun, *chosen))
            if not any(description.fits(rival) for rival in rivals):
                return description
    raise Reject("no description is unique")


def describe_one(
    rng: Random, among: Sequence[T], clues: Clues[T], where: Callable[[T], bool] = lambda _: True
) -> tuple[T, Description]:
    """Choose a thing that meets `where`, preferring one with a near miss, and describe it among them all."""
    nouns = [clues(thing)[0] for thing in among]
    weights = [NEAR_MISS_WEIGHT if nouns.count(noun) > 1 else 1 for noun in nouns]
    thing = choose(rng, [t for t, weight in zip(among, weights, strict=True) if where(t) for _ in range(weight)])
    return thing, describe(thing, among, clues)
