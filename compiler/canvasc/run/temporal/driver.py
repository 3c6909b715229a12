"""In the workflow: driving the scheduler over a graph, the canvas's own or a body's.

It can be written down whenever no step is out. A map or a subflow that is taken up again
runs from its start, and finds the bodies that it has run in its lane's `Work`.
"""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from google.adk.events import Event
from temporalio import workflow

from ...bsp import CompiledGraph, GraphError
from ...bsp.nodes import Lane, Outcome, Waiting
from ...bsp.scheduler import Ending, Failure, Scheduler
from ...bsp.snapshot import restore, snapshot
from ..calls.recording import element_of
from ..package.protocol_v1 import ProtocolV1
from ..scheduler.bodies import Body, BodyResult, body_driver
from ..scheduler.invocation import Invocation
from .activity_inputs import ActivityInputs
from .build import Build
from .dispatch import Dispatch, briefly


@dataclass
class Work:
    """What is known of a node that has not finished."""

    # When it began. A package of canvasc 0.1.0 adds when each further attempt did.
    beginnings: list[float] = field(default_factory=list)
    # By attempt and element: a Flight, a {"flight"} that is written down, or a {"result"}.
    bodies: dict[str, Any] = field(default_factory=dict)
    error: Exception | None = None
    # For a node with attempts: the shim's `Progress`, or that as it was written down.
    attempts: Any = ()

    @property
    def attempt(self) -> int:
        """It counts from 1."""
        return len(self.beginnings) + getattr(self.attempts, "attempt", 0)


@dataclass
class Shared:
    """By all the flights of a run."""

    build: Build
    dispatch: Dispatch
    # The numbers of the nodes that have finished, and have not failed.
    finished: set[int]
    failed: set[int] = field(default_factory=set)
    # Counts finished steps. A question is known by its node and the step before it.
    steps: int = 0


