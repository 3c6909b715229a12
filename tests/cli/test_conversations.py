"""Conversations on the command line. Every command here is a process of its own."""

from pathlib import Path
from unittest.mock import ANY

import pytest

from ..support.canvases import canvas, human, llm, node, seq
from .processes import Started, call, document, save, wait_until

pytestmark = pytest.mark.usefixtures("canvasc")
both_runtimes = pytest.mark.parametrize("runtime", ["bsp", "adk"])
STEPS = """
import pathlib, time
def count(state):
    return {"user:visits": state.get("user:visits", 0) + 1}
def wait(state):
    pathlib.Path("waiting").touch()
    time.sleep(100)
"""
HAND_WRITTEN = """
from google.adk.agents import LlmAgent
root_agent = LlmAgent(name="root", model="gemini-3.5-flash")
"""


@pytest.fixture(autouse=True)
def chat(canvasc):
    save("steps.py", STEPS)
    save("c.json", canvas(llm("a"), name="Chat"))


def say(message, conversation, *words, source="c.json"):
    return document("run", source, message, "--conversation", conversation, *words)


def listed():
    found = document("runs")
    turns = {
        entry["conversationId"]: entry["runIds"] for entry in found["conversations"]
    }
    return [run["runId"] for run in found["runs"]], turns


@pytest.mark.parametrize(
    "first, later", [("bsp", "bsp"), ("adk", "adk"), ("adk", "bsp")]
)
def test_a_later_process_goes_on_with_it(models, first, later):
    say("One", "c", "--runtime", first)
    say("Elsewhere", "d", "--runtime", first)
    call(
        "run",
        "c.json",
        "--conversation",
        "c",
        "--runtime",
        later,
        input_="Two\nThree\n",
    )
    assert models.last("a").shown == ["One", "a 1", "Two", "a 3", "Three"]
    document("run", "c.json", "Alone")
    assert models.last("a").shown == ["Alone"]


@both_runtimes
def test_its_inputs_are_needed_once_and_can_be_changed(models, runtime):
    inputs = {"n": {"type": "integer"}, "m": {"type": "integer", "default": 0}}
    save("c.json", canvas(llm("a", "Use {n} and {m}."), inputs=inputs))
    words = ["--runtime", runtime]
    assert say("Hi", "c", *words)["runId"] is None
    say("Hi", "c", "--input", "n=1", "--input", "m=5", *words)
    say("Again", "c", *words)
    assert models.last("a").instruction.endswith("Use 1 and 5.")
    say("Again", "c", "--input", "n=2", *words)
    assert models.last("a").instruction.endswith("Use 2 and 5.")


@both_runtimes
def test_a_user_keeps_their_keys_and_their_conversations(runtime):
    step = node("count", "custom", function="steps.py:count", outputs=["user:visits"])
    save("c.json", canvas(step))

    def visits(*words):
        result = document("run", "c.json", "Hi", "--runtime", runtime, *words)
        return result["error"] or result["state"]["user:visits"]

    assert visits("--user", "ann", "--conversation", "c") == 1
    assert visits("--user", "ann") == 2
    assert [visits("--user", "bob"), visits(), visits()] == [1, 1, 1]
    assert "another user" in visits("--user", "bob", "--conversation", "c")
    assert "another user" in visits("--conversation", "c")


def test_it_belongs_to_one_workflow(models):
    save("other.json", canvas(llm("a"), name="Other"))
    for folder in ("first", "second"):
        save(f"{folder}/agent.py", HAND_WRITTEN)
    for own, other in (("c.json", "other.json"), ("first", "second")):
        say("Hi", own, source=own)
        refused = say("Hi", own, source=other)
        assert (refused["runId"], "another workflow" in refused["error"]) == (
            None,
            True,
        )
    call("build", "c.json")
    say("Again", "c.json", source="generated/chat")
    assert models.last("a").shown == ["Hi", "a 1", "Again"]


