"""Tests that models and steps see a given history as they see a stored conversation."""

import asyncio
import shutil

import pytest
from google.adk.agents import LlmAgent
from google.genai.types import Content, Part

from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime
from canvasc.run.conversations.given_history import events_for

from ..support.canvases import PROJECT, canvas, each, llm, node, seq
from ..support.running import import_package

STEPS = """
def recall(state, history):
    return {"recalled": [[said["role"], said["content"]] for said in history]}
"""
QUESTION = [{"role": "user", "content": "Asked: {user_input}"}]
RECALL = node("recall", "custom", function="steps.py:recall", outputs=["recalled"])
CANVASES = {
    "plain": canvas(seq(RECALL, llm("bot"))),
    "capped": canvas(llm("bot", history=1)),
    "messages": canvas(node("bot", "llm", messages=QUESTION, history=2)),
    "request": canvas(llm("bot", context="request")),
    "latest": canvas(llm("bot", context="latest")),
    "in a map": canvas(
        seq(
            each("[1]", node("inner", "llm", messages=QUESTION, history=2)),
            node("bot", "llm", messages=QUESTION, history=1),
        )
    ),
}
HISTORY = [
    Content(role=role, parts=[Part(text=text)])
    for turn in ("One", "Two", "Three")
    for role, text in (("user", turn), ("model", f"Reply to {turn}"))
]


@pytest.mark.parametrize("target", ["", "workflow"])
@pytest.mark.parametrize("name", CANVASES)
def test_the_requests_are_those_of_a_stored_conversation(name, target, build, models):
    drawn = CANVASES[name] | {"target": target}
    root = import_package(build(drawn, {"steps.py": STEPS})).root_agent

    async def last_turn(runtime, **options):
        models.reset()
        result = await runtime.ainvoke("Four", **options)
        return [call.body for call in models.calls], result.state.get("recalled")

    async def compare():
        runner, last = Runner(root, store=None), None
        for turn in ("One", "Two", "Three"):
            models.reset()
            models.script(**{"bot": f"Reply to {turn}", "": [f"Reply to {turn}"] * 2})
            last = await runner.ainvoke(turn, after=last)
        stored = await last_turn(runner, after=last)
        assert await last_turn(runner, history=HISTORY) == stored
        assert await last_turn(AdkRuntime(root, store=None), history=HISTORY) == stored

    asyncio.run(compare())


@pytest.mark.parametrize("target", ["", "workflow"])
def test_only_the_model_that_replies_takes_the_replies_for_its_own(
    target, build, models
):
    drawn = canvas(seq(llm("inner"), llm("bot")), target=target)
    root = import_package(build(drawn)).root_agent
    Runner(root, store=None).invoke("Two", history=HISTORY[:2])
    assert models.last("inner").shown == ["One", "Reply to One", "Two"]
    assert {role for role, _ in models.last("inner").turns} == {"user"}
    assert models.last("bot").turns[:2] == [("user", "One"), ("model", "Reply to One")]


def test_a_hand_written_agent_takes_the_replies_for_its_own(models):
    root = LlmAgent(name="bot", model="gemini-2.5-flash")
    Runner(root, store=None).invoke("Two", history=HISTORY[:2])
    assert models.last("bot").turns[1] == ("model", "Reply to One")


def test_in_a_released_package_one_model_takes_the_replies_for_its_own(tmp_path):
    shutil.unpack_archive(PROJECT / "tests/released/package.zip", tmp_path)
    root = import_package(tmp_path / "orders").root_agent
    _, reply = events_for(HISTORY[:2], root)
    assert reply.author == "reply"
