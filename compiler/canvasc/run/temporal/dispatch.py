"""Sends a run's steps from the workflow to the workers, within Temporal's limits."""

import asyncio
from collections import Counter
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

from google.adk.events import Event
from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError

from ...bsp import GraphError
from ...bsp.nodes import Lane, Node, Outcome, Question, Waiting
from ...bsp.usage import usage_in
from ..mock.script import has_results
from ..scheduler.agent_turn import answers_to
from . import service_log
from .activity_inputs import ActivityInputs
from .build import Build
from .payloads import (
    OVERRIDES,
    REPORT,
    REPORTS_TEXT,
    SERVICE_LOG,
    STEP,
    TooLarge,
    pack,
    unpack,
)
from .said import SaidTexts

# Temporal allows 2,000 pending activities, and 4 MB for all that are sent together.
_MAX_PENDING = 100
_MAX_BYTES_TOGETHER = 3_000_000
# It warns at 10,240 events or 10 MB. A shorter history is also quicker to replay.
_MAX_EVENTS = 2_000
_MAX_HISTORY_BYTES = 6_000_000
# Each pair is a heartbeat timeout and a number of attempts. The first timeout is short, so
# that a run soon recovers. But a step that holds Python's GIL silences a live worker too.
_STEP_ATTEMPTS = ((timedelta(seconds=4), 2), (timedelta(seconds=60), 3))
# A report counts as a step each time that it is scheduled, so it is scheduled only once.
_REPORT_ATTEMPTS = ((timedelta(seconds=4), 30),)


