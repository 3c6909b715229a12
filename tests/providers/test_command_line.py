"""What a person at the terminal sees of a provider's faults."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from ..cli.processes import Started, call, document, save, wait_until
from ..support.canvases import canvas, compiled, llm, seq
from ..support.model_server import Reply, calling
from .models import COUNTS, GEMINI, OPENAI, TOOLS, one_node

WAITING = "a: the rate limit was reached (HTTP 429). Waiting 40 s, as the provider asks"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_canvasc_run_says_what_it_waits_for(models):
    models.script(a=Reply(status=429, retry_delay=40))
    with Started("run", save("c.json", one_node(GEMINI)), "Hi") as running:
        wait_until(lambda: WAITING in running.read("stderr"))


def test_a_package_says_so_too(models, build):
    models.script(a=Reply(status=429, retry_delay=40))
    folder = build(one_node(GEMINI))
    command = [sys.executable, "-m", folder.name, "Hi"]
    with subprocess.Popen(
        command, cwd=folder.parent, stderr=subprocess.PIPE, text=True
    ) as running:
        first_line = running.stderr.readline()
        running.kill()
    assert WAITING in first_line


def test_geminis_delay_holds_for_every_line_of_a_batch(models):
    """The lines that wait for it, or for their turn, are not taken to be silent."""
    save("c.json", canvas(seq(llm("a"), llm("b"), modelConfig={"timeout": 1})))
    save("in.jsonl", '{"message": "1"}\n{"message": "2"}\n')
    models.script(a=[Reply("Fine", delay=0.3), Reply(status=429, retry_delay=3.1)])
    done = call("run", "c.json", "--batch", "in.jsonl")
    _, limited, *later = models.calls
    assert (done.returncode, len(later)) == (0, 3)
    assert min(one.came_at for one in later) >= limited.came_at + 3.1
    assert f"all calls of {GEMINI} wait for 3 s" in done.stderr


def test_a_run_that_survived_a_fault_is_saved_as_a_scenario_that_passes(models):
    models.script(a=[Reply(drop=True), "Done"])
    run = document("run", save("c.json", one_node(GEMINI)), "Hi")
    assert call("runs", run["runId"], "--save-test", "c.test.json").returncode == 0
    (scenario,) = json.loads(Path("c.test.json").read_text())["scenarios"]
    assert scenario["replies"] == {"a": [{"error": 503}, "Done"]}
    assert call("test", "c.json").returncode == 0


def test_another_model_is_adapted_to_and_leaves_googles_tools_to_gemini(models):
    counter = llm("a", key="x", modelConfig={"temperature": 0}, **COUNTS)
    drawn = canvas(seq(counter, llm("b", tools=["google_search"])))
    assert not [name for name in compiled(drawn, TOOLS).files if "litellm" in name]
    save("tools.py", TOOLS["tools.py"])
    models.script(a=[Reply(drop=True), calling("count"), "Done"])
    done = call("run", save("c.json", drawn), "Hi", "--model", OPENAI)
    assert (done.returncode, done.stdout) == (0, "b 1\n")
    assert [one.model for one in models.calls] == ["gpt-5"] * 3 + [GEMINI]
    # On a slow machine, the retry is worth a warning too.
    lines = [line for line in done.stderr.splitlines() if "to retry" not in line]
    assert [line for line in lines if "warning" in line] == [
        "warning: b keeps its own model, as `google_search` needs Gemini",
        f"warning: {OPENAI} refuses this temperature, so it is left out",
    ]
