import json
from itertools import count

import pytest

import taulab
from taulab.store import Store

SCRIPTED = {"agent": "scripted:reference", "simulator": "scripted", "trials": 1, "quiet": True}


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    """Reference episodes: the run `train` of retail and telecom, and the run `test` of retail and movie."""
    runs = str(tmp_path_factory.mktemp("played"))
    taulab.run(runs=runs, name="train", split="train", domains="retail,telecom", limit=2, emotions="dread", **SCRIPTED)
    taulab.run(runs=runs, name="test", domains="retail,movie", limit=2, emotions="neutral", **SCRIPTED)
    return runs


@pytest.fixture
def good(played):
    """A clean success on a training task, as if a model had played it."""
    (episode,) = Store(played).read("task_id = 'retail-train-000'")
    return episode.model_copy(update={"origin": "model", "model": "teacher"})


@pytest.fixture
def store_of(played, good, tmp_path):
    """A store of variants of `good`, each given as the fields that differ."""
    numbers = count()

    def build(*changes, **run_changes):
        run = next(run for run in Store(played).runs() if run.name == "train").model_copy(update=run_changes)
        store = Store(tmp_path / f"store{next(numbers)}")
        store.add_run(run, [good.model_copy(update={"episode_id": f"e{n}"} | c) for n, c in enumerate(changes)])
        return store.location

    return build


@pytest.fixture
def exported(tmp_path):
    def export(runs, **options):
        card = taulab.training.export(tmp_path / "data.jsonl", runs, **options)
        return [json.loads(line) for line in (tmp_path / "data.jsonl").read_text().splitlines()], card

    return export
