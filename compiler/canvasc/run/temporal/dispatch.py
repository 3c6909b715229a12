"""In the workflow: sending steps to the workers, within Temporal's limits."""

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
from ..mock.script import has_results
from ..scheduler.agent_turn import answers_to
from . import service_log
from .activity_inputs import ActivityInputs
from .build import Build
from .payloads import NOTE, STEP, TooLarge, pack, unpack

# Temporal allows 2,000 pending activities, and 4 MB for all that are sent together.
_MOST_AT_ONCE, _MOST_BYTES_TOGETHER = 100, 3_000_000
# It warns at 10,240 events or 10 MB. A shorter history is also quicker to take over.
_MOST_EVENTS, _MOST_BYTES = 2_000, 6_000_000
# How long a worker may be silent, and in how many attempts. The first is short, so that a
# run soon goes on. But a step that holds Python's GIL silences a live worker too.
_PATIENCES = ((timedelta(seconds=4), 2), (timedelta(seconds=60), 3))
_NOTE_PATIENCES = ((timedelta(seconds=4), 30),)


class Dispatch:
    def __init__(
        self, build: Build, start: dict[str, Any], services: dict[str, Any]
    ) -> None:
        self._build, self._start, self._services = build, start, services
        self.serial: int = start.get("serial", 0)
        self.tokens: int = start.get("tokens", 0)
        self.calls: Counter[str] = Counter(start["calls"])
        self.keepsakes: list[service_log.Change] = start["keepsakes"]
        self.in_flight = 0
        # Once it is set, nothing more is sent: the run is to continue as a new workflow.
        self.is_closed = False
        self._slots = asyncio.Semaphore(_MOST_AT_ONCE)
        # A script's replies are taken in order, so its calls go one at a time.
        most_models = 1 if start["cast"]["script"] else start["most_models"]
        self._model_slots = asyncio.Semaphore(most_models or _MOST_AT_ONCE)
        self._task, self._bytes_in_task = 0, 0

    async def step(self, lane: Lane, needs: ActivityInputs) -> Outcome:
        """A node that has run an approved tool comes back, so that its progress is kept."""
        while "waiting" in (reply := await self._timed(lane, needs)):
            if reply["waiting"] and not answers_to(lane):
                raise Waiting([Question(*one) for one in reply["waiting"]])
        if "error" in reply:
            raise GraphError(reply["error"])
        return Outcome(**reply["outcome"])._replace(calls=())

    def has_results_for(self, node: Node) -> bool:
        return has_results(self._start["cast"]["script"], node.label)

    async def _timed(self, lane: Lane, needs: ActivityInputs) -> dict[str, Any]:
        """The timeout of a map around the node counts a worker's time, and not the queue's."""
        shim = self._build.shim
        with shim.queueing():
            clocks = [(clock, clock.used) for clock in shim.running_clocks()]
            left = min((clock.limit - used for clock, used in clocks), default=None)
            reply = await self._run_once(lane, needs, left)
            for clock, used in clocks:
                clock.advance_to(used + reply["seconds"])
        if left is not None and reply["seconds"] >= left:
            # The clock is about to cancel this task.
            await asyncio.get_running_loop().create_future()
        return reply

    async def _run_once(
        self, lane: Lane, needs: ActivityInputs, seconds: float | None
    ) -> dict[str, Any]:
        node, base, cast = lane.node, lane.scope.base, self._start["cast"]
        title = node.shown_name
        may_call = (
            needs.callers or needs.hears == "session" or self.has_results_for(node)
        )
        async with self._model_slots if may_call else nullcontext(), self._slots:
            await self._until_open()
            order: dict[str, Any] = {
                "node": node.name,
                "title": title,
                "number": self._build.numbers[node],
                "state": needs.state_in(lane.state),
                "events": [*map(briefly, needs.events_in(lane, self._build.shim))],
                "seconds": seconds,
                "after": lane.after,
                "progress": lane.progress and lane.progress.as_json(),
                "answers": answers_to(lane),
                "session": base.session.id,
                "user": base.user_id,
                "invocation": base.invocation_id,
                "place": [*lane.scope.within, len(lane.history())],
                "trace": self._start["trace"],
                "cast": cast,
                "calls": self.calls,
                "keepsakes": self.keepsakes * (needs.hears == "session"),
            }
            packed = pack(order, f"what {title} can read")
            # Mock replies are numbered as they are asked for, also where they overlap.
            expected = Counter(
                needs.callers if cast["mock"] and not cast["script"] else ()
            )
            self.calls += expected
            reply = unpack((await self._send(STEP, packed, node.label, title)).payload)
        self.tokens += reply.get("tokens", 0)
        self.calls.subtract(expected)
        self.calls += Counter(reply.get("calls"))
        self.keepsakes += reply.get("keepsakes", ())
        await service_log.repeat(reply.get("keepsakes", ()), self._services)
        for id_ in order["answers"]:
            del lane.scope.answers[id_]
        if "progress" in reply:
            lane.progress = Outcome(**reply["progress"])._replace(calls=())
        return dict(reply)

    async def note_step(self, lane: Lane, outcome: Outcome, seconds: float) -> None:
        """Of a node that has run in the workflow."""
        label, trace = lane.node.label, self._start["trace"]
        note = {
            "node": lane.node.name,
            "label": label,
            "seconds": seconds,
            "trace": trace,
        }
        try:
            packed = pack(
                note | {"outcome": outcome._replace(messages=()).as_json()}, ""
            )
        except TooLarge:
            packed = pack(note | {"outcome": {}}, "")
        with self._build.shim.queueing():
            async with self._slots:
                await self._until_open()
                await self._send(NOTE, packed, label, str(label))

    async def note_waiting(self, ending: dict[str, Any], **more: Any) -> None:
        """Reports the run's questions. `more` is sent too, if a payload can hold it."""
        try:
            packed = pack({"ending": ending | more}, "")
        except TooLarge:
            packed = pack({"ending": ending}, "the run's state")
        await self._send(NOTE, packed, None, "waiting")

    def close_if_long(self) -> bool:
        info = workflow.info()
        self.is_closed |= (
            info.get_current_history_length() > _MOST_EVENTS
            or info.get_current_history_size() > _MOST_BYTES
            or info.is_continue_as_new_suggested()
        )
        return self.is_closed

    async def _until_open(self) -> None:
        if self.close_if_long():
            await asyncio.get_running_loop().create_future()

    async def _send(
        self, kind: str, packed: RawValue, label: str | None, title: str
    ) -> Any:
        self.in_flight += 1
        try:
            # A note counts as a step each time that it is scheduled.
            for patience, attempts in _PATIENCES if kind == STEP else _NOTE_PATIENCES:
                await self._make_room(len(packed.payload.data))
                self.serial += 1
                try:
                    return await workflow.execute_activity(
                        kind,
                        packed,
                        result_type=RawValue,
                        activity_id=f"{self.serial} {label or ''}"[:200].strip(),
                        start_to_close_timeout=timedelta(days=7)
                        if kind == STEP
                        else patience,
                        heartbeat_timeout=patience,
                        retry_policy=RetryPolicy(
                            timedelta(seconds=0.1), 1, maximum_attempts=attempts
                        ),
                    )
                except ActivityError as error:
                    if (task := asyncio.current_task()) and task.cancelling():
                        raise asyncio.CancelledError from None
                    cause = error.cause
            raise GraphError(
                f"{title} failed: no worker could finish it ({cause}). A step may "
                "crash its worker, or hold Python's GIL for over a minute"
            )
        finally:
            self.in_flight -= 1

    async def _make_room(self, size: int) -> None:
        """What is sent before the workflow next waits goes in one message."""
        while True:
            if (task := workflow.info().get_current_history_length()) != self._task:
                self._task, self._bytes_in_task = task, 0
            if self._bytes_in_task + size <= _MOST_BYTES_TOGETHER:
                self._bytes_in_task += size
                return
            await asyncio.sleep(0.01)


def briefly(event: Event) -> dict[str, Any]:
    fields = event.model_dump(mode="json", exclude_none=True, exclude_defaults=True)
    # In a workflow the clock stands still, so a new event's time passes for the default.
    return fields | {"timestamp": event.timestamp}
