"""`canvasc build --watch`. One process does every build, so what it formats is kept."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .build import Builder
from .terminal import describe_os_error, show_error, show_status

# A few `stat` calls this often cost next to nothing. Unlike change notifications, they
# work on every file system, and whichever way an editor saves.
_INTERVAL = 0.01

_Stamps = dict[Path, tuple[int, int, int] | None]


def watch_and_build(canvases: Sequence[Path], builder: Builder) -> None:
    seen: dict[Path, _Stamps | None] = dict.fromkeys(canvases)
    with suppress(KeyboardInterrupt):
        while True:
            stale = [path for path, stamps in seen.items() if _has_changed(stamps)]
            for path in stale:
                seen[path] = _build(path, builder)
            if stale:
                show_status("Watching", "for changes; press Ctrl-C to stop")
            time.sleep(_INTERVAL)


def _build(canvas: Path, builder: Builder) -> _Stamps:
    # Taken first, so that a save in the middle of the build leads to another.
    before = {path: _stamp(path) for path in builder.inputs.get(canvas, [canvas])}
    try:
        builder.build([canvas])
    except OSError as error:
        show_error(describe_os_error(error))
    return {path: before.get(path, _stamp(path)) for path in builder.inputs[canvas]}


def _has_changed(stamps: _Stamps | None) -> bool:
    if stamps is None:
        return True
    changed = [now for path, stamp in stamps.items() if (now := _stamp(path)) != stamp]
    # A file is empty for a moment while it is being saved.
    settled = time.time_ns() - 200_000_000
    return any(now is None or now[0] or now[1] < settled for now in changed)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino
