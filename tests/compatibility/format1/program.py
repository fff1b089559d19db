"""A user's program, as written against the first release. It runs in a copy of this folder, and is never edited."""

import json
from contextlib import redirect_stdout
from io import StringIO
from math import isclose
from pathlib import Path

import taulab
from taulab.cli import main
from taulab.store import Store


def command(line):
    with redirect_stdout(StringIO()) as out:
        try:
            main(line.split())
        except SystemExit as stop:
            assert not stop.code, line
    return out.getvalue()


def rows(line):
    return json.loads(command(f"{line} --format json"))


# What was stored opens whole, the run that was killed before it reached Parquet included.
results = taulab.open("store")
counts = results.sql("select run, count(*), count(*) filter (success) from episodes group by 1 order by 1").rows()
assert counts == [("killed", 2, 1), ("played", 8, 4), ("table", 24, 12)], counts
assert {run.name for run in Store("store").runs()} == {"killed", "played", "table"}
assert results.sql("select distinct task_id, cohort from episodes where run = 'table' order by 2").rows() == [
    ("007", 1),
    ("7", 2),
]
expected = json.loads(Path("episodes.json").read_text())
stored = {(episode.run, episode.episode_id): episode.model_dump(mode="json") for episode in results.read()}
for episode in expected:
    found = stored[episode["run"], episode["episode_id"]]
    messages = zip(episode.pop("messages", []), found["messages"] or [], strict=True)
    assert all(old.items() <= new.items() for old, new in messages)
    assert episode.items() <= found.items(), episode["episode_id"]

# The Python calls. Each figure is worked out by hand from scores.csv.
table = results.where(run="table")
summary = table.summary(by=["model", "simulator"], k=[1, 3]).filter(metric="pass^k", simulator="x")
assert [round(estimate, 9) for estimate in summary["estimate"]] == [round(8 / 12, 9), 0.25]
assert len(summary.to_pandas()) == 2
assert isclose(table.compare(on="simulator", baseline="x", by=["model"])["difference"].item(), -1 / 3)
assert isclose(table.variance(by=["model"]).filter(component="rerun")["variance"].item(), 0.25)
assert taulab.charts.pass_k(table.summary(by=["model"])).to_dict()

# The commands.
command("import scores.csv --runs new --name mine --benchmark toy --origin synthetic")
(score,) = [row for row in rows("summary --runs new --by model --k 1 --errors fail") if row["metric"] == "pass^k"]
assert isclose(score["estimate"], 0.5)
assert {"k", "low", "high", "tasks", "episodes", "errors"} <= score.keys()
(change,) = rows("compare --runs new --on emotion --baseline neutral --by model --metric pass^k --where cohort=1")
assert isclose(change["difference"], -2 / 3)
assert {"level", "baseline", "k", "low", "high", "p", "p_holm", "tasks"} <= change.keys()
components = {row["component"] for row in rows("variance --runs new")}
assert components == {"task", "emotion", "simulator", "interaction", "rerun"}
assert rows("plan --runs new --effect 0.05 --trials 3")[0]["tasks"] > 0
assert {"domain", "task_id", "instruction", "actions"} <= rows("tasks list --domains retail --split test")[0].keys()

# A domain of the user's own, its frozen tasks, and a run on them.
own = "--tasks tasks --domain-file library.py"
assert rows(f"tasks audit {own}")[0]["reference"] == 4
players = "--agent scripted:reference,scripted:idle --simulator scripted"
command(f"run --runs played --name own {own} {players} --emotions neutral --trials 1 --concurrency 2 --seed 1")
assert taulab.open("played").sql("select count(*), count(*) filter (success) from episodes").row(0) == (8, 4)
options = {"agent": "scripted:reference", "simulator": "scripted", "emotions": "frustration", "trials": 1}
assert taulab.run(runs="trained", name="data", domains="retail", split="train", limit=2, **options).scored == 2
command("export --runs trained --out data.jsonl --include-scripted")
assert [set(json.loads(line)) for line in Path("data.jsonl").read_text().splitlines()] == [{"messages", "tools"}] * 2
