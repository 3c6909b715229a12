"""Runs that wait for a person, and go on in another process."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest

from ..differential.twins import FILES
from ..support.canvases import canvas, human, llm, loop, node, par, seq
from ..support.model_server import Reply, calling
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
        {
            "id": ANY,
            "node": "ask",
            "prompt": "Keep a 2?",
            "choices": ["yes", "no"],
            "ask": "user",
        }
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


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_an_answer_belongs_to_one_question(models, runtime):
    words = "run", save("c.json", REVIEW), "Hi", "--runtime", runtime
    (other,) = document(*words)["questions"]
    (first,) = document(*words, "--run-id", "r")["questions"]
    answering = "resume", "r", "--answer", "no", "--question"
    (second,) = document(*answering, first["id"])["questions"]
    assert len({other["id"], first["id"], second["id"]}) == 3
    for stale in (first, other):
        refused = call(*answering, stale["id"])
        assert refused.returncode == 3 and "is not open" in refused.stderr
        assert f"--question {second['id']}" in refused.stderr
    assert len(models.calls) == 3


PAYING = """
def refund(amount: int) -> str:
    with open("paid.txt", "a") as ledger:
        print(amount, file=ledger)
    return "paid"
"""
REFUND = canvas(
    seq(llm("a", tools=["pay.py:refund"], confirm=["refund"]), llm("receipt")),
    name="Refund",
)


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_tool_waits_for_approval_as_a_human_node_does(models, runtime):
    save("pay.py", PAYING)
    models.script(a=calling("refund", amount=5))
    started = call(
        "run", save("c.json", REFUND), "Hi", "--run-id", "r", "--runtime", runtime
    )
    assert (started.returncode, started.stdout) == (
        3,
        "Allow refund(amount=5)? [yes/no]\n",
    )
    assert call("resume", "r", "--answer", "maybe").returncode == 3
    assert not Path("paid.txt").exists()
    done = document("resume", "r", "--answer", "yes")
    assert (done["output"], done["path"]) == ("receipt 1", ["a", "receipt"])
    assert call("resume", "r", "--answer", "yes").returncode == 1
    assert Path("paid.txt").read_text() == "5\n"

    assert call("runs", "r", "--save-test", "c.test.json").returncode == 0
    replayed = call("test")
    assert "2 passed, 0 failed" in replayed.stdout + replayed.stderr
    assert Path("paid.txt").read_text() == "5\n"


def test_an_approved_tool_does_not_run_again_after_a_failure(models):
    save("pay.py", PAYING)
    models.script(a=[calling("refund", amount=5), Reply(status=400)])
    call("run", save("c.json", REFUND), "Hi", "--run-id", "r")
    assert document("resume", "r", "--answer", "yes")["status"] == "failed"
    assert document("resume", "r")["output"] == "receipt 1"
    assert Path("paid.txt").read_text() == "5\n"
    assert models.last("a").results == [{"result": "paid"}]


def test_an_approved_tool_that_fails_needs_a_new_approval(models):
    save("pay.py", "def refund(amount: int):\n    raise OSError('the bank is down')")
    models.script(a=calling("refund", amount=5))
    call("run", save("c.json", REFUND), "Hi", "--run-id", "r")
    assert "the bank is down" in document("resume", "r", "--answer", "yes")["error"]
    save("pay.py", PAYING)
    assert document("resume", "r")["status"] == "waiting"
    assert document("resume", "r", "--answer", "yes")["status"] == "finished"


def test_a_hand_written_model_waits_too(models):
    Path("own").mkdir()
    source = f"""{PAYING}
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools import FunctionTool

