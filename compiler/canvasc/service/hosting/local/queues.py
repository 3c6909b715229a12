"""Gives each conversation's runs their turns, in the order in which they have arrived.

The request log is the queue. A task works through it for each conversation that has something
to do, and for each run that is in no conversation. Nothing is kept for any other.
"""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextvars import Context
from dataclasses import dataclass, field

from ....shim.core.redaction import redact_error
from ..handles import RunHandle, log_stop, stopped_handle
from ..limits import Limits
from ..questions import holds_conversation
from ..workflows import HostedWorkflow
from .driver import RunDriver
from .reading import Reader
from .request_log import Entry, Owner, RequestLog, Result

_log = logging.getLogger("canvasc.serve")
# After a failure of the store, such as a full disk, a queue rests for so many seconds.
_REST = 5.0
# Runs that so many deaths of the server have cut off go on one at a time, each for so many
# seconds. The next death is then counted only for the run that has caused it.
_SUSPECT_CRASHES = 3
_SECONDS_ALONE = 5.0
# They first wait so long. A server that dies meanwhile does so for another reason.
_SUSPECTS_WAIT = 3.0

# A queue is known by its conversation, or else by the id of its one run.
_QueueId = Owner | str


@dataclass
class _Flight:
    """A run that is going on, or is queued behind one that is."""

    handle: RunHandle
    streams: bool
    task: asyncio.Task[None] | None = None
    # These answers may not be stored. They are kept by the ids of their questions.
    credentials: dict[str, str] = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)


