"""Tests what the two roles of a role-play are shown, and what its output is."""

import pytest

from canvasc.shim.core.loose import declares

from ..support.canvases import canvas, each, llm, roleplay, seq
from ..support.model_server import calling


def test_the_task_is_specified_and_planned_and_the_roles_take_turns(graph_chat, models):
    models.script(pair_user=["Draft it", "Cut it", "**TASK_DONE**"])
    pair = roleplay(
        task="Write on {topic}", specifyTask=True, planTask=True, outputKey="text"
    )
    drawn = canvas(seq(llm("before", key="topic"), pair, llm("after")))
    result = graph_chat(drawn).say()
    assert models.last("pair_specifier").instruction.endswith("Write on before 1")
    assert models.last("pair_planner").instruction.endswith(
        "The task:\npair_specifier 1"
    )
    for role in ("pair_user", "pair_assistant"):
        assert (
            "pair_specifier 1\n\nThe plan:\npair_planner 1"
            in models.last(role).instruction
        )
        assert models.last(role).shown[:2] == ["Hello", "before 1"]
    assert models.last("pair_assistant").turns[2:] == [
        ("user", "Draft it"),
        ("model", "pair_assistant 1"),
        ("user", "Cut it"),
    ]
    assert models.last("pair_user").turns[2:] == [
        ("model", "Draft it"),
        ("user", "pair_assistant 1"),
        ("model", "Cut it"),
        ("user", "pair_assistant 2"),
    ]
    assert models.last("after").shown == ["Hello", "before 1", "pair_assistant 2"]
    assert result.state.keys() == {"topic", "text", "text_transcript"}
    assert result.state["text"] == "pair_assistant 2"
    assert [message["speaker"] for message in result.state["text_transcript"]] == [
        "Editor",
        "Writer",
    ] * 2 + ["Editor"]


def test_max_turns_ends_it_and_the_assistant_cannot(graph_chat, models):
    models.script(pair_assistant="TASK_DONE")
    result = graph_chat(canvas(roleplay(maxTurns=2))).say()
    assert models.order == ["pair_user", "pair_assistant"] * 2
    assert result.output == "pair_assistant 2"


def test_there_is_a_result_even_if_the_signal_comes_first(graph_chat, models):
    models.script(pair_user=["FERTIG"] * 2)
    assert (
        graph_chat(canvas(roleplay(doneSignal="FERTIG"))).say().output
        == "pair_assistant 1"
    )


def test_a_canvas_words_the_prompts_and_its_text_stays_text(graph_chat, models):
    pair = roleplay(
        userRole='A {b} $c "d" \\', userInstruction="Be {tone}. $user", maxTurns=1
    )
    graph_chat(canvas(pair, inputs={"tone": {"default": "curt"}})).say("Use {tone}")
    assert models.last("pair_user").instruction.startswith(
        'Be curt. $user\n\nYour role: A {b} $c "d" \\\nYour partner\'s role: Writer\n\nThe task:\nUse {tone}'
    )


def test_in_a_map_and_as_a_tool(graph_chat, models):
    models.script(boss=calling("helper", request="A poem"))
    inner = each(
        "['x', 'y']",
        roleplay(task="On {item}", maxTurns=1),
        maxConcurrency=1,
        outputKey="all",
    )
    drawn = canvas(
        seq(inner, llm("boss", tools=["agent:helper"])), roleplay("helper", maxTurns=1)
    )
    assert graph_chat(drawn).say().state == {
        "all": ["pair_assistant 1", "pair_assistant 2"]
    }
    assert models.last("pair_assistant").instruction.endswith("On y")
    assert models.last("helper_2_assistant").instruction.endswith("A poem")
    assert models.last("boss").results == [{"result": "helper_2_assistant 1"}]


@pytest.mark.parametrize(
    "text",
    [
        "TASK_DONE",
        "<TASK_DONE>",
        "Good, TASK\\_DONE.",
        "It is fine TASK_DONE",
        "Good.\n\nTASK_DONE\n\nThanks",
        "TASK_DONE - thanks",
        "It is complete: TASK_DONE.",
        "Perfect. TASK_DONE Thanks!",
    ],
)
def test_the_signal_as_models_give_it(text):
    assert declares(text, "TASK_DONE")


@pytest.mark.parametrize(
    "text",
    [
        "Fix it, and I will say TASK_DONE.",
        "Not TASK_DONE yet",
        "NOTASK_DONE",
        "task done?",
        "Are we TASK_DONE?",
        'When it is fixed I will reply "TASK_DONE"',
        "TASK_DONE is what I will say",
    ],
)
def test_a_mention_is_not_the_signal(text):
    assert not declares(text, "TASK_DONE")