a = LlmAgent(name="a", tools=[FunctionTool(refund, require_confirmation=True)])
root_agent = SequentialAgent(name="main", sub_agents=[a, LlmAgent(name="receipt")])
"""
    save("own/agent.py", source)
    models.script(a=Reply(calls=[("refund", {"amount": n}) for n in (1, 2)]))
    assert call("run", "own", "Hi", "--run-id", "r").returncode == 3
    assert call("resume", "r", "--answer", "yes").returncode == 3
    assert document("resume", "r", "--answer", "yes")["output"] == "receipt 1"
    assert sorted(Path("paid.txt").read_text().split()) == ["1", "2"]


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_credential_reaches_its_tool_and_not_the_store(models, runtime):
    save("tools.py", FILES["tools.py"].replace("EFFECTS.append(", "print("))
    drawn = canvas(seq(llm("a", tools=["tools.py:read_crm"]), human("ask", "Done?")))
    models.script(a=calling("read_crm"))
    started = call(
        "run", save("c.json", drawn), "Hi", "--run-id", "r", "--runtime", runtime
    )
    assert started.stdout == "A tool needs its API key or token.\n"
    answered = call("resume", "r", "--answer", "key-of-the-crm")
    assert "crm with key-of-the-crm" in answered.stderr and answered.stdout == "Done?\n"
    stored = b"".join(file.read_bytes() for file in Path(".canvasc").glob("runs.db*"))
    assert b"a good customer" in stored and b"key-of-the-crm" not in stored


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_credential_in_a_tools_error_is_not_stored(models, runtime):
    save("tools.py", FILES["tools.py"].replace("EFFECTS.append(", "raise OSError("))
    drawn = save("c.json", canvas(llm("a", tools=["tools.py:read_crm"])))
    models.script(a=calling("read_crm"))
    call("run", drawn, "Hi", "--run-id", "r", "--runtime", runtime)
    answered = call("resume", "r", "--answer", "key-of-the-crm")
    assert "crm with ${CREDENTIAL}" in answered.stderr
    stored = b"".join(file.read_bytes() for file in Path(".canvasc").glob("runs.db*"))
    assert b"key-of-the-crm" not in stored


def test_an_approval_with_a_payload_takes_json(models):
    save("tools.py", FILES["tools.py"].replace("EFFECTS.append(", "print("))
    models.script(a=calling("book_leave", days=9))
    drawn = canvas(llm("a", tools=["tools.py:book_leave"]))
    started = call("run", save("c.json", drawn), "Hi", "--run-id", "r")
    assert started.stdout.startswith("How many days?\nAllow book_leave(days=9)?")
    assert call("resume", "r", "--answer", "perhaps").returncode == 3
    assert "leave 2" in call("resume", "r", "--answer", '{"days": 2}').stderr
    call("runs", "r", "--save-test", "c.test.json")
    replayed = call("test")
    assert replayed.returncode == 0 and "leave" not in replayed.stderr


def test_an_approved_call_is_not_repeated_when_the_one_beside_it_fails(models):
    save("t.py", "def pay(): print('paid', file=open('log', 'a'))\ndef mail(): 1 / 0")
    tools = ["t.py:pay", "t.py:mail"]
    save("c.json", canvas(llm("a", tools=tools, confirm=tools)))
    models.script(a=Reply(calls=[("pay", {}), ("mail", {})]))
    call("run", "c.json", "Hi", "--run-id", "r")
    answers = [["--answer", "yes"], ["--answer", "yes"], [], ["--answer", "no"]]
    assert [call("resume", "r", *words).returncode for words in answers] == [3, 1, 3, 0]
    assert Path("log").read_text() == "paid\n"


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_what_models_say_to_the_user_is_shown_with_the_question(models, runtime):
    asking = llm("b", tools=["google.adk.tools:get_user_choice"])
    save("c.json", canvas(seq(llm("a", visible=True), asking)))
    models.script(b=Reply("Which plan?", "get_user_choice", {"options": ["A", "B"]}))
    waiting = call("run", "c.json", "Hi", "--runtime", runtime)
    assert (waiting.stdout, "\na 1\n" in waiting.stderr) == (
        "Which plan? [A/B]\n",
        True,
    )


def test_a_check_that_leaves_the_code_sound_does_not_stop_a_resumed_run():
    save("s.py", "def f(state): return {'result': __file__[-4:]}")
    drawn = canvas(seq(human("ask", "Go?"), node("f", "custom", function="s.py:f")))
    call("run", save("c.json", drawn | {"files": []}), "Hi", "--run-id", "r")
    assert "MISSING_FILES" in call("run", save("c.json", drawn), "Hi").stderr
    assert document("resume", "r", "--answer", "yes")["output"] == "s.py"


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_each_question_says_whom_it_asks(canvasc, models, runtime):
    save("tools.py", FILES["tools.py"])
    models.script(pay=calling("refund", amount=5))
    pay = llm("pay", tools=["tools.py:refund"], confirm=["refund"])
    drawn = canvas(par(human("boss", "Ok?", ask="Reviewer"), human("me", "Name?"), pay))
    started = canvasc("run", drawn, "Hi", "--run-id", "r", "--runtime", runtime)
    assert "for the reviewer's answer" in started.stderr
    stored = json.loads(canvasc("runs", "r", "--json").stdout)["questions"]
    asks = {question["node"]: question["ask"] for question in stored}
    assert asks == {"boss": "reviewer", "me": "user", "pay": "reviewer"}
