"""Keeps the user's code off the network under `--mock` and in scenarios.

A mock makes its replies up, so a step that posted them would act on invented values.
The guard belongs to a run: it follows the run into its tasks, threads, thread pools and
child processes, and leaves other runs in the process alone. It prevents accidents, and
is no sandbox.
"""

import atexit
import inspect
import os
import socket
import ssl
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from ipaddress import ip_address
from typing import Any

from ...shim.core.setup_faults import RUN_IS_OFFLINE

HOW_TO_SCRIPT = (
    'Script the node in the replies, as in {"NODE_ID": [{"returns": VALUE}]}, '
    "or a tool in a scenario's `toolResults`, or give --allow-network"
)
# No server can listen on this port, so a program such as curl fails at once.
_DEAD_PROXY = "http://127.0.0.1:0"
_PROXY_VARIABLES = {
    spelling: "" if name == "no_proxy" else _DEAD_PROXY
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
    for spelling in (name, name.upper())
}
# A new thread inherits no context variable, so it is given this attribute.
_THREAD_SETTING = "canvasc_is_offline"

# It is None outside any run, where the thread's or the process's setting holds.
_is_offline_here: ContextVar[bool | None] = ContextVar("is offline", default=None)
_is_process_offline = False


class NetworkRefused(Exception):
    """The run is offline. This is no OSError, which clients would catch and retry."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{RUN_IS_OFFLINE}, and {what}. {HOW_TO_SCRIPT}")


@contextmanager
def offline_here(is_offline: bool) -> Iterator[None]:
    """Turns the guard on or off for this task, and for all that it starts."""
    if is_offline:
        _install_guard()
    token = _is_offline_here.set(is_offline)
    try:
        yield
    finally:
        _is_offline_here.reset(token)


@contextmanager
def offline_process() -> Iterator[None]:
    """Turns the guard on for code that is outside any run too, in every thread.

    It is for a process that does one thing at a time, such as a test runner.
    """
    global _is_process_offline
    earlier, _is_process_offline = _is_process_offline, True
    # Any child process inherits these, while `os.environ` stays as it was.
    for name, value in _PROXY_VARIABLES.items():
        os.putenv(name, value)
    try:
        with offline_here(True):
            yield
    finally:
        _is_process_offline = earlier
        for name in _PROXY_VARIABLES:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


@contextmanager
def offline_command() -> Iterator[None]:
    """Is `offline_process` for a command, whose `atexit` handlers may be the user's."""
    try:
        with offline_process():
            yield
    finally:
        # The handler that is registered last is called first.
        atexit.register(_is_offline_here.set, True)


def _is_offline() -> bool:
    if (setting := _is_offline_here.get()) is not None:
        return setting
    return _is_process_offline or hasattr(threading.current_thread(), _THREAD_SETTING)


@cache
def _install_guard() -> None:
    """Hooks into the standard library. The hooks do nothing where no run is offline."""
    sys.addaudithook(_refuse_connections)
    _wrap(threading.Thread, "start", _start_thread)
    _wrap(ThreadPoolExecutor, "submit", _submit_to_pool)
    _wrap(subprocess.Popen, "__init__", _start_process)
    if os.name == "posix":
        _wrap(os, "system", _run_shell_command)
    for kind in (socket.socket, ssl.SSLSocket):
        _wrap(kind, "send", _send)
        _wrap(kind, "sendall", _send)


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def _refuse_connections(event: str, arguments: tuple[Any, ...]) -> None:
    if not event.startswith("socket.") or not _is_offline():
        return
    if event in ("socket.connect", "socket.sendto"):
        raise NetworkRefused(f"it tried to connect to {_address_text(arguments[1])}")
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = os.fsdecode(arguments[0] or "")
        if _needs_name_server(host):
            raise NetworkRefused(f"it tried to connect to {host}")


def _send(send: Any, connection: Any, data: Any, *args: Any, **kwargs: Any) -> Any:
    """A client at the top of a module may hold a connection that another run opened."""
    is_network = connection.family in (socket.AF_INET, socket.AF_INET6)
    # On Windows, asyncio wakes its loop by sending a zero byte to itself.
    if is_network and _is_offline() and data != b"\0":
        peer = _address_text(connection.getpeername())
        raise NetworkRefused(f"it tried to connect to {peer}")
    return send(connection, data, *args, **kwargs)


def _start_thread(start: Any, thread: threading.Thread) -> None:
    if _is_offline():
        setattr(thread, _THREAD_SETTING, True)
    start(thread)


def _submit_to_pool(
    submit: Any, pool: Any, function: Any, /, *args: Any, **kwargs: Any
) -> Any:
    """A pool's threads serve every run, so each call takes its own setting along."""
    is_offline = _is_offline()

    def call() -> Any:
        with offline_here(is_offline):
            return function(*args, **kwargs)

    return submit(pool, call)


def _start_process(start: Any, /, *args: Any, **kwargs: Any) -> None:
    call = inspect.signature(start).bind(*args, **kwargs)
    if _is_offline() and not _is_starting_mcp_server():
        given = call.arguments.get("env")
        environment = os.environ if given is None else given
        call.arguments["env"] = {**environment, **_PROXY_VARIABLES}
    start(*call.args, **call.kwargs)


def _run_shell_command(system: Any, command: Any) -> Any:
    if not _is_offline():
        return system(command)
    settings = " ".join(f"{name}={value}" for name, value in _PROXY_VARIABLES.items())
    return system(f"export {settings}\n{os.fsdecode(command)}")


def _is_starting_mcp_server() -> bool:
    """`npx` and `uvx` may have to download a server, and a mock calls none of its tools."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(f.f_globals.get("__name__", "").startswith("mcp.") for f in frames)


def _needs_name_server(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return host not in ("", "localhost")
    return False


def _address_text(address: Any) -> str:
    return f"{address[0]}:{address[1]}" if isinstance(address, tuple) else str(address)
