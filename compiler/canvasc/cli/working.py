"""`canvasc worker`."""

import asyncio
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import CannotRun
from ..service.files import TEST_SUFFIX
from ..shim.core.threads import run_to_end
from .environment import require_temporal
from .jobs import loaded
from .running import reporting
from .terminal import show_remark, show_status

if TYPE_CHECKING:
    from ..run.temporal.connection import Server
    from ..run.temporal.steps import Steps


def work(
    sources: Sequence[Path], target: str | None, concurrency: int, given: dict[str, str]
) -> int:
    """Gives the exit status."""
    with reporting(False) as results, ExitStack() as stack:
        require_temporal()
        workflows = [
            (source, stack.enter_context(loaded(source.absolute(), target))[0])
            for source in sources
            if not source.name.endswith(TEST_SUFFIX)
        ]
        if not workflows:
            raise CannotRun("these are scenario files", "name their canvases")
        from ..run.temporal.connection import Server
        from ..run.temporal.steps import Steps

        server = Server.named(given)
        served = [
            (source, Steps(workflow, concurrency)) for source, workflow in workflows
        ]
        for source, steps in served:
            if lack := steps.lack():
                show_remark(
                    "warning", str(source), f"{lack}; runs that need it will fail here"
                )
        run_to_end(_serve(server, served, concurrency))
    return results.status


async def _serve(
    server: "Server", served: list[tuple[Path, "Steps"]], concurrency: int
) -> None:
    from ..run.temporal.worker import GRACE, working

    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    async with working(server, [steps for _, steps in served], concurrency):
        for source, steps in served:
            show_status(
                "Working",
                f"on {source}, from the task queue {server.queue_for(steps.build.id)}",
            )
        # Windows has no such handlers, and stops at once.
        if sys.platform != "win32":
            for number in (signal.SIGINT, signal.SIGTERM):
                loop.add_signal_handler(number, stop.set)
        await stop.wait()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        show_status(
            "Stopping", f"once the steps under way have ended, or in {GRACE.seconds} s"
        )
