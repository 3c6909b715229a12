"""`canvasc build --watch`. One process does every build, so what it formats is kept."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from ..service.canvas_search import canvases_named
from ..service.files import Stamps, stamp_of
from .build import Builder
from .terminal import describe_os_error, show_error, show_status

# A few `stat` calls this often cost next to nothing. Unlike change notifications, they
# work on every file system, and whichever way an editor saves.
_INTERVAL = 0.01
_SEARCH_INTERVAL = 0.5


def watch_and_build(arguments: Sequence[Path], builder: Builder) -> None:
    seen: dict[Path, Stamps | None] = dict.fromkeys(canvases_named(arguments))
    # A folder or a glob may come to stand for other canvases.
    next_search = math.inf if all(map(Path.is_file, arguments)) else 0.0
    with suppress(KeyboardInterrupt):
        while True:
            if (began := time.monotonic()) > next_search:
                seen = _with_new_canvases(seen, arguments, builder)
                next_search = began + _pause(began, _SEARCH_INTERVAL)
            began = time.monotonic()
            stale = [path for path, stamps in seen.items() if _has_changed(stamps)]
            pause = _pause(began, _INTERVAL)
            for path in stale:
                seen[path] = _build(path, builder)
            if stale:
                show_status("Watching", "for changes; press Ctrl-C to stop")
            time.sleep(pause)


def _pause(began: float, shortest: float) -> float:
    """Gives a pause after which looking again takes at most a tenth of the time."""
    return max(shortest, 10 * (time.monotonic() - began))


def _with_new_canvases(
    seen: dict[Path, Stamps | None], arguments: Sequence[Path], builder: Builder
) -> dict[Path, Stamps | None]:
    found: list[Path] = []
    with suppress(click.BadParameter, OSError):
        found = canvases_named(arguments)
    # One that is being edited may not look like a canvas for a while.
    kept = [path for path in seen if path.exists()]
    for path in seen.keys() - kept:
        builder.forget(path)
    return {path: seen.get(path) for path in (*kept, *found)}


def _build(canvas: Path, builder: Builder) -> Stamps:
    try:
        builder.build_one(canvas)
    except OSError as error:
        show_error(describe_os_error(error))
    return builder.inputs[canvas]


def _has_changed(stamps: Stamps | None) -> bool:
    if stamps is None:
        return True
    changed = [
        now for path, stamp in stamps.items() if (now := stamp_of(path)) != stamp
    ]
    # A file is empty for a moment while it is being saved.
    settled = time.time_ns() - 200_000_000
    return any(now is None or now[0] or now[1] < settled for now in changed)
