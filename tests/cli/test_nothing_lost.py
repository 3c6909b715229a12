"""Runs that fail, hang, are damaged or lose their power."""

import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from canvasc.bsp import START, Graph, Store

from ..support.canvases import canvas, each, human, llm, node, par, seq
from ..support.model_server import Reply, calling
from ..support.random_cases import cases
from ..support.running import BspChat
from .processes import call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")
BAD = Reply(status=400)
STEPS = """
import asyncio
import datetime
import threading
import time
from pathlib import Path

everyone = threading.Barrier(40)

async def meet(state):
    await asyncio.to_thread(everyone.wait, 60)
    return {"result": 1}

def refund():
    print("refunded")

def debit(state):
    print("debited")
    return {"balance": state["balance"] - 10}

def flaky(state):
    if Path("down").exists():
        raise OSError("it is down")
    return {"result": "up"}

def hang(state):
    time.sleep(600)

def hanging_tool():
    time.sleep(600)

def note(tool_context):
    tool_context.state["list"].append(1)
    tool_context.state["list"] = tool_context.state["list"]
    tool_context.state["day"] = datetime.date(2020, 2, 3)
"""


def step(name, id_=None, **config):
    return node(id_ or name, "custom", function=f"steps.py:{name}", **config)


def saved(root, *others, **fields):
    save("steps.py", STEPS)
    return save("c.json", canvas(root, *others, **fields))


@pytest.mark.parametrize("settings", [{"retry": 2}, {"timeout": 30}], ids=str)
@pytest.mark.parametrize("in_map", [False, True])
def test_a_failure_inside_a_container_is_resumed(settings, in_map):
    tried = seq(
        step("debit", outputs=["balance"]), step("flaky"), id_="tried", **settings
    )
    root = each("[1]", tried, output="balance") if in_map else tried
    fields = {"inputs": {"balance": {"default": 100}}} | (
        {} if in_map else {"output": "[balance]"}
    )
    Path("down").touch()
    assert (
        "it is down"
        in document("run", saved(root, **fields), "Hi", "--run-id", "r")["error"]
    )
    assert "it is down" in document("resume", "r")["error"]
    save("steps.py", STEPS.replace('"down").exists()', '"mended").exists()'))
    resumed = call("resume", "r")
    assert (resumed.stdout, "debited" in resumed.stderr) == ("[90]\n", False)


def test_a_containers_time_stands_still_while_its_run_is_stopped():
    timed = seq(step("debit", outputs=["balance"]), step("flaky"), timeout=1)
    Path("down").touch()
    call(
        "run", saved(timed, inputs={"balance": {"default": 100}}), "Hi", "--run-id", "r"
    )
    Path("down").unlink()
    time.sleep(1.1)
    assert document("resume", "r")["output"] == "up"


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_hung_steps_and_tools_stall_nothing_and_let_the_command_exit(models, runtime):
    models.script(a=calling("hanging_tool"))
    hung = each(
        str([*range(40)]), step("hang", timeout=0.2, errorKey="e"), maxConcurrency=40
    )
    tool = llm("a", tools=["steps.py:hanging_tool"], timeout=1, errorKey="f")
    drawn = saved(seq(par(hung, tool), step("flaky", timeout=5)))
    assert document("run", drawn, "Hi", "--runtime", runtime)["output"] == "up"


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_the_lines_of_a_batch_share_no_input_and_a_date_ends_none(runtime):
    drawn = saved(llm("a", tools=["steps.py:note"]), inputs={"list": {"type": "array"}})
    replies = save("r.json", {"a": [{"tool": "note"}, "Done"]})
    save("in.jsonl", '{"message": "1"}\n{"message": "2"}')
    words = "--batch", "in.jsonl", "--input", "list=[]", "--replies", replies
    lines = call("run", drawn, *words, "--runtime", runtime).stdout.splitlines()
    states = [json.loads(line)["state"] for line in lines]
    assert [(state["list"], state["day"]) for state in states] == [
        ([1], "2020-02-03")
    ] * 2


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_all_tokens_are_counted(models, runtime):
    asking = calling("helper", request="it")
    models.script(a=[asking, asking], b=[Reply(finish="SAFETY")], c=calling("note"))
    nodes = [
        llm("a", tools=["agent:helper"], context="auto"),
        llm("b", errorKey="error"),
        llm("c", tools=["steps.py:note"], confirm=["note"]),
        each("[1, 2]", llm("d")),
    ]
    call(
        "run",
        saved(seq(*nodes), llm("helper")),
        "Hi",
        "--run-id",
        "r",
        "--runtime",
        runtime,
    )
    assert f"{2 * 11} tokens" in call("resume", "r", "--answer", "no").stderr
    assert len(models.calls) == 11
    steps = document("runs", "r")["steps"]
    assert next(step["tokens"] for step in steps if step["node"] == "a") == 2 * 6


