"""Serves the API on a socket of its own, until it is told to stop."""

import asyncio
import gc
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from ipaddress import ip_address

import uvicorn

from ...errors import CannotRun
from ...service.environment import log_runs, read_environment
from ...service.hosting import Host
from ...service.reporting import Reporter
from ...service.stopping import stop_request
from ...shim.core.threads import run_to_end
from ..listening import listener_on
from .app import api_app
from .keys import API_KEY_VARIABLE, Keys, keys_from_environment
from .opening import HostOptions, opened_host, warn_of_missing_reviewer
from .settings import Settings

# After the drain, clients have this long to take the rest of their answers.
_CLOSING_SECONDS = 2
# A proxy commonly keeps an idle connection for 60 s, and has to be the one that closes it.
_IDLE_SECONDS = 75


class ServerReporter(Reporter):
    """Also hears how a server fares."""

    def status(self, verb: str, detail: str) -> None:
        """Hears that the server has begun to do something."""

    def result(self, line: str) -> None:
        """Hears what a caller needs: a key that was made up, and last the address."""


def serve_until_stopped(
    options: HostOptions,
    settings: Settings,
    address: str,
    port: int,
    reporter: ServerReporter,
) -> None:
    """Serves until Ctrl-C or SIGTERM, in a process that does nothing else."""
    for source in options.sources:
        read_environment(source)
    keys, made_key = keys_from_environment()
    log_runs()
    with listen(address, port) as listener, opened_host(options, reporter) as host:
        warn_of_missing_reviewer(host, keys, reporter)
        if not ip_address(listener.getsockname()[0]).is_loopback:
            text = "this is plain HTTP, so put a proxy with TLS in front of it"
            reporter.warning(address, text)

        def announce() -> None:
            if made_key:
                reporter.status(
                    "Made", f"a key for now, as {API_KEY_VARIABLE} is not set:"
                )
                reporter.result(f"{API_KEY_VARIABLE}={made_key}")
            reporter.status("Serving", f"{', '.join(host.workflows)} until Ctrl-C, at")
            reporter.result(url_of(listener))

        async def serve() -> None:
            async with ApiServer(host, keys, settings).answering(listener):
                stop = stop_request()
                announce()
                await stop.wait()
                limit = f"{settings.drain_seconds:g} s"
                reporter.status(
                    "Stopping", f"once the runs in flight have, or in {limit}"
                )

        # All that has been loaded stays to the end, and need not be searched for garbage.
        gc.freeze()
        # The command line collects far more seldom, which here would mean long pauses.
        gc.set_threshold(10_000)
        run_to_end(serve())


def listen(address: str, port: int) -> socket.socket:
    """Takes the port, or a free one for 0."""
    if not address:
        # A socket would take this for every address of the machine.
        raise CannotRun("the address to listen on is empty", "for all, write 0.0.0.0")
    try:
        return listener_on(address, port)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise CannotRun(f"cannot listen on {address}, port {port}: {cause}") from None


def url_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    return (
        f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    )


class ApiServer(uvicorn.Server):
    """It drains before it closes its socket, so that callers are told why it refuses."""

    def __init__(self, host: Host, keys: Keys, settings: Settings) -> None:
        self._app = api_app(host, keys, settings)
        config = uvicorn.Config(
            self._app,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_CLOSING_SECONDS + 1,
        )
        super().__init__(config)

    @asynccontextmanager
    async def answering(self, listener: socket.socket) -> AsyncIterator[None]:
        """Starts the host up, answers requests until the block ends, and then drains."""
        serving = None
        try:
            async with self._app.router.lifespan_context(self._app):
                serving = asyncio.create_task(self.serve([listener]))
                yield
        finally:
            self.should_exit = True
            if serving:
                await self._close(serving)

    async def _close(self, serving: asyncio.Task[None]) -> None:
        """Hangs up on slow clients. uvicorn would send them a 500, and log a traceback."""
        await asyncio.wait([serving], timeout=_CLOSING_SECONDS)
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await serving

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the caller. uvicorn would close the socket, and die of them."""
        yield
