"""A person plays one episode: at a terminal, or a step at a time, with the turns so far replayed from a file."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from taulab.core.environment import Benchmark
from taulab.core.episode import Episode
from taulab.core.errors import InputError
from taulab.core.messages import Message, Party, Record
from taulab.core.splits import SPLITS, find_task
from taulab.emotions import load_taxonomy
from taulab.play.human import HumanSeat, printable
from taulab.play.loop import Conversation
from taulab.play.model import Model
from taulab.play.seats import Seat
from taulab.play.setup import HUMAN, Job, Setup
from taulab.play.sweep import Players, run_blocking

_MAX_FILE_BYTES = 20_000_000


class Game(Record):
    """An episode in progress. It holds what has been said, and nothing of the task's solution."""

    format: Literal[1] = 1
    task_id: str
    domain: str | None = None
    split: str | None = None
    """These two tell apart official tasks that share an id."""
    task_digest: str | None = None
    seat: Literal["agent", "user"] = "agent"
    solo: bool = False
    other: Model | None = None
    """Who takes the other seat. By default, a scripted player."""
    emotion: str = "neutral"
    policy_form: str = "manual"
    tasks: str | None = None
    domain_files: tuple[str, ...] = ()
    official: str | None = None
    turns: tuple[Message, ...] = ()
    shown: int = 0

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > _MAX_FILE_BYTES:
                raise InputError(f"{path} is too large to be a file of `taulab play`.")
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. To start an episode, name a task.") from None
        except ValidationError:
            raise InputError(f"{path} was not written by `taulab play`. Give --state another file.") from None

    def save(self, path: Path) -> None:
        draft = path.with_name(f"{path.name}.new")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(self.model_dump_json(indent=1, exclude_defaults=True), encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def play_by_hand(
    benchmark: Benchmark, game: Game, *, calls: Sequence[str] | None = None, say: str | None = None
) -> tuple[Game, Episode | None]:
    """Print the conversation as the person's seat sees it, and give the episode once it has ended.

    With `calls` as None, the person is asked for each turn. Otherwise the calls are made, then `say` is said, and
    play stops at the person's next turn.
    """
    job = _job(benchmark, game)
    table = _Table("assistant" if game.seat == "agent" else "user", game, calls, say)

    async def play() -> Episode | None:
        async with Players(benchmark, run="play") as players:
            try:
                return await players._sitting(job).play(benchmark, "play", table.prepare)
            except _Waiting:
                return None

    episode = run_blocking(play())
    table.person.show(table.conversation.messages)
    if table.moves:
        print(f"({len(table.moves)} of your moves came after {'the end' if episode else 'a failed call'}: not played.)")
    progress = {"task_digest": job.task.digest, "turns": tuple(table.played), "shown": table.person.shown}
    return game.model_copy(update=progress), episode


def describe_verdict(episode: Episode) -> str:
    outcome = {True: "PASSED", False: "FAILED", None: "NOT SCORED"}[episode.success]
    lines = [f"{outcome}: {episode.task_id} ended with {episode.ending}. {episode.error or ''}".rstrip()]
    if episode.success is not None:
        for field in episode.differences or ():
            expected, actual = field.expected or "no such row", field.actual or "no such row"
            lines.append(f"  {field.table} {field.row} {field.field}: expected {expected}, got {actual}")
        lines += [f"  Not stated: {fact}" for fact in episode.missing_facts or ()]
        lines += [f"  Rule broken: {violation.rule}" for violation in episode.violations or ()]
    return printable("\n".join(lines))


def _job(benchmark: Benchmark, game: Game) -> Job:
    split = game.split or getattr(benchmark, "default_split", None)
    domains, splits = [game.domain] if game.domain else None, [split] if split else SPLITS
    task = find_task(benchmark, game.task_id, domains=domains, splits=splits)
    if game.task_digest not in (None, task.digest):
        raise InputError(f"The task {task.id} has changed since this episode began. Start it again in a new file.")
    if game.solo and (game.seat == "user" or game.other or game.emotion != "neutral"):
        raise InputError("Solo play has no user, so it takes no other seat, player or emotion.")
    if game.seat == "user":
        setup = Setup(agent=game.other or "scripted:reference", simulator=HUMAN, policy_form=game.policy_form)
    else:
        mode = "solo" if game.solo else "default"
        setup = Setup(agent=HUMAN, simulator=game.other or "scripted", mode=mode, policy_form=game.policy_form)
    setup.check()
    task = task.model_copy(update={"ticket": task.ticket or task.instruction})
    return Job(task, load_taxonomy().condition(game.emotion), setup)


class _Waiting(Exception):
    """It is the person's turn, and this step has no more moves."""


class _Table:
    """Gives each turn from the record while that lasts, and then from the step's moves or the seat's own player."""

    def __init__(self, party: Party, game: Game, calls: Sequence[str] | None, say: str | None) -> None:
        self.played: list[Message] = []
        self.moves: deque[Message] = deque()
        self._party, self._calls, self._say = party, calls, say
        self._recorded = deque(game.turns)
        self._shown = game.shown
        self._moved = False

    def prepare(self, conversation: Conversation) -> None:
        person = conversation.seats[self._party]
        assert isinstance(person, HumanSeat)
        self.conversation, self.person = conversation, person
        person.shown = self._shown
        if self._calls is not None:
            self.moves += map(person.call, self._calls)
            self.moves += [] if self._say is None else [person.say(self._say)]
            if not person.shown:
                print(f"{person.briefing()}\n")
        conversation.seats = {party: _AtTable(self, party, seat) for party, seat in conversation.seats.items()}

    async def next_turn(self, party: Party, seat: Seat, conversation: Sequence[Message]) -> Message:
        if self._recorded:
            turn = self._recorded.popleft()
            if turn.role != party:
                raise InputError("The saved turns do not fit this task. Start it again in a new file.")
        elif party != self._party or self._calls is None:
            turn = await seat.take_turn(conversation)
        elif self.moves and not (self._moved and conversation[-1].error):
            turn, self._moved = self.moves.popleft(), True
        else:
            raise _Waiting
        self.played.append(turn)
        return turn


@dataclass
class _AtTable:
    table: _Table
    party: Party
    seat: Seat

    async def take_turn(self, conversation: Sequence[Message]) -> Message:
        return await self.table.next_turn(self.party, self.seat, conversation)
