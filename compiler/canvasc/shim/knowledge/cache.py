"""Keeps indexes, the texts of documents and vectors from one process to the next.

The cache is one SQLite database in the user's cache folder, which only they can read. An
entry's key is a hash of all that it was made from, so no entry is ever stale. A write is
a transaction, and a read checks a checksum. A cache that is damaged or cannot be written
costs time, and never fails a run.
"""

import hashlib
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal

from filelock import FileLock
from platformdirs import user_cache_path

from .progress import Progress

Kind = Literal["index", "text", "vector"]

# Each change to a document gives a new index, so the oldest are dropped above this size.
MAX_INDEX_BYTES = 1 << 30

_SETUP = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS entries (
        kind TEXT, key BLOB, checksum INTEGER, value BLOB, PRIMARY KEY (kind, key)
    );
"""
_DROP_OLD_INDEXES = """
    DELETE FROM entries WHERE rowid IN (
        SELECT id FROM (
            SELECT rowid AS id, sum(length(value)) OVER (ORDER BY rowid DESC) AS total
            FROM entries WHERE kind = 'index'
        ) WHERE total > ?
    )
"""
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_log = logging.getLogger("canvasc")


def folder() -> Path:
    given = os.environ.get("CANVASC_CACHE_DIR")
    return Path(given or user_cache_path("canvasc", appauthor=False)) / "knowledge"


def key_for(*parts: str | bytes) -> bytes:
    """Returns a hash of the parts."""
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.digest()


def read(kind: Kind, keys: Iterable[bytes]) -> dict[bytes, bytes]:
    """Returns the values of those keys that have an intact one."""
    select = "SELECT checksum, value FROM entries WHERE kind = ? AND key = ?"
    values = {}
    with _failures_survived(), _connection() as database:
        database.execute("BEGIN")
        for key in keys:
            match database.execute(select, (kind, key)).fetchone():
                case (checksum, bytes(value)) if checksum == _checksum(key, value):
                    values[key] = value
    return values


def write(kind: Kind, values: Mapping[bytes, bytes]) -> None:
    rows = ((kind, key, _checksum(key, value), value) for key, value in values.items())
    with _failures_survived(), _connection() as database:
        database.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
        if kind == "index":
            database.execute(_DROP_OLD_INDEXES, (MAX_INDEX_BYTES,))
        database.commit()


@contextmanager
def locked(key: bytes, progress: Progress) -> Iterator[None]:
    """Lets one process make something, while the others wait and then find it cached.

    The system releases the lock of a process that is killed.
    """
    progress.status = "waiting for another process"
    with ExitStack() as held:
        with _failures_survived():
            # Keys share 256 files, so that those do not pile up.
            held.enter_context(FileLock(_private_folder() / f"{key[:1].hex()}.lock"))
        yield


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def _private_folder() -> Path:
    path = folder()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def _connection() -> Iterator[sqlite3.Connection]:
    file = _private_folder() / "cache.db"
    if not file.exists():
        file.touch(mode=0o600)
    with closing(sqlite3.connect(file, timeout=60)) as database:
        database.executescript(_SETUP)
        yield database


@contextmanager
def _failures_survived() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
            with suppress(OSError):
                (folder() / "cache.db").unlink()
            _warn_once(folder(), "was damaged, and is made again")
        else:
            _warn_once(
                folder(),
                "cannot be used, so each process indexes the documents again. "
                "Set CANVASC_CACHE_DIR to a folder that can be written",
            )


@cache
def _warn_once(path: Path, problem: str) -> None:
    _log.warning("warning: the cache in %s %s", path, problem)
