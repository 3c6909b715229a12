"""Reads a run's history from Temporal into the store, as it grows or afterwards.

The history has each step's result, so following a run needs no worker and no query.
"""

import asyncio
import logging
from datetime import timedelta
from time import monotonic
from typing import Any

from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from ...bsp import NodeFailed, NodeFinished, NodeStarted, Store, StoreError
from ...bsp.journal import Journal, Summary, transaction
from ...bsp.ledger import add_usage, usage_so_far
from ...bsp.nodes import Node, Outcome
from ...bsp.progress import Listener, NodeWaiting, Progress
from ...bsp.replay import ATTEMPT, PAUSED
from ...bsp.store import StoredRun
from ...bsp.usage import NO_USAGE, usage_in
from ..metadata import RunMetadata
from .connection import RPC_TIMEOUT, Server
from .payloads import PING, REPORT, unpack
from .said import texts_in

_log = logging.getLogger("canvasc")

# After this many seconds without an event, the reader checks that a worker is alive.
_QUIET_SECONDS = 3
# It gives up after these. The worker of a run that has begun may only be restarting.
_SECONDS_TO_BEGIN = 8
_SECONDS_TO_RECOVER = 40


class HistoryReader:
    """Follows one run through all the workflows that it continues as.

    `run` is the journal that its steps go into, or only its id if there is no store.
    """

    def __init__(
        self,
        client: Client,
        server: Server,
        run: Journal | str,
        execution: str,
        queue: str,
    ) -> None:
        self._client, self._server, self._run_id = client, server, _id_of(run)
        self._journal = journal = None if isinstance(run, str) else run
        self._execution, self.queue = execution, queue
        self._last_event, self._last_activity = 0, monotonic()
        self._stored = {step.after for step in journal.steps()} if journal else set()
        # This maps the event that scheduled an activity to its serial number and label.
        self._pending: dict[int, tuple[int, str]] = {}
        # This is when the event that is being read happened, by Temporal's clock.
        self._event_time = 0.0
        self.listener: Listener | None = None
        self.has_begun, self._usage = False, NO_USAGE
        # These are Temporal's ids for the workflows that have been read so far.
        self.executions = [execution]
        # This has the workflow's report while the run waits, and once it has ended.
        self.ending: dict[str, Any] | None = None

    @staticmethod
    async def find(
        client: Client,
        server: Server,
        run: Journal | str,
        listener: Listener | None = None,
    ) -> "HistoryReader | None":
        """Returns a reader that has caught up, or None if Temporal does not have the run."""
        try:
            found = await client.get_workflow_handle(_id_of(run)).describe(
                rpc_timeout=RPC_TIMEOUT
            )
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return None
            raise
        # Its id may have been used again, from another store.
        if await found.memo_value("session", None) != memo_of(run):
            return None
        reader = HistoryReader(
            client, server, run, found.raw_info.first_run_id, found.task_queue
        )
        reader.listener = listener
        try:
            await reader._read(waits=False)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            # The first part of a long run is past the namespace's retention.
            reader._execution, reader._last_event = found.run_id, 0
            reader.executions.append(found.run_id)
            await reader._read(waits=False)
        return reader

    async def until_ended(self) -> dict[str, Any]:
        self._last_activity = monotonic()
        tasks = [
            asyncio.create_task(self._keep_reading()),
            asyncio.create_task(self._watch_workers()),
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
        assert self.ending
        return self.ending

    async def _keep_reading(self) -> None:
        while not self.ending:
            try:
                await self._read(waits=True)
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    raise
                # The server may be restarting. `_watch_workers` decides when to give up.
                await asyncio.sleep(0.5)

    async def _read(self, waits: bool) -> None:
        execution = None
        while execution != self._execution:
            execution = self._execution
            handle = self._client.get_workflow_handle(self._run_id, run_id=execution)
            async for event in handle.fetch_history_events(
                wait_new_event=waits, rpc_timeout=None if waits else RPC_TIMEOUT
            ):
                if event.event_id > self._last_event:
                    self._last_event, self._last_activity = event.event_id, monotonic()
                    self._handle(event)
                    if waits and self.ending:
                        return

    async def _watch_workers(self) -> None:
        """A step may be silent for long, but a query is answered only by a live worker."""
        handle = self._client.get_workflow_handle(self._run_id)
        while True:
            await asyncio.sleep(_QUIET_SECONDS)
            if monotonic() - self._last_activity < _QUIET_SECONDS:
                continue
            try:
                async with asyncio.timeout(_QUIET_SECONDS * 2):
                    await handle.query(PING)
                self._last_activity = monotonic()
            except (RPCError, TimeoutError):
                limit = _SECONDS_TO_RECOVER if self.has_begun else _SECONDS_TO_BEGIN
                if monotonic() - self._last_activity > limit:
                    timeout = timedelta(seconds=_QUIET_SECONDS)
                    await self._client.service_client.check_health(timeout=timeout)
                    raise self._server.no_worker(self.queue) from None

    def _handle(self, event: HistoryEvent) -> None:
        kind = str(event.WhichOneof("attributes"))
        details = getattr(event, kind)
        self._event_time = event.event_time.ToMicroseconds() / 1e6
        # For example, "activity_task_failed_event_attributes" becomes "activity failed".
        kind = kind.removesuffix("_event_attributes").replace("_task_", " ")
        match kind.replace("workflow_execution_", "run "):
            case "workflow started":
                self.has_begun = True
            case "activity scheduled":
                serial, _, label = details.activity_id.partition(" ")
                self.ending, self._pending[event.event_id] = None, (int(serial), label)
                is_report = details.activity_type.name == REPORT
                report = unpack(details.input.payloads[0]) if is_report else {}
                if self.listener and label:
                    self.listener(NodeStarted(label, report.get("is_alone", False)))
                if is_report:
                    self._end_step(event.event_id, report)
            case "activity completed" if details.scheduled_event_id in self._pending:
                self._end_step(
                    details.scheduled_event_id, unpack(details.result.payloads[0])
                )
            case "activity failed" | "activity timed_out" | "activity cancel_requested":
                self._drop_step(details.scheduled_event_id)
            case "run signaled":
                self.ending = None
            case "run continued_as_new":
                self._execution, self._last_event = details.new_execution_run_id, 0
                self.executions.append(self._execution)
            case "run completed":
                self.ending = unpack(details.result.payloads[0])
            case "run failed":
                sent = details.failure.application_failure_info.details.payloads
                self.ending = (
                    unpack(sent[0]) if sent else self._failed(details.failure.message)
                )
            case "run terminated" | "run canceled" | "run timed_out" as how:
                verb = how.removeprefix("run ").replace("_", " ")
                message = f"the run was {verb} in Temporal, and cannot be resumed"
                self.ending = self._failed(message) | {"is_aborted": True}

    def _failed(self, message: str) -> dict[str, Any]:
        """Returns the ending of a run that has stopped without a report of its own."""
        usage = usage_so_far(self._journal) if self._journal else self._usage
        return {"summary": Summary(None, {}, [], message, usage=usage)._asdict()}

    def _drop_step(self, scheduled: int) -> None:
        """Reports a step that no worker has replied to, so there is nothing to store."""
        _, label = self._pending.pop(scheduled, (0, ""))
        if self.listener and label:
            self.listener(NodeFailed(label, 0))

    def _end_step(self, scheduled: int, reply: dict[str, Any]) -> None:
        if scheduled not in self._pending:
            return
        serial, label = self._pending.pop(scheduled)
        if "ending" in reply:
            self.ending = reply["ending"]
            return
        outcome, seconds = Outcome.from_json(reply.get("outcome", {})), reply["seconds"]
        progress: Progress
        if "error" in reply:
            node, progress = Node(ATTEMPT + reply["node"]), NodeFailed(label, seconds)
        elif "waiting" in reply:
            node, progress = Node(PAUSED + reply["node"]), NodeWaiting(label)
        else:
            node = Node(reply["node"], label=label or None)
            progress = NodeFinished(
                label, outcome.result, seconds, outcome.usage, outcome.tolerated
            )
        is_worth_keeping = outcome.calls or isinstance(progress, NodeFinished)
        if "usage" in reply:
            self._usage += usage_in(reply)
        if self._journal and serial not in self._stored:
            with transaction(self._journal.database):
                if "usage" in reply:
                    add_usage(self._journal, label, usage_in(reply), serial)
                if is_worth_keeping:
                    self._journal.add(node, serial, outcome, seconds, self._event_time)
            # The map's own warnings are in the worker's log.
            for failure in outcome.tolerated:
                _log.warning("warning: %s goes on: %s", label, failure)
        if self.listener and label:
            for report in (*texts_in(reply), progress):
                self.listener(report)


def _id_of(run: Journal | str) -> str:
    return run if isinstance(run, str) else run.run_id


def memo_of(run: Journal | str) -> str:
    """Returns what tells this run from another store's run with the same id."""
    if isinstance(run, str):
        return run
    start = run.start()
    # A run that canvasc 0.1.0 stored has no id for its turn.
    return str(start.get("turn") or start["session_id"])


def summary_in(ending: dict[str, Any]) -> Summary:
    return Summary.from_json(ending["summary"])


async def catch_up(store: Store, runs: list[StoredRun]) -> list[StoredRun]:
    """Brings the store up to date, and returns the runs as Temporal has them."""
    clients: dict[Server, Client] = {}
    fresh = []
    for run in runs:
        server = Server(**RunMetadata.of(run).temporal_server or {})
        if server not in clients:
            clients[server] = await server.connect()
        try:
            with store.reopen(run.id) as journal:
                reader = await HistoryReader.find(clients[server], server, journal)
                if reader and reader.ending:
                    summary = summary_in(reader.ending)
                    journal.end(summary)
                    fresh.append(run._replace(status=summary.status))
                elif reader:
                    journal.go_on({})
                    fresh.append(run._replace(status="running"))
        except RPCError as error:
            raise server.refusal(error) from None
        except StoreError:
            # Another process has taken it up meanwhile.
            continue
    return fresh
