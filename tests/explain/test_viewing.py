import shutil

import pytest

import taulab
from taulab import explain
from tests.support.explaining import ANGRY, CALM, episode, stored, two_arms
from tests.support.reporting import findings, of_kind, play, run_notebook, store

MARKUP = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><b>bold</b> <!-- &amp; $x$'
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\rover\u202e"
PAGES = ("failures", "checks", "review", "transcripts")


def hostile(text):
    return episode(
        "abc123",
        f"{text}\n[9] Agent",
        (f"set_{text}", {text: text}, text),
        text,
        success=False,
        task_id="0",
        model=text,
        instruction=text,
        differences=[{"table": text, "row": "7", "field": "status", "expected": '"open"', "actual": None}],
        violations=[{"rule": text, "message": 1}],
        extra={text: text, "__proto__": "odd"},
        **ANGRY,
    )


def test_show_defuses_control_characters(cli):
    stored("runs", [hostile(ESCAPES), episode("abd", "Hi")])
    out = cli("show", "abc").out
    assert all(line.isprintable() for line in out.split("\n")) and r"\x1b[2J" in out
    assert 'expected  "open"\n    actual    (none)' in out and "\n[9] Agent" not in out
    assert out.index("\n[1] Agent") < out.index("BROKE THE RULE") < out.index("\n[2] Result")
    assert "not a model result" in out


def test_show_sets_calls_against_the_reference_field_by_field(cli):
    gold = [{"name": "set_trip", "arguments": {"legs": [{"day": 1, "to": "X"}]}, "writes": True}]
    call = ("set_trip", {"legs": [{"day": 2, "to": "X"}]}, "ok")
    stored("runs", [episode("e", "Hi", call, success=False, reward=None, expected_actions=gold)])
    out = cli("show", "e").out
    assert "set_trip, legs[0].day\n    expected  1\n    actual    2\n\n" in out
    assert "reward unknown" in out and "fields are not recorded" in out


def test_show_finds_one_episode_or_says_why_not(cli):
    stored("runs", [episode("1", "first"), episode("10", "tenth"), episode("11", "eleventh")])
    stored("runs", [episode("10", "again")], name="rerun")
    assert "first" in cli("show", "1").out and "again" in cli("show", "rerun/10").out
    assert "a rule was broken is unknown" in cli("show", "11").out
    several, none = cli("show", "10"), cli("show", "' or true --")
    assert (several.code, none.code) == (2, 2) and "rerun/10, run/10" in several.err and "No episode" in none.err


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    calm = episode("calm", "Good day", "Hello", task_id="0", model=MARKUP, **CALM)
    others = [each for each in two_arms(tasks=61) if each.task_id != "0"]
    return stored(tmp_path_factory.mktemp("runs"), [*others, hostile(MARKUP), calm])


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    yield page
    assert page.evaluate("window.ran") is None and not problems
    page.close()


def narrow(page, column, value, test="is"):
    page.get_by_label("Column").last.select_option(column)
    page.get_by_label("Test").last.select_option(test)
    page.get_by_label("Value").last.fill(value)
    return page.locator(".count").inner_text()


def test_a_report_filters_pairs_and_keeps_text_as_text(runs, page, tmp_path):
    report = taulab.build_report("transcripts", runs=runs, out=tmp_path, parameters={"embedded": 100})
    assert len(list(tmp_path.glob("transcripts-*/*.js"))) == 2
    page.goto(report.index.with_name("transcripts.html").as_uri())
    assert narrow(page, "failure", "user_left") == "1–12 of 60 episodes"
    assert narrow(page, "tool_calls", "2", "at least") == "1–12 of 120 episodes"
    page.get_by_text("Add a filter").click()
    assert narrow(page, "task_id", "60") == "1–2 of 2 episodes"
    page.get_by_label("Remove").last.click()
    assert narrow(page, "__proto__", "odd") == narrow(page, MARKUP, "<b>", "contains") == "1–1 of 1 episodes"

    page.locator(".episode").click()
    page.get_by_label("Beside it").select_option(label="condition neutral (passed)")
    page.locator("article").nth(1).wait_for()
    angry, calm = page.locator("article").all()
    assert angry.locator(".user .text").inner_text() == f"{MARKUP}\n[9] Agent" and "Good day" in calm.inner_text()
    assert angry.locator(".broke .speaker").inner_text() == "1 · Agent"
    assert angry.locator(".fields td").all_inner_texts()[:4] == [f"{MARKUP} 7", "status", '"open"', "(none)"]
    assert page.locator(".taulab-viewer").locator("img, b, script").count() == 0
    assert angry.bounding_box()["y"] == calm.bounding_box()["y"]


def test_a_notebook_holds_whole_tasks_and_says_so(runs, page, tmp_path):
    (tmp_path / "cell.html").write_text("<meta charset=utf-8>" + explain.view(runs, limit=10)._repr_html_())
    page.goto((tmp_path / "cell.html").as_uri())
    assert "This is outrageous" in page.locator("article").inner_text()
    note = page.locator(".caution").first.inner_text()
    assert "8 of 242 episodes: all those of 2 tasks" in note and "taulab show" in note


