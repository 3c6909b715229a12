"""Tests how loops end, and which reply is their output."""

import pytest
from google.adk.agents.run_config import RunConfig, StreamingMode

from ..support.canvases import (
    assign,
    canvas,
    edge,
    exiting,
    if_,
    llm,
    loop,
    node,
    par,
    seq,
)
from ..support.model_server import EXIT, Reply


def test_a_loop_without_settings_runs_three_rounds(run, models):
    run(canvas(seq(loop(llm("a")), llm("b"))))
    assert models.order == ["a", "a", "a", "b"]


def test_until_is_tested_after_each_round_and_the_judge_is_not_the_output(run, models):
    models.script(judge=["no", "**Yes.**\n"])
    result = run(
        canvas(loop(llm("draft"), llm("judge", key="ok"), until="ok == 'yes'"))
    )
    assert models.order == ["draft", "judge"] * 2
    assert result.output == "draft 2"


@pytest.mark.parametrize(("start", "rounds"), [(9, 0), (1, 2)])
def test_while_is_tested_before_each_round(run, models, start, rounds):
    models.script(a=["3", "7."])
    drawn = canvas(
        loop(llm("a", key="n"), while_="n < 5"), inputs={"n": {"type": "integer"}}
    )
    run(drawn, n=start)
    assert len(models.calls) == rounds


def test_max_iterations_goes_on_but_max_visits_fails(run, models):
    body = llm("a", key="ok")
    run(canvas(seq(loop(body, until="ok == 'yes'", maxIterations=2), llm("b"))))
    assert models.order == ["a", "a", "b"]
    models.reset()
    with pytest.raises(Exception, match="again failed.*after 4 rounds"):
        run(canvas(loop(body, until="ok == 'yes'"), maxVisits=4))
    assert len(models.calls) == 4


def test_an_exit_leaves_the_innermost_loop_and_skips_the_rest_of_its_round(run, models):
    models.script(a=[EXIT, EXIT])
    inner = loop(seq(exiting("a"), llm("skipped"), id_="s"), llm("too"), id_="inner")
    run(canvas(seq(loop(inner, llm("b"), maxIterations=2), llm("c"))))
    assert models.order == ["a", "b", "a", "b", "c"]


@pytest.mark.parametrize("leaver", [exiting("a"), node("a", "exit")])
def test_an_exit_in_a_fan_out_lets_its_siblings_finish(run, models, leaver):
    models.script(a=EXIT, slow=Reply("done", delay=0.2))
    fan = par(leaver, seq(llm("slow"), llm("late", key="x"), id_="s"))
    result = run(canvas(seq(loop(fan, llm("skipped")), llm("after", "{x}"))))
    assert [name for name in models.order if name != "a"] == ["slow", "late", "after"]
    assert result.state == {"x": "late 1"}


@pytest.mark.parametrize("mode", [StreamingMode.NONE, StreamingMode.SSE])
def test_text_beside_exit_loop_is_not_stored(chat, models, mode):
    models.script(a=["The draft", Reply("Looks good to me", tool="exit_loop")])
    result = chat(canvas(loop(exiting("a", key="x")))).say(
        run_config=RunConfig(streaming_mode=mode)
    )
    assert (result.state, result.output) == ({"x": "The draft"}, "The draft")


def test_the_draft_is_the_output_when_a_critic_exits(run, models):
    models.script(critic=["Shorter", EXIT])
    result = run(canvas(loop(llm("writer"), exiting("critic"))))
    assert result.output == "writer 2"


def test_exit_when(run, models):
    models.script(judge=["2", "9"])
    stop = node("stop", "exit", when="score > 7")
    result = run(canvas(loop(llm("a"), llm("judge", key="score"), stop, llm("fix"))))
    assert models.order == ["a", "judge", "fix", "a", "judge"]
    assert result.output == "a 2"


@pytest.mark.parametrize(
    "stop", [node("stop", "end"), node("stop", "exit", scope="workflow")]
)
def test_ending_the_workflow_from_deep_inside(run, models, stop):
    fan = par(if_("true", stop), llm("sibling"))
    inner = loop(llm("a"), fan, llm("no1"), id_="inner")
    result = run(canvas(seq(loop(inner, llm("no2")), llm("no3")), output="'ended'"))
    assert models.order == ["a", "sibling"]
    assert result.output == "ended"


def test_a_branch_to_the_node_after_a_loop_leaves_it(run, models):
    models.script(judge=["no", "yes"])
    drawn = canvas(
        seq(loop(llm("judge", key="ok"), if_("ok == 'yes'"), llm("fix")), llm("after")),
        edges=[edge("choice", "after", "yes"), edge("choice", "fix", "no")],
    )
    run(drawn)
    assert models.order == ["judge", "fix", "judge", "after"]


def test_a_loop_of_steps_alone_is_bounded(run):
    with pytest.raises(Exception, match="25 rounds"):
        run(canvas(loop(assign("a", x=1), while_="true")))


@pytest.mark.parametrize(
    "model", ["openai/gpt-4o", "ollama/llama3.2", "anthropic/claude-haiku-4-5"]
)
def test_exit_loop_is_offered_through_litellm(run, models, model):
    run(canvas(loop(exiting("a", modelConfig={"model": model}), maxIterations=1)))
    assert "exit_loop" in str(models.last("a").body["tools"])
    assert "mcp" not in str(models.last("a").body)


def test_a_model_behind_litellm_leaves_its_loop(run, models):
    models.script(a=["Draft", Reply("Fine", tool="exit_loop")])
    result = run(
        canvas(loop(exiting("a", key="x", modelConfig={"model": "openai/gpt-4o"})))
    )
    assert (result.state, len(models.calls)) == ({"x": "Draft"}, 2)


DRAFT, JUDGE = llm("draft", key="text"), llm("judge", key="ok")


@pytest.mark.parametrize(
    "root",
    [
        loop(
            DRAFT,
            JUDGE,
            if_("ok == 'yes'", seq(assign("s", n=1), node("stop", "exit"))),
        ),
        loop(DRAFT, seq(JUDGE, node("stop", "exit", when="ok == 'yes'"))),
        loop(
            DRAFT, JUDGE, llm("too", key="k"), until="ok == 'yes' and len(text + k) > 1"
        ),
    ],
)
def test_the_judge_is_not_the_output_however_it_is_consulted(run, models, root):
    models.script(judge="yes")
    assert run(canvas(root)).output == "draft 1"


def test_the_judge_is_not_the_output_when_the_workflow_ends_in_the_loop(run):
    stop = node("stop", "exit", scope="workflow", when="verdict == 'critic 1'")
    rounds = loop(
        llm("writer"), llm("critic", key="verdict"), stop, until="verdict == 'good'"
    )
    assert run(canvas(rounds)).output == "writer 1"
