"""Streamed text is the output and nothing else, and comes as early as that allows."""

import asyncio

import pytest

from canvasc.bsp import Store
from canvasc.service.hosting.local import local_host

from ..support.canvases import canvas, each, human, llm, node, par, record, seq
from ..support.model_server import Reply, calling
from .callers import in_loop, pieces_of, send
from .workflows import answer, save_canvases

LOOKING = Reply("Let me look.", tool="refund", arguments={"amount": 1})
# Each case has a canvas, the models' replies, and the pieces that its caller gets.
CASES = {
    "inner_and_visible": (
        canvas(seq(llm("inner"), llm("aside", visible=True), llm("reply"))),
        {"reply": "one two three"},
        ["one ", "two ", "three"],
    ),
    "one_model": (
        canvas(llm("reply")),
        {"reply": Reply("a b", thought="Let me think")},
        ["a ", "b"],
    ),
    "text_beside_a_tool": (
        canvas(llm("reply", tools=["steps.py:refund"])),
        {"reply": [LOOKING, "All done"]},
        ["Let ", "me ", "look.", "\n\nAll ", "done"],
    ),
    "handoff": (
        canvas(llm("front", subAgents=["back"]), llm("back")),
        {
            "front": Reply("Wait.", "transfer_to_agent", {"agent_name": "back"}),
            "back": "Here now",
        },
        ["Wait.", "\n\nHere ", "now"],
    ),
    "model_as_tool": (
        canvas(llm("reply", tools=["agent:helper"]), llm("helper")),
        {"reply": [calling("helper", request="x"), "Done"], "helper": "inner words"},
        ["Done"],
    ),
    "schema": (
        canvas(llm("reply", key="it", outputSchema=record(a="integer"))),
        {"reply": '{"a":   1}'},
        ['{"a": 1}'],
    ),
    "rewritten": (
        canvas(llm("reply", callbacks={"afterModel": "guard.py:mask"})),
        {"reply": "card 1234"},
        ["masked"],
    ),
    "answers": (
        canvas(
            seq(
                answer("a", "Wait. "),
                llm("first", key="x"),
                answer("b", "{x}"),
                llm("second", key="y"),
                answer("c", "{y}!"),
            )
        ),
        {"first": "a b", "second": "c d"},
        ["Wait. ", "a ", "b", "c ", "d", "!"],
    ),
    "answers_out_of_order": (
        canvas(par(seq(llm("slow"), answer("a", "A"), id_="left"), answer("b", "B"))),
        {"slow": Reply("inner", delay=0.05)},
        ["AB"],
    ),
    "answers_of_branches_that_end_together": (
        canvas(
            par(
                seq(llm("slow"), answer("a", "A"), id_="left"),
                seq(llm("quick"), answer("b", "B"), id_="right"),
            )
        ),
        {"slow": Reply("inner", delay=0.051), "quick": Reply("inner", delay=0.05)},
        ["AB"],
    ),
    "failure_that_is_caught": (
        canvas(seq(llm("first"), llm("flaky", errorKey="why"))),
        {"first": "Fine so far", "flaky": Reply(status=400)},
        ["Fine so far"],
    ),
    "answers_in_a_map": (
        canvas(
            seq(
                answer("a", "Go"),
                each("[1, 2]", answer("b", "{item}"), outputKey="all"),
            )
        ),
        {},
        ["Go", "12"],
    ),
    "retried_answer": (
        canvas(seq(answer("a", "A"), llm("flaky"), answer("b", "B"), retry=2)),
        {"flaky": [Reply(status=400), "inner"]},
        ["AB"],
    ),
    "output_in_place_of_answers": (
        canvas(seq(answer("a", "A"), node("s", "custom", set={"x": "X"})), output="x"),
        {},
        ["X"],
    ),
    "secret": (
        canvas(llm("reply")),
        {"reply": "It is Open 7 Sesame, or Open 8"},
        ["It ", "is ", "${DOOR_PASSWORD}, ", "or ", "Open 8"],
    ),
}
ASKING = canvas(
    seq(answer("a", "Draft. "), human("ask", "Good?", "ok"), answer("b", "Sent: {ok}")),
    name="asking",
)
ASKING_BESIDE = canvas(
    par(seq(human("ask", "Good?"), answer("a", "A"), id_="left"), answer("b", "B")),
    name="asking_beside",
)
GUARD = """
from google.adk.models import LlmResponse
from google.genai.types import Content, Part


def mask(callback_context, llm_response):
    if not llm_response.partial:
        return LlmResponse(content=Content(role="model", parts=[Part(text="masked")]))
"""


@in_loop
async def test_streamed_text_adds_up_to_the_output(tmp_path, models, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "Open 7 Sesame")
    (tmp_path / "guard.py").write_text(GUARD)
    canvases = [case[0] | {"name": name} for name, case in CASES.items()]
    sources = save_canvases(tmp_path, [*canvases, ASKING, ASKING_BESIDE])
    with local_host(sources, Store(tmp_path / "store")) as host:
        await host.start_up()
        streamed = {}
        for name, (_, replies, _) in CASES.items():
            models.reset()
            models.script(**replies)
            handle = await send(host, name, stream=True)
            streamed[name] = await pieces_of(handle)
            assert "".join(streamed[name]) == handle.view.text, name
        assert streamed == {name: case[2] for name, case in CASES.items()}

        handle = await send(host, "asking", stream=True)
        assert await pieces_of(handle) == ["Draft. "]
        assert (await host.run(handle.run_id)).text == "Draft. "
        handle = await host.answer(
            handle.view.questions[0].id, "y", "user", stream=True
        )
        assert await pieces_of(handle) == ["Draft. ", "Sent: y"]

        handle = await send(host, "asking_beside", stream=True)
        assert await pieces_of(handle) == []
        handle = await host.answer(
            handle.view.questions[0].id, "y", "user", stream=True
        )
        assert await pieces_of(handle) == ["AB"]
        await host.drain(0)


@pytest.mark.parametrize("streams", [True, False])
@in_loop
async def test_models_stream_only_for_a_caller_who_follows(open_host, models, streams):
    models.script(reply="one two")
    async with open_host() as host:
        handle = await send(host, "chat", stream=streams)
        early, late = await asyncio.gather(pieces_of(handle), pieces_of(handle))
        assert early == late == await pieces_of(handle)
    assert "".join(early) == "one two"
    assert [call.streamed for call in models.calls] == [False, False, streams]
