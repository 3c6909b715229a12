"""Mocks, scripts and `--model` belong to a run, and leave the imported agents alone."""

import asyncio
import shutil
from pathlib import Path

import pytest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

from canvasc.bsp import RunFailed, Store
from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime
from canvasc.run.calls.throttle import Throttle
from canvasc.run.overrides import Overrides
from canvasc.run.package.agents import agents_used_by
from canvasc.run.package.loaded import LoadedPackage

from ..support.canvases import canvas, each, llm, node, seq, subflow

OTHER_MODEL = "gemini-other"
# Every run waits in this step for the others, so that they are sure to overlap.
STEPS = """
import asyncio

barrier = None

async def meet(state):
    if barrier:
        await barrier.wait()

def look(state):
    return {"result": "looked"}
"""
FILES = {"steps.py": STEPS, "inner.json": canvas(llm("inside"), name="Inner")}
NESTED = canvas(
    seq(
        llm("first", key="first"),
        node("meet", "custom", function="steps.py:meet"),
        node("look", "custom", function="steps.py:look", outputKey="look"),
        each("[1, 2]", llm("element"), outputKey="elements", maxConcurrency=1),
        subflow("sub", "inner.json", outputKey="sub"),
    )
)
SCRIPT = {
    "first": ["one"],
    "look": [{"returns": "scripted"}],
    "element": ["two", "three"],
    "inside": ["four"],
}
HAND_WRITTEN = """
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool

tool = LlmAgent(name="tool", model="gemini-own")
expert = LlmAgent(name="expert", tools=[AgentTool(tool, include_plugins=False)])
root_agent = LlmAgent(
    name="desk", model="gemini-own", sub_agents=[expert, LlmAgent(name="other")]
)
"""


@pytest.fixture(params=[Runner, AdkRuntime], ids=["bsp", "adk"])
def runtime_for(request, tmp_path, models):
    def create(overrides):
        return request.param(
            overrides.package.root,
            store=Store(tmp_path / "store"),
            plugins=overrides.plugins,
            overrides=overrides,
        )

    return create


def run_at_once(runtimes):
    async def run():
        return await asyncio.gather(*(runtime.ainvoke("Hi") for runtime in runtimes))

    return asyncio.run(run())


def attributes_of(package):
    """Returns the identity of each value in each agent, and of each item of its lists."""
    return [
        (agent.name, name, id(value), isinstance(value, list) and [*map(id, value)])
        for agent in agents_used_by(package.root)
        for name, value in vars(agent).items()
    ]


def make_runs_meet(package, count):
    meet = next(a for a in agents_used_by(package.root) if a.name == "meet")
    meet.function.__globals__["barrier"] = asyncio.Barrier(count)


def four_ways(package, script):
    shared = {"records_calls": True, "records_prompts": True, "throttle": Throttle(2)}
    return [
        Overrides(package, mock=True, offline=True, **shared),
        Overrides(package, script=script, **shared),
        Overrides(package, **shared),
        Overrides(package, model=OTHER_MODEL, **shared),
    ]


def check_four_ways(results, models):
    mock, scripted, *real = (result.state for result in results)
    assert mock["elements"] == [f"Mock reply {n} from element." for n in (1, 2)]
    assert (mock["look"], mock["sub"]) == ("looked", "Mock reply 1 from inside.")
    values = [scripted[key] for key in ("first", "look", "elements", "sub")]
    assert values == ["one", "scripted", ["two", "three"], "four"]
    # The server numbers its replies, which tells what model each run has called.
    for state, has_other_model in zip(real, (False, True), strict=True):
        assert state["look"] == "looked"
        for reply in (state["first"], *state["elements"], state["sub"]):
            agent, number = reply.split()
            call = models.calls_of(agent)[int(number) - 1]
            assert (call.model == OTHER_MODEL) == has_other_model
    assert len(models.calls) == 8


def test_four_runs_of_one_package_at_once_each_get_their_own(
    build, runtime_for, models
):
    with LoadedPackage(build(NESTED, FILES)) as package:
        before = attributes_of(package)
        make_runs_meet(package, 4)
        results = run_at_once(map(runtime_for, four_ways(package, SCRIPT)))
        check_four_ways(results, models)
        assert attributes_of(package) == before


