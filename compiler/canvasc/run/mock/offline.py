"""Keeps the user's code from opening connections under `--mock` and in scenarios.

A mock makes its replies up, so a step that posts them would act on invented values.
"""

import atexit
import os
import sys
import traceback
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from ipaddress import ip_address
from typing import Any

HOW_TO_SCRIPT = (
    'Script the node in the replies, as in {"NODE_ID": [{"returns": VALUE}]}, '
    "or a tool in a scenario's `toolResults`, or give --allow-network"
)
# No server can listen on this port. Programs such as curl then fail at once.
_NO_PROXY_THERE = "http://127.0.0.1:0"
_NO_PROXIES = {
    spelling: "" if name == "no_proxy" else _NO_PROXY_THERE
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
    for spelling in (name, name.upper())
}

# It is None where the process's own setting holds.
_is_offline_here: ContextVar[bool | None] = ContextVar("is offline", default=None)
_is_process_offline = False


class NetworkRefused(Exception):
    """It is no OSError, which clients would catch and try again."""

    def __init__(self, what: str) -> None:
        super().__init__(f"this run is offline, and {what}. {HOW_TO_SCRIPT}")


@contextmanager
def offline_process() -> Iterator[None]:
    """It holds for every thread, and for the programs that honour a proxy.

    A step that is still running afterwards stays offline.
    """
    global _is_process_offline
    earlier, _is_process_offline = _is_process_offline, True
    # Programs that are started inherit these, while `os.environ` stays as it was.
    for name, value in _NO_PROXIES.items():
        os.putenv(name, value)
    try:
        with offline_here(True):
            yield
    finally:
        _is_process_offline = earlier
        for name in _NO_PROXIES:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


@contextmanager
def offline_command() -> Iterator[None]:
    """The same for a command, whose `atexit` handlers may be the user's."""
    try:
        with offline_process():
            yield
    finally:
        # The handler that is registered last is called first.
        atexit.register(_is_offline_here.set, True)


@contextmanager
def offline_here(is_offline: bool) -> Iterator[None]:
    """Decides it for this task, and for the tasks and the steps that it starts."""
    if is_offline:
        _install_hook()
    token = _is_offline_here.set(is_offline)
    try:
        yield
    finally:
        _is_offline_here.reset(token)


@cache
def _install_hook() -> None:
    sys.addaudithook(_refuse_connections)


def _refuse_connections(event: str, arguments: tuple[Any, ...]) -> None:
    if not event.startswith(("socket.", "subprocess.")):
        return
    is_offline = _is_offline_here.get()
    if not (_is_process_offline if is_offline is None else is_offline):
        return
    # A program that is given an environment of its own inherits nothing.
    own = arguments[3] if event == "subprocess.Popen" else None
    if isinstance(own, MutableMapping) and not _is_starting_mcp_server():
        own.update(_NO_PROXIES)
    if event in ("socket.connect", "socket.sendto"):
        address = arguments[1]
        where = f"{address[0]}:{address[1]}" if isinstance(address, tuple) else address
        raise NetworkRefused(f"it tried to connect to {where}")
    is_lookup = event in ("socket.getaddrinfo", "socket.gethostbyname")
    if is_lookup and _needs_name_server(host := os.fsdecode(arguments[0] or "")):
        raise NetworkRefused(f"it tried to connect to {host}")


def _is_starting_mcp_server() -> bool:
    """`npx` and `uvx` may have to fetch one, and a mock calls none of its tools."""
    frames = traceback.walk_stack(sys._getframe())
    return any(f.f_globals.get("__name__", "").startswith("mcp.") for f, _ in frames)


def _needs_name_server(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return host not in ("", "localhost")
    return False
