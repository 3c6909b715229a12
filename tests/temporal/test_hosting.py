"""The local host keeps its promises when its runs are on Temporal's workers."""

from pathlib import Path

from canvasc.bsp import Store
from canvasc.server.api.opening import HostOptions, opened_host
from canvasc.service.hosting.local import local_host
from canvasc.service.reporting import SILENT

from ..cli.processes import Started
from ..hosting.callers import in_loop, say, send, until_noted, until_stopped
from ..hosting.workflows import CANVASES, FOLDER_VARIABLE, hold, notes, save_canvases


@in_loop
async def test_runs_are_cancelled_answered_and_taken_up_again(temporal, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(Path.cwd()))
    drawn = [each for each in CANVASES if each["name"] == "sizes"]
    sources, chat = save_canvases(Path.cwd(), drawn), {"conversation": "c"}
    small, large = hold("S"), hold("L")
    with Started("worker", *sources):
        with local_host(sources, Store(), runtime="temporal") as host:
            await host.start_up()
            waiting = await say(host, "sizes", "waiting", **chat)
            await host.cancel(waiting.run_id)
            running = await say(host, "sizes", "running", **chat)
            await send(host, "sizes", "S", **chat)
            await until_noted("after S")
            await host.cancel(running.run_id)
            small.unlink()
            cut_off = await say(host, "sizes", "cut off", **chat)
            assert cut_off.status == "waiting"
            await send(host, "sizes", "L", **chat)
            queued = await send(host, "sizes", "skip", **chat)
            await until_noted("after L")
            await host.drain(0)
        large.unlink()
        with local_host(sources, Store(), runtime="temporal") as host:
            await host.start_up()
            await until_stopped(host, queued.run_id)
            runs = [turn.run for turn in (await host.conversation("sizes", "c")).turns]
            await host.drain(0)
    assert [run.status for run in runs] == ["cancelled"] * 2 + ["finished"] * 2
    assert [run.output for run in runs] == [None, None, "got L", "got none"]
    assert len(notes()) == len(set(notes()))
    assert Store().find(running.run_id).status == "cancelled"
    described = temporal.ask("workflow", "describe", "-w", running.run_id, "-o", "json")
    assert "STATUS_TERMINATED" in described, described


@in_loop
async def test_a_server_takes_its_own_steps(temporal, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(Path.cwd()))
    drawn = [each for each in CANVASES if each["name"] == "echo"]
    sources = save_canvases(Path.cwd(), drawn)
    options = HostOptions(sources=sources, store=Path("store"), runtime="temporal")
    with opened_host(options, SILENT) as host:
        await host.start_up()
        try:
            assert (await say(host, "echo")).output == "Hi"
        finally:
            await host.drain(0)
