"""Follows runs for this server's callers, whichever server is driving them."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from ....run.temporal.history import HistoryReader, summary_in
from ..handles import RunHandle
from ..replies import Speakers
from ..views import RunView
from .cluster import Cluster
from .outages import OUTAGES, cause_of
from .reading import Reader
from .replies import ReplayedStream

_log = logging.getLogger("canvasc.serve")
# A run is looked at again after so many seconds, if nothing else can say when to.
_PAUSE = 1.0


class Followers:
    def __init__(self, cluster: Cluster, reader: Reader) -> None:
        self._cluster, self._reader = cluster, reader
        self._tasks: dict[asyncio.Task[None], RunHandle] = {}

    @property
    def run_ids(self) -> set[str]:
        views = (handle.view for handle in self._tasks.values())
        return {view.run_id for view in views if view.status == "running"}

    def follow(self, view: RunView, speakers: Speakers | None) -> RunHandle:
        """Returns a handle for the run. With `speakers`, its text comes step by step."""
        handle = RunHandle(view)
        if view.status == "running":
            task = asyncio.create_task(self._follow(handle, speakers))
            self._tasks[task] = handle
            task.add_done_callback(self._tasks.pop)
        else:
            handle.stop(view)
        return handle

    async def drain(self, seconds: float) -> None:
        """Gives the runs that long to stop. The rest go on without their callers."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)
        for task, handle in self._tasks.items():
            task.cancel()
            handle.stop(handle.view)

    async def _follow(self, handle: RunHandle, speakers: Speakers | None) -> None:
        listening = None
        if speakers and (speakers.models or speakers.answers):
            stream = ReplayedStream(speakers, handle.say)
            listening = asyncio.create_task(self._listen(handle.run_id, stream))
        view = handle.view
        try:
            view = await self._until_stopped(handle.run_id) or replace(
                view, status="cancelled"
            )
        finally:
            if listening:
                listening.cancel()
            handle.stop(view)

    async def _until_stopped(self, run_id: str) -> RunView | None:
        """Returns None if the run has been deleted."""
        seen: set[tuple[int, int]] = set()
        while True:
            try:
                has_stopped = await self._cluster.wait_for_stop(run_id, seen)
                runs = await self._cluster.records.with_queue_of(run_id)
                if not runs:
                    return None
                view = await self._reader.run(runs[0], runs)
                if view.status != "running":
                    return view
            except OUTAGES as outage:
                _log.warning("the run %s is held up: %s", run_id, cause_of(outage))
                has_stopped = False
                seen.clear()
            if not has_stopped:
                await asyncio.sleep(_PAUSE)

    async def _listen(self, run_id: str, stream: ReplayedStream) -> None:
        """Passes on what each step has said. What it misses comes when the run stops."""
        client, server, pause = self._cluster.client, self._cluster.server, 0.05
        with suppress(*OUTAGES):
            while not (
                reader := await HistoryReader.find(client, server, run_id, stream.hear)
            ):
                await asyncio.sleep(pause)
                pause = min(pause * 1.5, _PAUSE)
            # A run that waits has been given an answer, or else this task is about to end.
            while not reader.ending or summary_in(reader.ending).questions:
                reader.ending = None
                await reader.until_ended()