@both_runtimes
def test_a_question_is_answered_or_withdrawn(models, runtime):
    save("c.json", canvas(seq(human("ask", "Sure?", "answer"), llm("a"))))
    for run_id in ("r1", "r2"):
        assert (
            say("Hi", "c", "--run-id", run_id, "--runtime", runtime)["status"]
            == "waiting"
        )
    for words in (["--answer", "yes"], []):
        assert "withdrawn" in document("resume", "r1", *words)["error"]
    assert not models.calls
    assert "Sure?" in call("runs", "c").stdout
    assert document("resume", "r2", "--answer", "yes")["output"] == "a 1"
    turns = document("runs", "c")["turns"]
    assert [turn["status"] for turn in turns] == ["withdrawn", "finished"]


def test_runs_shows_them(models):
    for number, message in enumerate(["One", "Two"], 1):
        say(message, "c", "--user", "ann", "--run-id", f"r{number}")
    found = document("runs")
    (heading,) = found["conversations"]
    assert heading == {
        "conversationId": "c",
        "workflow": "Chat",
        "user": "ann",
        "status": "finished",
        "startedAt": found["runs"][1]["startedAt"],
        "runIds": ["r1", "r2"],
    }
    assert [(run["conversationId"], run["user"]) for run in found["runs"]] == [
        ("c", "ann")
    ] * 2
    turns = document("runs", "c")["turns"]
    assert [(t["message"], t["output"]) for t in turns] == [
        ("One", "a 1"),
        ("Two", "a 2"),
    ]
    row = call("runs").stdout.splitlines()[-1].split()
    assert (row[:2], row[-3:]) == (["c", "finished"], ["Chat", "ann", "2"])
    assert call("runs", "c").stdout.splitlines()[-1].split() == [
        "2",
        "r2",
        "finished",
        *["1", "1", "1", ANY],
        "Two",
        "a",
        "2",
    ]
    assert "conversation: c\nuser: ann\n" in call("runs", "r1").stdout


def test_deleting_a_run_and_a_conversation(models):
    for run_id, conversation in (("r1", "c"), ("r2", "c"), ("r3", "d")):
        say(run_id, conversation, "--run-id", run_id)
    assert call("runs", "--delete", "r2").stderr == "Deleted the run r2\n"
    say("r4", "c", "--run-id", "r4")
    assert models.last("a").shown == ["r1", "a 1", "r4"]
    deleted = document("runs", "--delete", "c")
    assert (deleted["deleted"], sorted(deleted["runIds"])) == (
        "conversation",
        ["r1", "r4"],
    )
    assert listed() == (["r3"], {"d": ["r3"]})
    say("Afresh", "c")
    assert models.last("a").shown == ["Afresh"]


def test_an_unknown_or_an_ambiguous_id_deletes_nothing(models):
    refused = call("runs", "--delete", "x")
    assert (refused.returncode, Path(".canvasc").exists()) == (1, False)
    assert "there is no run or conversation 'x' in" in refused.stderr
    say("One", "x")
    document("run", "c.json", "Two", "--run-id", "x")
    before = listed()
    refused = call("runs", "--delete", "x")
    assert (refused.returncode, "--kind run" in refused.stderr, listed()) == (
        1,
        True,
        before,
    )
    assert document("runs", "x")["message"] == "Two"
    assert (
        document("runs", "x", "--kind", "conversation")["turns"][0]["message"] == "One"
    )
    call("runs", "--delete", "x", "--kind", "conversation")
    assert listed() == (["x"], {})


def test_what_is_running_is_not_deleted():
    save("c.json", canvas(node("wait", "custom", function="steps.py:wait")))
    with Started("run", "c.json", "Hi", "--conversation", "c", "--run-id", "r"):
        wait_until(Path("waiting").exists)
        assert [call("runs", "--delete", id_).returncode for id_ in "rc"] == [1, 1]
        assert listed() == (["r"], {"c": ["r"]})
    assert call("runs", "--delete", "c").returncode == 0
    assert listed() == ([], {})


def test_wrong_usage(models):
    lines = save("lines.jsonl", '{"message": "Hi"}')
    for words in (
        ["run", "c.json", "--batch", lines, "--conversation", "c"],
        ["run", "c.json", "--batch", lines, "--user", "ann"],
        ["runs", "--delete"],
        ["runs", "--delete", "r", "--graph"],
    ):
        assert call(*words).returncode == 2
    for option in ("--conversation", "--user"):
        assert (
            "printable characters"
            in document("run", "c.json", "Hi", option, "")["error"]
        )
    assert not models.calls
