"""Copy-on-write state: one shared, immutable world, and a small overlay per episode."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar, cast

from taulab.core.digest import canonical_json, digest
from taulab.core.environment import Difference
from taulab.core.errors import ToolError
from taulab.core.rows import Device, Row, table_name, to_json

R = TypeVar("R", bound=Row)
Key = tuple[type[Row], str]
Edits = dict[Key, Row | None]


def key_of(row: Row) -> Key:
    return type(row), row.id


class World:
    """Every row as it stands before an episode. Never written after it is built."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.tables: dict[type[Row], dict[str, Row]] = {}
        self._indexes: dict[tuple[type[Row], str], dict[object, list[Row]]] = {}
        for row in rows:
            table = self.tables.setdefault(type(row), {})
            if row.id in table:
                raise ValueError(f"Two {table_name(type(row))} rows have the id {row.id!r}.")
            table[row.id] = row

    def row(self, key: Key) -> Row | None:
        return self.tables.get(key[0], {}).get(key[1])

    def candidates(self, kind: type[Row], equal: dict[str, object]) -> Iterable[Row]:
        """A superset of the matching rows, through an index on the first condition."""
        rows = self.tables.get(kind, {}).values()
        if not equal:
            return rows
        name, value = next(iter(equal.items()))
        if (kind, name) not in self._indexes:
            index = defaultdict(list)
            for row in rows:
                index[getattr(row, name)].append(row)
            self._indexes[kind, name] = index
        return self._indexes[kind, name].get(value, ())


class State:
    def __init__(self, world: World, edits: Edits | None = None) -> None:
        self.world = world
        self.edits: Edits = dict(edits or {})
        # Lets the audit ask what a rule or a tool looked at.
        self.reads: set[Key] = set()

    def fork(self) -> "State":
        return State(self.world, self.edits)

    def find(self, kind: type[R], row_id: str) -> R | None:
        row = self._row((kind, row_id))
        if row is not None:
            self.reads.add((kind, row_id))
        return cast(R | None, row)

    def get(self, kind: type[R], row_id: str) -> R:
        row = self.find(kind, row_id)
        if row is None:
            raise ToolError(f"No {table_name(kind).replace('_', ' ')} has the id {row_id!r}.")
        return row

    def where(self, kind: type[R], /, **equal: object) -> list[R]:
        """The rows whose fields equal these values, by id. Put the most selective condition first."""
        rows = [row for row in self.world.candidates(kind, equal) if (kind, row.id) not in self.edits]
        rows += [row for (table, _), row in self.edits.items() if table is kind and row is not None]
        for name, value in equal.items():
            rows = [row for row in rows if getattr(row, name) == value]
        self.reads.update((kind, row.id) for row in rows)
        return cast(list[R], sorted(rows, key=lambda row: row.id))

    def put(self, row: R, /, **changes: Any) -> R:
        """Store a new row, or this row with these changes, and return what was stored."""
        self.edits[key_of(row)] = row = replace(row, **changes)
        return row

    def remove(self, row: Row) -> None:
        self.edits[key_of(row)] = None

    def new_id(self, kind: type[Row], prefix: str, *natural_key: object) -> str:
        """An unused id that is derived from content, so that the order of two creations cannot matter."""
        ids = (prefix + digest([to_json(natural_key), repeat])[:6].upper() for repeat in count())
        return next(row_id for row_id in ids if self._row((kind, row_id)) is None)

    def diff(self) -> Edits:
        """The graded rows that are unlike the world's. Two states are equal when their diffs are."""
        return {k: row for k, row in self.edits.items() if row != self.world.row(k) and not issubclass(k[0], Device)}

    def differences_from(self, expected: "State") -> Iterator[Difference]:
        for key in sorted(self.diff().keys() | expected.diff().keys(), key=lambda k: (k[0].__name__, k[1])):
            wanted, found = (to_json(state._row(key), graded_only=True) or {} for state in (expected, self))
            for name in wanted or found:
                before, after = (canonical_json(row[name]) if row else None for row in (wanted, found))
                if before != after:
                    yield Difference(table=table_name(key[0]), row=key[1], field=name, expected=before, actual=after)

    def _row(self, key: Key) -> Row | None:
        return self.edits[key] if key in self.edits else self.world.row(key)
