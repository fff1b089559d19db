"""A person in either seat: what they are shown, and how their typing is read."""

import json
import re
import shlex
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from taulab.core.errors import InputError
from taulab.core.messages import Message, Party, ToolCall
from taulab.play.protocols import STOP, UNSATISFIED
from taulab.play.replies import Json
from taulab.play.text import json_object, split_intensity, storable
from taulab.play.view import heard

_SPEAKERS = {"assistant": "Agent", "user": "Customer"}
_SHORTCUTS = {"/stop": STOP, "/leave": UNSATISFIED}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HELP = 'Type to speak. Call a tool with /TOOL name=value or /TOOL {"name": "value"}.'


@dataclass
class HumanSeat:
    party: Party
    prompt: str
    tools: Sequence[Json]
    reactive: bool = False
    asides: bool = False
    shown: int = 0

    async def take_turn(self, conversation: Sequence[Message]) -> Message:
        if not self.shown:
            ending = " /stop ends the chat, and /leave walks away." if self.party == "user" else ""
            print(f"{self.briefing()}\n\n{_HELP}{ending}\n")
        self.show(conversation)
        # The turn that is about to be typed needs no echo.
        self.shown += 1
        while True:
            line = _read_line()
            try:
                if line:
                    return self.call(line[1:]) if line[0] == "/" and line not in _SHORTCUTS else self.say(line)
            except InputError as error:
                print(error, file=sys.stderr)

    def briefing(self) -> str:
        tools = "\n".join(map(_signature, self.tools))
        return printable(self.prompt + (f"\n\n# Tools\n{tools}" if tools else ""))

    def show(self, conversation: Sequence[Message]) -> None:
        """Print what this party can see and has not yet been shown."""
        for message in conversation[self.shown :]:
            if message.role == self.party:
                calls = [f"Call: {call.name} {call.arguments}" for call in message.tool_calls]
                print(printable("\n".join(calls) or f"You: {message.content}"))
            elif (text := heard(message, self.party, asides=self.asides)) is not None:
                speaker = _SPEAKERS.get(message.role, "Result")
                print(printable(f"{speaker}: {text if message.role == 'tool' else message.content}"))
        self.shown = max(self.shown, len(conversation))

    def say(self, words: str) -> Message:
        words = storable(words.strip())
        if self.party == "user":
            words = _SHORTCUTS.get(words, words)
        words, intensity = split_intensity(words) if self.reactive else (words, None)
        if not words:
            raise InputError("There is nothing to say.")
        return Message(role=self.party, content=words, intensity=intensity)

    def call(self, text: str) -> Message:
        """Read `TOOL {json}` or `TOOL name=value ...`. A slip of the keyboard is refused, and costs no turn."""
        name, rest = re.split(r"(?=[\s{])|$", storable(text.strip()), maxsplit=1)
        schemas = {tool["function"]["name"]: tool["function"] for tool in self.tools}
        if name not in schemas:
            raise InputError(f"No tool is called {name!r}. You have: {', '.join(schemas) or 'none'}.")
        properties = schemas[name].get("parameters", {}).get("properties", {})
        arguments = json_object(rest) if rest.lstrip().startswith("{") else _read_pairs(rest, properties)
        if arguments is None:
            raise InputError(f"The arguments of {name} must be one JSON object, or name=value pairs.")
        call = ToolCall(id="", name=name, arguments=storable(json.dumps(arguments, ensure_ascii=False)))
        return Message(role=self.party, tool_calls=(call,))


def printable(text: str) -> str:
    """A model's text must not drive the terminal."""
    return _CONTROL.sub(" ", text)


def _read_pairs(text: str, properties: Json) -> Json | None:
    try:
        pairs = dict(word.split("=", 1) for word in shlex.split(text))
    except ValueError:
        return None
    return {name: _typed(value, properties.get(name, {})) for name, value in pairs.items()}


def _typed(text: str, schema: Json) -> object:
    options = schema.get("anyOf", [schema])
    if any(option.get("type") == "string" for option in options):
        return text
    if (parsed := json_object(f'{{"value": {text}}}')) and (text[0] == "[" or "items" not in options[0]):
        return parsed["value"]
    if "items" in options[0]:
        return [_typed(item.strip(), options[0]["items"]) for item in text.strip("[]").split(",") if item.strip()]
    return text


def _signature(tool: Json) -> str:
    function = tool["function"]
    parameters = function.get("parameters", {})
    lines = [f"{function['name']}: {function.get('description', '')}"]
    for name, schema in parameters.get("properties", {}).items():
        shape = {key: value for key, value in schema.items() if key not in ("description", "title")}
        kind = shape["type"] if list(shape) == ["type"] else json.dumps(shape, ensure_ascii=False)
        optional = "" if name in parameters.get("required", ()) else ", optional"
        lines.append(f"    {name} ({kind}{optional}) {schema.get('description', '')}".rstrip())
    if "$defs" in parameters:
        lines.append(f"    where $defs = {json.dumps(parameters['$defs'], ensure_ascii=False)}")
    return "\n".join(lines)


def _read_line() -> str:
    # Read on the event loop: a thread that waits for the keyboard could not be stopped by Ctrl-C.
    try:
        with _interruptible():
            return input("> ").strip()
    except EOFError:
        raise InputError("The input ended before the conversation did.") from None


@contextmanager
def _interruptible() -> Iterator[None]:
    """The event loop defers Ctrl-C to its next step, which never comes while `input` waits."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
