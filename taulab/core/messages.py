"""A conversation is one flat list of messages; each player is shown its own part of it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Party = Literal["assistant", "user"]
Role = Literal["system", "assistant", "user", "tool"]


class Record(BaseModel):
    """An immutable value that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class ToolCall(Record):
    id: str
    name: str
    arguments: str
    """The JSON text as the model wrote it, valid or not."""


class Message(Record):
    role: Role
    content: str | None = None
    """What the other party is shown, stop tokens included; for `tool`, the result."""
    reasoning: str | None = None
    """Thinking that only its author sees."""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    tool_name: str | None = None
    caller: Party | None = None
    """For `tool`: who made the call. Only that party sees the result."""
    error: bool | None = None
    """For `tool`: whether the call failed."""
    intensity: int | None = None
    """For a reactive user: how strong its emotion was at this turn. Never shown to the agent."""
