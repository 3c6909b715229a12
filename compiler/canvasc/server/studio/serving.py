"""The studio's HTTP server, which listens on loopback only."""

import socket
from contextlib import ExitStack
from pathlib import Path

import uvicorn

from ...bsp import Store
from .address import take_address
from .api import studio_app
from .guard import Guard
from .private_folder import PrivateFolder
from .processes import interrupt_runs


class StudioServer:
    def __init__(self, canvas: Path, output: Path, store: Path, port: int) -> None:
        """Takes the port at once, or for 0 the last one. Raises OSError if it cannot."""
        with ExitStack() as held:
            address = take_address(canvas, PrivateFolder(store), port, held)
            self._listener = held.enter_context(address.listener)
            self._held = held.pop_all()
        port, token, self.warning = address.port, address.token, address.warning
        self._app = Guard(studio_app(canvas, output, Store(store), token), port, token)
        self.url = f"http://127.0.0.1:{port}/?token={token}"
        # Other users can read a browser's command line, so a browser is given this.
        self.single_use_url = f"http://127.0.0.1:{port}/?ticket={self._app.ticket}"

    def run(self) -> None:
        """Answers requests until the process is interrupted."""
        config = uvicorn.Config(
            self._app, ws="none", lifespan="off", log_level="warning"
        )
        with self._held:
            _Uvicorn(config).run([self._listener])


class _Uvicorn(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for open responses, and a run's stays open until the run ends."""
        interrupt_runs()
        await super().shutdown(sockets)
