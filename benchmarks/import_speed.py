"""Import a large τ²-bench file, beside τ²-bench's own loader.

    python benchmarks/import_speed.py --peer PATH/TO/tau2-bench

The file is synthetic, and is written to a temporary folder. Each side runs in a fresh process and is charged for
its start-up; the loader's time without start-up is shown too. The peer only loads, while taulab also stores.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

TASKS = 100
LOAD = """
import sys, time
from pathlib import Path
from tau2.data_model.simulation import Results
start = time.perf_counter()
results = Results.load(Path(sys.argv[1]))
seconds = time.perf_counter() - start
print(len(results.simulations), sum(int(each.reward_info.reward) for each in results.simulations), seconds)
"""


def conversation(draw: random.Random, words: list[str]) -> list[dict]:
    """47 messages with the replies' raw data, at the size of a real episode: about 64 KB."""

    def spoken(role: str, text: str | None, calls: list[dict] | None = None) -> dict:
        reply = {"content": text, "role": "assistant", "tool_calls": calls, "function_call": None, "annotations": []}
        return {
            "role": role,
            "content": text,
            "tool_calls": calls,
            "timestamp": "2026-01-05T09:00:00.000000",
            "cost": draw.random() / 100,
            "usage": {"completion_tokens": draw.randrange(300), "prompt_tokens": draw.randrange(9000)},
            "raw_data": {"finish_reason": "stop", "index": 0, "message": reply, "provider_specific_fields": {}},
        }

    def prose(length: int) -> str:
        return " ".join(draw.choices(words, k=length))

    messages = [spoken("assistant", "Hello, how may I help?")]
    for _ in range(11):
        call = {"id": f"call_{draw.getrandbits(96):x}", "name": "get_order", "arguments": {"order_id": prose(1)}}
        record = json.dumps({word: prose(2) for word in draw.choices(words, k=44)})
        messages += [
            spoken("user", prose(25)),
            spoken("assistant", None, [call | {"requestor": "assistant"}]),
            {"id": call["id"], "role": "tool", "content": record, "requestor": "assistant", "error": False},
            spoken("assistant", prose(70)),
        ]
    messages += [spoken("user", prose(8)), spoken("user", "###STOP###")]
    return [message | {"turn_idx": turn} for turn, message in enumerate(messages)]


def write_results(path: Path, episodes: int) -> int:
    """Write the file, and return how many of its episodes succeed."""
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=draw.randint(2, 9))) for _ in range(3000)]
    player = {"llm": "synthetic", "llm_args": {"temperature": 0.0}}
    info = {
        "git_commit": "none",
        "num_trials": -(-episodes // TASKS),
        "max_steps": 200,
        "max_errors": 10,
        "agent_info": {"implementation": "llm_agent", **player},
        "user_info": {"implementation": "user_simulator", **player},
        "environment_info": {"domain_name": "retail", "policy": " ".join(draw.choices(words, k=1100))},
    }
    tasks = [{"id": str(task), "user_scenario": {"instructions": f"Ask about order {task}."}} for task in range(TASKS)]
    successes = 0
    with path.open("w") as file:
        file.write(f'{{"info": {json.dumps(info)}, "tasks": {json.dumps(tasks)}, "simulations": [')
        for number in range(episodes):
            reward = draw.randrange(2)
            successes += reward
            simulation = {
                "id": str(uuid.UUID(int=draw.getrandbits(128))),
                "task_id": str(number % TASKS),
                "trial": number // TASKS,
                "start_time": "2026-01-05T09:00:00",
                "end_time": "2026-01-05T09:01:00",
                "duration": 60.0,
                "termination_reason": "user_stop",
                "reward_info": {"reward": float(reward)},
                "messages": conversation(draw, words),
            }
            file.write(("," if number else "") + json.dumps(simulation, indent=4))
        file.write("]}")
    return successes


def measure(*command: str | Path) -> tuple[dict[str, float], str]:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        # litellm, which the peer imports, would otherwise fetch a price list.
        offline = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        child = subprocess.Popen(command, stdout=out, stderr=errors, env=offline)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        wall = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if child.returncode:
            sys.exit(f"{command[0]} failed with status {child.returncode}:\n{errors.read()[-2000:]}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return {"wall s": wall, "CPU s": usage.ru_utime + usage.ru_stime, "peak MB": peak}, out.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=Path, help="A τ²-bench checkout with its .venv, or its Python.")
    parser.add_argument("--episodes", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results, runs = Path(folder) / "results.json", Path(folder) / "runs"
        expected = [options.episodes, write_results(results, options.episodes)]
        print(f"{options.episodes:,} synthetic episodes, {results.stat().st_size / 1e6:,.0f} MB")
        taulab = (sys.executable, "-m", "taulab")
        ours, _ = measure(*taulab, "import", results, "--runs", runs, "--origin", "synthetic")
        count = "SELECT count(*) AS episodes, count(*) FILTER (success) AS successes FROM episodes"
        stored = json.loads(measure(*taulab, "sql", count, "--runs", runs, "--format", "json")[1])
        if list(stored[0].values()) != expected:
            sys.exit(f"taulab stored {stored}, and the file holds {expected}")
        print(f"stored in {sum(part.stat().st_size for part in runs.rglob('*.parquet')) / 1e6:,.0f} MB")
        if options.peer is None:
            print("taulab:", ", ".join(f"{value:,.1f} {name}" for name, value in ours.items()))
            return
        python = options.peer / ".venv" / "bin" / "python" if options.peer.is_dir() else options.peer
        theirs, printed = measure(python, "-c", LOAD, results)
    *loaded, load_seconds = printed.split()[-3:]
    if list(map(int, loaded)) != expected:
        sys.exit(f"τ²-bench loaded {loaded}, and the file holds {expected}")
    print(f"{'':10}{'taulab':>10}{'τ²-bench':>10}{'ratio':>8}")
    for name in ours:
        print(f"{name:10}{ours[name]:10,.1f}{theirs[name]:10,.1f}{ours[name] / theirs[name]:8.2f}")
    print(f"τ²-bench's load alone, without start-up: {float(load_seconds):.1f} wall s")


if __name__ == "__main__":
    main()
