"""Tests a model that calls other nodes as tools, or makes a handoff to them."""

import pytest

from ..support.canvases import arrows, assign, canvas, exiting, llm, loop, seq
from ..support.model_server import EXIT, calling


def to(name):
    return calling("transfer_to_agent", agent_name=name)


def test_a_model_as_a_tool_sees_only_the_request(run, models):
    models.script(a=[calling("expert", request="Is it so?"), "It is"])
    nodes = seq(
        llm("first", key="x"), llm("a", tools=["agent:expert"]), llm("b", "{view?}")
    )
    run(canvas(nodes, llm("expert", "Know {x}.", "view", description="Knows things")))
    assert (models.last("expert").instruction, models.last("expert").shown) == (
        "Know first 1.",
        ["Is it so?"],
    )
    assert models.last("a").results == [{"result": "expert 1"}]
    assert (models.last("b").instruction, models.last("b").shown) == (
        "expert 1",
        ["Hello", "first 1", "It is"],
    )


def test_any_node_as_a_tool_gives_its_output(build, chat_with, models):
    models.script(a=[calling("team", request="Go on"), "Done"], judge=["no", "yes"])
    team = loop(
        llm("draft", "On {x}"), llm("judge", key="ok"), id_="team", until="ok == 'yes'"
    )
    drawn = canvas(seq(assign("set", x="cats"), llm("a", tools=["agent:team"])), team)
    result = chat_with(build(drawn)).say()
    assert (models.last("draft").instruction, models.last("draft").shown[0]) == (
        "On cats",
        "Go on",
    )
    assert models.last("a").results == [{"result": "draft 2"}]
    assert (result.state, result.output) == ({"x": "cats"}, "Done")


def test_a_failure_in_a_tool_agent_stops_the_run(run, models):
    models.script(a=calling("expert", request="?"), expert=" ")
    with pytest.raises(Exception, match="expert failed: the model's reply was empty"):
        run(canvas(llm("a", tools=["agent:expert"]), llm("expert")))


def test_a_handoff_lasts_for_one_turn(chat, models):
    models.script(desk=[to("Billing"), "Myself"])
    desk = llm("desk", key="reply", subAgents=["bill", "tech"])
    bill = llm("bill", key="reply") | {
        "data": {
            "label": "Billing",
            "config": {
                "instruction": "Bill.",
                "outputKey": "reply",
                "description": "For invoices",
            },
        }
    }
    talk = chat(
        canvas(seq(llm("a"), desk, llm("z", "{reply}")), bill, llm("tech", key="reply"))
    )
    talk.say()
    assert (
        "name: Billing\nAgent description: For invoices" in models.last("desk").system
    )
    request, earlier, call, _ = models.last("Billing").shown
    assert [request, earlier] == ["Hello", "a 1"] and "transfer_to_agent" in call
    assert models.last("z").instruction == "Billing 1"
    talk.say("Again")
    assert models.order == ["a", "desk", "Billing", "z", "a", "desk", "z"]
    assert models.last("z").instruction == "Myself"


def test_a_handoff_to_a_container_and_on_from_there(run, models):
    models.script(desk=[to("nobody"), to("team")], b=to("c"))
    team = seq(llm("a"), llm("b", subAgents=["c"]), id_="team")
    drawn = canvas(
        llm("desk", subAgents=["team"]), team, llm("c"), edges=arrows("desk>team")
    )
    assert run(drawn).output == "c 1"
    assert models.order == ["desk", "desk", "a", "b", "c"]


def test_a_handoff_counts_for_its_own_round_and_may_leave_the_loop(run, models):
    models.script(desk=[to("b"), "Myself", to("b")], b=["Once", EXIT])
    root = loop(llm("desk", subAgents=["b"]), llm("c"), maxIterations=5)
    run(canvas(root, exiting("b")))
    assert models.order == ["desk", "b", "c", "desk", "c", "desk", "b"]


def test_a_graph_goes_on_after_a_handoff(run, models):
    models.script(desk=to("b"))
    nodes = llm("desk", subAgents=["b"]), llm("b"), llm("c"), llm("d")
    run(canvas(*nodes, edges=arrows("desk>b desk>c desk>d b>c")))
    assert sorted(models.order) == ["b", "c", "d", "desk"]
    assert models.last("d").shown == ["Hello", "b 1"]
