"""A run means the same on Temporal, however often it is checkpointed and restored."""

import asyncio
from collections import Counter
from random import Random

import pytest
from google.adk.agents import LlmAgent
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from canvasc.bsp import RunFailed, Store
from canvasc.run import Runner
from canvasc.run.overrides import Overrides
from canvasc.run.package.agents import agents_used_by
from canvasc.run.package.loaded import LoadedPackage
from canvasc.run.temporal import dispatch
from canvasc.run.temporal.connection import Server
from canvasc.run.temporal.runtime import TemporalRuntime
from canvasc.run.temporal.steps import StepRunner
from canvasc.run.temporal.worker import working
from canvasc.run.temporal.workflow import Run

from ..bsp.test_working_parity import FakeModel, WorkingDrawer
from ..support.canvases import canvas, compiled, each, llm, node, seq
from ..support.running import write_package


@pytest.fixture
def compare(temporal, tmp_path_factory, monkeypatch):
    """Runs two turns on the scheduler and on Temporal, and checks that the history replays."""
    server, store = Server.named({}), Store(tmp_path_factory.mktemp("store"))

    def loaded(folder, prompts):
        workflow = LoadedPackage(folder)
        for agent in agents_used_by(workflow.root):
            if isinstance(agent, LlmAgent):
                agent.model = FakeModel(model=agent.name, world=(Random(0), prompts))
        return workflow

    async def on_temporal(workflow, messages):
        runtime = TemporalRuntime(Overrides(workflow), server, store)
        async with working(server, [StepRunner(workflow, 8)], 8):
            turns, run_id = await turns_of(runtime, messages)
        history = (
            await (await server.connect()).get_workflow_handle(run_id).fetch_history()
        )
        await Replayer(
            workflows=[Run], workflow_runner=UnsandboxedWorkflowRunner()
        ).replay_workflow(history)
        return turns

    def both(drawn, files, max_events, messages=("yes", "Again"), only_temporal=False):
        monkeypatch.setattr(dispatch, "_MAX_EVENTS", max_events)
        folder = write_package(
            compiled(drawn, files), tmp_path_factory.mktemp("parity")
        )
        here, there = Counter(), Counter()
        # A test that waits for a timeout, and states its result, need not wait twice.
        if only_temporal:
            return asyncio.run(on_temporal(loaded(folder, there), messages))
        turns, _ = asyncio.run(
            turns_of(Runner(loaded(folder, here).root, store=store), messages)
        )
        assert asyncio.run(on_temporal(loaded(folder, there), messages)) == turns
        assert there == here
        return turns

    return both


async def turns_of(runner, messages):
    turns, last = [], None
    for message in messages:
        try:
            last = await runner.ainvoke(message, after=last)
            while last.questions:
                turns.append(
                    [(q.node, q.prompt, list(q.choices)) for q in last.questions]
                )
                last = await runner.aresume(
                    last.run_id, answer=["yes", "no"][len(turns) % 2]
                )
        except RunFailed as failure:
            return [
                *turns,
                (failure.result.state, failure.result.path, str(failure)),
            ], failure.result.run_id
        turns.append((last.state, last.path, last.output))
    return turns, last.run_id


@pytest.mark.parametrize("seed", range(6))
def test_random_canvases(seed, compare, mcp_port, monkeypatch):
    monkeypatch.setenv("TEST_TOKEN", "hunter2")
    drawer = WorkingDrawer(Random(seed), mcp_port, for_agents=seed % 3 == 0)
    compare(drawer.canvas(2), drawer.files, max_events=[4, 2000, 15, 4][seed % 4])


def test_messages_and_history(compare):
    said = [{"role": "user", "content": "{draft} for {user_input}"}]
    steps = (
        llm("capped", key="draft", history=1),
        node("exact", "llm", messages=said),
        each("[1]", node("inner", "llm", messages=said, history=2)),
        node("chat", "llm", messages=said, history=2),
    )
    compare(canvas(seq(*steps), output="draft"), {}, 15, messages=("A", "B", "C"))


def test_a_model_is_sent_what_its_jinja_reads_and_answers_are_joined(compare):
    rows = node("rows", "custom", set={"rows": [{"n": 1}], "user:name": "Ann"})
    instruction = "{% for r in rows %}{{ r.n }}{% endfor %}{{ state['user:name'] }}"
    steps = [
        each("rows", node("item", "answer", text="{item.n} ")),
        llm("a", {"file": "a.j2"}, "reply", input="{rows[0].n}"),
        node("say", "answer", text="{reply}!"),
    ]
    drawn = canvas(seq(rows, *steps))
    ((state, _, output),) = compare(drawn, {"a.j2": instruction}, 4, ["Go"])
    assert output == f"1 {state['reply']}!"


STEPS = """
import asyncio
tries = []

async def flaky(state):
    tries.append(state["item"])
    if state["item"] == "b" and tries.count("b") < 3:
        raise ValueError("not yet")
    return {"result": state["item"] * 2}

async def slow(state):
    await asyncio.sleep(0.3)
"""


def mapped(function, over, **config):
    body = node("work", "custom", function=f"steps.py:{function}")
    return canvas(
        seq(
            each(over, body, outputKey="all", errorKey="why", **config),
            node("end", "noop"),
        )
    )


@pytest.mark.parametrize(("attempts", "key"), [(2, "why"), (3, "all")])
def test_a_map_counts_its_attempts_across_workflows(compare, attempts, key):
    drawn = mapped(
        "flaky", '["a", "b", "c"]', maxConcurrency=1, retry=attempts, retryDelay=0.01
    )
    ((state, _, _),) = compare(drawn, {"steps.py": STEPS}, 4, ["Go"])
    assert state.keys() == {"user_input", key}


def test_a_maps_clock_runs_across_workflows(compare):
    drawn = mapped("slow", str([0] * 40), maxConcurrency=2, timeout=1)
    ((state, _, _),) = compare(
        drawn, {"steps.py": STEPS}, 4, ["Go"], only_temporal=True
    )
    assert "timed out" in state["why"]
