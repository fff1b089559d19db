"""Small runs and episodes for tests of storage."""

from datetime import UTC, datetime

from taulab.core.episode import Episode, Run
from taulab.core.messages import Message

MOMENT = datetime(2031, 3, 6, 17, 5, tzinfo=UTC)


def a_run(name="r", **fields):
    return Run(name=name, origin="scripted", created_at=MOMENT, **fields)


def an_episode(number, **fields):
    plain = {"success": True, "messages": (Message(role="user", content=f"Hello {number}"),)}
    return Episode(run="r", episode_id=str(number), origin="scripted", task_id=f"t{number}", **plain | fields)


def ids(store, where="true"):
    return sorted(store.query(f"select episode_id::int from episodes where {where}").to_series())
