import asyncio
import signal
import threading
from contextlib import aclosing
from itertools import count
from types import SimpleNamespace

import pytest

from taulab.core.messages import Message
from taulab.play import EndpointError, run_blocking, sweep
from tests.support.playing import job, play, play_all
from tests.support.shop import Shop, ShopEnvironment


def test_jobs_are_taken_lazily_and_closing_the_sweep_closes_every_environment():
    taken, shop = count(), Shop()

    async def first_ten():
        jobs = (job("scripted:reference", trial=trial) for trial in taken)
        async with aclosing(sweep(shop, jobs, run="test", concurrency=3)) as episodes:
            return [await anext(episodes) for _ in range(10)]

    assert len({episode.episode_id for episode in run_blocking(first_ten())}) == 10
    assert next(taken) <= 13
    assert all(environment.closed for environment in shop.environments)


def test_what_has_finished_is_handed_over_before_a_fatal_error():
    async def refuse(messages, tools):
        raise EndpointError("wrong key")

    async def wait(messages, tools):
        await asyncio.Event().wait()

    players = [SimpleNamespace(name="a", reply=refuse), "scripted:idle", SimpleNamespace(name="b", reply=wait)]
    handed = []

    async def collect():
        async for episode in sweep(Shop(), map(job, players), run="test"):
            handed.append(episode.model)

    with pytest.raises(EndpointError):
        run_blocking(collect())
    assert handed == ["scripted:idle"]


class BlockingEnvironment(ShopEnvironment):
    blocking = True

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.threads = {"build": threading.current_thread()}

    def __getattribute__(self, name):
        found = super().__getattribute__(name)
        if name not in ("call", "grade", "close"):
            return found
        return lambda *arguments: self.threads.update({name: threading.current_thread()}) or found(*arguments)


def shop_of(environment_type, blocking=False):
    shop = Shop()
    shop.environment_type, shop.blocking = environment_type, blocking
    return shop


def test_a_blocking_environment_is_kept_off_the_event_loop():
    shop = shop_of(BlockingEnvironment, blocking=True)
    assert play("scripted:reference", benchmark=shop).success
    threads = shop.environments[0].threads
    assert set(threads) == {"build", "call", "grade", "close"}
    assert threading.current_thread() not in threads.values()


@pytest.mark.parametrize("method", ["__init__", "call", "grade"])
def test_an_environment_that_dies_gives_a_null(method):
    def die(*arguments):
        raise BrokenPipeError("the peer is gone")

    episode = play("scripted:reference", benchmark=shop_of(type("Dying", (ShopEnvironment,), {method: die})))
    assert (episode.ending, episode.success, episode.error) == ("infrastructure_error", None, "the peer is gone")


def test_a_tasks_history_replaces_the_greeting():
    history = (Message(role="user", content="Me again."), Message(role="assistant", content="Welcome back."))
    episode = play("scripted:reference", benchmark=shop_of(type("Resumed", (ShopEnvironment,), {"history": history})))
    assert (episode.messages[1:3], episode.success) == (history, True)


def test_play_works_inside_a_running_event_loop():
    async def notebook_cell():
        return play_all([job("scripted:reference")])

    assert asyncio.run(notebook_cell())[0].success


def test_interrupting_a_notebook_cell_stops_the_run(request):
    # A shell starts its background jobs with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    outcome = []

    async def long_run():
        await asyncio.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        try:
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            outcome.append("cancelled")
            raise

    async def notebook_cell():
        with pytest.raises(KeyboardInterrupt):
            run_blocking(long_run())

    loop = asyncio.new_event_loop()
    loop.run_until_complete(notebook_cell())
    loop.close()
    assert outcome == ["cancelled"]
