"""Removes runs from the store, with all that only they hold.

A turn that a later turn builds on keeps its checkpoints and their texts, which are that
turn's history. They go when the last such turn does.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .cached_replies import delete_replies_of
from .database import FILES
from .journal import StoreError, transaction
from .turns import Turn, parent_of, turn_of_run

_OF_USERS = ("artifacts", "memories", "shared_keys")
_MOMENT_MS = 100


def delete_runs(
    database: sqlite3.Connection,
    folder: Path,
    runs: Sequence[int],
    user: str | None = None,
    *,
    compact: bool,
) -> None:
    """Deletes the runs, and all that `user` has beside runs. The caller holds their locks."""
    with transaction(database):
        files = {name for run in runs for name in _reply_files(database, run)}
        for run in sorted(runs, reverse=True):
            _delete_run(database, run)
        if user:
            for table in _OF_USERS:
                database.execute(f"DELETE FROM {table} WHERE user = ?", (user,))
            # A server may have accepted messages whose runs have not begun.
            database.execute("DELETE FROM requests WHERE user = ?", (user,))
        for name in files:
            query = "SELECT 1 FROM reply_files WHERE name = ?"
            if not database.execute(query, (name,)).fetchone():
                (folder / FILES / name).unlink(missing_ok=True)
    if compact:
        rewrite(database)
    else:
        # Writers are kept waiting while this waits for a reader, so it gives up soon.
        with impatient(database):
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def delete_belongings(database: sqlite3.Connection, workflow: str, user: str) -> None:
    """Deletes a user's memory, artifacts and `user:` keys in one workflow."""
    with transaction(database):
        for table in _OF_USERS:
            query = f"DELETE FROM {table} WHERE workflow = ? AND user = ?"
            database.execute(query, (workflow, user))


def _delete_run(database: sqlite3.Connection, run: int) -> None:
    database.execute("DELETE FROM runs WHERE number = ?", (run,))
    for table in ("starts", "summaries", "steps", "side_effects", "reply_files"):
        database.execute(f"DELETE FROM {table} WHERE run = ?", (run,))
    delete_replies_of(database, run)
    turn = turn_of_run(database, run)
    which = "run = ? AND NOT is_shared" if turn else "run = ?"
    database.execute(f"DELETE FROM texts WHERE {which}", (run,))
    while turn and not _is_needed(database, turn):
        parent = parent_of(database, turn.run)
        _delete_turn(database, turn)
        turn = turn_of_run(database, parent.run) if parent else None


def _is_needed(database: sqlite3.Connection, turn: Turn) -> bool:
    """Returns whether the turn's run is still there, or a later turn builds on it."""
    query = (
        "SELECT 1 FROM runs WHERE number = :run UNION ALL SELECT 1 FROM turns"
        " WHERE parent IN (SELECT number FROM checkpoints WHERE run = :run)"
    )
    return bool(database.execute(query, {"run": turn.run}).fetchone())


def _delete_turn(database: sqlite3.Connection, turn: Turn) -> None:
    for table in ("turns", "checkpoints", "texts"):
        database.execute(f"DELETE FROM {table} WHERE run = ?", (turn.run,))
    names = turn.scope._asdict() | {"run": turn.run}
    in_session = "workflow = :workflow AND user = :user AND session = :session"
    # A later turn of the session may have read an artifact, even if it is no descendant.
    database.execute(
        f"DELETE FROM artifacts WHERE {in_session}"
        f" AND turn NOT IN (SELECT id FROM turns WHERE {in_session})"
        f" AND NOT EXISTS (SELECT 1 FROM turns WHERE {in_session} AND run > :run)",
        names,
    )
    # The user keeps the memory of an ended session, under another id. A new conversation
    # of the same name would otherwise replace it with its own.
    database.execute(
        f"UPDATE memories SET session = :ended WHERE {in_session}"
        f" AND NOT EXISTS (SELECT 1 FROM turns WHERE {in_session})",
        names | {"ended": turn.id},
    )
    if turn.scope.is_private:
        # No user keeps this memory or these artifacts, so they go with the last turn.
        for table in _OF_USERS:
            database.execute(
                f"DELETE FROM {table} WHERE workflow = :workflow"
                " AND NOT EXISTS (SELECT 1 FROM turns WHERE workflow = :workflow)",
                names,
            )


def _reply_files(database: sqlite3.Connection, run: int) -> list[str]:
    rows = database.execute("SELECT name FROM reply_files WHERE run = ?", (run,))
    return [name for (name,) in rows]


@contextmanager
def impatient(database: sqlite3.Connection) -> Iterator[None]:
    """Makes statements wait only a moment for other connections."""
    (usual,) = database.execute("PRAGMA busy_timeout").fetchone()
    database.execute(f"PRAGMA busy_timeout = {_MOMENT_MS}")
    try:
        yield
    finally:
        database.execute(f"PRAGMA busy_timeout = {usual}")


def rewrite(database: sqlite3.Connection) -> None:
    """Rewrites the file, so that no stale copy of a row is left.

    `secure_delete` zeroes a row where it is. But when SQLite moves a row to balance its
    pages, it may leave a copy in a page's unused middle, which only this removes.
    """
    database.execute("VACUUM")
    is_blocked, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_blocked:
        raise StoreError(
            "it is deleted, but another process is reading the store, so its text "
            "stays in the store's log until that process has ended"
        )