def test_the_tokens_of_a_failed_attempt_count_when_the_run_is_resumed(models):
    models.script(b=["one", Reply(finish="SAFETY")])
    drawn = saved(seq(llm("a"), each("[1, 2]", llm("b"), maxConcurrency=1)))
    call("run", drawn, "Hi", "--run-id", "r")
    assert " 8 tokens" in call("resume", "r").stderr and len(models.calls) == 4


def test_the_disk_is_waited_for_after_what_is_costly_to_repeat(
    build, models, monkeypatch, tmp_path
):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(len(models.calls)))
    talk = BspChat(build(canvas(seq(llm("a"), human("ask", "Go on?"), llm("b")))))
    talk.say()
    talk.answer("ask", "yes")
    assert synced[-3:] == [1, 1, 2]

    def slow(state):
        time.sleep(0.05)

    synced.clear()
    graph = Graph().add_node("slow", slow).add_edge(START, "slow")
    graph.compile().invoke(store=Store(tmp_path / "store"))
    assert len(synced) == 1


def test_a_damaged_step_is_reported_without_a_traceback():
    drawn = saved(
        seq(llm("a", key="x"), each("[1]", llm("b")), human("ask", "{x}?"), llm("z"))
    )
    random = Random(0)
    # These leave JSON that is wrong, JSON that is broken, or text that is not UTF-8.
    for number, byte in enumerate(b'x"\xff{' * cases(1)):
        call("run", drawn, "Hi", "--mock", "--run-id", f"r{number}")
        with closing(sqlite3.connect(".canvasc/runs.db")) as database, database:
            where = "WHERE run = (SELECT max(run) FROM steps) AND label = 'a'"
            (text,) = database.execute(f"SELECT outcome FROM steps {where}").fetchone()
            damaged = bytearray(text.encode())
            places = [at for at, old in enumerate(damaged) if old != byte]
            damaged[random.choice(places)] = byte
            database.execute(
                f"UPDATE steps SET outcome = CAST(? AS TEXT) {where}", [bytes(damaged)]
            )
        for words in (["runs"], ["resume", "--answer", "yes"]):
            said = call(*words, f"r{number}").stderr
            assert "Traceback" not in said
            assert "damaged" in said or "cannot use the store" in said


def test_a_changed_digit_in_a_stored_step_is_noticed():
    drawn = saved(
        seq(step("debit", outputs=["balance"]), human("ask", "Pay?")),
        inputs={"balance": {"default": 110}},
    )
    call("run", drawn, "Hi", "--run-id", "r")
    with closing(sqlite3.connect(".canvasc/runs.db")) as database, database:
        database.execute("UPDATE steps SET outcome = replace(outcome, ':100', ':900')")
    assert "checksum" in document("resume", "r", "--answer", "yes")["error"]


@pytest.mark.parametrize("settings", [{}, {"timeout": 30}], ids=str)
def test_a_tool_is_not_run_again_when_its_model_is_resumed(models, settings):
    models.script(a=[calling("refund"), BAD])
    drawn = saved(llm("a", tools=["steps.py:refund"], **settings))
    assert "refunded" in call("run", drawn, "Hi", "--run-id", "r").stderr
    assert document("resume", "r")["status"] == "finished"
    assert models.last("a").results == [{"result": None}]


def test_a_model_that_was_stuck_on_its_tools_is_resumed_from_its_start(models):
    models.script(a=[calling("refund")] * 25)
    call("run", saved(llm("a", tools=["steps.py:refund"])), "Hi", "--run-id", "r")
    assert document("resume", "r")["status"] == "finished"
    assert models.last("a").shown == ["Hi"]


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_steps_that_use_asyncios_own_threads_do_not_queue(runtime):
    drawn = saved(each(str([0] * 40), step("meet"), maxConcurrency=40))
    assert document("run", drawn, "Hi", "--runtime", runtime)["output"] == [1] * 40
