"""`canvasc eval` pays only for what has changed, and goes on where it has stopped."""

import json
from collections import Counter
from pathlib import Path

import pytest

from ..support.canvases import canvas, human, if_, llm, node, seq
from ..support.model_server import Reply
from .processes import call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")
DATA = "--data", "data.csv", "--model", "gemini-2.5-flash"
STEPS = """
import os

def note(state):
    with open("log.txt", "a") as log:
        log.write(state["user_input"])
    if os.environ.get("CRASH_ON") == state["user_input"]:
        os._exit(9)
"""


def five_prompts(last):
    save("steps.py", STEPS)
    save("last.md", last)
    steps = [llm(f"p{number}") for number in range(4)]
    note = node("note", "custom", function="steps.py:note")
    return canvas(seq(note, *steps, llm("p4", {"file": "last.md"})))


def test_only_what_has_changed_is_paid_for(models):
    save("data.csv", "message\nA\nB\n")
    words = (
        "eval",
        save("a.json", five_prompts("One.")),
        *DATA,
        "--score",
        "n=len(output)",
    )
    (first,) = document(*words)["variants"]
    assert len(models.calls) == first["usage"]["calls"] == 10
    save("last.md", "Two.")
    (second,) = document(*words)["variants"]
    assert models.order[10:] == ["p4", "p4"] and second["usage"] == first["usage"]
    document(*words, "--repeat", 2)
    assert len(models.calls) == 22
    document(*words, "--no-cache")
    assert len(models.calls) == 32
    assert Counter(Path("log.txt").read_text()) == {"A": 5, "B": 5}


def test_variants_pay_once_for_a_step_that_they_share(models):
    save("data.csv", "message\nA\n")
    models.script(shared=Reply("Facts", delay=0.1))
    for name in "ab":
        save(f"{name}.json", canvas(seq(llm("shared"), llm(name))))
    result = document("eval", "a.json", "b.json", *DATA, "--score", "b='b' in output")
    assert sorted(models.order) == ["a", "b", "shared"]
    found = [(v["name"], v["scores"], v["usage"]["calls"]) for v in result["variants"]]
    assert found == [("a", {"b": 0}, 2), ("b", {"b": 1}, 2)]


def test_it_goes_on_after_a_limit_and_a_crash(models, monkeypatch):
    save("data.csv", "message,want\nA,0\nB,0\nC,0\n")
    save("a.json", five_prompts("One."))
    words = "eval", "a.json", *DATA, "--score", "s=float(row.want)", "--no-cache"
    words += "--concurrency", 1
    stopped = call(*words, "--max-cost", 0.00002)
    assert stopped.returncode == 1 and 5 < len(models.calls) < 10 and not stopped.stdout
    monkeypatch.setenv("CRASH_ON", "C")
    assert call(*words).returncode == 9
    monkeypatch.delenv("CRASH_ON")
    save("data.csv", "message,want\nA,1\nB,2\nC,3\n")
    (variant,) = document(*words)["variants"]
    assert variant["scores"] == {"s": 2} and Path("log.txt").read_text() == "ABCC"
    assert len(models.calls) == variant["usage"]["calls"] == 15


def test_a_row_that_does_not_finish_scores_nothing(models):
    asks = if_("n == 2", human("ask", "Well?"))
    save(
        "a.json",
        canvas(seq(asks, llm("say", "{n}")), inputs={"n": {"type": "integer"}}),
    )
    save("data.csv", "n\n1\n2\nthree\n4\n")
    models.script(say=["=1+1", Reply(status=400)])
    words = "eval", "a.json", *DATA, "--score", "s=true", "--concurrency", 1
    files = "-o", "runs.csv", "--junit", "junit.xml", "--report", "out/report.html"
    done = call(*words, *files, "--fail-under", "s=0.5", "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["variants"][0]["scores"] == {"s": 0.25}
    runs = Path("runs.csv").read_text()
    assert "'=1+1" in runs and "waits for a person" in runs and "three" in runs
    assert "<failure" in Path("junit.xml").read_text()
    assert Path("out/report.html").is_file()
    # The failure was not cached.
    assert call(*words, *files, "--fail-under", "s=0.5").returncode == 0
    assert len(models.calls) == 3
