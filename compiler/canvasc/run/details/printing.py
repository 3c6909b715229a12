"""Gives each visit a copy of what its code prints and logs. The output still goes its way.

The visit is found in a context variable. Python hands those on to tasks, but not to the
threads that the user's code starts, so that is done here.
"""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, TextIO

from .visits import Visit, current_visit, inside

_STREAMS = ("stdout", "stderr")
# What these libraries log is about their own workings, and not about the user's step.
_LIBRARIES = ("google_adk", "google.", "google_genai", "LiteLLM", "mcp.", "asyncio")
_FORMAT = logging.Formatter("%(levelname)s %(name)s: %(message)s")

_changing = threading.Lock()
_runs = 0


class _Tee:
    """Stands in for a standard stream."""

    def __init__(self, name: str, stream: TextIO) -> None:
        self._name, self.stream = name, stream

    def write(self, text: str) -> int:
        written = self.stream.write(text)
        if visit := current_visit.get():
            visit.add_print(self._name, text)
        return written

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def copying_output() -> Iterator[None]:
    """Several runs may be inside this at once. The last to leave puts the streams back."""
    global _runs
    with _changing:
        _follow_threads()
        _copy_log()
        _runs += 1
        for name in _STREAMS:
            stream = getattr(sys, name)
            if stream and not isinstance(stream, _Tee):
                setattr(sys, name, _Tee(name, stream))
    try:
        yield
    finally:
        with _changing:
            _runs -= 1
            for name in _STREAMS:
                if not _runs and isinstance(tee := getattr(sys, name), _Tee):
                    setattr(sys, name, tee.stream)


@cache
def _copy_log() -> None:
    """A handler of our own would turn off Python's default one, and `basicConfig` too."""
    handle = logging.Logger.callHandlers

    def call_handlers(logger: logging.Logger, record: logging.LogRecord) -> None:
        visit = current_visit.get()
        if visit and not record.name.startswith(_LIBRARIES):
            # The handlers report a message that does not fit its arguments.
            with suppress(Exception):
                visit.add_print("log", _FORMAT.format(record) + "\n")
        # What a handler writes to a stream is not copied a second time.
        with inside(None):
            handle(logger, record)

    logging.Logger.callHandlers = call_handlers  # type: ignore[method-assign, assignment]


@cache
def _follow_threads() -> None:
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    def start_inside(thread: threading.Thread) -> None:
        if visit := current_visit.get():
            thread.run = partial(_call_inside, visit, thread.run)  # type: ignore[method-assign]
        start(thread)

    # A pool's threads serve many steps, so each call takes its own visit along.
    def submit_inside(
        pool: ThreadPoolExecutor, work: Any, /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        if not (visit := current_visit.get()):
            return submit(pool, work, *args, **kwargs)
        with inside(None):
            return submit(pool, _call_inside, visit, work, *args, **kwargs)

    threading.Thread.start = start_inside  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_inside  # type: ignore[method-assign, assignment]


def _call_inside(
    visit: Visit, work: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    with inside(visit):
        return work(*args, **kwargs)
