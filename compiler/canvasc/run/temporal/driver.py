"""Drives the scheduler over one graph inside the Temporal workflow.

A run has a driver for its canvas, and one for each map element or subflow under way.
A driver can be checkpointed whenever no activity is pending. A map or a subflow that is
restored runs from its start, and finds its earlier bodies in its `_Pending`.
"""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Self

from google.adk.events import Event
from temporalio import workflow

from ...bsp import CompiledGraph, GraphError
from ...bsp.nodes import Lane, Node, Outcome, Waiting
from ...bsp.scheduler import Ending, Failure, Scheduler
from ...bsp.slots import Slots
from ...bsp.snapshot import restore, snapshot
from ...bsp.usage import stored_usage
from ..calls.recording import element_of
from ..package.protocol_v1 import ProtocolV1
from ..scheduler.bodies import Body, BodyResult, body_driver
from ..scheduler.invocation import Invocation
from .activity_inputs import ActivityInputs
from .build import Build
from .dispatch import Dispatcher, compact_event
from .payloads import BODY_CHECKPOINT

Checkpoint = dict[str, Any]


@dataclass
class _Pending:
    """This holds what is known of a node that has not finished."""

    # The first is when the node began. A shim of protocol 1 adds its further attempts.
    start_times: list[float] = field(default_factory=list)
    # "attempt" has the attempt's number. Each element's index has its `Driver`, or a
    # dict with its checkpoint, its "result" or the failure that was "tolerated".
    bodies: dict[str, Any] = field(default_factory=dict)
    error: Exception | None = None
    # A node with attempts has the shim's `Progress` here, or that as JSON.
    attempts: Any = ()

    @property
    def attempt(self) -> int:
        """The number of the current attempt, which counts from 1."""
        return len(self.start_times) + getattr(self.attempts, "attempt", 0)


@dataclass
class RunState:
    """State shared by every driver in one run."""

    build: Build
    dispatcher: Dispatcher
    # These have the numbers of the nodes that have finished or failed at least once.
    finished: set[int]
    failed: set[int]
    # This counts finished steps. A question is known by its node and the step before it.
    steps: int


