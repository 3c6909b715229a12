"""Stored runs and packages of an earlier release go on working."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ..cli.processes import call, document

HERE = Path(__file__).parent
PATH = ["find", *["describe", "price"] * 3, "approve", "ship", "reply"]


@pytest.fixture(autouse=True)
def stored_runs(request, tmp_path, monkeypatch):
    folder = getattr(request, "param", "stored_runs")
    shutil.copytree(HERE / folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path(".canvasc").mkdir()
    script = Path("runs.sql").read_text().replace("FOLDER", tmp_path.as_posix())
    with closing(sqlite3.connect(".canvasc/runs.db")) as database:
        database.executescript(script)


def printed_by_steps(process):
    words = ("looked", "priced", "shipped")
    return [line for line in process.stderr.splitlines() if line.startswith(words)]


@pytest.mark.parametrize("run_id", ["waiting", "waiting-on-adk"])
def test_a_waiting_run_goes_on_and_repeats_nothing(run_id, models):
    Path("replies.json").write_text('{"find": []}')
    resumed = call("resume", run_id, "--answer", "yes")
    assert (resumed.stdout, printed_by_steps(resumed)) == ("reply 1\n", ["shipped yes"])
    stored = document("runs", run_id)
    assert stored["path"] == PATH
    # The release counted no calls, so only the one since is known.
    assert (stored["usage"]["calls"], stored["usage"]["cost"]) == (1, None)
    said = ["Hi", "Order A-7", "[3, 3, 3]", "Ship for [3, 3, 3]?", "yes"]
    assert [call.shown for call in models.calls] == [said]


def test_a_failed_run_goes_on_inside_its_map():
    assert printed_by_steps(call("resume", "failed")) == ["priced pot", "priced jug"]
    assert document("resume", "failed", "--answer", "yes")["path"] == PATH


def test_a_run_is_run_again_from_a_step_inside_its_map():
    forked = call("resume", "waiting", "--from", "price", "--json")
    assert printed_by_steps(forked) == ["priced jug"]
    assert json.loads(forked.stdout)["path"] == PATH[:-3]


@pytest.mark.parametrize("stored_runs", ["wide_join"], indirect=True)
def test_a_run_goes_on_though_its_paths_now_join_through_other_gates():
    path = document("resume", "wide", "--answer", "yes")["path"]
    assert path == [step["node"] for step in document("runs", "wide")["steps"]]
    assert path == ["f", "b7", "side", "j", "j2", "h", "z"]


@pytest.mark.parametrize("stored_runs", ["retries"], indirect=True)
def test_runs_go_on_inside_a_container_that_is_retried():
    Path("down").touch()
    assert (
        document("resume", "waiting", "--answer", "y")["questions"][0]["prompt"]
        == "90?"
    )
    assert "it is down" in document("resume", "failed")["error"]
    Path("down").unlink()
    assert document("resume", "waiting", "--answer", "y")["output"] == 90
    assert document("resume", "failed")["status"] == "finished"


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_package_runs_and_is_built_again(runtime):
    shutil.unpack_archive(HERE / "package.zip", "generated")
    words = [
        "generated/orders",
        "Hi",
        "--replies",
        "replies.json",
        "--runtime",
        runtime,
    ]
    waiting = document("run", *words)
    assert document("resume", waiting["runId"], "--answer", "yes")["path"] == PATH
    waiting = document("run", *words)
    assert call("build", "canvas.json").returncode == 0
    assert call("build", "canvas.json", "-o", "fresh").returncode == 0
    assert files_in(Path("generated/orders")) == files_in(Path("fresh/orders"))
    assert document("resume", waiting["runId"], "--answer", "yes")["path"] == PATH
    assert document("run", *words)["questions"][0]["prompt"] == "Ship for [3, 3, 3]?"


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*"))
    return {path for path in paths if "__pycache__" not in path.parts}


def steps_of(run_id):
    return [step["node"] for step in document("runs", run_id)["steps"]]


def steps_that_ran(process):
    return [line for line in process.stderr.splitlines() if line.startswith("ran ")]


def fresh_run(*options):
    words = ["canvas.json", "Hi", "--replies", "replies.json", "--run-id", "fresh"]
    call("run", *words, *options)


def edit(file, old, new):
    text = Path(file).read_text()
    assert text.count(old) == 1
    Path(file).write_text(text.replace(old, new))


@pytest.mark.parametrize("stored_runs", ["branches"], indirect=True)
@pytest.mark.parametrize("target", ["agents", "workflow"])
def test_a_run_goes_on_after_conditions_routers_loops_and_a_handoff(target):
    # The node that has failed may be mended.
    edit("steps.py", '"sent"', '"sent at last"')
    resumed = call("resume", target)
    assert (resumed.stdout, steps_that_ran(resumed)) == ("sent at last\n", ["ran send"])
    fresh_run("--target", target)
    assert steps_of(target) == steps_of("fresh")


@pytest.mark.parametrize("stored_runs", ["teams"], indirect=True)
@pytest.mark.parametrize(
    ("run_id", "left_to_run"),
    [
        ("waiting", []),
        ("waiting-on-adk", []),
        ("in-roleplay", ["ran look_up"]),
        ("in-workforce", []),
    ],
)
def test_a_run_goes_on_inside_its_teams_and_after_them(run_id, left_to_run):
    if run_id.startswith("in-"):
        resumed = call("resume", run_id)
        assert "Send The report?" in resumed.stdout, resumed.stderr
        assert steps_that_ran(resumed) == left_to_run
    resumed = call("resume", run_id, "--answer", "yes")
    assert (resumed.stdout, steps_that_ran(resumed)) == ("sent\n", ["ran send"])
    fresh_run()
    fresh = document("resume", "fresh", "--answer", "yes")
    stored = document("runs", run_id)
    assert (stored["path"], stored["state"]) == (fresh["path"], fresh["state"])
    if run_id != "waiting-on-adk":
        assert steps_of(run_id) == steps_of("fresh")


def assert_refused(node, *words):
    refused = call("resume", *words)
    assert refused.returncode == 1
    assert f"{node} has finished, and has changed since" in refused.stderr


@pytest.mark.parametrize("stored_runs", ["branches"], indirect=True)
@pytest.mark.parametrize("target", ["agents", "workflow"])
@pytest.mark.parametrize(
    ("node", "file", "old", "new"),
    [
        ("start", "canvas.json", "About {", "On {"),
        ("measure", "steps.py", 'len(state["user_input"])', "2"),
        ("kind", "canvas.json", '"label": "bill"', '"label": "bug"'),
        ("bill", "canvas.json", "Settle the bill.", "Refuse the bill."),
        ("is_long", "canvas.json", "> 50", "> 60"),
        ("route", "steps.py", "< 100", "< 200"),
        ("enough", "canvas.json", "rounds >= 2", "rounds > 1"),
    ],
)
def test_an_edit_to_a_finished_node_is_refused(target, node, file, old, new):
    edit(file, old, new)
    assert_refused(node, target)


@pytest.mark.parametrize("stored_runs", ["teams"], indirect=True)
@pytest.mark.parametrize(
    ("node", "file", "old", "new"),
    [
        ("ann", "canvas.json", "Be Ann.", "Be Anne."),
        ("pair", "canvas.json", '"maxTurns": 3', '"maxTurns": 4'),
        ("clerk", "steps.py", '"42"', '"43"'),
    ],
)
def test_an_edit_inside_a_finished_team_is_refused(node, file, old, new):
    edit(file, old, new)
    assert_refused(node, "waiting", "--answer", "yes")


@pytest.mark.parametrize("stored_runs", ["overrides"], indirect=True)
def test_runs_go_on_whose_fingerprints_cover_a_mock_or_another_model(models):
    assert document("resume", "mock")["output"] == "Mock reply 1 from second."
    assert document("resume", "model")["path"] == ["first", "second"]
    assert [(c.agent, c.model) for c in models.calls] == [("second", "gemini-other")]
