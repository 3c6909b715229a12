"""`canvasc worker`: runs the steps of workflows for Temporal, until it is stopped."""

from pathlib import Path

import click

from ..service.stopping import stop_request
from ..service.workers import Worker, prepared_worker
from ..shim.core.threads import run_to_end
from . import options
from .run_output import run_output
from .terminal import TERMINAL, show_status


@click.command()
@options.sources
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

    async with ready.working():
        for source, queue in ready.task_queues():
            show_status("Working", f"on {source}, from the task queue {queue}")
        await stop_request().wait()
        when = f"once the steps under way have ended, or in {GRACE.seconds} s"
        show_status("Stopping", when)
