"""Tests what a workforce's models are shown, and how it handles a failure."""

import json

import pytest

from ..support.canvases import canvas, llm, node, par, plan, roleplay, seq, workforce
from ..support.model_server import Reply, calling

FAILS = Reply(status=400)
STEPS = {
    "s.py": """
import asyncio

arrived = 0

async def meet(state):
    global arrived
    arrived += 1
    async with asyncio.timeout(5):
        while arrived < 2:
            await asyncio.sleep(0.01)
    return {"result": state["user_input"].splitlines()[1]}

def look_up(word: str) -> str:
    "Looks a word up."
    return word.upper()
"""
}


def to(*workers):
    return [{"worker": worker, "instruction": "Be a poet."} for worker in workers]


def team(**config):
    return workforce(
        llm("a", description="Adds"),
        llm("b", description="Bakes"),
        outputKey="done",
        **config,
    )


def test_subtasks_get_their_inputs_and_the_composer_all_results(graph_chat, models):
    models.script(
        team_planner=plan(last="a first", first="a", other="b"),
        team_coordinator=to("a", "b", "b"),
    )
    drawn = canvas(
        seq(
            llm("before", key="dish"),
            team(task="Make {dish}", maxConcurrency=1),
            llm("after"),
        )
    )
    result = graph_chat(drawn).say()
    assert models.last("team_planner").instruction.endswith(
        "- a: Adds\n- b: Bakes\n\nThe task:\nMake before 1"
    )
    assert models.last("team_coordinator").instruction.endswith(
        "Bakes\n\nThe planner suggests: a"
    )
    *earlier, brief = models.last("b").messages
    assert len(earlier) == 2 and models.last("team_coordinator").messages[-1] == brief
    assert "Do last" in brief and "Make before 1" in brief and "b 1" not in brief
    assert brief.endswith(
        "Do first\n[a] said:\n<<<BEGIN_QUOTED_AGENT_CONTENT>>>\na 1\n<<<END_QUOTED_AGENT_CONTENT>>>"
    )
    *earlier, results = models.last("team_composer").messages
    assert len(earlier) == 2 and all(
        f">\n{text}\n<" in results for text in ("a 1", "b 1", "b 2")
    )
    assert models.last("after").shown == ["Hello", "before 1", "team_composer 1"]
    assert result.state.keys() == {"dish", "done", "done_subtasks"}
    assert [
        (s["id"], s["worker"], s["status"], s["result"])
        for s in result.state["done_subtasks"]
    ] == [
        ("last", "b", "done", "b 2"),
        ("first", "a", "done", "a 1"),
        ("other", "b", "done", "b 1"),
    ]


def test_independent_subtasks_run_at_the_same_time(graph_chat, models):
    models.script(
        team_planner=plan(x="meet", y="meet"), team_coordinator=to("meet", "meet")
    )
    result = graph_chat(
        canvas(workforce(node("meet", "custom", function="s.py:meet"))), STEPS
    ).say()
    assert [subtask["result"] for subtask in result.state["team_subtasks"]] == [
        "Do x",
        "Do y",
    ]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (plan(x="ghost"), "not 'ghost'"),
        (plan(x="a y", y="a x"), "cycle: 'x' -> 'y' -> 'x'"),
        (plan(x="a z"), "'x' depends on 'z', which is no subtask"),
        ({"subtasks": plan(x="a")["subtasks"] * 2}, "the same id"),
    ],
)
def test_a_bad_plan_goes_back_with_the_reason(graph_chat, models, bad, reason):
    models.script(
        team_planner=[bad, bad, plan(x="a"), bad, bad, bad], team_coordinator=to("a")
    )
    chat = graph_chat(canvas(team()))
    assert chat.say().output == "team_composer 1"
    *_, rejected, complaint = models.last("team_planner").messages
    assert json.loads(rejected) == bad and reason in complaint
    with pytest.raises(Exception, match=f"^team failed: .* three times: .*{reason}"):
        chat.say()