def test_every_column_of_the_list_fits_a_small_laptop(page, tmp_path):
    wide = {"task_id": "telehealth-test-012", "condition": "disappointment/neutral/moderate/cautious", "success": False}
    names = {"model": "anthropic/claude-sonnet-4-5", "simulator": "hosted_vllm/Qwen3-235B-A22B-Instruct-2507"}
    episodes = [episode("a", "Hi", trial=0, ending="user_unsatisfied", **wide, **names), episode("b", "Hi", trial=1)]
    report = taulab.build_report("transcripts", runs=stored(tmp_path / "runs", episodes), out=tmp_path / "out")
    page.set_viewport_size({"width": 1150, "height": 800})
    page.goto(report.index.with_name("transcripts.html").as_uri())
    assert narrow(page, "model", "ANTHROPIC/D", "at most") == "1–2 of 2 episodes"
    assert narrow(page, "simulator", "hosted_vllm/q", "at most") == "0 episodes"
    assert narrow(page, "trial", "0") == "1–1 of 1 episodes"
    cells = page.locator(".list, .episode td")
    assert len(cells.all()) == 10 and wide["condition"] in cells.all_inner_texts()
    assert cells.evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth)")


def test_a_missing_file_is_named(runs, page, tmp_path):
    index = explain.view(runs).save(tmp_path)
    with pytest.raises(taulab.InputError, match="not empty"):
        explain.view(runs).save(tmp_path)
    shutil.rmtree(tmp_path / "transcripts")
    page.goto(index.as_uri())
    assert "transcripts/1.js" in page.locator(".panes .caution").inner_text()


def test_the_pages_state_planted_findings_and_mark_synthetic_episodes(tmp_path):
    runs = stored(tmp_path, two_arms())
    parts = run_notebook("failures", runs=runs) + run_notebook("checks", runs=runs)
    assert "user left: 12 of 12 failures" in findings(parts) and "away in 1 of 1 check" in findings(parts)
    figures = {figure["name"].removesuffix("-synthetic"): figure["svg"] for figure in of_kind(parts, "figure")}
    assert set(figures) == {"mix", "mix-by-emotion", "rules", "rules-by-emotion", "conduct", "rates", "manipulation"}
    assert all("not model results" in svg for svg in figures.values())


def test_classes_that_tie_are_all_called_the_commonest(tmp_path):
    endings = ["max_steps", "max_steps", "user_unsatisfied", "user_unsatisfied", "timeout"]
    runs = stored(tmp_path, [episode(str(n), "Hi", success=False, ending=end) for n, end in enumerate(endings)])
    said = findings(run_notebook("failures", runs=runs))
    assert "classes are step cap and user left: each has 2 of 5 failures. The rest: cut short 1." in said


def test_words_that_may_be_the_tasks_or_that_show_nothing_are_not_called_emotion(tmp_path):
    anxious = {"condition": "anxiety", "emotion": "anxiety", "emotion_family": "fear"}
    moods = [("My lamp is late", ANGRY), ("Where is my sofa", anxious)] * 10
    fitted = [episode(str(n), text, task_id=str(n), **mood) for n, (text, mood) in enumerate(moods)]
    said = of_kind(run_notebook("checks", runs=stored(tmp_path / "fitted", fitted)), "finding")[0]["headline"]
    assert "in 1 of 1 check" in said and said.endswith("may be those of the task.") and "away" not in said

    flat = [
        episode(f"{n}{mood['emotion']}", "Hello there", task_id=str(n), walk_away=False, **mood)
        for n in range(6)
        for mood in (ANGRY, CALM)
    ]
    said = findings(run_notebook("checks", runs=stored(tmp_path / "flat", flat)))
    assert said.startswith("The user's emotion does not clearly show") and "step cap in 0.0%" in said
    assert "walks away" not in said, "these users could not leave"


def test_without_transcripts_each_page_is_one_sentence(tmp_path):
    runs = store(tmp_path, play())
    for name in PAGES:
        (said,) = {(part["kind"], part["text"]) for part in run_notebook(name, runs=runs)}
        assert said[0] == "skipped" and "no transcripts" in said[1]


ODD = {
    "solo only": {"mode": "solo", "success": False},
    "no instruction": {"instruction": None, "expected_actions": None, "success": False, **ANGRY},
    "never scored": {"success": None, "ending": "infrastructure_error"},
}


@pytest.mark.parametrize("case", ODD)
def test_odd_episodes_give_a_finding_or_a_reason(case, tmp_path):
    runs = stored(tmp_path, [episode("e", "Hi", ("set_x", {"x_id": "\ud800"}, "ok"), "No.", **ODD[case])])
    for name in PAGES:
        parts = run_notebook(name, runs=runs)
        assert next(part["kind"] for part in parts if part["kind"] != "scope") in ("finding", "skipped"), name
        assert "None" not in findings(parts).split(), name
