"""Fine-tune SmolLM2-135M-Instruct on scripted episodes, measure it before and after, and play it through a server.

Needs the train extra. The same folder again resumes.

    python benchmarks/training_smollm2.py FOLDER
"""

import argparse
import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import taulab
from taulab.tables import render_table
from taulab.training import PRESETS, evaluate, export, train

BASE, TUNED = "HuggingFaceTB/SmolLM2-135M-Instruct", "tuned"
REFERENCE = {"agent": "scripted:reference", "simulator": "scripted", "emotions": "sample:1", "trials": 1}
# Airline's and retail's shortest episodes cost about twice as much to train on as the others'.
SHORTEST = """
    SELECT task_id FROM episodes JOIN messages USING (run, episode_id) WHERE split = 'train' GROUP BY domain, task_id
    QUALIFY row_number() OVER (PARTITION BY domain ORDER BY sum(length(content)), task_id)
        <= if(domain IN ('airline', 'retail'), 4, 16)
"""
# Four tasks of each seen domain, and three of each unseen one.
HELD_OUT = f"domain IN {PRESETS['low']} OR task_id NOT LIKE '%-003'"


def fine_tune() -> None:
    taulab.run(name="teach", split="train", domains=PRESETS["low"], **REFERENCE)
    runs = taulab.open("runs")
    shortest = runs.where(task_id=runs.sql(SHORTEST)["task_id"].to_list())
    shortening = {"drop_policy": True, "drop_descriptions": True, "other_tools": 2}
    print(export("low.jsonl", shortest, preset="low", include_scripted=True, **shortening))
    train("smollm2-135m-cpu", data="low.jsonl", out=TUNED, precision="bfloat16")


def measure() -> None:
    taulab.run(name="held-out", limit=4, **REFERENCE)
    found = evaluate([BASE, TUNED], where=HELD_OUT, points=2, max_new_tokens=72, precision="bfloat16", out="replies")
    print(render_table(found.table, "markdown"))
    found.points.write_csv("points.csv")


def play() -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", TUNED, "--device", "cpu"]
    command += ["--dtype", "bfloat16", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            wait_for(server, port)
            agent = {"agent": TUNED, "agent_url": f"http://127.0.0.1:{port}/v1", "agent_strategy": "no-policy"}
            agent |= {"agent_temperature": 0, "agent_max_tokens": 72, "transport": "direct", "request_timeout": 900}
            cell = {"domains": "retail", "limit": 1, "emotions": "frustration", "trials": 1, "max_steps": 5}
            taulab.run(runs="served", name="tuned", simulator="scripted", **agent, **cell)
        finally:
            server.terminate()
    (episode,) = taulab.open("served").read()
    print(f"{episode.task_id}: {episode.ending}, {episode.tool_calls} calls, of which {episode.tool_errors} failed")
    for message in episode.messages[2:]:
        print(message.role, message.content or "", *(f"{call.name} {call.arguments}" for call in message.tool_calls))


def wait_for(server: subprocess.Popen[bytes], port: int) -> None:
    while server.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(1)
    sys.exit("The server stopped before it was ready.")


if __name__ == "__main__":
    stages = {"train": fine_tune, "measure": measure, "play": play}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=stages)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    for stage in [stages[arguments.only]] if arguments.only else stages.values():
        stage()