@pytest.mark.parametrize(
    ("choice", "third"),
    [("b", "b"), ("new worker", "team_new_worker"), ("a", "team_new_worker")],
)
def test_a_failed_subtask_is_retried_and_then_given_to_another(
    graph_chat, models, choice, third
):
    models.script(
        team_planner=plan(x="a"),
        team_coordinator=to("a"),
        a=[FAILS] * 2,
        team_reassigner=to(choice),
    )
    (subtask,) = graph_chat(canvas(team())).say().state["done_subtasks"]
    assert models.order[2:] == ["a", "a", "team_reassigner", third, "team_composer"]
    assert models.last("team_reassigner").instruction.count('"error": "a failed') == 2
    assert models.last(third).messages == models.last("a").messages
    assert models.last(third).instruction.endswith(
        "Go." if third == "b" else "Be a poet."
    )
    assert (subtask["result"], len(subtask["failures"])) == (f"{third} 1", 2)
    assert subtask["worker"] == ("b" if third == "b" else "new worker")


@pytest.mark.parametrize("attempts", [1, 2, 3])
def test_after_the_last_attempt_the_run_says_which_subtask_and_why(
    graph_chat, models, attempts
):
    models.script(
        team_planner=plan(x="a", y="b x"),
        team_coordinator=to("a"),
        team_reassigner=to("b"),
        a=[FAILS] * 2,
        b=FAILS,
    )
    with pytest.raises(
        Exception,
        match=r"^team failed: on subtask `x` \(Do x\), (in the last of . attempts )?. failed: .*400",
    ):
        graph_chat(canvas(team(maxAttempts=attempts))).say()
    assert [name for name in models.order if len(name) == 1] == ["a", "a", "b"][
        :attempts
    ]


def test_a_worker_hears_nothing_of_a_failed_attempt(graph_chat, models):
    models.script(
        team_planner=plan(x="both"), team_coordinator=to("both"), second=FAILS
    )
    worker = seq(llm("first", context="previous"), llm("second"), id_="both")
    result = graph_chat(canvas(workforce(worker))).say()
    _, brief, heard = models.last("second").shown
    assert (models.last("first").shown, heard) == ([brief], "first 2")
    assert result.state["team_subtasks"][0]["result"] == "second 2"


def test_workers_with_tools_role_plays_and_workforces(graph_chat, models):
    models.script(
        team_planner=plan(x="finder", y="pair x", z="inner y"),
        team_coordinator=to("finder", "pair", "inner"),
        finder=calling("look_up", word="tea"),
        inner_planner=plan(p="deep"),
        inner_coordinator=to("deep"),
        deep=FAILS,
    )
    workers = (
        llm("finder", tools=["s.py:look_up"]),
        roleplay(maxTurns=1),
        workforce(llm("deep", "In {tongue}"), id_="inner"),
    )
    drawn = canvas(workforce(*workers), inputs={"tongue": {"default": "Urdu"}})
    subtasks = graph_chat(drawn, STEPS).say().state["team_subtasks"]
    assert [subtask["result"] for subtask in subtasks] == [
        "finder 2",
        "pair_assistant 1",
        "inner_composer 1",
    ]
    assert models.last("finder").results == [{"result": "TEA"}]
    assert "Do y" in models.last("pair_user").instruction
    assert "pair_assistant 1" in models.last("inner_planner").instruction
    assert models.last("deep").instruction == "In Urdu"
    assert [subtask["failures"] for subtask in subtasks] == [[]] * 3


def test_its_own_error_key_and_prompts_beside_another_branch(graph_chat, models):
    models.script(team_planner=plan(x="a"), team_coordinator=to("a"), a=FAILS)
    own = team(
        maxAttempts=1,
        errorKey="why",
        plannerInstruction="Split it.",
        coordinatorInstruction="Pick.",
    )
    assert (
        "on subtask `x`"
        in graph_chat(canvas(par(own, llm("beside")))).say().state["why"]
    )
    assert models.last("team_planner").instruction.startswith(
        "Split it.\n\nThe workers:"
    )
    assert models.last("team_coordinator").instruction.startswith(
        "Pick.\n\nThe workers:"
    )
