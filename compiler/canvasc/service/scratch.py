"""Temporary folders that do not pile up, even if their processes are killed.

A process holds a lock in each folder that it uses, and the system frees that lock
however the process dies. So a folder with a free lock has been abandoned, and whoever
makes the next folder removes it.
"""

import os
import shutil
import sys
import tempfile
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path

_PREFIX = "canvasc-"
_LOCK = ".canvasc-scratch-lock"


class ScratchFolder:
    """It is removed when it is closed or collected, and at the latest when Python exits."""

    def __init__(self) -> None:
        _remove_abandoned(tempfile.gettempdir())
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX))
        lock = _hold_lock(self.path)
        self._finalizer = weakref.finalize(self, _remove, self.path, lock, os.getpid())

    def close(self) -> None:
        self._finalizer()

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *error: object) -> None:
        self.close()


def _hold_lock(folder: Path) -> int:
    """Returns the descriptor of the folder's lock file."""
    draft = folder / f"{_LOCK}.new"
    descriptor = os.open(draft, os.O_CREAT | os.O_RDWR, 0o600)
    # The file gets its name only once it is locked, so it is never seen free too early.
    if _try_lock(descriptor):
        draft.rename(folder / _LOCK)
    return descriptor


def _try_lock(descriptor: int) -> bool:
    """Where files cannot be locked, no folder is ever taken for abandoned."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _remove(folder: Path, lock: int, owner: int) -> None:
    os.close(lock)
    # A forked child that exits must leave the folder to its parent.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


@cache
def _remove_abandoned(parent: str) -> None:
    """Looks once in each process, as the temporary folder may hold many files."""
    if sys.platform == "win32":
        return
    for folder in Path(parent).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.is_symlink() or folder.stat().st_uid != os.getuid():
                continue
            with open(folder / _LOCK, "r+b") as lock:
                if _try_lock(lock.fileno()):
                    shutil.rmtree(folder, ignore_errors=True)
