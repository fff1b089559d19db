"""Puts a tool call into words, for the reference agent to propose before it acts."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from taulab.core.messages import Message
from taulab.core.task import Action
from taulab.play.replies import Json

_FRAMES = (
    "Here is what I would do: {}. Shall I go ahead?",
    "I have checked, and I can do this for you: {}. Is that right?",
    "Just to confirm before I make the change: {}. May I proceed?",
)
_NAME_FIELD = re.compile(r"(\w+_)?(name|title|label)|product|description|brand|kind")

Names = Mapping[str, str]


def propose(action: Action, conversation: Sequence[Message]) -> str:
    details = _details(action.arguments, _names(conversation))
    words = action.name.replace("_", " ") + (f" ({details})" if details else "")
    return _FRAMES[len(conversation) // 2 % len(_FRAMES)].format(words)


def _names(conversation: Sequence[Message]) -> Names:
    """What the rows that the agent has looked up are called, by id."""
    names: dict[str, str] = {}

    def note(row: Json) -> Json:
        found = [value for key, value in row.items() if _NAME_FIELD.fullmatch(key) and isinstance(value, str)]
        if found and isinstance(row.get("id"), str):
            names[row["id"]] = found[0].replace("_", " ")
        return row

    for message in conversation:
        if message.caller == "assistant":
            with suppress(ValueError):
                json.loads(message.content or "", object_hook=note)
    return names


def _details(arguments: Json, names: Names) -> str:
    return ", ".join(_detail(name, value, names) for name, value in arguments.items() if value not in (None, []))


def _detail(name: str, value: object, names: Names) -> str:
    label = re.sub(r"_(ids?|cents)$", "", name).replace("_", " ")
    if isinstance(value, bool):
        return label if value else f"not {label}"
    if isinstance(value, int) and name.endswith("_cents"):
        return f"{label} ${value / 100:,.2f}"
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict) for item in items):
        return "; ".join(_details(item, names) if isinstance(item, dict) else str(item) for item in items)
    words = [str(item) for item in items]
    if known := [names[word] for word in words if word in names]:
        return " and ".join(known + [word for word in words if word not in names])
    return f"{label} " + " and ".join(
        word.replace("_", " ") if word.isidentifier() and label == name else word for word in words
    )
