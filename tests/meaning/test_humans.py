"""Tests runs that wait at a `human` node."""

import pytest

from ..support.canvases import (
    arrows,
    assign,
    canvas,
    each,
    exiting,
    human,
    llm,
    loop,
    node,
    par,
    seq,
)
from ..support.model_server import EXIT, calling
from ..support.running import Chat


@pytest.fixture
def chat(graph_chat):
    return graph_chat


def test_the_run_waits_and_goes_on_without_repeating(chat, models):
    ask = human("ask", "Is {x} good?", "verdict", choices=["Yes", "No"])
    talk = chat(canvas(seq(llm("a", key="x"), ask, llm("b", "{verdict}"))))
    assert talk.say().questions == {"ask": "Is a 1 good?"}
    assert talk.answer("ask", "maybe").questions == {"ask": "Is a 1 good?"}
    result = talk.answer("ask", " yes.")
    assert (result.questions, result.output, models.order) == ({}, "b 1", ["a", "b"])
    assert models.last("b").instruction == "Yes"
    assert models.last("b").shown == ["Hello", "a 1", "Is a 1 good?", "Yes"]
    assert models.last("b").messages[-1] == "Yes"


def test_a_human_node_in_a_loop_asks_each_round_and_decides_when_it_ends(chat, models):
    root = loop(llm("a", key="x"), human("ask", "{x}", "ok"), until="ok == 'yes'")
    talk = chat(canvas(root))
    asked = [talk.say(), talk.answer("ask", "no"), talk.answer("ask", '{"a": 1}')]
    assert [result.questions["ask"] for result in asked] == ["a 1", "a 2", "a 3"]
    assert talk.answer("ask", "Yes").output == "a 3"
    assert talk.say("Next").questions == {"ask": "a 4"}


@pytest.mark.parametrize("order", ["pq", "qp"])
def test_parallel_branches_each_wait_and_the_others_go_on(chat, models, order):
    ask = {
        name: human(name, f"{name}?", f"{name}_said", choices=["1", "2"])
        for name in "pq"
    }
    fan = par(seq(ask["p"], llm("a"), id_="left"), ask["q"], llm("b"))
    talk = chat(canvas(seq(fan, llm("z"))))
    assert (talk.say().questions.keys(), models.order) == ({"p", "q"}, ["b"])
    talk.answer(order[1], "3")
    assert list(talk.answer(order[0], "1").questions) == [order[1]]
    assert talk.answer(order[1], "2").state == {
        f"{order[0]}_said": "1",
        f"{order[1]}_said": "2",
    }
    said = ["1", "2"] if order == "pq" else ["2", "1"]
    assert models.last("z").shown == [
        "Hello",
        "p?",
        said[0],
        "a 1",
        "q?",
        said[1],
        "b 1",
    ]
    assert models.order == ["b", "a", "z"]


def test_nothing_that_came_before_the_pause_runs_again(chat, models):
    models.script(a=EXIT, desk=calling("transfer_to_agent", agent_name="c"))
    before = (
        loop(exiting("a")),
        llm("desk", subAgents=["c"]),
        each("[1]", llm("m")),
        llm("r", retry=2),
    )
    talk = chat(
        canvas(seq(*before, human("p", "?"), human("q", "?"), retry=2), llm("c"))
    )
    talk.say()
    talk.answer("p", "one")
    assert talk.answer("q", "two").output == "two"
    assert models.order == ["a", "desk", "c", "m", "r"]


def test_the_last_turns_keys_stay_unset_across_a_pause(chat):
    code = {"s.py": "def keys(state):\n    return {'result': sorted(state)}"}
    look = node("look", "custom", function="s.py:keys")
    talk = chat(
        canvas(
            seq(human("ask", "?"), look, llm("a", key="x", context="request")),
            output="'x' in state",
        ),
        code,
    )
    for _ in range(2):
        talk.say()
        events = talk.answer("ask", "ok").events
    assert [
        e.content.parts[0].text for e in events if e.author == "look" and e.content
    ][-1] == '["user_input"]'


PAYMENT = canvas(
    assign("ask", amount="{user_input}"),
    human("approve", "Pay {amount}?", choices=["yes"]),
    human("confirm", "Sure?", choices=["yes"]),
    llm("pay", "Pay {amount}."),
    edges=arrows("ask>approve approve>confirm confirm>pay"),
)


def test_under_adks_runner_an_answer_to_a_question_that_is_not_open_runs_nothing(
    build, models
):
    talk = Chat(build(PAYMENT))

    def asked(result):
        (call,) = (c for event in result.events for c in event.get_function_calls())
        return call

    def errors_after_answering(call):
        return [event.error_code for event in talk.respond(call, "yes").events]

    withdrawn, first = asked(talk.say("250")), asked(talk.say("9000"))
    assert errors_after_answering(withdrawn) == ["QUESTION_NOT_OPEN"]
    second = asked(talk.respond(first, "yes"))
    assert errors_after_answering(first) == ["QUESTION_NOT_OPEN"]
    assert talk.respond(second, "yes").said == ["pay 1"]
    for call in (withdrawn, first, second):
        assert errors_after_answering(call) == ["QUESTION_NOT_OPEN"]
    assert [call.instruction for call in models.calls] == ["Pay 9000."]
    assert models.last("pay").shown == [
        "250",
        "9000",
        "Pay 9000?",
        "yes",
        "Sure?",
        "yes",
    ]
