"""Holds one server's connections to what all servers share: the database and Temporal."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import Client, WithStartWorkflowOperation
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import TemporalError
from temporalio.service import RPCError, RPCStatusCode

from ....run.temporal.connection import RPC_TIMEOUT, Server
from ....run.temporal.payloads import pack, unpack
from ....run.temporal.starting import DECIDING
from .bookmarks import SharedBookmarks
from .queue import QUEUE, SUBMIT
from .records import Records, RunRecord, key_in
from .sessions import Sessions
from .transcripts import Transcripts

_HEALTH_TIMEOUT = timedelta(seconds=3)
# This leaves time for Temporal to notice a server that has died, and to ask another.
_SECONDS_TO_ADMIT = 30
# Temporal answers with these if the queue has ended just as a request came.
_MISSED_QUEUE = (RPCStatusCode.ABORTED, RPCStatusCode.NOT_FOUND)


class Cluster:
    # This is set by `connect`.
    client: Client

    def __init__(self, uri: str, server: Server) -> None:
        self.server, self._sessions = server, Sessions(uri)
        self.records = Records(self._sessions)
        self.transcripts = Transcripts(self._sessions)
        self.bookmarks = SharedBookmarks(self._sessions)

    @property
    def task_queue(self) -> str:
        """Only the servers of one database take the tasks of its conversations."""
        return self.server.queue_for(f"sessions-{self.records.identity}")

    async def connect(self) -> None:
        await self.records.open()
        self.client = await self.server.connect()

    async def close(self) -> None:
        await self._sessions.close()

    async def check_temporal(self) -> None:
        """Raises at once if Temporal is down, where any other call would keep trying."""
        await self.client.service_client.check_health(timeout=_HEALTH_TIMEOUT)

    async def submit(self, key: str, request: Mapping[str, Any]) -> dict[str, Any]:
        """Gives a request to its conversation's queue, and returns the verdict."""
        packed = pack({**request, "key": key}, "the request")
        await self.check_temporal()
        async with asyncio.timeout(_SECONDS_TO_ADMIT):
            while True:
                queue: Any = WithStartWorkflowOperation(
                    QUEUE,
                    [],
                    id=_queue_id(key),
                    task_queue=self.task_queue,
                    task_timeout=DECIDING,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                )
                with _ignoring(*_MISSED_QUEUE):
                    verdict = await self.client.execute_update_with_start_workflow(
                        SUBMIT, packed, start_workflow_operation=queue
                    )
                    return dict(verdict)
                await asyncio.sleep(0.05)

    async def wait_for_stop(self, run_id: str, seen: set[tuple[int, int]]) -> bool:
        """Waits until the queue has stored a stop of the run that is not in `seen`.

        It returns False if the queue ends first.
        """
        handle = self.client.get_workflow_handle(_queue_id(key_in(run_id)))
        with _ignoring(RPCStatusCode.NOT_FOUND):
            async for event in handle.fetch_history_events(wait_new_event=True):
                stop = event.event_id, event.event_time.ToMicroseconds()
                if _run_stopped_by(event) == run_id and stop not in seen:
                    seen.add(stop)
                    return True
        return False

    async def wait_until_idle(self, key: str) -> None:
        """Waits for the end of a conversation's queue, however it ends."""
        with suppress(TemporalError):
            await self.client.get_workflow_handle(_queue_id(key)).result()

    async def cancel(
        self, run: RunRecord, only_if: Callable[[RunRecord], bool] = lambda run: True
    ) -> RunRecord:
        """Ends a run for good, unless it has ended. It returns the run as it then stands."""

        def cancelled(run: RunRecord) -> dict[str, Any]:
            return {"status": "cancelled"} if only_if(run) and not run.has_ended else {}

        changed = await self.records.change(run.id, cancelled)
        if changed and changed.status == "cancelled":
            await self.records.unlist(changed, changed.questions)
            await self.terminate(run.id)
        return changed or run

    async def terminate(self, run_id: str) -> None:
        with _ignoring(RPCStatusCode.NOT_FOUND):
            await self.client.get_workflow_handle(run_id).terminate(
                reason="it was cancelled", rpc_timeout=RPC_TIMEOUT
            )

    async def delete_history(self, workflow_id: str, execution: str) -> None:
        """Has Temporal delete a workflow, which it ends first if need be."""
        request = DeleteWorkflowExecutionRequest(
            namespace=self.server.namespace,
            workflow_execution=WorkflowExecution(
                workflow_id=workflow_id, run_id=execution
            ),
        )
        with _ignoring(RPCStatusCode.NOT_FOUND):
            await self.client.workflow_service.delete_workflow_execution(
                request, retry=True, timeout=RPC_TIMEOUT
            )


@contextmanager
def _ignoring(*statuses: RPCStatusCode) -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status not in statuses:
            raise


def _run_stopped_by(event: HistoryEvent) -> str | None:
    """Returns the id of the run that an event of a queue's history may have stopped."""
    advanced = event.activity_task_completed_event_attributes.result
    admitted = (
        event.workflow_execution_update_completed_event_attributes.outcome.success
    )
    results = [unpack(payload) for payload in (*advanced.payloads, *admitted.payloads)]
    return results[0].get("stopped") if results else None


def _queue_id(key: str) -> str:
    return f"conversation-{key}"