def test_a_node_that_is_a_tool_takes_the_overrides_of_its_caller(
    build, runtime_for, models
):
    drawn = canvas(llm("boss", tools=["agent:helper"]), llm("helper"))
    script = {"boss": [{"tool": "helper", "args": {"request": "Help"}}, "Done"]}
    with LoadedPackage(build(drawn)) as package:
        mocked = Overrides(package, script=script, mock=True)
        other = Overrides(package, script=script, model=OTHER_MODEL)
        run_at_once(map(runtime_for, [mocked, other]))
    assert mocked.mocks.calls == {"boss": 2, "helper": 1}
    assert [(call.agent, call.model) for call in models.calls] == [
        ("helper", OTHER_MODEL)
    ]


def test_hand_written_agents_are_overridden_across_handoffs_and_tools(
    tmp_path, runtime_for, models
):
    (tmp_path / "agent.py").write_text(HAND_WRITTEN)
    script = {
        "desk": [{"tool": "transfer_to_agent", "args": {"agent_name": "other"}}],
        "other": [{"tool": "transfer_to_agent", "args": {"agent_name": "expert"}}],
        "expert": [{"tool": "tool", "args": {"request": "Look"}}, "Done"],
    }
    with LoadedPackage(tmp_path) as package:
        before = attributes_of(package)
        ways = [{"mock": True}, {"model": OTHER_MODEL}, {}]
        results = run_at_once(
            runtime_for(Overrides(package, script=script, **way)) for way in ways
        )
        assert attributes_of(package) == before
    assert [result.output for result in results] == ["Done"] * 3
    calls = sorted((call.agent, call.model) for call in models.calls)
    assert calls == [("tool", OTHER_MODEL), ("tool", "gemini-own")]


def test_a_package_of_the_first_release_takes_overrides(tmp_path, runtime_for, models):
    shutil.unpack_archive(Path(__file__).parents[1] / "released/package.zip", tmp_path)
    script = {"find": ["Order A-7"], "price": [{"returns": 9}] * 3}
    with LoadedPackage(tmp_path / "orders") as package:
        before = attributes_of(package)
        mock = Overrides(package, mock=True)
        scripted = Overrides(package, script=script, model=OTHER_MODEL)
        results = run_at_once(map(runtime_for, [mock, scripted]))
        assert attributes_of(package) == before
    assert results[1].questions[0].prompt == "Ship for [9, 9, 9]?"
    assert mock.mocks.calls.keys() == {"find", "describe"}
    assert [(call.agent, call.model) for call in models.calls] == [
        ("describe", OTHER_MODEL)
    ] * 3


def test_an_interceptor_sees_only_its_run_and_can_answer(build, runtime_for, models):
    async def answer(call, send):
        text = f"{call.node} was not called"
        yield LlmResponse(content=Content(role="model", parts=[Part(text=text)]))

    with LoadedPackage(build(canvas(llm("a")))) as package:
        ways = [Overrides(package, interceptors=[answer]), Overrides(package)]
        results = run_at_once(map(runtime_for, ways))
    assert [result.output for result in results] == ["a was not called", "a 1"]


def test_an_isolated_runtime_takes_the_script_from_its_beginning(build, runtime_for):
    with LoadedPackage(build(canvas(llm("a")))) as package:
        overrides = Overrides(package, script={"a": ["only"]})
        first = runtime_for(overrides)
        second = first.isolated(overrides.for_another_run({}))
        assert [r.output for r in run_at_once([first, second])] == ["only", "only"]
        with pytest.raises(RunFailed, match="no reply 2"):
            run_at_once([first])


def test_bound_overrides_hold_under_a_bare_runner_and_yield_to_a_runs_own(
    build, models
):
    async def said_under_adk(root):
        events = await InMemoryRunner(agent=root).run_debug("Hi", quiet=True)
        # The guard has not spread to the caller, which can reach the server.
        _, writer = await asyncio.open_connection("127.0.0.1", models.server_port)
        writer.close()
        return next(e for e in reversed(events) if e.content).content.parts[0].text

    with LoadedPackage(build(NESTED, FILES)) as package:
        script = {"look": [{"returns": "scripted"}] * 2}
        root = Overrides(package, mock=True, offline=True, script=script).bound_root()
        assert asyncio.run(said_under_adk(root)) == "Mock reply 1 from inside."
        assert Runner(root, store=None).invoke("Hi").state["look"] == "scripted"
        assert not models.calls
        real = Runner(root, store=None, overrides=Overrides(package))
        assert real.invoke("Hi").output == "inside 1"
