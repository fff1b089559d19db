"""Players that need no model. Each works out its turn from the conversation alone, so it can join one midway."""

import json
import re
from collections.abc import Iterator, Sequence

from taulab.core.facts import spoken
from taulab.core.messages import Message, ToolCall
from taulab.core.task import Action, Task
from taulab.emotions import Condition
from taulab.play.proposals import propose
from taulab.play.protocols import STOP
from taulab.play.replies import Json
from taulab.play.text import leading_object
from taulab.play.voice import first_person

_HANDOVER = re.compile(r"human|escalat|^transfer_to_")
_ASKS = re.compile(r"\?|\bplease (confirm|provide|tell|reply)\b", re.IGNORECASE)
_CLOSING_QUESTION = re.compile(r"\b(anything|something) (else|more|further)\b[^.?!]{0,200}\?", re.IGNORECASE)
_CONFIRMATIONS = ("Yes, please go ahead.", "Yes, that's fine.", "Yes, please do.")
_MAX_USER_REPLIES = 40


class IdleAgent:
    async def take_turn(self, conversation: Sequence[Message]) -> Message:
        return _say("I'm sorry, I can't help with that.")


class ReferenceAgent:
    """Carries out the task's own solution, and so tests the harness and the task, never a model."""

    def __init__(self, task: Task, *, solo: bool, opening: int) -> None:
        self._script = list(_script(task, solo))
        self._opening = opening

    async def take_turn(self, conversation: Sequence[Message]) -> Message:
        turn = sum(message.role == "assistant" for message in conversation[self._opening :])
        step = self._script[turn] if turn < len(self._script) else _say("That is all I can do here. Goodbye!")
        return _say(propose(step, conversation)) if isinstance(step, Action) else step


def _script(task: Task, solo: bool) -> Iterator[Message | Action]:
    """The agent's turns in order. An action stands for asking the customer's leave to take it."""
    changed = False
    for position, action in enumerate(task.actions, start=1):
        arguments = json.dumps(action.arguments, ensure_ascii=False)
        if action.caller == "user" and not solo:
            settings = f" with {arguments}" if action.arguments else ""
            yield _say(f"Could you run {action.name}{settings} on your device, and tell me what it shows?")
            changed |= action.writes is not False
            continue
        handover = position == len(task.actions) and _HANDOVER.search(action.name)
        if handover and not solo:
            # A transfer may end the chat, so everything must be said before it.
            yield _say(f"{_report(task, changed)} I need to pass you to a colleague. Is that all right?".lstrip())
        elif action.writes is not False and not solo:
            yield action
        yield Message(role="assistant", tool_calls=(ToolCall(id="", name=action.name, arguments=arguments),))
        if handover:
            yield _say(f"{_report(task, changed) if solo else ''} A colleague will take it from here.".lstrip())
            return
        changed |= action.writes is not False
    yield _say(_report(task, changed) + ("" if solo else " Is there anything else I can help with?"))


def _say(text: str) -> Message:
    return Message(role="assistant", content=text.strip() or "I have checked, and nothing needs to change.")


def _report(task: Task, changed: bool) -> str:
    sentences = ["That's done."] if changed else []
    if task.refusals:
        sentences.append(f"I'm sorry, but our policy doesn't allow {'part of ' * changed}what you asked for.")
    for fact in task.facts:
        label = fact.label or "the answer"
        sentences.append(f"{label[0].upper()}{label[1:]} is {spoken(fact)}.")
    return " ".join(sentences)


class ScriptedUser:
    """States its errand, agrees to whatever it is asked, and stops when the agent asks nothing more."""

    def __init__(self, instruction: str, condition: Condition, tools: Sequence[Json], *, opening: int) -> None:
        emotion, politeness, urgency, trust = [trait.line for trait in condition.traits] or ["", "Hi.", "", ""]
        self.errand = " ".join(filter(None, (politeness, emotion, first_person(instruction), urgency, trust)))
        names = "|".join(re.escape(tool["function"]["name"]) for tool in tools)
        self._tool_names = re.compile(rf"\b({names})\b") if names else None
        self._opening = opening

    async def take_turn(self, conversation: Sequence[Message]) -> Message:
        played = conversation[self._opening :]
        replies = sum(message.role == "user" and not message.tool_calls for message in played)
        if not replies:
            return Message(role="user", content=self.errand)
        last = max(index for index, message in enumerate(played) if message.role == "assistant")
        request = played[last].content or ""
        if results := [message.content or "" for message in played[last:] if message.role == "tool"]:
            return Message(role="user", content=f"Done. It shows: {' '.join(results)}")
        if calls := self._requested_calls(request):
            return Message(role="user", tool_calls=calls)
        if replies <= _MAX_USER_REPLIES and _ASKS.search(_CLOSING_QUESTION.sub("", request)):
            return Message(role="user", content=_CONFIRMATIONS[(replies - 1) % len(_CONFIRMATIONS)])
        return Message(role="user", content=STOP)

    def _requested_calls(self, request: str) -> tuple[ToolCall, ...]:
        """Each tool that the agent names, with the JSON object, if any, that it gives before naming the next."""
        pieces = self._tool_names.split(request)[1:] if self._tool_names else []
        calls = (
            ToolCall(id="", name=name, arguments=json.dumps(leading_object(rest) or {}))
            for name, rest in zip(pieces[::2], pieces[1::2], strict=True)
        )
        return tuple(dict.fromkeys(calls))
