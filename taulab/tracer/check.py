"""The one checker, for taulab's domains and for users' own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from taulab.core.errors import InputError
from taulab.core.splits import TEST, TRAIN
from taulab.core.state import State, World
from taulab.emotions import load_taxonomy
from taulab.kit.domain import Domain
from taulab.kit.errand import Errand
from taulab.tracer.draw import Drawer
from taulab.tracer.fuzz import careless_calls
from taulab.tracer.gates import Proof
from taulab.tracer.generation import draw_pool
from taulab.tracer.selection import features, wanted_features
from taulab.tracer.taskset import TaskSet

_FUZZED_TASKS = 60
_MAX_FINDINGS = 10


@dataclass(frozen=True)
class DomainCheck:
    problems: list[str]
    proven: int
    """How many different tasks were drawn and proven."""
    rejections: Counter[str]
    """Why the other draws were rejected."""


def check_domain(domain: Domain, *, seed: int = 0) -> DomainCheck:
    """Build the world, draw tasks from it, and call its tools carelessly."""
    world = domain.build_world(seed)
    if problems := list(_world_problems(domain, world, seed)):
        return DomainCheck(problems, 0, Counter())
    drawer = Drawer(domain, world, TEST, seed)
    proofs = draw_pool(drawer, 0)
    if wanted_features(domain).difference(*map(features, proofs)):
        proofs += draw_pool(Drawer(domain, world, TRAIN, seed), 0)
    missing = wanted_features(domain).difference(*map(features, proofs))
    problems = [f"no task shows {feature}" for feature in sorted(missing)]
    problems += [
        f"{name}.mood, {intent.mood!r}, is not an emotion of the taxonomy"
        for name, intent in domain.intents.items()
        if load_taxonomy().family_of(intent.mood) is None
    ]
    findings = [*_record_problems(domain, world, proofs), *careless_calls(domain, proofs[:_FUZZED_TASKS], Random(seed))]
    return DomainCheck(problems + list(dict.fromkeys(findings))[:_MAX_FINDINGS], len(proofs), drawer.rejections)


def _world_problems(domain: Domain, world: World, seed: int) -> Iterator[str]:
    if unlisted := [kind.__name__ for kind in world.tables if kind not in domain.tables.values()]:
        yield f"the tables {unlisted} are in the world but not among the domain's parts"
        return
    if domain.customer not in world.tables:
        yield f"the world has no {domain.customer.__name__} rows"
    if domain.build_world(seed).tables != world.tables:
        yield "the world differs between two builds from one seed"
    try:
        hash(tuple(row for table in world.tables.values() for row in table.values()))
    except TypeError as error:
        yield f"rows must be immutable, with tuples and frozensets for collections ({error})"
    with TemporaryDirectory() as folder:
        TaskSet.of(domain, seed, world, {}).save(Path(folder))
        try:
            if TaskSet.load(domain, Path(folder)).world().tables != world.tables:
                yield "the world changes when it is saved and loaded; a field's value is not of its declared type"
        except InputError as error:
            yield f"the world cannot be saved and loaded: {error}"
    yield from (f"the world breaks the invariant {name}" for name in domain.broken_invariants(State(world)))


def _record_problems(domain: Domain, world: World, proofs: list[Proof]) -> Iterator[str]:
    for proof in proofs:
        try:
            intact = Errand.from_json(proof.errand.to_json(), domain, world) == proof.errand
        except ValueError:
            intact = False
        if not intact:
            kinds = sorted(type(intent).__name__ for intent in proof.errand.intents)
            yield f"a field's value is not of its declared type in one of {kinds}"
