"""Notices the data files and folders that the user's code opens, through Python's audit events."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from ...bsp.sources import LIBRARIES

# What a library reads in these folders, even for a step, is the machine's and not the workflow's.
_SYSTEM = (*LIBRARIES, "/dev/", "/etc/", "/proc/", "/sys/", "/usr/share/")
_EVENTS = ("open", "os.listdir", "os.scandir", "os.rename", "os.remove")


class Access(NamedTuple):
    path: Path
    is_write: bool


_listener: ContextVar[Callable[[Access], None] | None] = ContextVar(
    "listener", default=None
)


@contextmanager
def reported_to(listener: Callable[[Access], None]) -> Iterator[None]:
    """Reports the accesses of this task, and of the tasks and the steps that it starts."""
    _install_hook()
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@cache
def _install_hook() -> None:
    sys.addaudithook(_notice)


def _notice(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not (listener := _listener.get()):
        return
    files = arguments[:2] if event == "os.rename" else arguments[:1]
    is_write = event in ("os.rename", "os.remove")
    if event == "open":
        is_write = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    for file in files:
        if isinstance(file, str | os.PathLike):
            path = Path(os.path.abspath(file))
            if _may_be_data(path) and _is_users_call(sys._getframe(1)):
                listener(Access(path, is_write))


def _may_be_data(path: Path) -> bool:
    """Hidden files hold settings and keys, as `.env` and `~/.aws/credentials` do."""
    if str(path).startswith(_SYSTEM) or path.suffix == ".py":
        return False
    own_parts = set(path.parts) - set(Path.cwd().parts)
    return not any(part.startswith((".", "__pycache__")) for part in own_parts)


def _is_users_call(frame: FrameType | None) -> bool:
    """Says whether the user's code is on the stack, and nearer than any of canvasc's."""
    if frame and frame.f_code.co_filename.startswith("<frozen importlib"):
        # An import lists each folder that may have the module.
        return False
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("canvasc.") or "._shim" in module:
            return False
        if not frame.f_code.co_filename.startswith((*LIBRARIES, "<")):
            return True
        frame = frame.f_back
    return False
