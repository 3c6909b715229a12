"""A run on Temporal has the usage that it would have on the scheduler."""

import asyncio

import pytest

from canvasc.bsp import NodeFinished, RunFailed, Store, Usage
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage
from canvasc.run.temporal import dispatch
from canvasc.run.temporal.connection import Server
from canvasc.run.temporal.runtime import TemporalRuntime
from canvasc.run.temporal.steps import StepRunner
from canvasc.run.temporal.worker import working
from canvasc.service.stored_runs import run_json

from ..support.canvases import canvas, compiled, each, human, llm, seq
from ..support.model_server import Reply
from ..support.running import write_package


def short_calls(count):
    return Usage(count, count, count, pytest.approx(count * (0.30 + 2.50) / 1e6))


def test_usage_lasts_through_a_wait_a_failure_and_new_workflows(
    temporal, models, tmp_path, monkeypatch
):
    monkeypatch.setattr(dispatch, "_MAX_EVENTS", 12)
    models.script(b=["One", Reply(finish="SAFETY")])
    mapped = each("[1, 2]", llm("b"), maxConcurrency=1)
    drawn = canvas(seq(llm("a"), human("ok", "Go on?"), mapped))
    package = LoadedPackage(write_package(compiled(drawn), tmp_path / "package"))
    server, store, ends = Server.named({}), Store(tmp_path / "store"), []
    overrides = Overrides(package, model="gemini-2.5-flash")
    runtime = TemporalRuntime(overrides, server, store)

    async def run():
        async with working(server, [StepRunner(package, 8)], 8):
            waiting = await runtime.ainvoke("Hi", run_id="usage")
            with pytest.raises(RunFailed) as failure:
                await runtime.aresume("usage", answer="yes")
            finished = await runtime.aresume("usage", ends.append)
        return [result.usage for result in (waiting, failure.value.result, finished)]

    assert asyncio.run(run()) == [*map(short_calls, (1, 3, 4))]
    last = [end for end in ends if isinstance(end, NodeFinished)][-1]
    assert (last.node, last.usage) == ("each", short_calls(2))
    nodes = run_json(store, store.find("usage"))["nodes"]
    calls = {node["node"]: node["usage"]["calls"] for node in nodes}
    assert calls == {"a": 1, "ok": 0, "b": 3, "each": 0}
