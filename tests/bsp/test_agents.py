"""Tests the Python API for a `root_agent`, and trees that were written by hand."""

import asyncio

import pytest
from google.adk.agents import (
    BaseAgent,
    LlmAgent,
    LoopAgent,
    ParallelAgent,
    SequentialAgent,
)
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.events import Event, EventActions
from google.adk.tools import exit_loop
from google.genai.types import Content, Part

from canvasc.bsp import GraphError, NodeFinished, NodeStarted, RunFailed, Store, Text
from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime

from ..support.canvases import PROJECT
from ..support.model_server import EXIT, Reply
from ..support.running import import_package


def llm(name, **fields):
    return LlmAgent(name=name, model="gemini-3.5-flash", **fields)


def tree(kind, name, *children, **fields):
    return kind(name=name, sub_agents=list(children), **fields)


class Writer(BaseAgent):
    key: str

    async def _run_async_impl(self, ctx):
        ctx.session.state.get("items", []).append(self.name)
        yield Event(
            author=self.name, actions=EventActions(state_delta={self.key: self.name})
        )


class Backwards(SequentialAgent):
    async def _run_async_impl(self, ctx):
        for child in reversed(self.sub_agents):
            async for event in child.run_async(ctx):
                yield event


def skip(callback_context):
    return Content(role="model", parts=[Part(text="skipped")])


def note(callback_context):
    callback_context.state["noted"] = callback_context.state.get("noted", 0) + 1


def lookup(city: str, tool_context) -> str:
    """Looks up a city."""
    tool_context.state["city"] = city
    return "Sunny"


TREES = {
    "fan-out": lambda: tree(
        SequentialAgent,
        "main",
        tree(
            ParallelAgent,
            "fan",
            llm("a", output_key="x"),
            llm("b", output_key="temp:y"),
        ),
        llm("c", instruction="{x} {temp:y}"),
    ),
    "an exit leaves every stock loop, and no sequence": lambda: tree(
        SequentialAgent,
        "main",
        tree(
            LoopAgent,
            "outer",
            tree(
                SequentialAgent,
                "body",
                tree(
                    LoopAgent, "inner", llm("leaver", tools=[exit_loop]), llm("skipped")
                ),
                tree(LoopAgent, "next", llm("a"), max_iterations=2),
            ),
            llm("also_skipped"),
        ),
        llm("b"),
    ),
    "a subclass with its own order": lambda: tree(
        Backwards, "main", llm("a"), llm("b")
    ),
    "callbacks": lambda: tree(
        LoopAgent,
        "main",
        tree(
            SequentialAgent,
            "no",
            llm("a"),
            before_agent_callback=skip,
            after_agent_callback=note,
        ),
        tree(
            ParallelAgent,
            "yes",
            llm("b"),
            before_agent_callback=note,
            after_agent_callback=note,
        ),
        max_iterations=2,
    ),
    "a tool and a handoff": lambda: llm(
        "tooled", tools=[lookup], sub_agents=[llm("a")]
    ),
}


@pytest.mark.parametrize("name", TREES)
def test_a_hand_written_tree_does_what_it_does_on_adk(models, name):
    seen = []
    for runtime in (AdkRuntime, Runner):
        models.reset()
        hand_over = Reply(tool="transfer_to_agent", arguments={"agent_name": "a"})
        models.script(
            leaver=["Not yet", EXIT],
            tooled=[Reply(tool="lookup", arguments={"city": "Oslo"}), hand_over],
            b=Reply("b 1", delay=0.05),
        )
        result = asyncio.run(runtime(TREES[name](), store=None).ainvoke("Hello"))
        calls = sorted((c.agent, c.instruction, c.messages) for c in models.calls)
        seen.append((calls, result.state, result.path, result.output, result.tokens))
    assert seen[0] == seen[1]
    assert models.calls


def test_two_hand_written_branches_cannot_write_one_key():
    root = tree(
        ParallelAgent, "fan", Writer(name="a", key="k"), Writer(name="b", key="k")
    )
    with pytest.raises(RunFailed, match="a and b wrote the key `k`"):
        Runner(root, store=None).invoke("Hello")


def test_a_hand_written_agent_changes_nothing_that_a_sibling_sees(models):
    fan = tree(
        ParallelAgent,
        "fan",
        Writer(name="a", key="x"),
        llm("b", instruction="{items}{x?}"),
    )
    items = []
    result = Runner(fan, store=None).invoke("Hello", inputs={"items": items})
    assert (models.last("b").instruction, items) == ("[]", [])
    assert result.state == {"items": ["a"], "x": "a"}


def haiku(**options):
    return Runner(import_package(PROJECT / "generated" / "haiku").root_agent, **options)


def test_runs_are_stored_by_default_and_turns_follow_one_another(
    models, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    runner = haiku()
    first = runner.invoke("Winter")
    second = runner.invoke("Spring", after=first)
    assert models.last("muse").shown == ["Winter", "muse 1", "poet 1", "Spring"]
    assert (second.output, second.path, second.tokens) == (
        "poet 2",
        ["muse", "poet"],
        4,
    )
    assert second.results == {"muse": "muse 2", "poet": "poet 2"}
    assert [run.id for run in Store().runs()] == [second.run_id, first.run_id]


def test_a_resumed_later_turn_sends_the_same_prompt(models, tmp_path):
    picture = Part.from_bytes(data=b"\xff\x00", mime_type="image/png")
    first = haiku(store=None).invoke(
        Content(role="user", parts=[Part(text="This"), picture])
    )
    models.script(poet=Reply(status=400))
    with pytest.raises(RunFailed):
        haiku(store=Store(tmp_path)).invoke("Again", after=first, run_id="r")
    assert haiku(store=Store(tmp_path)).resume("r").path == ["muse", "poet"]
    assert models.order == ["muse", "poet"] * 2 + ["poet"]
    assert models.calls[-1].body == models.calls[-2].body


@pytest.mark.parametrize(
    ("mode", "texts"),
    [(StreamingMode.NONE, ["muse 1"]), (StreamingMode.SSE, ["muse ", "1"])],
)
def test_stream(models, mode, texts):
    *progress, result = haiku(
        store=None, run_config=RunConfig(streaming_mode=mode)
    ).stream("Hi")
    started, *said, finished = (report for report in progress if report.node == "muse")
    assert (started, said) == (
        NodeStarted("muse"),
        [Text("muse", text) for text in texts],
    )
    assert (type(finished), finished.result, result.output) == (
        NodeFinished,
        "muse 1",
        "poet 1",
    )


@pytest.mark.parametrize("mode", ["task", "single_turn"])
def test_a_sub_agent_that_only_adks_runner_starts_is_refused(mode):
    helper = LlmAgent(name="helper", model="gemini-3.5-flash", mode=mode)
    desk = LlmAgent(name="desk", model="gemini-3.5-flash", sub_agents=[helper])
    with pytest.raises(GraphError, match=f"helper, a sub-agent with the mode '{mode}'"):
        Runner(SequentialAgent(name="main", sub_agents=[desk]), store=None)
