"""Starts Temporal's workers, one for each build, and defines their activities."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from .build import SERVED
from .connection import Server
from .payloads import REPORT, STEP, TooLarge, pack, unpack
from .steps import StepRunner
from .workflow import Run

GRACE = timedelta(seconds=30)
_HEARTBEAT = timedelta(seconds=1)


@asynccontextmanager
async def working(
    server: Server,
    served: Sequence[StepRunner],
    concurrency: int,
    is_out_of_time: Callable[[], bool] = lambda: False,
) -> AsyncIterator[None]:
    """Serves the packages until the block ends, and then lets their steps finish.

    Once `is_out_of_time`, the steps under way are given up, for another worker to take.
    """
    client = await server.connect()
    # The SDK warns, with a traceback, of each step that is cancelled.
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)
    # Nodes have a loop of their own, so that one that blocks it misses no heartbeat.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    async with AsyncExitStack() as stack:
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        workers: list[Worker] = []
        for steps in {steps.build.id: steps for steps in served}.values():
            activities = _Activities(steps, loop, is_out_of_time)
            SERVED[steps.build.id] = steps.build
            stack.push_async_callback(activities.close)
            worker = Worker(
                client,
                task_queue=server.queue_for(steps.build.id),
                workflows=[Run],
                activities=[activities.step, activities.report],
                # The sandbox would import ADK and the package again for every run.
                workflow_runner=UnsandboxedWorkflowRunner(),
                max_concurrent_activities=concurrency,
                max_heartbeat_throttle_interval=_HEARTBEAT,
                # A run waits this long for the worker that has it in memory.
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
                graceful_shutdown_timeout=GRACE,
                # Otherwise it takes two seconds of deciding, on a busy machine, for a deadlock.
                debug_mode=True,
            )
            workers.append(await stack.enter_async_context(worker))
        yield
        # They stop together, or some would go on taking steps while another finishes its own.
        await asyncio.gather(*(worker.shutdown() for worker in workers))


class _Activities:
    def __init__(
        self,
        steps: StepRunner,
        loop: asyncio.AbstractEventLoop,
        is_out_of_time: Callable[[], bool],
    ) -> None:
        self._steps, self._loop, self._is_out_of_time = steps, loop, is_out_of_time

    @activity.defn(name=STEP)
    async def step(self, request: RawValue) -> RawValue:
        running = self._start(self._reply(request, activity.info().attempt))
        try:
            while True:
                done, _ = await asyncio.wait([running], timeout=_HEARTBEAT.seconds / 2)
                if done:
                    return running.result()
                if self._is_out_of_time():
                    raise ApplicationError("its worker has stopped")
                activity.heartbeat()
        finally:
            running.cancel()

    @activity.defn(name=REPORT)
    async def report(self, report: RawValue) -> None:
        self._steps.trace_report(unpack(report.payload))

    async def close(self) -> None:
        await self._start(self._steps.close())

    async def _reply(self, packed: RawValue, attempt: int) -> RawValue:
        request = unpack(packed.payload)
        request["losses"] = request.get("losses", 0) + attempt - 1
        reply = await self._steps.run(request)
        try:
            return pack(reply, f"the result of {request['title']}")
        except TooLarge as fault:
            failure = {"node": request["node"], "error": str(fault)}
            return pack(failure | {"seconds": reply["seconds"]}, "")

    def _start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Future[RawValue]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
