"""Tests a model's tools and callbacks."""

from dataclasses import replace

import pytest

from ..support.canvases import canvas, llm, loop, par, record, seq
from ..support.model_server import Reply, calling

CODE = {
    "t.py": '''
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, Part

def add(a: int, b: int, tool_context):
    """Adds two numbers."""
    tool_context.state["total"] = tool_context.state.get("total", 0) + a + b
    return a + b

async def broken():
    raise ValueError("no stock")

def done(tool_context):
    tool_context.actions.escalate = tool_context.actions.skip_summarization = True

async def save(tool_context):
    await tool_context.save_artifact("note", Part(text="The code is 7"))

def said(text):
    return Content(role="model", parts=[Part(text=text)])

def shout(callback_context, llm_request):
    for content in llm_request.contents:
        content.parts[-1].text = content.parts[-1].text.upper()

def cached(ctx, request):
    return LlmResponse(content=said("From the cache"))

async def redact(llm_response, callback_context):
    text = llm_response.content.parts[0].text
    return LlmResponse(content=said(text.replace("secret", "***")))

def sorry(callback_context, llm_request, error):
    return LlmResponse(content=said("Sorry"))

def closed(callback_context):
    return said("Closed")

def double(tool, args, tool_context):
    args["a"] *= 2

def wrap(tool, args, tool_context, tool_response):
    return {"wrapped": tool_response}

def excuse(tool, args, tool_context, error):
    return {"error": str(error)}
'''
}
ADD = calling("add", a=1, b=2)


def adder(id_="a", **config):
    return llm(id_, tools=["t.py:add"], outputs=["total"], **config)


@pytest.mark.parametrize("model", ["gemini-3.5-flash", "openai/gpt-5"])
def test_a_function_is_called_and_its_outputs_are_read(run, models, model):
    models.script(a=[Reply("Let me add.", "add", {"a": 1, "b": 2}), ADD, "Six"])
    first = adder(key="answer", modelConfig={"model": model})
    result = run(canvas(seq(first, llm("b", "Total: {total}"))), CODE)
    assert models.last("a").results == [{"result": 3}] * 2
    assert (models.last("b").instruction, models.last("b").shown) == (
        "Total: 6",
        ["Hello", "Let me add.", "Six"],
    )
    assert result.state == {"total": 6, "answer": "Let me add.\n\nSix"}


def test_a_tool_finds_its_key_unset_in_the_next_turn(chat, models):
    models.script(a=[ADD, "ok"] * 2)
    talk = chat(canvas(adder()), CODE)
    assert [talk.say().state["total"] for _ in range(2)] == [3, 3]
    assert len(models.last("a").results) == 2


def test_an_output_that_no_tool_wrote_fails_its_reader(run):
    with pytest.raises(Exception, match="b failed: `total` is not set"):
        run(canvas(seq(adder(), llm("b", "{total}"))), CODE)


def test_a_tool_that_raises_is_named(run, models):
    models.script(a=calling("broken"))
    with pytest.raises(
        Exception, match="a failed: its tool `broken` raised ValueError: no stock"
    ):
        run(canvas(llm("a", tools=["t.py:broken"])), CODE)


def test_a_name_that_is_no_tool_goes_back_to_the_model(run, models):
    models.script(a=[calling("subtract"), "Oh"])
    assert run(canvas(adder()), CODE).output == "Oh"


def test_a_second_attempt_starts_without_the_firsts_calls(build, chat_with, models):
    models.script(a=[ADD, calling("broken"), ADD, "ok"])
    chat_with(
        build(canvas(llm("a", tools=["t.py:add", "t.py:broken"], retry=2)), CODE)
    ).say()
    assert [len(call.results) for call in models.calls] == [0, 1, 0, 1]


def test_a_tool_that_escalates_leaves_one_loop(run, models):
    models.script(a=[calling("done")] * 2)
    inner = loop(
        par(llm("a", tools=["t.py:done"]), llm("b")), llm("never"), id_="inner"
    )
    run(canvas(loop(inner, llm("c"), maxIterations=2)), CODE)
    assert sorted(models.order) == ["a", "a", "b", "b", "c", "c"]


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("openai/gpt-4o", Reply('{"n": 3, "sub-total": [{"ok": true}]}')),
        (
            "gemini-2.5-flash",
            calling("set_model_response", **{"n": 3, "sub-total": [{"ok": True}]}),
        ),
        ("gemini-2.5-flash", Reply('{"n": 3, "sub-total": [{"ok": true}]}')),
    ],
)
def test_a_schema_beside_tools(run, models, model, answer):
    models.script(a=[ADD, answer])
    parts = {"type": "array", "items": record(ok="boolean")}
    schema = record(n={"type": "integer", "minimum": 1}, **{"sub-total": parts})
    drawn = canvas(adder(key="sum", outputSchema=schema, modelConfig={"model": model}))
    assert run(drawn, CODE).state["sum"] == {"n": 3, "sub-total": [{"ok": True}]}


