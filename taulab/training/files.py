"""Files that appear whole or not at all, and settings that are checked with a plain message."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from taulab.core.errors import InputError
from taulab.text import read_text

Place = str | os.PathLike[str]
M = TypeVar("M", bound=BaseModel)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    draft = path.with_name(f"{path.name}.{os.getpid()}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def save_record(path: Path, record: BaseModel) -> None:
    with replacing(path) as file:
        file.write(record.model_dump_json(indent=1) + "\n")


def load_record(kind: type[M], path: Path) -> M | None:
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises on a name that is too long)
        return None
    try:
        return kind.model_validate_json(read_text(path, max_bytes=200_000_000))
    except ValidationError:
        raise InputError(f"{path} is damaged, or was not written by this version of taulab.") from None


def checked(kind: type[M], fields: Mapping[str, Any]) -> M:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0] if problem["loc"] else kind.__name__.lower()
        if problem["type"] == "extra_forbidden":
            raise InputError(f"There is no setting {name!r}. Choose from: {', '.join(kind.model_fields)}.") from None
        raise InputError(f"{name}: {problem['msg']}.") from None
