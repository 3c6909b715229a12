"""No write is lost, and none reaches a concurrent node."""

import json

import pytest

from ..support.canvases import assign, canvas, if_, llm, node, par, seq
from ..support.model_server import Reply, calling

STEPS = """
import asyncio
import datetime

def tidy(state):
    return {"scores": dict(sorted(state["scores"].items())), "flags": [True]}

def tidy_whole(state):
    return state | tidy(state)

def in_place(state):
    state["flags"].append(2)
    state["scores"]["c"] = 3

def peek(state):
    return {"result": state.get("secret", "unset")}

async def leak(tool_context):
    tool_context.state["secret"] = "leaked"
    tool_context.state["flags"].append(9)
    await asyncio.sleep(0.2)

def today(tool_context):
    tool_context.state["day"] = {"is": datetime.date(2020, 2, 3)}

def odd(tool_context):
    tool_context.state["day"] = object()
"""
FILES = {"steps.py": STEPS}
INPUTS = {"scores": {"default": {"b": 1, "a": 2}}, "flags": {"default": [1]}}


def step(name, **config):
    return node(name, "custom", function=f"steps.py:{name}", **config)


@pytest.mark.parametrize("name", ["tidy", "tidy_whole"])
def test_a_value_that_python_calls_equal_is_written(run, name):
    state = run(
        canvas(step(name, outputs=["scores", "flags"]), inputs=INPUTS), FILES
    ).state
    assert json.dumps([state["scores"], state["flags"]]) == '[{"a": 2, "b": 1}, [true]]'


def test_an_output_that_is_changed_in_place_is_written_and_no_other_key(run):
    state = run(canvas(step("in_place", outputs=["flags"]), inputs=INPUTS), FILES).state
    assert state == {"flags": [1, 2], "scores": {"b": 1, "a": 2}}


@pytest.mark.parametrize("delay", [0.1, 0.4], ids=["while it runs", "after it"])
def test_a_tools_undeclared_write_reaches_no_parallel_branch(run, models, delay):
    models.script(a=calling("leak"), slow=Reply("late", delay=delay))
    writing = seq(
        llm("a", tools=["steps.py:leak"]), llm("next", "{secret?}"), id_="one"
    )
    reading = seq(
        llm("slow"),
        llm("b", "[{secret?}] {flags}"),
        step("peek", outputKey="seen"),
        assign("copy", copied="[{secret?}]"),
        if_("'secret' in state", llm("never")),
        id_="other",
    )
    drawn = canvas(seq(par(writing, reading), llm("z", "{secret?}")), inputs=INPUTS)
    state = run(drawn, FILES).state
    assert (models.last("b").instruction, state["seen"], state["copied"]) == (
        "[] [1]",
        "unset",
        "[]",
    )
    assert "never" not in models.order
    assert models.last("next").instruction == models.last("z").instruction == "leaked"


def test_what_a_tool_stores_becomes_json(run, models):
    models.script(a=[calling("today"), "Done", calling("odd")])
    tools = ["steps.py:today", "steps.py:odd"]
    drawn = canvas(seq(llm("a", tools=tools, outputs=["day"]), llm("z", "{day}")))
    run(drawn, FILES)
    assert models.last("z").instruction == '{"is": "2020-02-03"}'
    with pytest.raises(Exception, match="a failed: `day` must be JSON data"):
        run(drawn, FILES)


def test_a_failure_inside_a_hand_written_workflow_fails_the_run(graph_chat, models):
    own = """
from google.adk.workflow import START, Workflow

def debit():
    raise ValueError("no funds")

inner = Workflow(name="inner", edges=[(START, debit)])
"""
    drawn = canvas(seq(node("own", "custom", adkNode="own.py:inner"), llm("receipt")))
    with pytest.raises(Exception, match="own failed: ValueError: no funds"):
        graph_chat(drawn, {"own.py": own}).say()
    assert not models.calls


COUNTING = """
def add(tool_context):
    tool_context.state["total"] = tool_context.state.get("total", 0) + 1
"""


def test_two_branches_whose_tools_write_one_key_fail_the_run(run, models):
    models.script(a=calling("add"), b=calling("add"))
    drawn = canvas(par(llm("a", tools=["t.py:add"]), llm("b", tools=["t.py:add"])))
    with pytest.raises(Exception, match="a and b wrote the key `total` in parallel"):
        run(drawn, {"t.py": COUNTING})


def test_a_key_that_a_retry_has_undone_stays_unset_over_a_pause(graph_chat, models):
    models.script(a=[calling("add"), Reply(status=400), calling("add")])
    drawn = canvas(llm("a", tools=["t.py:add"], confirm=["add"], retry=2))
    talk = graph_chat(drawn, {"t.py": COUNTING})
    talk.say(), talk.answer("a", "yes")
    assert talk.answer("a", "yes").state == {"total": 1}
