"""The tool graph, and walks on it. An edge runs from a tool that shows a table's ids to one that needs them."""

import inspect
from collections.abc import Iterator
from dataclasses import is_dataclass
from random import Random
from typing import Any, get_args, get_type_hints

from taulab.core.rows import Row, table_name
from taulab.kit.domain import Domain
from taulab.kit.intent import Intent

WALK_LENGTHS = {2: 0.5, 3: 0.3, 4: 0.2}


class ToolGraph:
    def __init__(self, domain: Domain) -> None:
        self.needs = {name: tool.needs for name, tool in domain.tools.items()}
        self.gives = {
            name: set(_tables_shown(t.returns, set())) & set(domain.tables) for name, t in domain.tools.items()
        }
        self.aims: dict[str, list[type[Intent]]] = {}
        for intent in domain.intents.values():
            self.aims.setdefault(intent.goal.name, []).append(intent)

    def edges(self) -> list[tuple[str, str, str]]:
        """(from tool, to tool, table), leaving out ids that the first tool was itself given."""
        return [
            (source, target, table)
            for source, given in self.gives.items()
            for target, needed in self.needs.items()
            for table in sorted((given - self.needs[source]) & needed)
            if source != target
        ]

    def walk(self, rng: Random) -> list[str]:
        """Step to tools whose ids are in hand, for a drawn length, and then on to one that an intent aims at."""
        (length,) = rng.choices(list(WALK_LENGTHS), list(WALK_LENGTHS.values()))
        path: list[str] = []
        held: set[str] = set()
        while len(path) < length or path[-1] not in self.aims:
            open_steps = [name for name, needed in self.needs.items() if needed <= held]
            revealing = [name for name in open_steps if self.gives[name] - held]
            goals = [name for name in open_steps if name in self.aims]
            # Before its last step a walk gathers ids, so that deep goals come within reach.
            steps = (revealing or goals) if len(path) + 1 < length else [*goals, *revealing]
            if not steps:
                return []
            path.append(rng.choice(steps))
            held |= self.gives[path[-1]]
        return path


def _tables_shown(hint: Any, visited: set[type]) -> Iterator[str]:
    for argument in get_args(hint):
        yield from _tables_shown(argument, visited)
    if inspect.isclass(hint) and is_dataclass(hint) and hint not in visited:
        visited.add(hint)
        if issubclass(hint, Row):
            yield table_name(hint)
        for name, field_hint in get_type_hints(hint).items():
            if name.endswith(("_id", "_ids")):
                yield name.rpartition("_")[0]
            yield from _tables_shown(field_hint, visited)
