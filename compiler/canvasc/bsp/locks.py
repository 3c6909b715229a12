"""The locks that give a run, a conversation or a batch to one holder at a time.

A lock is SQLite's own lock on an empty database. That is portable, works between the
tasks of one process too, and is released however its process dies.
"""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from .database import LOCKS

# A listing holds a run's lock for an instant, so it is worth so many seconds' wait.
BRIEFLY = 0.5
_POLL_SECONDS = 0.01


@contextmanager
def try_lock(folder: Path, name: int | str, timeout: float = 0) -> Iterator[bool]:
    """Yields whether the lock has been taken. Its file is removed on release."""
    path = folder / LOCKS / str(name)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    while True:
        with suppress(FileExistsError):
            # It is opened only if it is new: closing a file drops this process's lock.
            path.touch(mode=0o600, exist_ok=False)
        file = _file_at(path)
        with closing(sqlite3.connect(path, timeout, isolation_level=None)) as lock:
            if not _take(lock):
                yield False
                return
            # The last holder may have removed the file that this has locked.
            if file is None or file != _file_at(path):
                continue
            try:
                yield True
            finally:
                with suppress(OSError):
                    path.unlink()
            return


@asynccontextmanager
async def wait_for_lock(folder: Path, name: str) -> AsyncIterator[None]:
    """Holds the lock, after waiting for as long as another holds it."""
    while True:
        with try_lock(folder, name) as is_taken:
            if is_taken:
                yield
                return
        await asyncio.sleep(_POLL_SECONDS)


def conversation_lock(conversation: str) -> str:
    """Returns the name of a conversation's lock, which is safe as a file's name."""
    digest = sha256(conversation.encode(errors="replace")).hexdigest()
    return f"conversation-{digest[:32]}"


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
    return lock.in_transaction


def _file_at(path: Path) -> tuple[int, int] | None:
    """Returns what tells a file from a later one at the same path."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_ctime_ns
