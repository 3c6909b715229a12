"""`canvasc serve`: serves workflows as an HTTP API, until it is stopped."""

from typing import Any

import click

from ..server.api.opening import HostOptions
from ..server.api.serving import ServerReporter, serve_until_stopped
from ..server.api.settings import Settings
from . import options
from .run_output import RunOutput, run_output
from .terminal import TerminalReporter, show_status


@click.command(context_settings={"show_default": True})
@options.sources
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", help="Where to listen.")
@click.option(
    "--port", metavar="N", type=options.PORT, default=8000, help="0 takes a free one."
)
@options.store
@click.option(
    "--runtime",
    type=click.Choice(["bsp", "temporal"]),
    default="bsp",
    help="Our scheduler, in this process or on Temporal's workers.",
)
@options.model
@options.mock
@options.allow_network
@options.replies
@options.temporal_server
@click.option("--sessions", metavar="URI", help="The database that servers share.")
@click.option("--worker/--no-worker", default=True, help="On Temporal: take steps.")
@click.option(
    "--cors-origin",
    metavar="ORIGIN",
    multiple=True,
    help="Let pages from this origin call the API. It may be repeated.",
)
@options.limit("--max-body-bytes", Settings.max_body_bytes, "A larger body gets 413.")
@options.limit("--max-runs", HostOptions.max_runs, "Runs in flight. More get 429.")
@options.limit(
    "--drain-seconds", Settings.drain_seconds, "What runs are given after SIGTERM.", 0
)
def serve(
    host: str,
    port: int,
    cors_origin: tuple[str, ...],
    max_body_bytes: int,
    drain_seconds: int,
    **rest: Any,
) -> None:
    """Serve workflows as an HTTP API, until it is stopped.

    Callers need the key in CANVASC_API_KEY, or else the one that is printed. Only the
    key in CANVASC_REVIEWER_KEY sees and answers the questions for a reviewer.
    """
    server = {name: rest.pop(name) for name in ("address", "namespace", "task_queue")}
    hosting = HostOptions(server=options.given(server), **rest)
    options.check_run_options(hosting.runtime, server, hosting.mock, hosting.model)
    with run_output() as output:
        settings = Settings(
            max_body_bytes=max_body_bytes,
            cors_origins=cors_origin,
            drain_seconds=drain_seconds,
        )
        serve_until_stopped(hosting, settings, host, port, _Terminal(output))


class _Terminal(TerminalReporter, ServerReporter):
    def __init__(self, output: RunOutput) -> None:
        super().__init__()
        self._output = output

    def status(self, verb: str, detail: str) -> None:
        show_status(verb, detail)

    def result(self, line: str) -> None:
        print(line, file=self._output.stream, flush=True)
