"""The shared host passes the tests of what any host promises, here with sessions in SQLite."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from canvasc.bsp import Store
from canvasc.run.temporal.connection import Server
from canvasc.service.hosting import Limits
from canvasc.service.hosting.shared import SharedHost, bookmarks, shared_host
from canvasc.service.hosting.shared.sessions import Sessions
from canvasc.service.hosting.workflows import hosted

from ..hosting.callers import in_loop, pieces_of, send
from ..hosting.test_host import *
from ..hosting.test_streaming import ASKING_BESIDE, CASES
from ..hosting.workflows import FOLDER_VARIABLE, save_canvases

STREAMED = ["text_beside_a_tool", "answers", "answers_out_of_order", "answers_in_a_map"]


@pytest.fixture(scope="module")
def loaded(temporal, tmp_path_factory):
    sources = save_canvases(tmp_path_factory.mktemp("hosted"))
    with hosted(sources, Store(), runtime="temporal") as workflows:
        yield workflows


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv("CANVASC_FILES", str(tmp_path / "files"))


@pytest.fixture
def open_host(loaded, models, tmp_path):
    server = Server.named({"task_queue": tmp_path.name})

    @asynccontextmanager
    async def opened(**limits):
        uri = f"sqlite:///{tmp_path}/sessions.db"
        host = SharedHost(loaded, uri, server, Limits(**limits))
        await host.start_up()
        try:
            async with asyncio.timeout(30):
                yield host
        finally:
            await host.drain(0)

    return opened


@in_loop
async def test_writes_prune_the_bookmarks_that_have_expired(tmp_path, monkeypatch):
    monkeypatch.setattr(bookmarks, "_SECONDS_BETWEEN_LISTINGS", 0)
    sessions = Sessions(f"sqlite:///{tmp_path}/sessions.db")
    marks = bookmarks.SharedBookmarks(sessions)
    await marks.set("old", "1", seconds=0)
    await marks.set("new", "1", seconds=60)
    for app in ("canvasc/bookmarks", "canvasc/bookmark-lists"):
        assert [session.id for session in await sessions.all_of(app, None)] == ["new"]
    await sessions.close()


@in_loop
async def test_streamed_text_adds_up_to_the_local_hosts(temporal, tmp_path, models):
    cases = {name: CASES[name] for name in STREAMED}
    canvases = [case[0] | {"name": name} for name, case in cases.items()]
    sources = save_canvases(tmp_path, [*canvases, ASKING_BESIDE])
    uri, server = f"sqlite:///{tmp_path}/sessions.db", {"task_queue": tmp_path.name}
    with shared_host(sources, uri, server=server) as host:
        await host.start_up()
        try:
            for name, (_, replies, pieces) in cases.items():
                models.reset()
                models.script(**replies)
                handle = await send(host, name, stream=True)
                assert "".join(await pieces_of(handle)) == "".join(pieces), name
            handle = await send(host, "asking_beside", stream=True)
            assert await pieces_of(handle) == []
        finally:
            await host.drain(0)
