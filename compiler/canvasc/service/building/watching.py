"""Notices when a canvas, or a file that its build read, has changed."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...errors import NoCanvas
from ..canvas_search import canvases_named
from ..files import Stamps, stamp_of
from .builder import Builder

# A few `stat` calls this often cost next to nothing. Unlike change notifications, they
# work on every file system, and whichever way an editor saves.
_SECONDS_BETWEEN_LOOKS = 0.01
_SECONDS_BETWEEN_SEARCHES = 0.5
_NANOSECONDS_TO_SAVE = 200_000_000

# The files that each canvas's last build read, or None if it has not been built.
_Watched = dict[Path, Stamps | None]


def stale_canvases(arguments: Sequence[Path], builder: Builder) -> Iterator[list[Path]]:
    """Yields the canvases that need a build, for ever. The caller builds them with `builder`."""
    watched: _Watched = dict.fromkeys(canvases_named(arguments))
    # A folder or a glob may come to stand for other canvases.
    next_search = math.inf if all(map(Path.is_file, arguments)) else 0.0
    while True:
        began = time.monotonic()
        if began > next_search:
            watched = _with_new_canvases(watched, arguments, builder)
            next_search = began + _pause(began, _SECONDS_BETWEEN_SEARCHES)
        began = time.monotonic()
        stale = [path for path, stamps in watched.items() if _has_changed(stamps)]
        pause = _pause(began, _SECONDS_BETWEEN_LOOKS)
        if stale:
            yield stale
            watched.update((path, builder.inputs[path]) for path in stale)
        time.sleep(pause)


def _pause(began: float, shortest: float) -> float:
    """Returns a pause after which looking again takes at most a tenth of the time."""
    return max(shortest, 10 * (time.monotonic() - began))


def _with_new_canvases(
    watched: _Watched, arguments: Sequence[Path], builder: Builder
) -> _Watched:
    found: list[Path] = []
    with suppress(NoCanvas, OSError):
        found = canvases_named(arguments)
    # A canvas that is being edited may not look like one for a while.
    kept = [path for path in watched if path.exists()]
    for path in watched.keys() - kept:
        builder.forget(path)
    return {path: watched.get(path) for path in (*kept, *found)}


def _has_changed(stamps: Stamps | None) -> bool:
    if stamps is None:
        return True
    settled_at = time.time_ns() - _NANOSECONDS_TO_SAVE
    for path, earlier in stamps.items():
        now = stamp_of(path)
        # A file is empty for a moment while it is being saved.
        is_being_saved = now and now.size == 0 and now.changed_at >= settled_at
        if now != earlier and not is_being_saved:
            return True
    return False
