"""Starting the studio's server, on loopback, until Ctrl-C."""

import secrets
import socket
import sys
from contextlib import suppress
from pathlib import Path

import click
import uvicorn

from ...bsp import Store
from ...cli.terminal import show_error, show_status
from .api import studio_app
from .guard import Guard
from .runs import interrupt_runs


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """It waits for the answers that are under way, and a run's lasts as long as the run."""
        interrupt_runs()
        await super().shutdown(sockets)


def serve(
    canvas: Path, output: Path, store: Path, port: int, opens_browser: bool
) -> int:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        show_error(f"cannot listen on port {port}: {cause}", "leave out `--port`")
        return 1
    # Its connections inherit this. Otherwise each answer would wait some 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    guard = Guard(studio_app(canvas, output, Store(store), token), port, token)
    config = uvicorn.Config(
        guard,
        ws="none",
        lifespan="off",
        log_level="warning",
    )
    show_status("Editing", f"{canvas} until Ctrl-C, at")
    click.echo(f"http://127.0.0.1:{port}/?token={token}")
    if opens_browser and sys.stdout.isatty():
        click.launch(f"http://127.0.0.1:{port}/?ticket={guard.ticket}")
    with listener, suppress(KeyboardInterrupt):
        _Server(config).run([listener])
    return 0