class Dispatcher:
    """Schedules a run's activities, and adds up what their replies report."""

    def __init__(
        self, build: Build, start: dict[str, Any], services: dict[str, Any]
    ) -> None:
        self._build, self._services = build, services
        self._overrides, self._trace = start[OVERRIDES], start["trace"]
        self._files = start.get("files")
        # This has what nodes in the workflow have said since the last report.
        self.said = SaidTexts() if start.get(REPORTS_TEXT) else None
        self.serial: int = start.get("serial", 0)
        self.usage = usage_in(start)
        self.mock_calls: Counter[str] = Counter(start["calls"])
        self.service_log: list[service_log.Change] = start[SERVICE_LOG]
        self.pending_count = 0
        # Once this is set, nothing more is sent: the run is to continue as a new workflow.
        self.is_closed = False
        self._slots = asyncio.Semaphore(_MAX_PENDING)
        # A script's replies are taken in order, so its calls go one at a time.
        max_models = 1 if self._overrides["script"] else start["most_models"]
        self._model_slots = asyncio.Semaphore(max_models or _MAX_PENDING)
        self._history_length, self._bytes_in_task = 0, 0

    async def run_step(self, lane: Lane, inputs: ActivityInputs) -> Outcome:
        """Runs the lane's node on a worker.

        A node returns after each approved tool, so that its progress is in the history,
        and is then sent out again.
        """
        while "waiting" in (reply := await self._run_timed(lane, inputs)):
            if reply["waiting"] and not answers_to(lane):
                raise Waiting([Question(*fields) for fields in reply["waiting"]])
        if "error" in reply:
            raise GraphError(reply["error"])
        return Outcome.from_json(reply["outcome"])._replace(calls=())

    def is_scripted(self, node: Node) -> bool:
        return has_results(self._overrides["script"], node.label)

    async def report_step(
        self, lane: Lane, outcome: Outcome, seconds: float, is_alone: bool
    ) -> None:
        """Tells whoever follows the run of a node that has run in the workflow.

        `is_alone` says that it is in no map or subflow, and that no other branch is open.
        """
        label = lane.node.label
        report = {
            "node": lane.node.name,
            "label": label,
            "seconds": seconds,
            "is_alone": is_alone,
            "trace": self._trace,
        }
        texts = self.said.take() if self.said else {}
        try:
            stored = outcome._replace(messages=()).as_json()
            packed = pack(report | texts | {"outcome": stored}, "")
        except TooLarge:
            packed = pack(report | {"outcome": {}}, "")
        with self._build.shim.queueing():
            async with self._slots:
                await self._wait_forever_if_closed()
                await self._send(REPORT, packed, label, str(label))

    async def report_waiting(self, ending: dict[str, Any], **more: Any) -> None:
        """Reports the run's questions. `more` is sent too, if a payload can hold it."""
        try:
            packed = pack({"ending": ending | more}, "")
        except TooLarge:
            packed = pack({"ending": ending}, "the run's state")
        await self._send(REPORT, packed, None, "waiting")

    def close_if_long(self) -> bool:
        """Closes the dispatcher if the history is long, and says whether it is closed."""
        info = workflow.info()
        self.is_closed |= (
            info.get_current_history_length() > _MAX_EVENTS
            or info.get_current_history_size() > _MAX_HISTORY_BYTES
            or info.is_continue_as_new_suggested()
        )
        return self.is_closed

    async def _run_timed(self, lane: Lane, inputs: ActivityInputs) -> dict[str, Any]:
        """Charges the timeouts around the node with the worker's time, and not the queue's."""
        shim = self._build.shim
        with shim.queueing():
            clocks = [(clock, clock.used) for clock in shim.running_clocks()]
            left = min((clock.limit - used for clock, used in clocks), default=None)
            reply = await self._run_once(lane, inputs, left)
            for clock, used in clocks:
                clock.advance_to(used + reply["seconds"])
        if left is not None and reply["seconds"] >= left:
            # The clock is about to cancel this task.
            await asyncio.get_running_loop().create_future()
        return reply

    async def _run_once(
        self, lane: Lane, inputs: ActivityInputs, seconds: float | None
    ) -> dict[str, Any]:
        node, title = lane.node, lane.node.shown_name
        may_call = inputs.models or inputs.sees_session or self.is_scripted(node)
        async with self._model_slots if may_call else nullcontext(), self._slots:
            await self._wait_forever_if_closed()
            request = self._request_for(lane, inputs, seconds)
            packed = pack(request, f"what {title} can read")
            # Steps that overlap must not give their mock replies the same number.
            reserved: Counter[str] = Counter()
            if self._overrides["mock"] and not self._overrides["script"]:
                reserved.update(inputs.models)
            self.mock_calls += reserved
            reply = unpack((await self._send(STEP, packed, node.label, title)).payload)
        self.usage += usage_in(reply)
        self.mock_calls.subtract(reserved)
        self.mock_calls += Counter(reply.get("calls"))
        changes = reply.get(SERVICE_LOG, ())
        self.service_log += changes
        await service_log.repeat(changes, self._services)
        for id_ in request["answers"]:
            del lane.scope.answers[id_]
        if "progress" in reply:
            lane.progress = Outcome.from_json(reply["progress"])._replace(calls=())
        return dict(reply)

    def _request_for(
        self, lane: Lane, inputs: ActivityInputs, seconds: float | None
    ) -> dict[str, Any]:
        node, base = lane.node, lane.scope.base
        return {
            "node": node.name,
            "title": node.shown_name,
            "number": self._build.numbers[node],
            "state": inputs.state_in(lane.state),
            "events": [*map(compact_event, inputs.events_in(lane, self._build.shim))],
            "seconds": seconds,
            "after": lane.after,
            "progress": lane.progress and lane.progress.as_json(),
            "answers": answers_to(lane),
            "session": base.session.id,
            "user": base.user_id,
            "invocation": base.invocation_id,
            "place": [*lane.scope.within, len(lane.history())],
            "trace": self._trace,
            "files": self._files,
            REPORTS_TEXT: self.said is not None,
            "calls": self.mock_calls,
            OVERRIDES: self._overrides,
            SERVICE_LOG: self.service_log if inputs.sees_session else [],
        }

    async def _wait_forever_if_closed(self) -> None:
        """The workflow that this one continues as will run the node."""
        if self.close_if_long():
            await asyncio.get_running_loop().create_future()

    async def _send(
        self, activity: str, packed: RawValue, label: str | None, title: str
    ) -> Any:
        is_step = activity == STEP
        self.pending_count += 1
        try:
            for timeout, attempts in _STEP_ATTEMPTS if is_step else _REPORT_ATTEMPTS:
                await self._make_room(len(packed.payload.data))
                self.serial += 1
                try:
                    return await workflow.execute_activity(
                        activity,
                        packed,
                        result_type=RawValue,
                        activity_id=f"{self.serial} {label or ''}"[:200].strip(),
                        start_to_close_timeout=timedelta(days=7)
                        if is_step
                        else timeout,
                        heartbeat_timeout=timeout,
                        retry_policy=RetryPolicy(
                            timedelta(seconds=0.1), 1, maximum_attempts=attempts
                        ),
                    )
                except ActivityError as error:
                    if (task := asyncio.current_task()) and task.cancelling():
                        raise asyncio.CancelledError from None
                    cause = error.cause
                if is_step:
                    # Temporal counts attempts anew for the next activity.
                    request = unpack(packed.payload)
                    request["losses"] = request.get("losses", 0) + attempts
                    packed = pack(request, f"what {title} can read")
            raise GraphError(
                f"{title} failed: no worker could finish it ({cause}). A step may "
                "crash its worker, or hold Python's GIL for over a minute"
            )
        finally:
            self.pending_count -= 1

    async def _make_room(self, size: int) -> None:
        """Waits for the next workflow task if need be, as each one's sends are one message."""
        while True:
            length = workflow.info().get_current_history_length()
            if length != self._history_length:
                self._history_length, self._bytes_in_task = length, 0
            if self._bytes_in_task + size <= _MAX_BYTES_TOGETHER:
                self._bytes_in_task += size
                return
            await asyncio.sleep(0.01)


def compact_event(event: Event) -> dict[str, Any]:
    """Returns the event as JSON, without the fields that have their defaults."""
    fields = event.model_dump(mode="json", exclude_none=True, exclude_defaults=True)
    # In a workflow the clock stands still, so a new event's time looks like the default.
    return fields | {"timestamp": event.timestamp}
