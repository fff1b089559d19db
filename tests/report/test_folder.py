import json

import pytest

from taulab import InputError
from taulab.report import folder
from taulab.report.site import write


def publish(out, files, **options):
    with folder.staging(out) as staged:
        for name, text in files.items():
            write(staged / name, text)
        return folder.publish(staged, out, **options)


def contents(out):
    found = (path for path in out.rglob("*") if path.is_file() and path.name != folder.MANIFEST)
    return {path.relative_to(out).as_posix(): path.read_text() for path in found}


def test_a_rerun_removes_stale_files_and_no_others(tmp_path):
    publish(tmp_path, {"index.html": "1", "figures/old.svg": "1", "tables/old.csv": "1"})
    write(tmp_path / "figures/mine.svg", "mine")
    publish(tmp_path, {"index.html": "2", "figures/new.svg": "2"})
    assert contents(tmp_path) == {"index.html": "2", "figures/new.svg": "2", "figures/mine.svg": "mine"}
    assert not (tmp_path / "tables").exists()


def test_edited_files_are_kept(tmp_path):
    publish(tmp_path, {"a.tex": "1", "b.tex": "1"})
    write(tmp_path / "a.tex", "edited")
    write(tmp_path / "b.tex", "edited too")
    assert publish(tmp_path, {"a.tex": "2"}) == [tmp_path / "a.edited-1.tex"]
    assert contents(tmp_path) == {"a.tex": "2", "a.edited-1.tex": "edited", "b.tex": "edited too"}


def test_someone_elses_file_is_not_overwritten_and_the_last_report_stays(tmp_path):
    publish(tmp_path, {"index.html": "1"})
    write(tmp_path / "methods.tex", "my thesis")
    with pytest.raises(InputError, match=r"methods\.tex is in the way"):
        publish(tmp_path, {"index.html": "2", "methods.tex": "2"})
    assert contents(tmp_path) == {"index.html": "1", "methods.tex": "my thesis"}


def test_the_store_that_is_being_reported_on_is_spared(tmp_path):
    publish(tmp_path, {"store/part": "1"})
    publish(tmp_path, {"index.html": "2"}, spare=tmp_path / "store")
    assert contents(tmp_path) == {"store/part": "1", "index.html": "2"}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    out = tmp_path / "out"
    publish(out, {"a": "same"})
    write(tmp_path / "a", "same")
    (out / folder.MANIFEST).write_text(json.dumps({"../a": json.loads((out / folder.MANIFEST).read_text())["a"]}))
    publish(out, {})
    assert (tmp_path / "a").exists()
