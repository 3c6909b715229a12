"""An attempt starts clean, and a timeout counts only the time in which work could run."""

import time

import pytest

from ..support.canvases import canvas, each, human, llm, loop, node, par, seq
from ..support.model_server import Reply, calling

BAD = Reply(status=400)
STEPS = """
import threading
import time

everyone = threading.Barrier(40)

def debit(state):
    return {"balance": state["balance"] - 10, "note": "debited"}

def add(item: str, tool_context):
    cart = tool_context.state["cart"]
    cart.append(item)
    tool_context.state["cart"] = cart
    tool_context.state["temp:added"] = item

def nap(state):
    time.sleep(0.4)
    return {"result": "rested"}

def meet(state):
    everyone.wait(60)
    return {"result": "met"}

def hang() -> str:
    time.sleep(3)
"""
FILES = {"steps.py": STEPS}
INPUTS = {"balance": {"default": 100}, "cart": {"default": []}}
DEBIT = node("debit", "custom", function="steps.py:debit", outputs=["balance", "note"])


def napping(id_, **config):
    return node(id_, "custom", function="steps.py:nap", **config)


def test_a_container_starts_again_from_its_first_state_and_conversation(
    graph_chat, models
):
    models.script(b=[BAD, BAD])
    tried = seq(llm("a", "{note?}"), DEBIT, llm("b"), id_="tried", retry=3)
    result = graph_chat(
        canvas(seq(llm("first"), tried, llm("z")), inputs=INPUTS), FILES
    ).say()
    assert result.state["balance"] == 90
    assert [(c.instruction, c.shown) for c in models.calls_of("a")] == [
        ("", ["Hello", "first 1"])
    ] * 3
    assert models.last("z").shown == ["Hello", "first 1", "a 3", "b 3"]


def test_only_the_failed_attempt_is_rolled_back(graph_chat, models):
    models.script(b=["one", BAD, "two"], beside=Reply("kept", delay=0.1))
    rounds = loop(seq(DEBIT, llm("b"), id_="tried", retry=2), maxIterations=2)
    drawn = canvas(seq(par(rounds, llm("beside", key="x")), llm("z")), inputs=INPUTS)
    result = graph_chat(drawn, FILES).say()
    assert (result.state["balance"], result.state["x"]) == (80, "kept")
    assert models.last("z").shown == ["Hello", "one", "two", "kept"]


def test_an_outer_container_rolls_back_an_inner_ones_attempts(graph_chat, models):
    models.script(b=[BAD, BAD, BAD])
    inner = seq(DEBIT, llm("b"), id_="inner", retry=2)
    drawn = canvas(seq(inner, id_="outer", retry=2), inputs=INPUTS)
    assert graph_chat(drawn, FILES).say().state["balance"] == 90


@pytest.mark.parametrize("where", ["node", "container"])
def test_a_tools_writes_are_rolled_back(graph_chat, models, where):
    models.script(a=[calling("add", item="cup"), BAD, calling("add", item="pot")])
    shopper = llm(
        "a", "{temp:added?}", tools=["steps.py:add"], retry=2 if where == "node" else 1
    )
    drawn = canvas(seq(shopper, retry=2 if where == "container" else 1), inputs=INPUTS)
    assert graph_chat(drawn, FILES).say().state["cart"] == ["pot"]
    assert (models.calls[2].instruction, models.calls[2].results) == ("", [])


def test_an_attempt_that_paused_is_rolled_back_too(graph_chat, models):
    models.script(b=[BAD])
    tried = seq(DEBIT, human("ask", "Go on?", "ok"), llm("b"), retry=2)
    talk = graph_chat(canvas(tried, inputs=INPUTS), FILES)
    talk.say()
    again = talk.answer("ask", "first")
    assert again.state["balance"] == 90 and "ok" not in again.state
    talk.answer("ask", "second")
    assert models.last("b").shown == ["Hello", "Go on?", "second"]


@pytest.mark.parametrize(
    "asker", [human("a", "Go on?"), llm("a", tools=["steps.py:add"], confirm=["add"])]
)
def test_a_containers_timeout_leaves_out_waiting_for_a_person(
    graph_chat, models, asker
):
    models.script(a=calling("add", item="cup"))
    timed = seq(llm("first"), asker, llm("b", key="x"), timeout=1, errorKey="error")
    talk = graph_chat(canvas(timed, inputs=INPUTS), FILES)
    talk.say()
    time.sleep(1.1)
    state = talk.answer("a", "yes").state
    assert (state.get("error"), state["x"]) == (None, "b 1")


def test_a_containers_time_is_its_longest_path(graph_chat):
    def error_of(container):
        return graph_chat(canvas(container), FILES).say().state.get("error", "")

    naps = [napping(f"n{n}") for n in range(4)]
    assert "timed out" in error_of(seq(*naps, timeout=1.4, errorKey="error"))
    assert not error_of(par(*naps, timeout=1.4, errorKey="error"))


def test_plain_functions_do_not_queue_for_a_thread(graph_chat):
    drawn = canvas(
        each(
            str([*range(40)]),
            node("n", "custom", function="steps.py:meet"),
            maxConcurrency=40,
            outputKey="all",
        )
    )
    assert graph_chat(drawn, FILES).say().state["all"] == ["met"] * 40


def test_a_timeout_ends_a_node_whose_plain_tool_hangs(graph_chat, models):
    models.script(a=calling("hang"))
    drawn = canvas(llm("a", tools=["steps.py:hang"], timeout=0.5, errorKey="error"))
    talk = graph_chat(drawn, FILES)
    assert "timed out" in talk.say().state["error"] and len(models.calls) == 1
