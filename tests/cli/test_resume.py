"""Runs that fail, are interrupted or are killed, and go on in another process."""

import json
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from canvasc.bsp import Store

from ..support.canvases import arrows, canvas, if_, llm, loop, node, par, seq
from .processes import CANVASC, Started, call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")

STEPS = """
import os, signal, time
from pathlib import Path

def logged(name):
    with open("log", "a") as log:
        print(name, file=log)
    if len(Path("log").read_text().split()) >= int(os.environ.get("DIE_AT", 999)):
        os.kill(os.getpid(), signal.SIGKILL)
    while os.environ.get("HOLD") == name:
        time.sleep(0.01)

def count(state):
    logged("count")
    return {"n": state["n"] + 1}

def left(state, history):
    logged("left")
    return {"result": f"left saw {len(history)}"}

def right(state):
    logged("right")
    return {"trail": [*state["trail"], state["n"]]}
"""


def step(name, **config):
    return node(name, "custom", function=f"steps.py:{name}", **config)


ROUNDS = canvas(
    seq(
        loop(
            step("count", outputs=["n"]),
            par(
                seq(step("left"), llm("a", key="x"), id_="s"),
                step("right", outputs=["trail"]),
            ),
            until="n == 3",
        ),
        if_("x == 'a3'", llm("b", "{trail}")),
    ),
    inputs={"n": {"default": 0}, "trail": {"default": []}},
)
START = ["run", "c.json", "Hi", "--run-id", "r", "--replies", "r.json", "--mock"]
UNBROKEN = {
    "runId": "r",
    "status": "finished",
    "output": "Mock reply 1 from b.",
    "state": {"n": 3, "trail": [1, 2, 3], "user_input": "Hi", "x": "a3"},
    "path": ["count", "left", "a", "right"] * 3 + ["b"],
    "error": None,
    "usage": {"calls": 0, "inputTokens": 0, "outputTokens": 0, "cost": 0},
}


@pytest.fixture(autouse=True)
def files(canvasc):
    (
        save("steps.py", STEPS),
        save("c.json", ROUNDS),
        save("r.json", {"a": ["a1", "a2", "a3"]}),
    )


def logged():
    return (
        Counter(Path("log").read_text().split()) if Path("log").exists() else Counter()
    )


def check_resumes_and_repeats_nothing():
    stored = document("runs", "r")
    finished, before = Counter(one["node"] for one in stored["steps"]), logged()
    assert document("resume", "r") == UNBROKEN
    assert logged() - before == Counter(count=3, left=3, right=3) - finished
    return stored["status"]


def test_an_unbroken_run_and_resuming_it():
    assert document(*START) == UNBROKEN
    assert check_resumes_and_repeats_nothing() == "finished"


# These are the three steps of the first round, the start of the next, and the very last.
@pytest.mark.parametrize("point", [1, 2, 3, 4, 9])
def test_killed_inside_each_step(monkeypatch, point):
    with monkeypatch.context() as patch:
        patch.setenv("DIE_AT", str(point))
        assert call(*START).returncode == -signal.SIGKILL
    assert check_resumes_and_repeats_nothing() == "stopped"


# A process that is to be killed waits at STOP_AT, so that a late kill still finds it running.
COUNTING = """
import os, time

async def count(state):
    if state["n"] >= int(os.environ.get("STOP_AT", 9999)):
        time.sleep(600)
    return {"n": state["n"] + 1}
"""


def test_killed_again_and_again_at_any_moment():
    save("steps.py", COUNTING)
    body = loop(step("count", outputs=["n"]), maxIterations=3000)
    save("c.json", canvas(body, inputs={"n": {"default": 0}}))
    words, stored = ["run", "c.json", "Hi", "--run-id", "r"], Store()

    def steps_done():
        with stored.read(stored.find("r")) as journal:
            return journal.step_count

    for kill in range(1, 6):
        with Started(*words, env=os.environ | {"STOP_AT": str(500 * kill + 400)}):
            wait_until(lambda kill=kill: stored.runs() and steps_done() > 500 * kill)
        words = ["resume", "r"]
    assert document(*words)["state"]["n"] == 3000
    assert len(document("runs", "r")["steps"]) == 3000


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.003)


def test_ctrl_c_stops_at_once_and_no_second_process_takes_a_live_run(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("HOLD", "right")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen([*CANVASC, *START, "--json"], **pipes)
    try:
        wait_until(lambda: logged()["right"])
        assert "driven by another process" in document("resume", "r")["error"]
        assert document("runs", "r")["status"] == "running"
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    finally:
        process.kill()
    assert (process.returncode, json.loads(out)["runId"]) == (1, "r")
    assert err.endswith("go on with `canvasc resume r`\n")
    assert check_resumes_and_repeats_nothing() == "stopped"


BROKEN = STEPS.replace('[*state["trail"], state["n"]]', "1 / 0")


def test_the_failing_step_may_be_mended_beside_those_that_finished():
    save("steps.py", BROKEN)
    failed = document(*START)
    assert failed["error"] == "right failed: ZeroDivisionError: division by zero"
    assert failed["path"] == ["count", "left", "a"]
    save("steps.py", f"# Mended.\nimport json\n{STEPS}")
    save("c.json", json.dumps(ROUNDS).replace("{trail}", "Later: {trail}"))
    assert check_resumes_and_repeats_nothing() == "failed"


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("steps.py", "+ 1", "+ 2", "count"),
        ("steps.py", "0.01", "0.02", "count"),
        ("c.json", '"Go."', '"Go on."', "a"),
        (
            "c.json",
            '"default": 0',
            '"default": 1',
            "the reading of the canvas's inputs",
        ),
    ],
)
def test_a_change_to_a_finished_node_is_refused_with_the_reason(
    file, old, new, changed
):
    save("steps.py", BROKEN)
    document(*START)
    save(file, Path(file).read_text().replace(old, new))
    before = logged()
    assert f"changed: {changed} has finished" in document("resume", "r")["error"]
    assert logged() == before


def test_a_scripted_error_is_used_up():
    save("r.json", {"a": ["a1", {"error": "boom"}, "a2", "a3"]})
    assert "boom" in document(*START)["error"]
    assert document("resume", "r") == UNBROKEN


def test_what_cannot_be_resumed():
    assert "there is no run 'r'" in document("resume", "r")["error"]
    save("steps.py", BROKEN)
    document(*START, "--runtime", "adk")
    assert "ran on ADK's own Runner" in document("resume", "r")["error"]
    assert "already a run 'r'" in document(*START)["error"]


@pytest.mark.parametrize("point", [2, 5, 9])
def test_a_workflow_of_edges_is_killed_and_resumed(monkeypatch, point):
    back = {
        "source": "j",
        "target": "count",
        "type": "loop",
        "data": {"condition": "n < 3"},
    }
    steps = [step("count", outputs=["n"]), step("left"), llm("a", key="x")]
    steps += [
        step("right", outputs=["trail"]),
        node("j", "parallel"),
        llm("b", "{trail}"),
    ]
    edges = [*arrows("count>left left>a count>right a>j right>j j>b"), back]
    save("c.json", canvas(*steps, edges=edges, inputs=ROUNDS["inputs"]))
    with monkeypatch.context() as patch:
        patch.setenv("DIE_AT", str(point))
        assert call(*START).returncode == -signal.SIGKILL
    assert check_resumes_and_repeats_nothing() == "stopped"
