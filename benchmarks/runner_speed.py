"""What the harness itself costs, on synthetic retail conversations with a loopback server.

    python benchmarks/runner_speed.py cpu [--tau2 PATH/bin/tau2] [--tau-bench 'PATH/bin/python PATH/run.py']
    python benchmarks/runner_speed.py flat
    python benchmarks/runner_speed.py crowd

CPU time is read from the client's process as the server sees episodes end, so start-up is left out.
"""

import argparse
import asyncio
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

import psutil
from runner_server import AGENT, PEER_LOOKUPS, USER, Conversation, serving

from taulab.domains import open_benchmark
from taulab.store import Store

CONCURRENCY = 4
PEER_TASKS = ["0", "1", "5", "6", "7", "8", "9", "10"]  # None of these calls τ²-bench's judge.
TASKS = open_benchmark().tasks("retail", "test")
FIRST_READS = [action for task in TASKS for action in takewhile(lambda action: not action.writes, task.actions)]
LOOKUPS = [(action.name, action.arguments) for action in FIRST_READS if action.name == "get_order"]


class Measurement:
    def __init__(self, conversation, command, episodes):
        self.conversation, self.episodes = conversation, episodes
        self.cpu_at = {}
        """CPU seconds used, by the number of episodes finished."""
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(self._run(command, Path(folder)))
            self.bytes_per_episode = (
                sum(f.stat().st_size for f in Path(folder, "out").rglob("*") if f.is_file()) / episodes
            )
            if list(Path(folder).glob("out/*/run.json")):
                stored = Store(Path(folder, "out")).query("select count(success), sum(tool_errors) from episodes")
                assert stored.row(0) == (episodes, 0), stored
        assert (conversation.finished, conversation.others) == (episodes, 0)

    def milliseconds(self, first=2 * CONCURRENCY, last=None):
        last = last or self.episodes - CONCURRENCY
        return 1000 * (self.cpu_at[last] - self.cpu_at[first]) / (last - first)

    async def _run(self, command, folder):
        async with serving(self.conversation) as url:
            environment = {key: value for key, value in os.environ.items() if key in ("PATH", "HOME")}
            environment |= {"OPENAI_API_BASE": url, "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
            environment |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_OFFLINE_MODE": "true"}
            arguments = [str(word) for word in command(url, folder / "out")]
            with (folder / "log").open("w") as log:
                child = subprocess.Popen(
                    arguments, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )
            process = psutil.Process(child.pid)
            self.conversation.on_finished = lambda: self._clock(process)
            _, status, usage = await asyncio.to_thread(os.wait4, child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        assert child.returncode == 0, (folder / "log").read_text()[-2000:]
        self.megabytes, self.cpu = usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime

    def _clock(self, process):
        self.cpu_at[self.conversation.finished] = sum(process.cpu_times()[:2])


def taulab(transport, episodes, concurrency=CONCURRENCY, **conversation):
    def command(url, out):
        flags = f"--agent openai/{AGENT} --simulator openai/{USER} --agent-url {url} --simulator-url {url} --name b "
        flags += f"--domains retail --emotions frustration --limit 8 --trials {episodes // 8} "
        flags += f"--concurrency {concurrency} --transport {transport}"
        return [sys.executable, "-m", "taulab", "run", *flags.split(), "--runs", out]

    return Measurement(Conversation(LOOKUPS, **conversation), command, episodes)


def bare(episodes):
    recorded = taulab("direct", 8, concurrency=1).conversation.recorded

    def command(url, out):
        recording = out.with_name("requests.json")
        recording.write_text(json.dumps(recorded))
        return [
            sys.executable,
            Path(__file__).resolve().with_name("runner_bare.py"),
            url,
            recording,
            episodes,
            CONCURRENCY,
        ]

    return Measurement(Conversation(LOOKUPS), command, episodes)


def peer(installed, flags, episodes):
    shared = f"--task-ids {' '.join(PEER_TASKS)} --num-trials {episodes // 8} --max-concurrency {CONCURRENCY}"
    words = [*shlex.split(installed), *flags.format(shared).split()]
    return Measurement(Conversation(PEER_LOOKUPS), lambda url, out: [*words, out], episodes)


def cpu(options):
    tau2 = f"run --domain retail --agent-llm openai/{AGENT} --user-llm openai/{USER} {{}} --save-to"
    tau = f"--model {AGENT} --model-provider openai --user-model {USER} --user-model-provider openai {{}} --log-dir"
    peers = {"τ-bench": (options.tau_bench, tau), "τ²-bench": (options.tau2, tau2)}
    measures = {
        "bare litellm calls": lambda: bare(options.episodes),
        "taulab, litellm": lambda: taulab("litellm", options.episodes),
        "taulab, direct": lambda: taulab("direct", options.episodes),
    } | {name: lambda given=given: peer(*given, options.peer_episodes) for name, given in peers.items() if given[0]}
    per_episode = {}
    # Side by side, so that whatever else the machine is doing weighs on them all.
    pool = ThreadPoolExecutor(len(measures))
    for name, future in [(name, pool.submit(measure)) for name, measure in measures.items()]:
        found = future.result()
        per_episode[name] = found.milliseconds()
        figures = f"{per_episode[name]:.1f} ms CPU and {found.bytes_per_episode / 1000:.1f} KB stored per episode"
        print(
            f"{name}: {figures}; {found.episodes} episodes, {found.cpu:.1f} s in all, {found.megabytes:.0f} MB",
            flush=True,
        )
    print(f"through litellm / bare calls: {per_episode['taulab, litellm'] / per_episode['bare litellm calls']:.2f}")
    if faster := min((per_episode[name] for name in peers if name in per_episode), default=None):
        for name in ("taulab, litellm", "taulab, direct"):
            print(f"faster peer / {name}: {faster / per_episode[name]:.1f}")


def flat(options):
    found = taulab(options.transport, 10_000, rounds=options.rounds)
    for first, last in ((8, 108), (108, 1_108), (4_500, 5_500), (8_996, 9_996)):
        print(f"episodes {first:,} to {last:,}: {found.milliseconds(first, last):.1f} ms CPU each")
    print(f"{found.megabytes:.0f} MB at most, {found.bytes_per_episode / 1000:.1f} KB stored per episode")


def crowd(options):
    """The server thinks for a while, as a model does, so that every episode can be waiting at once."""
    found = taulab(options.transport, 512, concurrency=512, rounds=options.rounds, delay=options.delay)
    print(f"{found.conversation.peak_in_flight} requests in flight, {found.megabytes:.0f} MB at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["cpu", "flat", "crowd"])
    parser.add_argument("--tau2", help="τ²-bench's installed command")
    parser.add_argument("--tau-bench", help="τ-bench's interpreter and its run.py")
    parser.add_argument("--episodes", type=int, default=280, help="a multiple of 8")
    parser.add_argument("--peer-episodes", type=int, default=40, help="a multiple of 8")
    parser.add_argument("--transport", default="litellm")
    parser.add_argument("--rounds", type=int, default=6, help="an episode makes 3 × ROUNDS + 1 requests")
    parser.add_argument("--delay", type=float, default=10, help="seconds per reply, for crowd")
    options = parser.parse_args()
    {"cpu": cpu, "flat": flat, "crowd": crowd}[options.measure](options)
