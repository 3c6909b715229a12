"""One worker, with one import of a package, serves runs that have different overrides."""

import asyncio

from canvasc.bsp import Store
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage
from canvasc.run.temporal.connection import Server
from canvasc.run.temporal.runtime import TemporalRuntime
from canvasc.run.temporal.steps import StepRunner
from canvasc.run.temporal.worker import working

from ..run.test_overrides import (
    FILES,
    NESTED,
    SCRIPT,
    attributes_of,
    check_four_ways,
    four_ways,
    make_runs_meet,
)
from ..support.canvases import canvas, llm, loop


def test_four_runs_at_once_each_get_their_own(temporal, build, models, tmp_path):
    server, store = Server.named({}), Store(tmp_path / "store")

    async def run(package):
        runtimes = [
            TemporalRuntime(overrides, server, store)
            for overrides in four_ways(package, SCRIPT)
        ]
        async with working(server, [StepRunner(package, 8)], 8):
            return await asyncio.gather(*(each.ainvoke("Hi") for each in runtimes))

    with LoadedPackage(build(NESTED, FILES)) as package:
        before = attributes_of(package)
        make_runs_meet(package, 4)
        check_four_ways(asyncio.run(run(package)), models)
        assert attributes_of(package) == before


def test_mocks_delegate_as_they_do_locally(temporal, build, tmp_path):
    server, store = Server.named({}), Store(tmp_path / "store")
    desk = llm("desk", tools=["agent:look"], subAgents=["a", "b"])
    others = [llm(id_, key=id_, description="Helps.") for id_ in ("look", "a", "b")]

    async def run(package):
        runtime = TemporalRuntime(Overrides(package, mock=True), server, store)
        async with working(server, [StepRunner(package, 8)], 8):
            return await runtime.ainvoke("Hi")

    with LoadedPackage(build(canvas(loop(desk), *others))) as package:
        result = asyncio.run(run(package))
    assert result.path == ["desk", "a", "desk", "desk", "b"]
    assert result.state["look"] == "Mock reply 3 from look."
