"""A file's bytes reach the workers without passing through Temporal's history."""

import asyncio
from pathlib import Path
from random import Random

import pytest
from google.genai.types import Content

from canvasc.bsp import RunFailed, Store
from canvasc.bsp.database import connected
from canvasc.run import Runner
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage
from canvasc.run.temporal import files, runtime
from canvasc.run.temporal.connection import Server
from canvasc.run.temporal.steps import StepRunner
from canvasc.run.temporal.worker import working

from ..files.test_made_files import FILES, making_files
from ..support.canvases import canvas, each, llm, node, seq
from ..support.documents import PNG, pdf, upload

BIG = pdf("Big", padding=Random(0).randbytes(3_000_000))
READ = node("read", "document", file="item")
DRAWN = canvas(
    seq(each("[doc, user_files[0]]", READ, outputKey="texts"), llm("a", attach="doc")),
    inputs={"doc": {"type": "file"}},
)


def two_turns(package):
    """Returns the last turn's result, and the size of its history."""
    server = Server.named({})

    async def run():
        client = runtime.TemporalRuntime(Overrides(package), server, Store())
        async with working(server, [StepRunner(package, 8)], 8):
            result = await turns_on(client)
        handle = (await server.connect()).get_workflow_handle(result.run_id)
        history = await handle.fetch_history()
        return result, sum(event.ByteSize() for event in history.events)

    return asyncio.run(run())


async def turns_on(runner):
    Path("big.pdf").write_bytes(BIG)
    first = Content(role="user", parts=[upload("b.pdf", BIG), upload("a.png", PNG)])
    result = await runner.ainvoke(first, inputs={"doc": Path("big.pdf")})
    second = Content(role="user", parts=[upload("c.txt", b"Small")])
    return await runner.ainvoke(second, after=result)


@pytest.fixture
def elsewhere(monkeypatch):
    """Makes the workers look for the client's store where there is none."""

    async def offer(*arguments):
        return await files.offer_files(*arguments) | {
            "store": str(Path("no").resolve())
        }

    monkeypatch.setattr(runtime, "offer_files", offer)


def test_files_mean_the_same_and_stay_out_of_the_history(temporal, build, models):
    with LoadedPackage(build(DRAWN)) as package:
        here = asyncio.run(turns_on(Runner(package.root, store=None)))
        sent = [call.attachments for call in models.calls]
        models.reset()
        there, history_size = two_turns(package)
    assert (there.state, there.path) == (here.state, here.path)
    assert there.state["texts"] == ["Big", "Small"]
    assert [call.attachments for call in models.calls] == sent
    assert [file.data for file in sent[-1]] == [BIG]
    assert history_size < 100_000


def test_workers_elsewhere_need_a_shared_place(temporal, build, elsewhere, monkeypatch):
    with LoadedPackage(build(DRAWN)) as package:
        with pytest.raises(RunFailed, match="has no store at .* Set CANVASC_FILES"):
            two_turns(package)
        monkeypatch.setenv("CANVASC_FILES", "shared")
        assert two_turns(package)[0].state["texts"] == ["Big", "Small"]


@pytest.mark.parametrize("is_shared", [False, True])
def test_files_that_steps_make_reach_later_steps_and_the_store(
    temporal, build, web, request, monkeypatch, is_shared
):
    if is_shared:
        request.getfixturevalue("elsewhere")
        monkeypatch.setenv("CANVASC_FILES", "shared")

    async def run(package, server):
        client = runtime.TemporalRuntime(Overrides(package), server, Store())
        async with working(server, [StepRunner(package, 8)], 8):
            return await client.ainvoke("Go")

    with LoadedPackage(build(making_files(web), FILES)) as package:
        assert asyncio.run(run(package, Server.named({}))).output == "HI!"
    with connected(Store().folder) as database:
        stored = {data for (data,) in database.execute("SELECT data FROM blobs")}
    assert stored == {b"hi", b"HI", b"HI!"}
