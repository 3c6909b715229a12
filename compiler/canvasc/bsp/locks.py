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
_REMOVED = 1


@contextmanager
def try_lock(folder: Path, name: int | str, timeout: float = 0) -> Iterator[bool]:
    """Yields whether the lock has been taken. Its file is removed on release."""
    path = folder / LOCKS / str(name)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    while True:
        # Only SQLite may open the file: closing it would drop this process's lock on it.
        with closing(sqlite3.connect(path, timeout, isolation_level=None)) as lock:
            if not _take(lock):
                yield False
                return
            if lock.execute("PRAGMA user_version").fetchone()[0] == _REMOVED:
                continue
            try:
                yield True
            finally:
                _remove(path, lock)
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
        lock.execute("PRAGMA synchronous = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
    return lock.in_transaction


def _remove(path: Path, lock: sqlite3.Connection) -> None:
    """Removes a lock's file, and marks it for those who have opened it and still wait."""
    # Windows removes no open file, which then stays in use.
    with suppress(OSError):
        path.unlink()
        lock.execute(f"PRAGMA user_version = {_REMOVED}")
        lock.commit()
