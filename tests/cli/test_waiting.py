"""Runs that wait for a person, and go on in another process."""

import os
import pty
import subprocess
import sys

import pytest

from ..support.canvases import canvas, human, llm, loop, par, seq
from .processes import CANVASC, call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")

REVIEW = canvas(
    loop(
        llm("a", key="x"),
        human("ask", "Keep {x}?", "ok", choices=["yes", "no"]),
        until="ok == 'yes'",
    ),
    name="Review",
)


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_run_is_stored_and_answered_from_other_processes(models, runtime):
    started = call(
        "run", save("c.json", REVIEW), "Hi", "--run-id", "r", "--runtime", runtime
    )
    assert (started.returncode, started.stdout) == (3, "Keep a 1? [yes/no]\n")
    assert "canvasc resume r --answer TEXT" in started.stderr
    refused = call("resume", "r", "--answer", "maybe")
    assert refused.returncode == 3
    assert "`maybe` is not an answer: give `yes` or `no`" in refused.stderr
    assert document("runs")["runs"][0]["status"] == "waiting"
    waiting = document("resume", "r", "--answer", "No.")
    assert waiting["questions"] == [
        {"node": "ask", "prompt": "Keep a 2?", "choices": ["yes", "no"]}
    ]
    assert document("resume", "r") == waiting
    done = document("resume", "r", "--answer", "yes")
    assert (done["output"], done["path"], len(models.calls)) == (
        "a 2",
        ["a", "ask"] * 2,
        2,
    )
    late = call("resume", "r", "--answer", "no")
    assert late.returncode == 1 and "waits for no answer" in late.stderr


def test_an_answer_goes_to_the_first_question_or_to_the_one_named():
    drawn = canvas(seq(par(human("p", "One?", "x"), human("q", "Two?", "y")), llm("z")))
    save("replies.json", {"z": ["Done"]})
    words = [
        "run",
        save("c.json", drawn),
        "Hi",
        "--run-id",
        "r",
        "--replies",
        "replies.json",
    ]
    assert call(*words).stdout == "One?\nTwo?\n"
    assert document("resume", "r", "--answer", "2", "--node", "q")["state"]["y"] == "2"
    assert document("resume", "r", "--answer", "1")["path"] == ["p", "q", "z"]


@pytest.mark.parametrize(
    "command",
    [[*CANVASC, "run", "c.json", "Hi"], [sys.executable, "-m", "review", "Hi"]],
    ids=["run", "python -m"],
)
def test_on_a_terminal_it_asks(canvasc, models, command):
    canvasc("build", save("c.json", REVIEW), "-o", ".")
    ours, theirs = pty.openpty()
    os.write(ours, b"what\nno\nYes\n")
    done = subprocess.run(
        command, stdin=theirs, capture_output=True, text=True, check=True, timeout=60
    )
    os.close(ours), os.close(theirs)
    assert done.stdout.strip() == "a 2"
    assert "Keep a 2? [yes/no]" in done.stderr