class Driver:
    def __init__(self, run: RunState, graph: CompiledGraph, scope: Invocation) -> None:
        self._run_state, self._graph, self.scope = run, graph, scope
        self._scheduler = Scheduler(graph.nodes, None)
        self._pending: dict[Lane, _Pending] = {}
        self._tasks: deque[asyncio.Task[None]] = deque()
        self._slots = Slots()

    def start(self, state: dict[str, Any]) -> Self:
        ready = self._scheduler.start(self._graph.start, state, self.scope)
        self._pending = {lane: _Pending() for lane in ready}
        return self

    def restore(self, data: Checkpoint) -> Self:
        lanes = restore(self._scheduler, data, self._graph.nodes, self.scope)
        for lane, stored in zip(lanes, data["work"], strict=True):
            start_times, bodies, message, *attempts = stored
            error = GraphError(message) if message else None
            self._pending[lane] = _Pending(start_times, bodies, error, attempts)
        self.scope.rounds_done = dict(data["rounds"])
        self.scope.ledger = dict(data["ledger"])
        self.scope.exited = set(data["exited"])
        return self

    def checkpoint(self) -> Checkpoint:
        return snapshot(self._scheduler, list(self._pending), _event_to_keep) | {
            "rounds": self.scope.rounds_done,
            "ledger": self.scope.ledger,
            "exited": sorted(self.scope.exited),
            "work": [_pending_as_json(*item) for item in self._pending.items()],
        }

    def history(self) -> list[tuple[Node, Outcome]]:
        """Returns all that has finished, also while the run goes on or if it is cancelled."""
        return self._scheduler.history_with(self._pending)

    async def run(self) -> tuple[Ending, Checkpoint | None]:
        """Returns the ending. A failure or a question comes with the checkpoint before it."""
        ready = [lane for lane, pending in self._pending.items() if not pending.error]
        self._start(self._slots.admit(ready))
        try:
            while self._tasks:
                await self._tasks.popleft()
        finally:
            for task in self._tasks:
                task.cancel()
        has_stopped = self._pending or self._scheduler.position().failures
        checkpoint = self.checkpoint() if has_stopped else None
        for lane, pending in self._pending.items():
            assert pending.error
            self._scheduler.fail(lane, pending.error)
        return self._scheduler.ending(), checkpoint

    def _start(self, lanes: list[Lane]) -> None:
        self._tasks.extend(asyncio.create_task(self._advance(lane)) for lane in lanes)

    async def _advance(self, lane: Lane) -> None:
        """Runs the lane's node, and starts a task for each node that is ready then."""
        run, pending = self._run_state, self._pending[lane]
        node, number = lane.node, run.build.numbers[lane.node]
        try:
            outcome = await self._run_node(lane, pending)
        except Exception as error:  # noqa: BLE001 - it is the node's failure
            pending.error = error
            if not isinstance(error, Waiting):
                run.failed.add(number)
            self._start(self._slots.after(node, []))
            return
        del self._pending[lane]
        run.finished.add(number)
        run.steps += 1
        lane.after = run.steps
        ready = self._scheduler.finish(lane, outcome)
        self._pending.update((following, _Pending()) for following in ready)
        self._start(self._slots.after(node, ready))

    async def _run_node(self, lane: Lane, pending: _Pending) -> Outcome:
        node, build = lane.node, self._run_state.build
        dispatcher, inputs = self._run_state.dispatcher, build.activity_inputs[node]
        if not inputs and dispatcher.is_scripted(node):
            # A run's overrides are in force only in its activities.
            inputs = ActivityInputs()
        if inputs:
            return await dispatcher.run_step(lane, inputs)
        pending.start_times = pending.start_times or [workflow.time()]
        agent: Any = getattr(node.identity, "agent", None)
        if isinstance(build.shim, ProtocolV1):
            build.shim.restore_attempts(agent, pending.start_times)
        elif hasattr(agent, "new_progress"):
            pending.attempts = agent.new_progress(*pending.attempts)
            agent.progress.set(pending.attempts)
        body_driver.set(self._run_body)
        assert node.run
        outcome = await node.run(lane)
        if node.label:
            seconds = workflow.time() - pending.start_times[0]
            is_alone = len(self._pending) == 1 and not self.scope.within
            await dispatcher.report_step(lane, outcome, seconds, is_alone)
        return outcome

    async def _run_body(
        self, body: Body, lane: Lane, start: Any, scope: Invocation
    ) -> BodyResult:
        pending, element = self._pending[lane], str(element_of(start.identity))
        if pending.bodies.get("attempt") != pending.attempt:
            pending.bodies = {"attempt": pending.attempt}
        bodies, driver = pending.bodies, Driver(self._run_state, body.graph, scope)
        earlier = bodies.get(element, {})
        if "result" in earlier:
            output, usage, path = earlier["result"]
            return BodyResult(output, stored_usage(usage), path)
        if "tolerated" in earlier:
            raise body.error(earlier["tolerated"], earlier.get("answers", ()))
        if BODY_CHECKPOINT in earlier:
            bodies[element] = driver.restore(earlier[BODY_CHECKPOINT])
        else:
            bodies[element] = driver.start(body.state_at(start))
        body.show_history(start, scope, driver.history)
        ending, checkpoint = await driver.run()
        # This stays if the body has failed, since `result_of` then raises.
        bodies[element] = {
            BODY_CHECKPOINT: checkpoint,
            "is_spent": body.has_no_attempt_left(ending),
        }
        if failure := body.tolerated_failure(start, ending):
            bodies[element] = {"tolerated": failure, "answers": body.answers_in(ending)}
        result = body.result_of(ending)
        bodies[element] = {"result": result}
        return result


def retried(checkpoint: Checkpoint) -> Checkpoint:
    """Returns a failed run's checkpoint with its failures cleared, so that they run again."""
    work: list[Any] = [
        [[], _bodies_retried(bodies), None] for _, bodies, *_ in checkpoint["work"]
    ]
    return checkpoint | {"work": work}


def _bodies_retried(bodies: dict[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {"attempt": 1}
    for element, body in bodies.items():
        # A body that has used up its attempts starts afresh.
        if element == "attempt" or body.get("is_spent"):
            continue
        if BODY_CHECKPOINT in body:
            body = {BODY_CHECKPOINT: retried(body[BODY_CHECKPOINT])}
        kept[element] = body
    return kept


def _pending_as_json(lane: Lane, pending: _Pending) -> list[Any]:
    bodies = {
        key: {BODY_CHECKPOINT: body.checkpoint()} if isinstance(body, Driver) else body
        for key, body in pending.bodies.items()
    }
    message = None
    # A node that waits is run again, which is how it gets its answer.
    if pending.error and not isinstance(pending.error, Waiting):
        message = Failure(lane.node, pending.error).message
    attempts = pending.attempts
    if hasattr(attempts, "as_json"):
        attempts = attempts.as_json()
    return [pending.start_times, bodies, message, *attempts]


def _event_to_keep(message: Event | dict[str, Any]) -> dict[str, Any]:
    """Drops the id, which does not compress, and a silent event's writes, which the state has."""
    if isinstance(message, Event):
        message = compact_event(message)
    kept = {name: value for name, value in message.items() if name != "id"}
    if "actions" in kept and "content" not in kept:
        kept["actions"] = kept["actions"] | {"state_delta": {}}
    return kept
