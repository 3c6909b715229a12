"""Tests which messages each participant of a hub sees."""

import json

import pytest

from ..support.canvases import (
    canvas,
    each,
    exiting,
    hub,
    human,
    if_,
    llm,
    loop,
    node,
    par,
    seq,
)
from ..support.model_server import EXIT, Reply, calling


def members(id_, **changes):
    return node(id_, "membership", **changes)


def test_each_participant_sees_the_announcement_and_all_messages(graph_chat, models):
    talk = hub(
        llm("a"),
        node("news", "broadcast", message="Now {topic}"),
        llm("b", label="Mr B"),
        announcement="On {topic}",
        rounds=2,
        outputKey="said",
    )
    result = graph_chat(canvas(seq(llm("before"), talk), inputs={"topic": {}})).say(
        topic="tea"
    )
    said = ["On tea", "a 1", "Now tea", "Mr_B 1", "a 2", "Now tea"]
    assert models.last("Mr_B").shown == ["Hello", "before 1", *said]
    _, _, announcement, reply, news, own, *_ = models.last("Mr_B").turns
    assert [announcement, news, own] == [
        ("user", "On tea"),
        ("user", "Now tea"),
        ("model", "Mr_B 1"),
    ]
    assert "QUOTED" in reply[1]
    speakers = ["talk", *["a", "news", "Mr B"] * 2]
    assert result.state["said"] == [
        {"speaker": who, "content": text}
        for who, text in zip(speakers, [*said, "Mr_B 2"], strict=True)
    ]


def test_a_participant_sees_only_what_was_said_while_it_was_a_member(
    graph_chat, models
):
    talk = hub(
        llm("host"),
        members("enter", add="guest"),
        llm("both"),
        llm("guest"),
        members("leave", remove=["guest"]),
        llm("aside"),
        announcement="Welcome",
        rounds=2,
    )
    graph_chat(canvas(talk)).say()
    assert models.last("guest").shown == ["Hello", "both 1", "guest 1", "both 2"]
    assert "guest 1" in models.last("host").shown


def test_a_sub_agent_sees_what_its_parent_may(graph_chat, models):
    models.script(late=calling("transfer_to_agent", agent_name="aide"))
    talk = hub(llm("a"), members("enter", add="late"), llm("late", subAgents=["aide"]))
    graph_chat(canvas(talk, llm("aide"))).say()
    shown = models.last("aide").shown
    assert shown[0] == "Hello" and "a 1" not in shown


def test_a_removed_participant_no_longer_runs(graph_chat, models):
    group = seq(llm("b1"), llm("b2"), id_="b")
    talk = hub(llm("a"), group, members("out", remove="b"), rounds=2, outputKey="said")
    graph_chat(canvas(talk)).say()
    assert models.order == ["a", "b1", "b2", "a"]


@pytest.mark.parametrize("context", ["conversation", "previous", "auto"])
def test_nothing_said_inside_is_heard_outside(graph_chat, models, context):
    talk = hub(llm("a"), llm("b", key="kept"), announcement="Secret")
    after = llm("after", "Kept: {kept}", context=context)
    inside_map = each("[1]", llm("element", context="previous"))
    chat = graph_chat(canvas(seq(llm("before"), talk, par(after, inside_map))))
    chat.say()
    chat.say()
    assert models.last("after").instruction == "Kept: b 2"
    outside = [
        text
        for call in models.calls
        if call.agent not in ("a", "b")
        for text in call.messages
    ]
    assert not [text for text in outside if "Secret" in text or "a 1" in text]
    assert "a 1" not in models.last("a").shown


def test_its_output_joins_the_conversation_as_one_reply(graph_chat, models):
    talk = hub(
        llm("a"),
        llm("b", key="verdict"),
        output="[verdict, len(said)]",
        outputKey="said",
    )
    graph_chat(canvas(seq(talk, llm("after")))).say()
    assert models.last("after").shown == ["Hello", '["b 1", 2]']


@pytest.mark.parametrize("last", [exiting("b"), node("b", "end")])
def test_a_hub_that_is_left_early_gives_its_transcript(graph_chat, models, last):
    models.script(b=EXIT)
    result = graph_chat(canvas(hub(llm("a"), last, llm("c"), rounds=5))).say()
    assert json.loads(result.output) == [{"speaker": "a", "content": "a 1"}]


def test_until_and_its_bound(graph_chat, models):
    chat = graph_chat(
        canvas(hub(llm("a", key="vote"), until="vote == 'yes'"), maxVisits=3)
    )
    models.script(a=["no", "Yes."])
    chat.say()
    assert models.order == ["a", "a"]
    with pytest.raises(Exception, match="talk.* failed.*after 3 rounds"):
        chat.say()


def test_a_nested_hub_starts_afresh_and_hides_its_messages_from_the_outer_one(
    graph_chat, models
):
    inner = hub(llm("x"), llm("y"), members("out", remove="x"), id_="inner")
    graph_chat(canvas(hub(llm("a"), inner, rounds=2))).say()
    assert models.last("y").shown == ["Hello", "a 1", "a 2", "x 2"]
    assert models.last("a").shown[:-1] == ["Hello", "a 1"]


def test_hubs_side_by_side_in_a_loop(graph_chat, models):
    models.script(a=Reply("a 1", delay=0.1))
    sides = (
        hub(llm("a"), llm("b"), id_="one", output="1"),
        hub(llm("c"), id_="two", output="2"),
    )
    graph_chat(canvas(loop(par(*sides), maxIterations=2))).say()
    assert models.last("b").shown == ["Hello", "1", "2", "a 2"]


def test_a_person_takes_part_and_membership_outlasts_the_pause(graph_chat, models):
    vote = if_("answer == 'out'", members("out", remove="a"))
    chat = graph_chat(
        canvas(hub(llm("a"), human("me", "Well?", "answer"), vote, llm("b"), rounds=2))
    )
    chat.say()
    chat.answer("me", "out")
    chat.answer("me", "fine")
    assert models.order == ["a", "b", "b"]
    assert models.last("b").shown == [
        "Hello",
        "a 1",
        "Well?",
        "out",
        "b 1",
        "Well?",
        "fine",
    ]


def test_a_hub_that_is_retried_forgets_the_failed_attempt(graph_chat, models):
    models.script(b=Reply(status=400))
    result = graph_chat(
        canvas(hub(llm("a"), llm("b"), announcement="Hi", retry=2, outputKey="said"))
    ).say()
    assert [entry["content"] for entry in result.state["said"]] == ["Hi", "a 2", "b 2"]