def test_a_schema_beside_tools_is_sent_back_once(run, models):
    models.script(a=[calling("set_model_response", n=0)] * 3)
    schema = record(n={"type": "integer", "minimum": 1})
    drawn = canvas(
        adder(outputSchema=schema, modelConfig={"model": "gemini-2.5-flash"})
    )
    with pytest.raises(Exception, match="broke the outputSchema twice"):
        run(drawn, CODE)
    assert len(models.calls) == 2


def test_the_built_ins_that_google_runs_are_sent(run, models):
    names = ["google_search", "url_context", "google_maps_grounding"]
    run(canvas(llm("a", tools=names)))
    sent = [name for tool in models.last("a").body["tools"] for name in tool]
    assert sent == ["googleSearch", "urlContext", "googleMaps"]


def test_an_artifact_that_a_tool_loads_is_shown(run, models):
    models.script(
        a=[calling("save"), "Saved"],
        b=[calling("load_artifacts", artifact_names=["note"])],
    )
    run(
        canvas(seq(llm("a", tools=["t.py:save"]), llm("b", tools=["load_artifacts"]))),
        CODE,
    )
    assert "Artifact note is:The code is 7" in models.last("b").messages


def test_model_callbacks_see_what_is_sent_and_each_reply(chat, models):
    models.script(a=["secret", {"word": "a secret"}])
    callbacks = {"beforeModel": "t.py:shout", "afterModel": ["t.py:redact"]}
    first = llm("a", key="x", outputSchema=record(word="string"), callbacks=callbacks)
    result = chat(canvas(seq(first, llm("b"))), CODE).say()
    assert models.last("a").messages[:2] == ["HELLO", "***"]
    assert result.state == {"x": {"word": "a ***"}}
    assert models.last("b").shown[0] == "Hello"


@pytest.mark.parametrize(
    ("callbacks", "said", "stored", "calls"),
    [
        ({"beforeModel": "t.py:cached"}, "From the cache", "From the cache", 0),
        ({"beforeAgent": "t.py:closed"}, "Closed", "Closed", 0),
        ({"afterAgent": "t.py:closed"}, "Closed", "a 1", 1),
    ],
)
def test_a_callback_may_answer(run, models, callbacks, said, stored, calls):
    result = run(canvas(llm("a", key="x", callbacks=callbacks)), CODE)
    assert (result.output, result.state, len(models.calls)) == (
        said,
        {"x": stored},
        calls,
    )


def test_a_callback_may_answer_for_a_model_that_failed(run, models):
    models.script(a=Reply(status=400))
    assert (
        run(canvas(llm("a", callbacks={"onModelError": "t.py:sorry"})), CODE).output
        == "Sorry"
    )


def test_tool_callbacks(run, models):
    models.script(a=[ADD, calling("broken")])
    callbacks = {"afterTool": "t.py:wrap", "onToolError": "t.py:excuse"}
    run(canvas(llm("a", tools=["t.py:add", "t.py:broken"], callbacks=callbacks)), CODE)
    assert models.last("a").results == [
        {"wrapped": 3},
        {"wrapped": {"error": "no stock"}},
    ]
    models.script(b=ADD)
    assert (
        run(canvas(adder("b", callbacks={"beforeTool": "t.py:double"})), CODE).state[
            "total"
        ]
        == 4
    )


def test_context_auto_shows_a_brief_that_is_written_once(run, models):
    models.script(**{"": "The gist", "b": [ADD, "ok"]})
    result = run(canvas(seq(llm("a"), adder("b", context="auto"), llm("c"))), CODE)
    briefing, asked = models.calls[1], models.calls_of("b")
    assert briefing.shown[:2] == ["Hello", "a 1"] and "Go." in briefing.shown[2]
    assert "tools" not in briefing.body
    assert [call.shown[0] for call in asked] == ["The gist"] * 2
    assert (len(models.calls), models.last("c").shown) == (5, ["Hello", "a 1", "ok"])
    assert (
        sum(
            e.usage_metadata.total_token_count
            for e in result.events
            if e.usage_metadata
        )
        == 10
    )


def test_a_node_that_starts_beside_a_model_does_not_hide_its_calls(run, models):
    models.script(
        a=[ADD, replace(ADD, delay=0.2), "ok"],
        b=Reply("b", delay=0.1),
        c=Reply("c", delay=0.3),
    )
    run(canvas(par(adder(), seq(llm("b"), llm("c")))), CODE)
    assert len(models.last("a").results) == 2
