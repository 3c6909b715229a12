"""One worker, with one import of a package, serves runs that have different overrides."""

import asyncio

from canvasc.bsp import Store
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
