"""Scenarios that are conversations, and `runs --save-test` on a conversation."""

import json
from pathlib import Path

import jsonschema
import pytest

from ..support.canvases import PROJECT, canvas, human, if_, llm, node, seq
from .processes import call, save

pytestmark = pytest.mark.usefixtures("canvasc")

STEPS = """
def note(state):
    open("log", "a").close()
    return {"noted": "really"}
"""
CHAT = canvas(
    seq(
        node("note", "custom", function="steps.py:note", outputs=["noted"]),
        if_("user_input == 'refund'", human("ask", "Refund?", "ok")),
        llm("reply", "Be {tone}. Before: {last?}", "last"),
    ),
    inputs={"tone": {"type": "string"}},
    persist=["last"],
)


@pytest.fixture(autouse=True)
def chat(canvasc):
    save("steps.py", STEPS), save("c.json", CHAT)


def tried(*scenarios):
    scenarios = [{"inputs": {"tone": "kind"}} | scenario for scenario in scenarios]
    save("c.test.json", json.dumps({"scenarios": scenarios}, indent=1))
    return call("test", "--fail-under", "100")


def shown(*texts):
    return {"prompts": {"reply": {"contains": texts}}}


def test_turns_share_the_conversation_the_state_and_the_scenarios_replies():
    turns = [
        {"message": "Hello", "expect": {"output": "One", "path": ["note", "reply"]}},
        {"message": "refund", "expect": {"waitsAt": "ask"}},
        {
            "message": "refund",
            "inputs": {"tone": "curt"},
            "answers": {"ask": "yes"},
            "replies": {"reply": ["Own"]},
            "expect": {"output": "Own"} | shown("Be curt. Before: One", "Hello"),
        },
        {"message": "Bye"},
    ]
    last = {"output": "Two", "state": {"ok": None}} | shown("Be curt. Before: Own")
    done = tried({"replies": {"reply": ["One", "Two"]}, "turns": turns, "expect": last})
    assert "2 passed, 0 failed; coverage 100%" in done.stdout, done.stdout


def test_a_failure_names_its_turn_and_its_line():
    first = {"replies": {"reply": ["One"]}}
    done = tried(
        {"turns": [first, first | {"expect": {"output": "Wrong"}}, {}]},
        first | {"turns": [{}, {}]},
        {"turns": [{"replies": {"reply": ["One", "Spare"]}}, {}]},
        {"replies": {"reply": ["One", "Two"]}, "turns": [first, {}]},
    )
    lines = [line.strip() for line in Path("c.test.json").read_text().splitlines()]
    line = lines.index('"output": "Wrong"') + 1
    assert f"c.test.json:{line}: turn 2: the output differs" in done.stdout
    assert "turn 3" not in done.stdout
    assert "turn 2: call 1 of `reply` has no scripted reply" in done.stdout
    assert "turn 1: reply 2 of `reply` was never used" in done.stdout
    assert done.stdout.count("reply 2 of `reply` was never used") == 2
    assert "0 passed, 8 failed" in done.stdout


def test_a_step_whose_results_are_used_up_does_not_really_run():
    replies = {"note": [{"returns": {"noted": "no"}}], "reply": ["One", "Two"]}
    done = tried({"replies": replies, "turns": [{}, {}]})
    assert "turn 2: call 1 of `note` has no scripted reply" in done.stdout
    assert not Path("log").exists()


def test_mistakes_in_turns_are_errors():
    turns = [{"replies": {"repy": ["a"]}}, "Hi", {"expect": {"notRun": "aks"}}]
    done = tried(
        {"message": "Hi", "turns": turns},
        {"turns": [{"expect": {"output": 1}}], "expect": {"output": 2}},
    )
    for said in (
        "move it into the first turn",
        "did you mean `reply`?",
        "each of `turns` must be an object",
        "did you mean `ask`?",
        "is for its last turn",
    ):
        assert said in done.stderr


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_conversation_is_saved_as_turns(models, runtime):
    models.script(reply=["One", "Two"])
    run = ("run", "c.json", "--conversation", "talk", "--runtime", runtime)
    call(*run, "Hello", "--input", "tone=kind")
    call(*run, "refund")
    call(*run, "refund", "--input", "tone=curt", "--run-id", "last")
    call("resume", "last", "--answer", "yes")
    assert call("runs", "talk", "--save-test", "c.test.json").returncode == 0
    (saved,) = json.loads(Path("c.test.json").read_text())["scenarios"]
    inputs = [turn.get("inputs") for turn in saved["turns"]]
    assert inputs == [{"tone": "kind"}, None, {"tone": "curt"}]
    assert saved["turns"][1]["expect"] == {"path": ["note"], "waitsAt": True}
    assert "2 passed, 0 failed; coverage 100%" in call("test").stdout


def test_the_schema_takes_the_examples_and_refuses_a_wrong_turn():
    schema = json.loads(call("schema", "--scenarios").stdout)
    validator = jsonschema.Draft202012Validator(schema)
    for file in PROJECT.glob("canvases/*.test.json"):
        validator.validate(json.loads(file.read_text()))
    assert not validator.is_valid({"scenarios": [{"turns": [{"message": []}]}]})