class Driver:
    def __init__(self, shared: Shared, graph: CompiledGraph, scope: Invocation) -> None:
        self._shared, self._graph, self.scope = shared, graph, scope
        self._scheduler = Scheduler(graph.nodes, None)
        self._unfinished: dict[Lane, Work] = {}
        self._tasks: deque[asyncio.Task[None]] = deque()

    def start(self, state: dict[str, Any]) -> "Driver":
        ready = self._scheduler.start(self._graph.start, state, self.scope)
        self._unfinished = {lane: Work() for lane in ready}
        return self

    def start_at(self, data: dict[str, Any]) -> "Driver":
        lanes = restore(self._scheduler, data, self._graph.nodes, self.scope)
        for lane, (beginnings, bodies, error, *attempts) in zip(
            lanes, data["work"], strict=True
        ):
            self._unfinished[lane] = Work(
                beginnings, bodies, GraphError(error) if error else None, attempts
            )
        self.scope.rounds_done, self.scope.ledger = (
            dict(data["rounds"]),
            dict(data["ledger"]),
        )
        self.scope.exited = set(data["exited"])
        return self

    def written_down(self) -> dict[str, Any]:
        return snapshot(self._scheduler, list(self._unfinished), _worth_keeping) | {
            "rounds": self.scope.rounds_done,
            "ledger": self.scope.ledger,
            "exited": sorted(self.scope.exited),
            "work": [_work_written_down(*pair) for pair in self._unfinished.items()],
        }

    async def fly(self) -> tuple[Ending, dict[str, Any] | None]:
        """Gives its ending and, if that is a failure or a question, where it stood before."""
        for lane in [lane for lane, work in self._unfinished.items() if not work.error]:
            self._tasks.append(asyncio.create_task(self._follow(lane)))
        try:
            while self._tasks:
                await self._tasks.popleft()
        finally:
            for task in self._tasks:
                task.cancel()
        has_stopped = self._unfinished or self._scheduler.position().failures
        position = self.written_down() if has_stopped else None
        for lane, work in self._unfinished.items():
            assert work.error
            self._scheduler.fail(lane, work.error)
        return self._scheduler.ending(), position

    async def _follow(self, lane: Lane) -> None:
        shared, work = self._shared, self._unfinished[lane]
        number = shared.build.numbers[lane.node]
        try:
            outcome = await self._run(lane, work)
        except Exception as error:  # noqa: BLE001 - it is the node's failure
            work.error = error
            shared.failed.update([number] * (not isinstance(error, Waiting)))
            return
        del self._unfinished[lane]
        shared.finished.add(number)
        lane.after = shared.steps = shared.steps + 1
        for ready in self._scheduler.finish(lane, outcome):
            self._unfinished[ready] = Work()
            self._tasks.append(asyncio.create_task(self._follow(ready)))

    async def _run(self, lane: Lane, work: Work) -> Outcome:
        node, dispatch = lane.node, self._shared.dispatch
        needs = self._shared.build.needs[node]
        if not needs and dispatch.has_results_for(node):
            # Only a worker's own copy of the package has the script in place of the node.
            needs = ActivityInputs()
        if needs:
            return await dispatch.step(lane, needs)
        work.beginnings = work.beginnings or [workflow.time()]
        agent: Any = getattr(node.identity, "agent", None)
        if hasattr(agent, "new_progress"):
            work.attempts = agent.new_progress(*work.attempts)
            agent.progress.set(work.attempts)
        elif isinstance(shim := self._shared.build.shim, ProtocolV1):
            shim.restore_attempts(agent, work.beginnings)
        body_driver.set(self._run_body)
        assert node.run
        outcome = await node.run(lane)
        if node.label:
            await dispatch.note_step(
                lane, outcome, workflow.time() - work.beginnings[0]
            )
        return outcome

    async def _run_body(
        self, body: Body, lane: Lane, start: Any, scope: Invocation
    ) -> BodyResult:
        work = self._unfinished[lane]
        attempt, element = work.attempt, str(element_of(start.identity))
        if work.bodies.get("attempt") != attempt:
            work.bodies = {"attempt": attempt}
        bodies, flight = work.bodies, Driver(self._shared, body.graph, scope)
        match bodies.get(element):
            case {"result": result}:
                return BodyResult(*result)
            case {"flight": data}:
                bodies[element] = flight.start_at(data)
            case _:
                bodies[element] = flight.start(body.state_at(start))
        ending, position = await flight.fly()
        bodies[element] = {
            "flight": position,
            "is_spent": body.has_no_attempt_left(ending),
        }
        bodies[element] = {"result": (result := body.result_of(ending))}
        return result


def retried(data: dict[str, Any]) -> dict[str, Any]:
    """A failed flight, with what failed in it to be run again."""
    return data | {
        "work": [[[], _bodies_retried(bodies), None] for _, bodies, *_ in data["work"]]
    }


def _bodies_retried(bodies: dict[str, Any]) -> dict[str, Any]:
    kept = {
        key: one
        for key, one in bodies.items()
        if key != "attempt" and not one.get("is_spent")
    }
    return {"attempt": 1} | {
        key: {"flight": retried(one["flight"])} if "flight" in one else one
        for key, one in kept.items()
    }


def _work_written_down(lane: Lane, work: Work) -> list[Any]:
    bodies = {
        key: {"flight": one.written_down()} if isinstance(one, Driver) else one
        for key, one in work.bodies.items()
    }
    # A question is asked again, which is how it comes by its answer.
    has_failed = work.error and not isinstance(work.error, Waiting)
    error = (
        Failure(lane.node, work.error).message if work.error and has_failed else None
    )
    attempts = work.attempts
    if hasattr(attempts, "as_json"):
        attempts = attempts.as_json()
    return [work.beginnings, bodies, error, *attempts]


def _worth_keeping(message: Event | dict[str, Any]) -> dict[str, Any]:
    """Ids do not compress, and what a silent event wrote is in the state or out of date."""
    if isinstance(message, Event):
        message = briefly(message)
    kept = {name: value for name, value in message.items() if name != "id"}
    if "actions" in kept and "content" not in kept:
        kept["actions"] = kept["actions"] | {"state_delta": {}}
    return kept
