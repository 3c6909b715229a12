"""Serves the API on a socket of its own, until it is told to stop."""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from ...errors import CannotRun
from ...service.hosting import Host
from ..listening import listener_on
from .app import api_app
from .keys import Keys
from .settings import Settings

# After the drain, clients have this long to take the rest of their answers.
_CLOSING_SECONDS = 2
# A proxy commonly keeps an idle connection for 60 s, and has to be the one that closes it.
_IDLE_SECONDS = 75


def listen(address: str, port: int) -> socket.socket:
    """Takes the port, or a free one for 0."""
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
        config = uvicorn.Config(
            api_app(host, keys, settings),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        super().__init__(config)
        self._host, self._settings = host, settings

    async def serve_until(
        self, stop: asyncio.Event, listener: socket.socket, on_ready: Callable[[], None]
    ) -> None:
        """Starts the host up, answers requests until `stop` is set, and then drains."""
        await self._host.start_up()
        serving = asyncio.create_task(self.serve([listener]))
        serving.add_done_callback(lambda _: stop.set())
        try:
            on_ready()
            await stop.wait()
        finally:
            await self._host.drain(self._settings.drain_seconds)
            self.should_exit = True
            await serving

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the caller. uvicorn would close the socket, and die of them."""
        yield
