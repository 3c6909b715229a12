"""Temporal's workers for some builds."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.common import RawValue
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from .build import SERVED
from .connection import Server
from .payloads import NOTE, STEP, TooLarge, pack, unpack
from .steps import Steps
from .workflow import Run

GRACE = timedelta(seconds=30)
_BEAT = timedelta(seconds=1)


@asynccontextmanager
async def working(
    server: Server, served: Sequence[Steps], concurrency: int
) -> AsyncIterator[None]:
    client = await server.connect()
    # It warns, with a traceback, of each step that is cancelled.
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)
    # Nodes have a loop of their own, so that one that blocks it misses no heartbeat.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    async with AsyncExitStack() as stack:
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        workers: list[Worker] = []
        for steps in {steps.build.id: steps for steps in served}.values():
            queue, activities = (
                server.queue_for(steps.build.id),
                _Activities(steps, loop),
            )
            SERVED[steps.build.id] = steps.build
            stack.push_async_callback(activities.close)
            worker = Worker(
                client,
                task_queue=queue,
                workflows=[Run],
                activities=[activities.step, activities.note],
                # The sandbox would import ADK and the package again for every run.
                workflow_runner=UnsandboxedWorkflowRunner(),
                max_concurrent_activities=concurrency,
                max_heartbeat_throttle_interval=_BEAT,
                # How long a run waits for the worker that has it in memory.
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
                graceful_shutdown_timeout=GRACE,
                # Otherwise it takes two seconds of deciding, on a busy machine, for a deadlock.
                debug_mode=True,
            )
            workers.append(await stack.enter_async_context(worker))
        yield
        # All at once, or some would go on taking steps while another finishes its own.
        await asyncio.gather(*(worker.shutdown() for worker in workers))


class _Activities:
    def __init__(self, steps: Steps, loop: asyncio.AbstractEventLoop) -> None:
        self._steps, self._loop = steps, loop

    @activity.defn(name=STEP)
    async def step(self, order: RawValue) -> RawValue:
        running = self._start(self._reply(order))
        try:
            while not (await asyncio.wait([running], timeout=_BEAT.seconds / 2))[0]:
                activity.heartbeat()
            return await running
        finally:
            running.cancel()

    @activity.defn(name=NOTE)
    async def note(self, note: RawValue) -> None:
        self._steps.note(unpack(note.payload))

    async def close(self) -> None:
        await self._start(self._steps.close())

    async def _reply(self, packed: RawValue) -> RawValue:
        order = unpack(packed.payload)
        reply = await self._steps.run(order)
        try:
            return pack(reply, f"the result of {order['title']}")
        except TooLarge as fault:
            return pack(
                {
                    "node": order["node"],
                    "error": str(fault),
                    "seconds": reply["seconds"],
                },
                "",
            )

    def _start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Future[RawValue]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
