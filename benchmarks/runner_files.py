"""Whether a store's history slows queries: the same synthetic episodes, stored in three ways."""

import tempfile
import time
from datetime import UTC, datetime

from taulab.core.episode import Episode, Run
from taulab.core.messages import Message
from taulab.store import Store

COUNT, RUNS = 3_000, 100
MESSAGES = tuple(Message(role="user", content=f"Turn {turn}. " * 20) for turn in range(25))
EPISODES = [
    Episode(run="r", episode_id=str(n), origin="synthetic", task_id=str(n % 70), success=n % 3 > 0, messages=MESSAGES)
    for n in range(COUNT)
]


def named(name):
    return Run(name=name, origin="synthetic", created_at=datetime.now(UTC))


def report(label, store):
    times = []
    for _ in range(5):
        started = time.process_time()
        cells = store.query("select task_id, count(*) n, sum(success::int) from episodes group by 1")
        times.append(time.process_time() - started)
    assert cells["n"].sum() == COUNT
    print(f"{label}: {1000 * min(times):.0f} ms CPU a query")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        at_once, one_by_one, many = (Store(f"{folder}/{name}") for name in "abc")
        at_once.add_run(named("r"), EPISODES)
        report("written at once", at_once)
        with one_by_one.writer(named("r")) as writer:
            for episode in EPISODES:
                writer.write(episode)
            report("written one by one, still open", one_by_one)
        report("written one by one, closed", one_by_one)
        for number in range(RUNS):
            many.add_run(named(f"r{number}"), EPISODES[number::RUNS])
        report(f"in {RUNS} runs", many)
