"""`canvasc worker`: runs the steps of workflows for Temporal, until it is stopped."""

import asyncio
import signal
import sys
from pathlib import Path

import click

from ..service.workers import Worker, prepared_worker
from ..shim.core.threads import run_to_end
from . import options
from .run_output import run_output
from .terminal import TERMINAL, show_status

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@click.command()
@click.argument(
    "sources",
    metavar="CANVAS|PACKAGE...",
    nargs=-1,
    required=True,
    type=options.EXISTING_PATH,
)
@options.target
@click.option(
    "--concurrency",
    metavar="N",
    type=options.CONCURRENCY,
    default=64,
    show_default=True,
    help="Steps, and model calls, at once for each workflow.",
)
@options.temporal_server
def worker(
    sources: tuple[Path, ...],
    target: str | None,
    concurrency: int,
    **server: str | None,
) -> None:
    """Run the steps of these workflows for Temporal, until it is stopped."""
    server_options = options.given(server)
    with (
        run_output(),
        prepared_worker(
            sources, target, concurrency, server_options, TERMINAL
        ) as ready,
    ):
        run_to_end(_work_until_signal(ready))


async def _work_until_signal(ready: Worker) -> None:
    from ..run.temporal.worker import GRACE

    stop = asyncio.Event()
    async with ready.working():
        for source, queue in ready.task_queues():
            show_status("Working", f"on {source}, from the task queue {queue}")
        # Windows has no such handlers, and stops at once.
        if sys.platform != "win32":
            for number in _STOP_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await stop.wait()
        # A second signal ends the process at once.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        when = f"once the steps under way have ended, or in {GRACE.seconds} s"
        show_status("Stopping", when)
