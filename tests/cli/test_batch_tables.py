"""`canvasc run --batch` on a spreadsheet's data, with its results as CSV."""

import csv
import json
import os
from pathlib import Path

import pytest

from ..support.canvases import canvas, node
from .processes import call, save

pytestmark = pytest.mark.usefixtures("canvasc")

STEPS = """
import os, signal

def echo(state):
    if os.environ.get("DIE_AT") == state["user_input"]:
        os.kill(os.getpid(), signal.SIGKILL)
    print(state["user_input"], file=open("log", "a"), flush=True)
    return {"result": f"{state['user_input']} {state['size']} {state['note']['name']}"}
"""


@pytest.fixture(autouse=True)
def files(canvasc):
    inputs = {"size": {"type": "number", "default": 1}, "note": {"type": "file"}}
    save(
        "c.json",
        canvas(node("echo", "custom", function="steps.py:echo"), inputs=inputs),
    )
    save("steps.py", STEPS), save("data/a.txt", "A")


def test_results_as_csv_resume_and_can_be_fed_back_in():
    save(
        "data/in.csv",
        "Tickets\n\nMessage;Size;note;=id\n=1+1;2,5;a.txt;007\nb;;a.txt;8\nc;3;gone.txt;9\n",
    )
    words = "run", "c.json", "--batch", "data/in.csv", "-o", "data/out.csv"
    killed = call(*words, "--concurrency", 1, env=os.environ | {"DIE_AT": "b"})
    # The last row's fault is told although the batch never came to that row.
    assert "line 6" in killed.stderr and "gone.txt" in killed.stderr
    assert "Kept 1" in call(*words).stderr
    assert Path("log").read_text() == "=1+1\nb\n"
    with open("data/out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:5] == ["Message", "Size", "note", "'=id", "runId"]
    assert [(row["'=id"], row["status"], row["output"]) for row in rows] == [
        ("007", "finished", "'=1+1 2.5 a.txt"),
        ("8", "finished", "b 1 a.txt"),
        ("9", "failed", ""),
    ]
    again = call("run", "c.json", "--batch", "data/out.csv")
    first = json.loads(again.stdout.splitlines()[0])
    assert (first["output"], first["row"]["=id"]) == ("=1+1 2.5 a.txt", "007")
    assert "It is now data/out.csv.1" in call(*words, "--run-id", "new").stderr