class Queues:
    """`workflows` are those that are served, by the names that the request log has for them."""

    def __init__(
        self,
        requests: RequestLog,
        reader: Reader,
        workflows: Mapping[str, HostedWorkflow],
        limits: Limits,
    ) -> None:
        self._requests, self._reader = requests, reader
        self._workflows, self._limits = workflows, limits
        self._flights: dict[str, _Flight] = {}
        self._workers: dict[_QueueId, asyncio.Task[None]] = {}
        self._one_suspect, self._has_drained = asyncio.Lock(), False

    @property
    def runs_in_flight(self) -> int:
        return len(self._flights)

    @property
    def is_idle(self) -> bool:
        return not self._workers

    def is_in_flight(self, run_id: str) -> bool:
        return run_id in self._flights

    def take_up_unfinished(self) -> None:
        """Goes on with all that an earlier server has accepted for these workflows."""
        self._has_drained = False
        for entry in self._requests.unfinished():
            if entry.owner.workflow not in self._workflows:
                continue
            if entry.status == "running":
                self._requests.note_crash(entry)
            if entry.status == "cancelling":
                self.wake(entry)
            elif entry.status != "waiting":
                self.submit(entry, streams=False)

    def submit(self, entry: Entry, streams: bool) -> RunHandle:
        """Sees to it that a queued or paused run goes on when its turn comes."""
        self.wake(entry)
        return self._flight_of(entry, streams).handle

    def keep_credential(self, run_id: str, question_id: str, answer: str) -> None:
        """Keeps an answer in memory, for as long as its run is in flight."""
        self._flights[run_id].credentials[question_id] = answer

    def handle_of(self, entry: Entry) -> RunHandle:
        if flight := self._flights.get(entry.id):
            return flight.handle
        return stopped_handle(self._reader.run(entry))

    def cancel(self, entry: Entry) -> None:
        result = Result(usage=entry.result.usage)
        if entry.status == "queued":
            self._requests.stop(entry.id, "cancelled", result)
        else:
            self._requests.stop(entry.id, "cancelling", result)
        flight = self._flights.get(entry.id)
        if flight and flight.task:
            flight.task.cancel()
        self._land(entry.id)
        self.wake(entry)

    def driver_of(self, entry: Entry) -> RunDriver:
        workflow = self._workflows[entry.owner.workflow]
        flight = self._flights.get(entry.id)
        credentials = flight.credentials if flight else {}
        return RunDriver(entry, workflow, self._requests, credentials)

    async def until_empty(self, owner: Owner) -> None:
        if worker := self._workers.get(owner):
            await asyncio.wait([worker])

    async def drain(self, seconds: float) -> None:
        """Waits that long for the queues to empty, and then leaves the rest in the request log."""
        if self._workers:
            await asyncio.wait(self._workers.values(), timeout=seconds)
        self._has_drained, workers = True, list(self._workers.values())
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        for run_id in list(self._flights):
            # This was no crash, and is not counted as one.
            self._requests.move(run_id, "running", "paused")
            self._land(run_id)

    def _flight_of(self, entry: Entry, streams: bool) -> _Flight:
        if entry.id not in self._flights:
            handle = RunHandle(self._reader.accepted(entry))
            self._flights[entry.id] = _Flight(handle, streams)
        return self._flights[entry.id]

    def _land(self, run_id: str) -> None:
        """Tells a run's followers how it stands, and stops counting it as in flight."""
        if run_id not in self._flights:
            return
        entry, handle = self._requests.get(run_id), self._flights[run_id].handle
        # A command may have deleted it.
        handle.stop(self._reader.run(entry) if entry else handle.view)
        log_stop(handle.view, time.monotonic() - self._flights.pop(run_id).began)

    def wake(self, entry: Entry) -> None:
        queue = entry.owner if entry.owner.conversation else entry.id
        if queue not in self._workers and not self._has_drained:
            # The task inherits nothing from the request that has happened to start it.
            work = self._work_through(queue)
            self._workers[queue] = asyncio.create_task(work, context=Context())

    async def _work_through(self, queue: _QueueId) -> None:
        try:
            while True:
                try:
                    if not await self._take_turn(queue):
                        return
                except Exception as error:  # noqa: BLE001 - the request log still has the run
                    trace = redact_error(error)
                    _log.error("a run is held up, and is tried again", exc_info=trace)
                    await asyncio.sleep(_REST)
        finally:
            del self._workers[queue]

    async def _take_turn(self, queue: _QueueId) -> bool:
        """Does the next thing that a queue has to do. Returns false if there is none."""
        if not (entries := self._unfinished(queue)):
            return False
        first, *later = entries
        if first.status == "cancelling":
            await self.driver_of(first).finish_cancelling()
        elif first.status != "waiting":
            await self._drive(first)
        elif later and not holds_conversation(self._reader.open_questions(first)):
            # The user has moved on. The next turn withdraws the questions in the journal.
            self._requests.stop(first.id, "cancelled", Result(usage=first.result.usage))
        else:
            for entry in entries:
                self._land(entry.id)
            return False
        return True

    def _unfinished(self, queue: _QueueId) -> list[Entry]:
        if isinstance(queue, Owner):
            return self._requests.unfinished_of(queue)
        entry = self._requests.get(queue)
        return [entry] if entry and not entry.has_ended else []

    async def _drive(self, entry: Entry) -> None:
        flight = self._flight_of(entry, streams=False)
        # Cancelling the run cancels this task, and leaves the queue's own alone.
        flight.task = asyncio.create_task(self._run(entry, flight))
        try:
            await flight.task
        except asyncio.CancelledError:
            worker = asyncio.current_task()
            if worker and worker.cancelling():
                raise

    async def _run(self, entry: Entry, flight: _Flight) -> None:
        driver = self.driver_of(entry)
        if entry.crashes >= self._limits.crashes:
            await driver.fail(
                f"the server has died {entry.crashes} times in a row while this run "
                "was at the same node"
            )
        else:
            if entry.crashes >= _SUSPECT_CRASHES:
                await self._wait_to_run_alone()
            await driver.run(flight.handle.say, flight.streams)
        # No answer may come between the driver's last look at the request log and this.
        self._land(entry.id)

    async def _wait_to_run_alone(self) -> None:
        """Keeps other suspects waiting until this task has ended, or has had its time."""
        await asyncio.sleep(_SUSPECTS_WAIT)
        await self._one_suspect.acquire()
        own = asyncio.current_task()
        assert own
        watch = asyncio.create_task(asyncio.wait([own], timeout=_SECONDS_ALONE))
        watch.add_done_callback(lambda _: self._one_suspect.release())
