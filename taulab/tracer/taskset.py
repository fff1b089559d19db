"""One domain's world and tasks, in memory and as a folder.

They are frozen rather than drawn again, since Python's `choice` and `sample` may change between versions.
"""

import gzip
import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from taulab.core.digest import canonical_json, digest
from taulab.core.errors import InputError
from taulab.core.messages import Record
from taulab.core.rows import table_name, to_json
from taulab.core.state import World
from taulab.core.task import Task
from taulab.kit.domain import Domain

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TEMPLATE = "template"
_WORLD = "world"


class Entry(Record):
    """A task, and what it was computed from."""

    task: Task
    errand: dict[str, Any]
    outcome: str
    """A digest of the right outcome. It shows when a domain's code no longer gives what was frozen."""
    wording: str = TEMPLATE
    """Who worded the instruction, and who accepted it."""


class Manifest(Record):
    format: int
    domain: str
    seed: int
    counts: dict[str, int]
    files: dict[str, str]
    """The SHA-256 of each file's uncompressed content."""


def task_digest(instruction: str, outcome: str) -> str:
    return digest([instruction, outcome])


class TaskSet:
    """Splits and the world load when they are first used."""

    def __init__(
        self,
        domain: Domain,
        seed: int,
        world: Callable[[], World],
        splits: Mapping[str, Callable[[], Sequence[Entry]]],
    ) -> None:
        self.domain, self.seed = domain, seed
        self.world = cache(world)
        self._splits = {name: cache(load) for name, load in splits.items()}

    @classmethod
    def of(cls, domain: Domain, seed: int, world: World, splits: Mapping[str, Sequence[Entry]]) -> "TaskSet":
        return cls(domain, seed, lambda: world, {name: list(entries).copy for name, entries in splits.items()})

    @property
    def splits(self) -> list[str]:
        return list(self._splits)

    def entries(self, split: str) -> Sequence[Entry]:
        return self._splits[split]() if split in self._splits else ()

    def save(self, folder: Path) -> None:
        """Write `folder/<domain>/`. The manifest comes last, so a set that was cut short is refused, not misread."""
        tables = self.world().tables
        contents = {_WORLD: [{"table": table_name(k), "rows": to_json(rows.values())} for k, rows in tables.items()]}
        contents |= {name: [entry.model_dump(mode="json") for entry in self.entries(name)] for name in self.splits}
        home, digests = folder / self.domain.name, {}
        try:
            home.mkdir(parents=True, exist_ok=True)
            for name, lines in contents.items():
                content = "".join(canonical_json(line) + "\n" for line in lines).encode()
                digests[name] = hashlib.sha256(content).hexdigest()
                _replace(home / f"{name}.jsonl.gz", gzip.compress(content, mtime=0))
            counts = {name: len(contents[name]) for name in self.splits}
            manifest = Manifest(
                format=FORMAT_VERSION, domain=self.domain.name, seed=self.seed, counts=counts, files=digests
            )
            _replace(home / MANIFEST, manifest.model_dump_json(indent=2).encode() + b"\n")
        except OSError as error:
            raise InputError(f"Cannot write the tasks to {home}: {error.strerror}.") from None

    @classmethod
    def load(cls, domain: Domain, folder: Path) -> "TaskSet":
        home = folder / domain.name
        with _reading(home / MANIFEST):
            saved = json.loads((home / MANIFEST).read_bytes())
            if saved["format"] > FORMAT_VERSION:
                raise ValueError(f"it has format {saved['format']}, which needs a newer taulab")
            manifest = Manifest.model_validate(saved)

        def parsed(name: str, parse: Callable[[list[bytes]], Any]) -> Callable[[], Any]:
            def read() -> Any:
                path = home / f"{name}.jsonl.gz"
                with _reading(path):
                    content = gzip.decompress(path.read_bytes())
                    if hashlib.sha256(content).hexdigest() != manifest.files[name]:
                        raise ValueError(f"it does not match the digest in {MANIFEST}")
                    return parse(content.splitlines())

            return read

        def world(lines: list[bytes]) -> World:
            tables = [(domain.tables[table["table"]], table["rows"]) for table in map(json.loads, lines)]
            return World(row for kind, rows in tables for row in _rows_adapter(kind).validate_python(rows))

        def entries(lines: list[bytes]) -> list[Entry]:
            return [Entry.model_validate_json(line) for line in lines]

        return cls(domain, manifest.seed, parsed(_WORLD, world), {s: parsed(s, entries) for s in manifest.counts})


def domains_in(folder: Path) -> list[str]:
    return sorted(manifest.parent.name for manifest in folder.glob(f"*/{MANIFEST}"))


def _rows_adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        cause = f"it names {error}, which is unknown" if isinstance(error, KeyError) else str(error)[:300]
        raise InputError(f"Cannot read the tasks in {path}: {cause}. Generate them again.") from None


def _replace(path: Path, content: bytes) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")
    with os.fdopen(descriptor, "wb") as file:
        file.write(content)
    Path(temporary).chmod(0o644)
    Path(temporary).replace(path)
