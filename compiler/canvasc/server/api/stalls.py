"""Names the code that blocks the event loop, which holds up every caller of a server.

Steps and tools that are plain functions have threads. But ADK calls callbacks, plugins and
every `async def` on the loop, and there a blocking call gives no sign but a slow server.
"""

import asyncio
import logging
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOG = logging.getLogger("canvasc.serve")
STALL_SECONDS = 1.0
_LIBRARY_FOLDERS = (
    Path(__file__).parents[2],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
)


@contextmanager
def reporting_stalls() -> Iterator[None]:
    """Watches the running loop from a thread, and logs each line of the user's once."""
    loop, loop_thread = asyncio.get_running_loop(), threading.get_ident()
    has_ended = threading.Event()

    def watch() -> None:
        reported = set()
        while not has_ended.wait(STALL_SECONDS):
            has_answered = threading.Event()
            try:
                loop.call_soon_threadsafe(has_answered.set)
            except RuntimeError:
                # The loop has just been closed.
                return
            if has_answered.wait(STALL_SECONDS):
                continue
            place = _users_line_in(loop_thread)
            if place and place not in reported:
                reported.add(place)
                _LOG.warning(
                    "%s has held up every request for %g s: make it an `async def`, "
                    "and `await asyncio.to_thread(...)` for what blocks",
                    place,
                    STALL_SECONDS,
                )

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


def _users_line_in(thread: int) -> str | None:
    """Returns the innermost line of the user's code that the thread's current task is at."""
    for frame, line in traceback.walk_stack(sys._current_frames()[thread]):
        code = frame.f_code
        if code is asyncio.Handle._run.__code__:
            # The frames beyond this one have only started the loop.
            return None
        path = Path(code.co_filename)
        is_library = any(map(path.is_relative_to, _LIBRARY_FOLDERS))
        if path.is_absolute() and not (is_library or "_shim" in path.parts):
            return f"`{code.co_name}` ({path.name}:{line})"
    return None
