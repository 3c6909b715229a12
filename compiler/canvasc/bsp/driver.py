"""The driver runs the nodes that the scheduler says are ready, with a task for each lane.

It commits each outcome to the journal before the scheduler hears of it, so a node never
starts unless all before it are stored.
"""

import asyncio
from time import perf_counter

from .disk import wait_for_disk
from .journal import Journal
from .nodes import Lane, Node, Outcome, Waiting
from .progress import Listener, NodeFailed, NodeFinished, NodeStarted, NodeWaiting
from .scheduler import Ending, Scheduler
from .slots import Slots
from .state_copy import deep_copy
from .tracing import is_tracing, traced

# A lane yields after so many seconds. Nodes that never wait would otherwise hold up the
# other lanes, and Ctrl-C.
_TIME_SLICE = 0.005
# A fan-out yields each time that it has started so many lanes.
_BATCH = 50
# After a step of so many seconds, or a model's or a person's, the disk is waited for. A
# quicker step is cheap to repeat, and is made safe by the next wait.
_SLOW = 0.01


class Driver:
    """Drives one run on asyncio, until no lane is ready or running."""

    def __init__(
        self, scheduler: Scheduler, journal: Journal | None, listener: Listener | None
    ) -> None:
        self._scheduler, self._journal, self._listener = scheduler, journal, listener
        self._tasks, self._slots = asyncio.TaskGroup(), Slots()
        self._is_traced = is_tracing()
        # These lanes are ready or running.
        self._lanes: dict[Lane, None] = {}

    def history(self) -> list[tuple[Node, Outcome]]:
        """Returns all that has finished, also while the run goes on or if it is cancelled."""
        return self._scheduler.history_with(self._lanes)

    async def run(self, ready: list[Lane]) -> Ending:
        self._lanes = dict.fromkeys(ready)
        try:
            async with self._tasks:
                await self._start(self._slots.admit(ready))
        except ExceptionGroup as errors:
            # A node's error is its outcome, so this is the store's or the listener's.
            raise errors.exceptions[0] from None
        return self._scheduler.ending()

    async def _start(self, lanes: list[Lane]) -> None:
        for count, lane in enumerate(lanes, 1):
            self._tasks.create_task(self._follow(lane))
            # Quick ones are then gone before the garbage collector has to look at them.
            if count % _BATCH == 0:
                await asyncio.sleep(0)

    async def _follow(self, lane: Lane) -> None:
        scheduler, journal, listener = self._scheduler, self._journal, self._listener
        watch, slice_began = journal.watch if journal else None, perf_counter()
        while True:
            node, began = lane.node, perf_counter()
            assert node.run
            if listener and node.label:
                listener(NodeStarted(node.label, len(self._lanes) == 1))
            try:
                work = traced if self._is_traced else node.run
                outcome = await (watch(work, lane) if watch else work(lane))
            except (Exception, SystemExit, asyncio.CancelledError) as error:  # noqa: BLE001
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError from None
                if listener and node.label:
                    if isinstance(error, Waiting):
                        listener(NodeWaiting(node.label))
                    else:
                        listener(NodeFailed(node.label, perf_counter() - began))
                lane.clock += perf_counter() - began
                scheduler.fail(lane, error)
                del self._lanes[lane]
                await self._start(self._slots.after(node, []))
                return
            ended = perf_counter()
            lane.clock += outcome.uncached_seconds or ended - began
            if journal:
                lane.after = journal.add(node, lane.after, outcome, ended - began)
                if outcome.calls or outcome.usage.calls or ended - began > _SLOW:
                    try:
                        await wait_for_disk(journal)
                    except asyncio.CancelledError:
                        # The step is stored, so it is a part of the history.
                        lane.apply(outcome)
                        raise
            if listener and node.label:
                result = deep_copy(outcome.result)
                listener(
                    NodeFinished(
                        node.label,
                        result,
                        ended - began,
                        outcome.usage,
                        outcome.tolerated,
                    )
                )
            following = scheduler.finish(lane, outcome)
            if following != [lane]:
                del self._lanes[lane]
                self._lanes.update(dict.fromkeys(following))
            if not (ready := self._slots.after(node, following)):
                return
            if len(ready) > 1:
                await self._start(ready[:-1])
                await asyncio.sleep(0)
            lane = ready[-1]
            if ended - slice_began > _TIME_SLICE:
                await asyncio.sleep(0)
                slice_began = perf_counter()
