"""Tests how a run handles a model's errors and invalid replies."""

import sys

import pytest
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models import BaseLlm

from canvasc.shim.core.agent_tree import walk

from ..support.canvases import canvas, exiting, llm, loop, record, seq
from ..support.model_server import Reply

GEMINI, OPENAI = {}, {"model": "openai/gpt-4.1-mini"}
both_clients = pytest.mark.parametrize(
    "model", [GEMINI, OPENAI], ids=["gemini", "openai"]
)


def two_steps(model, **config):
    first = llm("first", key="x", label="First Step", modelConfig=model, **config)
    return canvas(seq(first, llm("second")))


@pytest.fixture
def impatient_chat(chat):
    def open_chat(drawn):
        talk = chat(drawn)
        sys.modules[f"{talk.module.__package__}._shim.llm.retry"].BACK_OFF = (0.01,) * 4
        return talk

    return open_chat


@both_clients
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(finish="SAFETY"), "SAFETY"),
        (Reply("Partly", finish="SAFETY"), "SAFETY"),
        (Reply(""), "empty"),
        (Reply(" \n"), "empty"),
        (Reply("Cut sh", finish="MAX_TOKENS"), "cut short"),
        (Reply(status=400), "scripted"),
    ],
)
def test_a_bad_reply_stops_the_run(run, models, model, reply, cause):
    models.script(First_Step=reply)
    with pytest.raises(
        Exception, match=rf"(?s)First Step \(node 'first'\) failed.*{cause}"
    ):
        run(two_steps(model))
    assert models.order == ["First_Step"]


@pytest.mark.parametrize(
    "reply", [Reply(finish="SAFETY"), Reply("Cut sh", finish="MAX_TOKENS")]
)
def test_a_bad_streamed_reply_stops_the_run(chat, models, reply):
    models.script(First_Step=reply)
    with pytest.raises(Exception, match=reply.finish):
        chat(two_steps(GEMINI)).say(
            run_config=RunConfig(streaming_mode=StreamingMode.SSE)
        )


@both_clients
def test_a_node_that_set_max_tokens_accepts_a_short_reply(run, models, model):
    models.script(First_Step=Reply("Cut sh", finish="MAX_TOKENS"))
    assert run(two_steps(model | {"maxTokens": 2})).state == {"x": "Cut sh"}


@both_clients
def test_rate_limits_and_server_errors_are_retried(impatient_chat, models, model):
    models.script(First_Step=[Reply(status=429), Reply(status=503), "At last"])
    assert impatient_chat(two_steps(model)).say().state == {"x": "At last"}


@both_clients
def test_retries_end(impatient_chat, models, model):
    models.script(First_Step=[Reply(status=500)] * 30)
    with pytest.raises(Exception, match="First Step .* failed"):
        impatient_chat(two_steps(model)).say()
    assert len(models.calls) == 5


@both_clients
def test_a_reply_that_breaks_its_schema_is_sent_back_once(run, models, model):
    drawn = two_steps(model, outputSchema=record(n="integer"))
    models.script(First_Step=[{"n": "many"}, '```json\n{"n": 2}\n```'])
    assert run(drawn).state == {"x": {"n": 2}}
    assert "n: Input should be a valid integer" in models.last("First_Step").shown[-1]
    models.script(First_Step=["No", "Still no"])
    with pytest.raises(Exception, match="broke the outputSchema twice.*Still no"):
        run(drawn)


@pytest.mark.parametrize("name", ["gemini-2.5-flash", "gemini-3.5-flash"])
def test_a_schema_together_with_a_tool(run, models, name):
    worker = exiting(
        "a", key="x", outputSchema=record(n="integer"), modelConfig={"model": name}
    )
    drawn = canvas(loop(worker, maxIterations=1))
    answer = Reply(tool="set_model_response", arguments={"n": 1})
    models.script(a=answer)
    result = run(drawn)
    assert (result.state, result.output) == ({"x": {"n": 1}}, '{"n": 1}')
    models.script(a=[Reply(tool="set_model_response", arguments={"n": "many"})] * 9)
    with pytest.raises(Exception, match="outputSchema twice"):
        run(drawn)
    assert len(models.calls) == 3


def test_tool_rounds_are_bounded(run, models):
    models.script(a=[Reply(tool="no_such_tool")] * 40)
    with pytest.raises(Exception, match="called tools 25 times"):
        run(canvas(loop(exiting("a"))))


def test_a_model_is_told_to_answer_after_its_rounds_of_tool_calls(run, models):
    models.script(a=[Reply(tool="no_such_tool")] * 2 + ["Done."])
    result = run(canvas(llm("a", tools=["load_artifacts"], maxToolRounds=2)))
    settings = [call.body.get("toolConfig") for call in models.calls]
    assert settings == [None, None, {"functionCallingConfig": {"mode": "NONE"}}]
    assert result.said == ["Done."]


RICH_SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "$defs": {"Point": record(x={"type": "number", "exclusiveMinimum": 0})},
    "properties": {
        "class": {"enum": [1, 2, 2.5]},
        "first name": {
            "type": "string",
            "pattern": "^(?!x)",
            "description": 'A "name"',
        },
        "kind": {"const": "k"},
        "Point": {"$ref": "#/$defs/Point"},
        "path": {"type": "array", "items": {"$ref": "#/$defs/Point"}, "maxItems": 2.0},
        "json": {"anyOf": [{"type": "integer", "minimum": 0.5}, {"type": "string"}]},
        "model_config": {"type": "object", "additionalProperties": {"type": "boolean"}},
        "str": {"type": "string", "default": "unsaid"},
        "_private": {},
        "extra": {
            "type": "object",
            "properties": {"a": {}},
            "additionalProperties": True,
        },
    },
    "required": ["class", "first name", "Point"],
}


@both_clients
def test_a_schema_with_awkward_names_and_limits(run, models, model):
    value = {
        "class": 2,
        "first name": "Ann",
        "kind": "k",
        "Point": {"x": 1.5},
        "path": [{"x": 2.5}],
        "json": 1,
        "model_config": {"on": True},
        "_private": [1],
        "extra": {"a": 1, "b": 2},
    }
    models.script(First_Step=[value | {"first name": "xavier"}, value])
    result = run(two_steps(model, outputSchema=RICH_SCHEMA))
    assert result.state == {"x": value | {"str": "unsaid"}}
    assert "first name" in str(models.calls[0].body)


@pytest.mark.parametrize(
    "reply", ['{"n": true, "f": 1}', '{"n": "1", "f": 1}', '{"n": 1, "f": NaN}']
)
def test_a_schemas_types_are_json_schemas(run, models, reply):
    models.script(First_Step=[reply, '{"n": 8.0, "f": 1}'])
    result = run(two_steps(GEMINI, outputSchema=record(n="integer", f="number")))
    assert result.state == {"x": {"n": 8, "f": 1}}


def test_a_model_that_sends_nothing_stops_the_run(chat):
    class Mute(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            for response in ():
                yield response

    talk = chat(two_steps(GEMINI))
    for agent in walk(talk.module.root_agent):
        if agent.name == "First_Step":
            agent.model = Mute(model="mute")
    with pytest.raises(
        Exception, match="First Step .* failed: the model's reply was empty"
    ):
        talk.say()
