"""Tests what a node's reply is made of, and which text the user is shown."""

import asyncio
import json

import pytest
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Part

from ..differential.twins import FILES
from ..support.canvases import (
    arrows,
    assign,
    canvas,
    each,
    edge,
    if_,
    llm,
    loop,
    node,
    par,
    record,
    seq,
)
from ..support.model_server import Reply, calling
from ..support.running import import_package

STREAMING = RunConfig(streaming_mode=StreamingMode.SSE)
PICTURE = Part.from_bytes(data=b"\x89PNG fake", mime_type="image/png")
SCORE = record(score="integer")
OWN_CODE = """
from google.adk.agents import LlmAgent

def count(state):
    return {"result": "a step's note"}

class Own(LlmAgent):
    model: str = "gemini-3.5-flash"
"""
FILES = FILES | {"own.py": OWN_CODE}


def using(*names):
    return [f"tools.py:{name}" for name in names]


SHAPES = {
    "sequence": (canvas(seq(llm("a"), llm("z"))), "z 1", True),
    "silent tail": (
        canvas(seq(llm("z"), assign("s", x="1"), node("e", "end"))),
        "z 1",
        True,
    ),
    "branch": (canvas(seq(llm("a"), if_("true", llm("z"), llm("y")))), "z 1", True),
    "early end": (
        canvas(seq(if_("true", seq(llm("z"), node("e", "end"), id_="s")), llm("y"))),
        "z 1",
        True,
    ),
    "after a join": (
        canvas(*map(llm, "abcz"), edges=arrows("a>b a>c b>z c>z")),
        "z 1",
        True,
    ),
    "output key": (canvas(seq(llm("z", key="x"), llm("a")), output="x"), "z 1", True),
    "output formula": (canvas(llm("z", key="x"), output="x.upper()"), "Z 1", False),
    "loop": (canvas(loop(llm("z"), maxIterations=2)), "z 2", False),
    "fan-out": (canvas(par(llm("a"), llm("z"))), '["a 1", "z 1"]', False),
    "two ends": (
        canvas(*map(llm, "abz"), edges=arrows("a>b a>z")),
        '["b 1", "z 1"]',
        False,
    ),
    "may be last": (canvas(seq(llm("z"), if_("false", llm("a")))), "z 1", False),
    "may fail": (canvas(seq(llm("a"), llm("z", errorKey="e"))), "z 1", False),
    "map": (canvas(each("[1]", llm("z"))), '["z 1"]', False),
    "step": (
        canvas(seq(llm("a"), node("z", "custom", function="own.py:count"))),
        "a step's note",
        False,
    ),
    "step at the root": (
        canvas(node("z", "custom", function="own.py:count")),
        "a step's note",
        False,
    ),
    "own agent inside": (
        canvas(seq(node("a", "custom", agentClass="own.py:Own"), llm("z"))),
        "z 1",
        True,
    ),
    "own agent last": (
        canvas(seq(llm("a"), node("z", "custom", agentClass="own.py:Own"))),
        "z 1",
        True,
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_user_is_told_the_reply_once_and_nothing_else(chat, shape):
    drawn, reply, streams = SHAPES[shape]
    result = chat(drawn, FILES).say(run_config=STREAMING)
    assert result.said == [reply]
    if result.pieces is not None:
        assert result.pieces == (["z ", "1"] if streams else [])


def test_a_hand_written_agent_is_shown_the_hidden_replies(run, models):
    run(SHAPES["own agent last"][0], FILES)
    assert models.last("z").shown == ["Hello", "a 1"]


def test_text_that_a_schema_may_refuse_does_not_stream(chat, models):
    models.script(a=["no JSON here", {"score": 1}])
    result = chat(canvas(llm("a", outputSchema=SCORE))).say(run_config=STREAMING)
    assert (result.said, result.pieces or []) == (['{"score": 1}'], [])


def test_a_visible_reply_that_is_the_output_is_not_said_again(run):
    drawn = canvas(loop(llm("a", visible=True), maxIterations=2))
    assert run(drawn).said == ["a 1", "a 2"]


def test_the_announced_output_stays_out_of_later_prompts(chat, models):
    talk = chat(canvas(par(llm("a"), llm("b"))))
    first = talk.say()
    talk.say("More")
    assert models.last("a").shown == ["Hello", "a 1", "b 1", "More"]
    # Vertex AI's sessions do not keep this field.
    assert not any(
        p.part_metadata for e in first.events if e.content for p in e.content.parts
    )


def test_the_result_of_a_tool_that_ends_the_node_is_its_reply(run, models):
    models.script(a=Reply(calls=[("refund", {"amount": 1}), ("search", {})]))
    finder = llm("a", key="rows", tools=using("search", "refund"))
    result = run(
        canvas(seq(llm("plan"), finder, llm("z", "{rows.rows}", context="previous"))),
        FILES,
    )
    assert result.state == {"rows": {"rows": [1, 2]}}
    assert (models.last("z").instruction, models.last("z").shown) == (
        "[1, 2]",
        ['{"rows": [1, 2]}'],
    )


def test_a_report_beside_a_call_is_the_reply_if_nothing_follows(run, models):
    models.script(a=[Reply("The report.", "refund", {"amount": 1}), "", "", ""])
    result = run(canvas(seq(llm("a", key="x", tools=using("refund")), llm("z"))), FILES)
    assert (result.state, models.last("z").shown) == (
        {"x": "The report."},
        ["Hello", "The report."],
    )


def test_a_node_that_fails_after_some_text_has_written_and_said_nothing(run, models):
    models.script(a=[Reply("Half.", "refund", {"amount": 1}), Reply(status=400)])
    first = llm("a", key="x", tools=using("refund"), errorKey="error")
    result = run(canvas(seq(first, llm("z"))), FILES)
    assert list(result.state) == ["error"] and models.last("z").shown == ["Hello"]


def test_a_malformed_call_is_asked_for_again_but_not_for_ever(run, models):
    malformed = Reply(finish="MALFORMED_FUNCTION_CALL")
    drawn = canvas(llm("a", tools=using("refund")))
    models.script(
        a=[malformed, calling("refund", amount=1), malformed, malformed, "Paid."]
    )
    assert run(drawn, FILES).said == ["Paid."]
    assert models.last("a").results == [{"result": "paid"}]
    models.script(a=[malformed] * 3)
    with pytest.raises(Exception, match="malformed tool call.*3 times in a row"):
        run(drawn, FILES)


@pytest.mark.parametrize("is_last", [True, False])
def test_what_after_agent_adds_comes_after_the_reply(run, models, is_last):
    advice = llm("a", key="x", callbacks={"afterAgent": using("footer")})
    result = run(canvas(advice if is_last else loop(advice, maxIterations=1)), FILES)
    assert "\n\n".join(result.said) == "a 1\n\nNot legal advice."
    assert result.state == {"x": "a 1"}


def test_a_model_that_calls_a_node_gets_all_of_its_reply(run, models):
    models.script(
        a=calling("b", request="it"), b=[Reply("One.", "refund", {"amount": 1}), "Two."]
    )
    run(canvas(llm("a", tools=["agent:b"]), llm("b", tools=using("refund"))), FILES)
    assert models.last("a").results == [{"result": "One.\n\nTwo."}]


@pytest.mark.parametrize("tool", ["add_item", "add_item_later"])
def test_parallel_calls_lose_no_write(run, models, tool):
    models.script(a=Reply(calls=[(tool, {"item": item}) for item in "abc"]))
    result = run(canvas(llm("a", tools=using(tool), outputs=["cart"])), FILES)
    assert result.state == {"cart": ["a", "b", "c"]}


@pytest.mark.parametrize(
    "config",
    [
        {"input": "Describe it."},
        *({"context": c} for c in ("previous", "request", "auto")),
    ],
    ids=str,
)
def test_an_attachment_reaches_a_model_whatever_it_is_shown(chat, models, config):
    chat(canvas(seq(llm("a"), llm("b", **config)))).say([Part(text="This?"), PICTURE])
    assert [attachment.data for attachment in models.last("b").attachments] == [
        b"\x89PNG fake"
    ]


@pytest.mark.parametrize(
    "drawn",
    [canvas(llm("a", key="x")), canvas(loop(llm("a", key="x"), maxIterations=1))],
)
def test_an_image_is_a_reply(run, models, drawn):
    models.script(a=Reply(image=b"\x89PNG fake"))
    result = run(drawn)
    parts = [
        p for e in result.events if e.content for p in e.content.parts if not p.thought
    ]
    assert [p.inline_data.data for p in parts if p.inline_data] == [b"\x89PNG fake"]
    assert result.state == {"x": "[image/png, 9 bytes]"}


@pytest.mark.parametrize(
    "reply",
    [
        'Here it is:\n```json\n{"score": 4}\n```',
        'As in\n```python\nprint(1)\n```\nthe score is\n```\n{"score": 4}\n```\nThanks.',
    ],
)
def test_json_in_a_fence_after_a_sentence(run, models, reply):
    models.script(a=reply)
    result = run(canvas(llm("a", key="x", outputSchema=SCORE)))
    assert (result.state, len(models.calls)) == ({"x": {"score": 4}}, 1)


def test_two_answers_in_fences_are_sent_back(run, models):
    models.script(a=['```\n{"score": 1}\n``` or ```\n{"score": 4}\n```', {"score": 2}])
    assert run(canvas(llm("a", key="x", outputSchema=SCORE))).state == {
        "x": {"score": 2}
    }


ROOTS = {
    "model": (canvas(llm("a", "In {tone}.")), "a 1"),
    "fan-out": (canvas(par(llm("a", "In {tone}."), llm("b"))), '["a 1", "b 1"]'),
    "answers": (
        canvas(
            seq(
                llm("a", "In {tone}.", key="k"),
                node("say", "answer", text="{k}!"),
                node("bye", "answer", text=" Bye."),
            )
        ),
        "a 1! Bye.",
    ),
    "judged loop": (
        canvas(
            loop(
                llm("a", "In {tone}."),
                llm("judge", key="j", outputSchema=SCORE),
                until="j.score > 0",
            )
        ),
        "a 1",
    ),
    "guard": (
        canvas(llm("a", "In {tone}."), llm("b"), edges=[edge("a", "b", when="false")]),
        "a 1",
    ),
}


@pytest.mark.parametrize("shape", ROOTS)
@pytest.mark.parametrize("how", ["agents", "workflow", "workflow as it is"])
def test_a_root_is_another_agents_tool(build, models, shape, how):
    drawn, output = ROOTS[shape]
    root = import_package(build(drawn | {"target": how.split()[0]})).root_agent
    tool = root if how.endswith("as it is") else AgentTool(root)
    models.script(boss=calling(root.name, request="Do it"), judge={"score": 1})
    boss = LlmAgent(
        name="boss", model="gemini-3.5-flash", instruction="Go.", tools=[tool]
    )

    async def converse():
        runner = InMemoryRunner(agent=boss)
        who = {"user_id": "u", "session_id": "s"}
        state = {"tone": "verse", "user_input": "the caller's"}
        await runner.session_service.create_session(
            app_name=runner.app_name, state=state, **who
        )
        await runner.run_debug("Hello", quiet=True, **who)
        return await runner.session_service.get_session(app_name=runner.app_name, **who)

    assert asyncio.run(converse()).state["user_input"] == "the caller's"
    assert (models.last("a").instruction, models.last("a").shown) == (
        "In verse.",
        ["Do it"],
    )
    assert models.last("boss").results == [{"result": output}]
    assert json.dumps(models.last("boss").parameters[root.name]).count("request") == 2
