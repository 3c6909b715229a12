"""The store's SQLite file: its tables, how it is created, and how it is migrated.

A new file and an old one take the same path. Each is brought to the present format in
one transaction, by whichever process comes first.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .journal import FILE_NAME, StoreError, transaction

LOCKS = "run-locks"
# This folder holds the images and other files that runs have replied with.
FILES = "reply-files"

_FORMAT_1 = (
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, status TEXT NOT NULL,
        started_at REAL NOT NULL, about TEXT NOT NULL)""",
    # These two are apart from `runs`, since they are large and a listing needs neither.
    "CREATE TABLE starts (run INTEGER PRIMARY KEY, start TEXT NOT NULL)",
    "CREATE TABLE summaries (run INTEGER PRIMARY KEY, summary TEXT)",
    """CREATE TABLE steps (
        run INTEGER, number INTEGER, node TEXT NOT NULL, label TEXT,
        after INTEGER NOT NULL, fingerprint TEXT NOT NULL, finished_at REAL NOT NULL,
        seconds REAL NOT NULL, outcome TEXT NOT NULL, PRIMARY KEY (run, number)
    ) WITHOUT ROWID""",
)
# The records of format 1 stay as they are: they are records with no reference in them.
_FORMAT_2 = (
    # Runs can now be deleted, and AUTOINCREMENT keeps a number from being used again.
    "ALTER TABLE runs RENAME TO old_runs",
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        status TEXT NOT NULL, started_at REAL NOT NULL, about TEXT NOT NULL)""",
    "INSERT INTO runs SELECT * FROM old_runs",
    "DROP TABLE old_runs",
    # See texts.py.
    """CREATE TABLE texts (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL, is_shared INTEGER NOT NULL,
        name TEXT NOT NULL, cost INTEGER NOT NULL, checksum INTEGER NOT NULL,
        base INTEGER, content TEXT NOT NULL)""",
    "CREATE INDEX texts_by_run ON texts (run)",
    """CREATE TABLE reply_files (
        run INTEGER, name TEXT, PRIMARY KEY (run, name)) WITHOUT ROWID""",
    "CREATE INDEX reply_files_by_name ON reply_files (name)",
    # See side_effects.py.
    """CREATE TABLE side_effects (
        run INTEGER, node TEXT, after INTEGER, work TEXT, is_reported INTEGER NOT NULL,
        PRIMARY KEY (run, node, after, work)) WITHOUT ROWID""",
    # See turns.py for these three.
    """CREATE TABLE turns (
        run INTEGER PRIMARY KEY, id TEXT NOT NULL, parent INTEGER,
        workflow TEXT NOT NULL, user TEXT NOT NULL, session TEXT NOT NULL,
        conversation TEXT)""",
    "CREATE INDEX turns_by_parent ON turns (parent)",
    "CREATE INDEX turns_by_session ON turns (workflow, user, session)",
    "CREATE INDEX turns_by_conversation ON turns (conversation)",
    """CREATE TABLE checkpoints (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        run INTEGER NOT NULL, events TEXT NOT NULL, rest TEXT NOT NULL)""",
    "CREATE INDEX checkpoints_by_run ON checkpoints (run)",
    """CREATE TABLE shared_keys (
        workflow TEXT, user TEXT, key TEXT, value TEXT NOT NULL,
        PRIMARY KEY (workflow, user, key))""",
    # See run/conversations/services.py for these three.
    """CREATE TABLE artifacts (
        workflow TEXT, user TEXT, session TEXT, name TEXT, version INTEGER,
        turn TEXT NOT NULL, digest TEXT NOT NULL, part TEXT NOT NULL,
        details TEXT NOT NULL, PRIMARY KEY (workflow, user, session, name, version))""",
    "CREATE INDEX artifacts_by_digest ON artifacts (digest)",
    "CREATE TABLE blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
    """CREATE TRIGGER unused_blobs AFTER DELETE ON artifacts BEGIN
        DELETE FROM blobs WHERE digest = old.digest
        AND NOT EXISTS (SELECT 1 FROM artifacts WHERE digest = old.digest); END""",
    """CREATE TABLE memories (
        number INTEGER PRIMARY KEY, workflow TEXT NOT NULL, user TEXT NOT NULL,
        session TEXT NOT NULL, id TEXT NOT NULL, event TEXT,
        UNIQUE (workflow, user, session, id))""",
    # See service/hosting/local/request_log.py for these four.
    """CREATE TABLE requests (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, workflow TEXT NOT NULL,
        user TEXT NOT NULL, conversation TEXT, status TEXT NOT NULL,
        created_at REAL NOT NULL, message TEXT NOT NULL, inputs TEXT NOT NULL,
        crashes INTEGER NOT NULL, steps INTEGER NOT NULL, result TEXT)""",
    "CREATE INDEX requests_by_conversation ON requests (conversation, workflow, user)",
    """CREATE INDEX unfinished_requests ON requests (conversation, workflow, user)
        WHERE status NOT IN ('finished', 'failed', 'cancelled')""",
    "CREATE TABLE request_bodies (request TEXT PRIMARY KEY, body TEXT NOT NULL)",
    """CREATE TABLE request_keys (
        workflow TEXT, user TEXT, key TEXT, fingerprint TEXT NOT NULL,
        request TEXT NOT NULL, PRIMARY KEY (workflow, user, key)) WITHOUT ROWID""",
    "CREATE INDEX request_keys_by_request ON request_keys (request)",
    """CREATE TABLE questions (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, request TEXT NOT NULL,
        user TEXT NOT NULL, ask TEXT NOT NULL, state TEXT NOT NULL,
        question TEXT NOT NULL, answer TEXT)""",
    "CREATE INDEX questions_by_request ON questions (request)",
    "CREATE INDEX open_questions ON questions (ask, user) WHERE state = 'open'",
    """CREATE TRIGGER deleted_runs AFTER DELETE ON runs BEGIN
        DELETE FROM requests WHERE id = old.id; END""",
    """CREATE TRIGGER deleted_requests AFTER DELETE ON requests BEGIN
        DELETE FROM request_bodies WHERE request = old.id;
        DELETE FROM request_keys WHERE request = old.id;
        DELETE FROM bookmarks WHERE request = old.id;
        DELETE FROM questions WHERE request = old.id; END""",
    # See service/hosting/bookmarks.py.
    """CREATE TABLE bookmarks (
        key TEXT PRIMARY KEY, value TEXT NOT NULL, request TEXT, expires_at REAL
    ) WITHOUT ROWID""",
    "CREATE INDEX bookmarks_by_request ON bookmarks (request)",
    """CREATE INDEX expiring_bookmarks ON bookmarks (expires_at)
        WHERE expires_at IS NOT NULL""",
    # See cached_replies.py for these two.
    """CREATE TABLE replies (
        id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL,
        number INTEGER NOT NULL, place TEXT NOT NULL, reply TEXT NOT NULL,
        UNIQUE (request, number))""",
    """CREATE TABLE reply_uses (
        run INTEGER, request TEXT, number INTEGER, PRIMARY KEY (run, request, number)
    ) WITHOUT ROWID""",
    # A server notes here what it has put off until it is quiet.
    "CREATE TABLE chores (name TEXT PRIMARY KEY, since REAL NOT NULL) WITHOUT ROWID",
)
_MIGRATIONS = (_FORMAT_1, _FORMAT_2)
VERSION = len(_MIGRATIONS)

_IGNORED = f"/{FILE_NAME}*\n/{LOCKS}/\n/{FILES}/\n"
# A process waits so many seconds for another's write.
_BUSY_TIMEOUT = 30.0


@dataclass
class _Connection:
    database: sqlite3.Connection
    users: int = 0


# The open connections, by process, thread and file.
_connections: dict[tuple[int, ...], _Connection] = {}


@contextmanager
def connected(folder: Path) -> Iterator[sqlite3.Connection]:
    """Opens the store. Each statement commits by itself, and errors are StoreError.

    All who have it open in one thread share a connection, with its cached pages and
    statements. So nothing may be awaited inside a transaction.
    """
    path = folder / FILE_NAME
    if not path.exists():
        _prepare(folder)
    try:
        with _shared_connection(path) as database:
            if (version := _version(database)) != VERSION:
                raise StoreError(
                    f"{path} has the format {version}, and this canvasc reads {VERSION}: "
                    "upgrade canvasc, or use another store"
                )
            yield database
    except sqlite3.Error as error:
        raise StoreError(f"cannot use the store {path}: {error}") from error


@contextmanager
def _shared_connection(path: Path) -> Iterator[sqlite3.Connection]:
    # A store that has been deleted and begun again is another file at the same path.
    file = path.stat()
    key = os.getpid(), threading.get_ident(), file.st_dev, file.st_ino
    if key not in _connections:
        _connections[key] = _Connection(_open(path))
    connection = _connections[key]
    connection.users += 1
    try:
        yield connection.database
    finally:
        connection.users -= 1
        if not connection.users:
            del _connections[key]
            connection.database.close()


def _open(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, _BUSY_TIMEOUT, isolation_level=None)
    try:
        if _version(database) < VERSION:
            _migrate(database)
        # A commit then survives the death of the process. The driver waits for the
        # disk only after a step that would be costly to repeat.
        database.execute("PRAGMA synchronous = NORMAL")
        # The commit that fills the log to so many pages (16 MB) waits for the disk, and
        # holds up the event loop. With SQLite's 1000, a server did so every 15 turns.
        database.execute("PRAGMA wal_autocheckpoint = 4000")
        # What is deleted or replaced is overwritten with zeros.
        database.execute("PRAGMA secure_delete = ON")
    except BaseException:
        database.close()
        raise
    return database


def _prepare(folder: Path) -> None:
    """Makes a folder that only its owner can read and that git ignores."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write(f"\n{_IGNORED}" if ignored.tell() else f"/.gitignore\n{_IGNORED}")
    # SQLite gives its other two files the same mode.
    (folder / FILE_NAME).touch(mode=0o600)


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection) -> None:
    _switch_to_wal(database)
    with transaction(database):
        # Another process may have done it while this one waited for the lock.
        version = _version(database)
        if not 0 <= version < VERSION:
            return
        for statements in _MIGRATIONS[version:]:
            for statement in statements:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {VERSION}")


def _switch_to_wal(database: sqlite3.Connection) -> None:
    """Retries the one statement that does not wait for another process by itself."""
    deadline = time.monotonic() + _BUSY_TIMEOUT
    while True:
        try:
            database.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
