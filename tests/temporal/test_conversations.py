"""Tests stored conversations whose turns run on Temporal."""

import asyncio
import threading
from contextlib import contextmanager

import pytest

from canvasc.bsp import Store, StoreError
from canvasc.run import Runner
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage
from canvasc.run.temporal.connection import Server
from canvasc.run.temporal.runtime import TemporalRuntime
from canvasc.run.temporal.steps import StepRunner
from canvasc.run.temporal.worker import working

from ..bsp.test_conversations import FILES, NOTE_TAKER, OnEveryRuntime
from ..support.canvases import compiled
from ..support.model_server import Reply
from ..support.running import write_package


@contextmanager
def worker_in_thread(package):
    is_up, is_done = threading.Event(), threading.Event()

    async def work():
        async with working(Server.named({}), [StepRunner(package, 8)], 8):
            is_up.set()
            await asyncio.to_thread(is_done.wait)

    thread = threading.Thread(target=asyncio.run, args=(work(),))
    thread.start()
    try:
        assert is_up.wait(60)
        yield
    finally:
        is_done.set()
        thread.join()


@pytest.fixture(scope="module")
def package(temporal, tmp_path_factory):
    folder = write_package(
        compiled(NOTE_TAKER, FILES), tmp_path_factory.mktemp("notes")
    )
    with worker_in_thread(loaded := LoadedPackage(folder)):
        yield loaded


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


class TestConversations(OnEveryRuntime):
    @pytest.fixture
    def fresh(self, package, store, models):
        return lambda: TemporalRuntime(Overrides(package), Server.named({}), store)

    def test_a_turn_that_nobody_followed_is_not_lost(
        self, fresh, say, package, store, models
    ):
        async def leave_at_first_progress():
            heard = asyncio.Event()
            turn = asyncio.create_task(
                fresh().ainvoke(
                    "save a=b", conversation="c", listener=lambda _: heard.set()
                )
            )
            await heard.wait()
            turn.cancel()

        models.script(first=Reply("first 1", delay=0.3))
        asyncio.run(leave_at_first_progress())
        with pytest.raises(StoreError, match="has a turn open on Temporal"):
            Runner(package.root, store=store).invoke("Hi", conversation="c")
        assert say("Next", conversation="c").state["seen"]["files"] == {"a": "b"}
        assert models.last("first").shown == ["save a=b", "first 1", "last 1", "Next"]
        assert [run.status for run in store.runs()] == ["finished"] * 2

    def test_a_withdrawn_run_no_longer_waits_on_temporal(self, say):
        async def status_of(run_id):
            client = await Server.named({}).connect()
            return (await client.get_workflow_handle(run_id).describe()).status.name

        waiting = say("ask a=b", conversation="c")
        say("Never mind", conversation="c")
        assert asyncio.run(status_of(waiting.run_id)) == "TERMINATED"
