"""Watches the steps of a stored run, and writes its notes: see `bsp.notes`.

It stores only what the steps do not tell. The state at a step, and so the values that a
condition has read, are worked out from the steps' writes when somebody asks.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from typing import Any

from ...bsp import notes
from ...bsp.journal import Journal
from ...bsp.nodes import Lane, Node, Outcome, Waiting
from ...bsp.scheduler import Failure
from ...shim.core.redaction import redacted
from ..adk_compat import watching_agents
from ..calls.metering import metering
from ..package.protocol import Shim
from .inner_agents import watched
from .printing import copying_output
from .requests import shared_json
from .visits import Visit, count_usage, current_visit
from .ways import WayNotes

# A step that is still running after so many seconds gets a note that says so.
_SLOW = 0.15


class Recorder:
    def __init__(self, journal: Journal, shim: Shim) -> None:
        self._journal, self._shim = journal, shim
        # A package that an earlier release has built does not offer its own.
        self._redact = getattr(shim, "redacted", redacted)
        self.ways = WayNotes(shim, self._add, journal.steps(prefix=notes.NOTE))

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Records the run that goes on inside the block."""
        self._journal.watch = self._run
        with (
            copying_output(),
            watching_agents(partial(watched, self._shim)),
            metering(listener=count_usage),
        ):
            yield

    async def _run(
        self, work: Callable[[Lane], Awaitable[Outcome]], lane: Lane
    ) -> Outcome:
        self.ways.note_joins(lane)
        node, began = lane.node, perf_counter()
        shared = {"_state": lane.state, "_message": lane.scope.base.user_content}
        visit = Visit(notes.agent_in(node.name), self._redact, shared)
        timer = asyncio.get_running_loop().call_later(
            _SLOW, self._add, notes.BEGAN + node.name, lane.after, {}
        )
        token = current_visit.set(visit)
        try:
            outcome = await work(lane)
        except BaseException as error:
            details = _details_of(visit) | _ending_json(visit, node, error)
            seconds = perf_counter() - began
            self._add(notes.ENDED + node.name, lane.after, details, seconds)
            raise
        finally:
            current_visit.reset(token)
            timer.cancel()
        details = _details_of(visit)
        return outcome._replace(details=details) if details else outcome

    def _add(
        self, name: str, after: int, details: dict[str, Any], seconds: float = 0
    ) -> None:
        self._journal.add(Node(name), after, Outcome(details=details), seconds)


def _details_of(visit: Visit) -> dict[str, Any]:
    return visit.to_json() | shared_json(visit.shared)


def _ending_json(visit: Visit, node: Node, error: BaseException) -> dict[str, Any]:
    if isinstance(error, Waiting):
        asked = [question.prompt for question in error.questions]
        return {"status": "waiting", "asked": asked}
    task = asyncio.current_task()
    if isinstance(error, KeyboardInterrupt) or (task and task.cancelling()):
        return {"status": "stopped"}
    return {"status": "failed", **visit.fault_json(Failure(node, error).message, error)}
