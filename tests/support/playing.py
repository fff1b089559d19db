"""Play shop episodes in one call."""

from taulab.emotions import load_taxonomy
from taulab.play import Job, Setup, run_blocking, sweep
from tests.support.model_server import calls
from tests.support.shop import CANCEL, Shop

STOP = "###STOP###"
LOOK_UP = ("get_order", {"order_id": "A1"})
CANCEL_A1 = ("cancel_order", {"order_id": "A1"})
SOLUTION = (calls(CANCEL_A1), "Your refund is $1,250.00.")


def play_all(jobs, *, benchmark=None, **options):
    async def collect():
        return [episode async for episode in sweep(benchmark or Shop(), jobs, run="test", **options)]

    return run_blocking(collect())


def job(agent, simulator="scripted", *, task=CANCEL, emotion="neutral", trial=0, seed=None, **settings):
    """A player may be given as a server that has a `model`."""
    setup = Setup(agent=getattr(agent, "model", agent), simulator=getattr(simulator, "model", simulator), **settings)
    return Job(task, load_taxonomy().condition(emotion), setup, trial, seed=seed)


def play(*players, benchmark=None, **settings):
    (episode,) = play_all([job(*players, **settings)], benchmark=benchmark)
    return episode
