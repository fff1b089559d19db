"""A consistent picture of a store, taken without locks while writers carry on."""

from dataclasses import dataclass

from taulab.core.errors import InputError
from taulab.store.files import Files
from taulab.store.journal import Entry, entry_numbers, entry_path, parse_entry
from taulab.store.manifest import MANIFEST, Manifest, parse_manifest

ATTEMPTS = 100


@dataclass(frozen=True)
class RunState:
    manifest: Manifest
    journal: tuple[Entry, ...] = ()


def run_names(files: Files) -> list[str]:
    names = [name for name in files.list("") if not name.startswith(".")]
    if MANIFEST in names and any(name == "journal" or name.startswith("episodes-") for name in names):
        raise InputError(f"{files.root} is one run, not a store: give the folder above it")
    return names


def read_run(files: Files, name: str) -> RunState | None:
    path = f"{name}/{MANIFEST}"
    (content,) = files.read([path])
    for _ in range(ATTEMPTS):
        if content is None:
            return None
        manifest = parse_manifest(files, name, content)
        numbers = [number for number in entry_numbers(files, name) if number > manifest.folded]
        entries = files.read([entry_path(name, number) for number in numbers])
        # A writer deletes entries only after it has replaced the manifest, so an unchanged one means none was missed.
        before, (content,) = content, files.read([path])
        if content == before:
            found = zip(numbers, entries, strict=True)
            return RunState(
                manifest, tuple(parse_entry(files, name, n, entry) for n, entry in found if entry is not None)
            )
    raise InputError(f"{files.root}/{name} is changing faster than it can be read. Try again")


def read_store(files: Files) -> list[RunState]:
    return [state for name in run_names(files) if (state := read_run(files, name))]
