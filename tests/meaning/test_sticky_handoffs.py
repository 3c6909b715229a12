"""Tests `handoff: "stay"`, with which a sub-agent keeps the conversation."""

import pytest

from ..support.canvases import (
    arrows,
    canvas,
    codes,
    edge,
    exiting,
    llm,
    loop,
    seq,
)
from ..support.model_server import EXIT, Reply, calling


def to(name, text=""):
    return Reply(text, "transfer_to_agent", {"agent_name": name})


def desk(*staff, **config):
    return llm(
        "desk", subAgents=list(staff or ["billing", "tech"]), handoff="stay", **config
    )


def turns(talk, models, count):
    """Returns the nodes that run in each of this many turns."""
    orders = []
    for _ in range(count):
        before = len(models.order)
        talk.say()
        orders.append(" ".join(models.order[before:]))
    return orders


def test_a_sub_agent_answers_instead_of_its_parent_until_its_next_handoff(chat, models):
    models.script(
        desk=to("billing"), billing=["b", "b", to("tech")], tech=["t", to("desk")]
    )
    talk = chat(canvas(seq(llm("a"), desk(), llm("z")), llm("billing"), llm("tech")))
    assert turns(talk, models, 5) == [
        "a desk billing z",
        "a billing z",
        "a billing tech z",
        "a tech desk z",
        "a desk z",
    ]


def test_handoff_stay_can_be_set_on_a_single_sub_agent(chat, models):
    models.script(desk=[to("billing"), to("tech")], billing=["b", to("tech")])
    parent = llm("desk", subAgents=["billing", "tech"])
    talk = chat(canvas(parent, llm("billing", handoff="stay"), llm("tech")))
    assert turns(talk, models, 4) == [
        "desk billing",
        "billing tech",
        "desk tech",
        "desk",
    ]
    assert not models.last("tech").tools


def test_a_container_answers_once(chat, models):
    models.script(desk=to("billing"), billing=to("steps"))
    talk = chat(
        canvas(
            desk("billing", "steps"),
            llm("billing"),
            seq(llm("x"), llm("y"), id_="steps"),
        )
    )
    assert turns(talk, models, 2) == ["desk billing x y", "desk"]


def test_what_is_drawn_after_a_sub_agent_runs_when_it_has_answered(chat, models):
    models.script(desk=to("billing"), billing=["b", "b", to("desk")])
    drawn = canvas(
        desk("billing"),
        llm("billing", key="x"),
        llm("check", "{x}"),
        edges=arrows("billing>check"),
    )
    assert turns(chat(drawn), models, 3) == [
        "desk billing check",
        "billing check",
        "billing desk",
    ]


def test_text_beside_a_handoff_is_not_lost(chat, models):
    models.script(
        desk=[to("billing"), "Anything else?"], billing=to("desk", "It is paid.")
    )
    result = chat(canvas(desk(), llm("billing", key="x"), llm("tech"))).say()
    assert (result.said, result.state) == (
        ["It is paid.", "Anything else?"],
        {"x": "It is paid."},
    )
    if result.returned:
        assert result.returned == "It is paid.\n\nAnything else?"


def test_handoffs_within_a_turn_are_bounded(chat, models):
    models.script(desk=[to("billing")] * 9, billing=[to("desk")] * 9)
    with pytest.raises(
        Exception, match="handed off 3 times in this turn \\(maxVisits\\)"
    ):
        chat(canvas(desk("billing"), llm("billing"), maxVisits=3)).say()


def test_a_sub_agent_leaves_the_loop_around_its_parent(chat, models):
    models.script(desk=to("billing"), billing=["b", EXIT])
    talk = chat(
        canvas(seq(loop(desk("billing"), llm("x")), llm("z")), exiting("billing"))
    )
    assert turns(talk, models, 1) == ["desk billing x billing z"]


def test_a_sub_agent_that_fails_into_its_error_key_is_not_run_again(graph_chat, models):
    models.script(desk=to("billing"), billing=Reply(status=400))
    talk = graph_chat(canvas(desk("billing"), llm("billing", errorKey="error")))
    assert "error" in talk.say().state and models.order == ["desk", "billing"]


def test_a_tool_cannot_transfer_to_an_unrelated_node(chat, models):
    models.script(a=calling("away"))
    source = "def away(tool_context):\n    tool_context.actions.transfer_to_agent = 'z'"
    with pytest.raises(
        Exception, match="transferred to `z`, which is not in its subAgents"
    ):
        chat(
            canvas(seq(llm("a", tools=["t.py:away"]), llm("z"))), {"t.py": source}
        ).say()


def test_the_parents_keys_may_be_unset_for_a_sub_agent_that_stays():
    files = {"t.py": "def find(tool_context): ..."}
    parent = {"tools": ["t.py:find"], "outputs": ["order"], "subAgents": ["billing"]}
    reader = llm("billing", "{order}")
    assert not codes(canvas(llm("desk", **parent), reader), files)
    assert codes(canvas(llm("desk", handoff="stay", **parent), reader), files) == [
        "MAYBE_UNSET_KEY"
    ]


def test_a_sub_agent_in_a_cycle_cannot_stay():
    drawn = canvas(
        desk("billing"), llm("billing"), llm("x"), edges=arrows("billing>x x~billing")
    )
    assert codes(drawn) == ["INVALID_HANDOFF"]


def test_a_branch_after_a_sub_agent_that_stays(chat, models):
    models.script(desk=to("billing"), billing=["hard", "easy"])
    guard = edge("billing", "expert", when="x == 'hard'")
    drawn = canvas(
        desk("billing"), llm("billing", key="x"), llm("expert"), edges=[guard]
    )
    assert turns(chat(drawn), models, 2) == ["desk billing expert", "billing"]
