"""Stored conversations: which runs are their turns, and what each turn has added.

A turn is a run that has a scope and, unless it is the first, a parent. The parent is a
checkpoint of an earlier turn. A checkpoint holds the events that its own turn has added
and the state at that moment, and is never changed. A turn writes one when it begins, and
one each time that it stops. So the latest checkpoint of a conversation is always whole,
whenever a process is killed, and the events before it are found through its parents.

Events are JSON data here. `canvasc.run.conversations` gives them their meaning.
"""

import json
import sqlite3
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .journal import Journal, checked, transaction, with_checksum
from .texts import Texts, to_json

# No name that is given or drawn starts with a control character.
_PRIVATE = "\tprivate "
# The `app:` keys of a workflow are stored under this name, which no user can have.
_ALL_USERS = ""


class Scope(NamedTuple):
    """Says whose a turn is, and so which artifacts, memory and keys it can reach."""

    # The workflow's name, or else one from `private_workflow`.
    workflow: str
    user: str
    session: str
    # The id that the caller has given to the conversation, if it has one.
    conversation: str | None

    @property
    def is_private(self) -> bool:
        return self.workflow.startswith(_PRIVATE)


def private_workflow() -> str:
    """Returns a name for runs that have no user, and so share nothing with others."""
    return _PRIVATE + uuid.uuid4().hex


class Turn(NamedTuple):
    """A row of the table `turns`."""

    run: int
    id: str
    # The number of the checkpoint that it goes on from.
    parent: int | None
    scope: Scope


class Checkpoint(NamedTuple):
    number: int
    # Unlike the number, this is in no other store.
    id: str
    run: int


def turn_of_run(database: sqlite3.Connection, run: int) -> Turn | None:
    """Returns None for a run of a plain graph, and for one that canvasc 0.1.0 stored."""
    return _turn_where(database, "run = ?", run)


def latest_turn(database: sqlite3.Connection, conversation: str) -> Turn | None:
    return _turn_where(database, "conversation = ?", conversation)


def latest_checkpoint(database: sqlite3.Connection, run: int) -> Checkpoint:
    checkpoint = _checkpoint_where(database, "run = ?", run)
    assert checkpoint, "a turn and its first checkpoint are written together"
    return checkpoint


def first_checkpoint(database: sqlite3.Connection, run: int) -> Checkpoint:
    query = "SELECT number, id, run FROM checkpoints WHERE run = ? ORDER BY number"
    return Checkpoint(*database.execute(query, (run,)).fetchone())


def find_checkpoint(database: sqlite3.Connection, id_: str) -> Checkpoint | None:
    return _checkpoint_where(database, "id = ?", id_)


def parent_of(database: sqlite3.Connection, run: int) -> Checkpoint | None:
    """Returns the checkpoint that a turn goes on from."""
    condition = "number = (SELECT parent FROM turns WHERE run = ?)"
    return _checkpoint_where(database, condition, run)


def read_events(
    database: sqlite3.Connection, checkpoint: Checkpoint, texts: Texts
) -> list[dict[str, Any]]:
    """Returns the events that the checkpoint's own turn had added."""
    return list(_read(database, "events", checkpoint, texts)["events"])


def read_rest(
    database: sqlite3.Connection, checkpoint: Checkpoint, texts: Texts
) -> dict[str, Any]:
    """Returns the checkpoint's `state`, and whatever else its runtime has noted."""
    return _read(database, "rest", checkpoint, texts)


def add_turn(
    journal: Journal, id_: str, scope: Scope, parent: Checkpoint | None
) -> None:
    """Makes the journal's run a turn. Its first checkpoint must be in this transaction."""
    database = journal.database
    if parent:
        # Reading these lets the new turn store only how its own texts differ from them.
        read_events(database, parent, journal.shared_texts)
        read_rest(database, parent, journal.shared_texts)
    database.execute(
        "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?)",
        (journal.number, id_, parent.number if parent else None, *scope),
    )


def add_checkpoint(
    journal: Journal, events: Sequence[Any], rest: Mapping[str, Any]
) -> str:
    """Stores where the journal's turn stands, and returns the id of that checkpoint."""
    id_, texts = uuid.uuid4().hex, journal.shared_texts
    with transaction(journal.database):
        packed_events = texts.pack({"events": events}, itemized=("events",))
        journal.database.execute(
            "INSERT INTO checkpoints VALUES (NULL, ?, ?, ?, ?)",
            (
                id_,
                journal.number,
                with_checksum(packed_events),
                with_checksum(texts.pack(rest)),
            ),
        )
    return id_


def is_shared_key(key: str) -> bool:
    """Returns whether a key belongs to the user or the workflow, not the conversation."""
    return key.startswith(("user:", "app:"))


def read_shared_keys(database: sqlite3.Connection, scope: Scope) -> dict[str, Any]:
    rows = database.execute(
        "SELECT key, value FROM shared_keys WHERE workflow = ? AND user IN (?, ?)"
        " ORDER BY rowid",
        (scope.workflow, scope.user, _ALL_USERS),
    )
    return {json.loads(key): json.loads(value) for key, value in rows}


def shared_keys_in(state: Mapping[str, Any]) -> dict[str, str]:
    """Returns the JSON text of each `user:` and `app:` key in a state."""
    return {key: to_json(state[key]) for key in state if is_shared_key(key)}


def write_shared_keys(
    database: sqlite3.Connection,
    scope: Scope,
    before: Mapping[str, str],
    after: Mapping[str, str],
) -> None:
    """Stores only what a turn has changed, so that it undoes no other turn's write."""
    for key in {**before, **after}:
        owner = scope.user if key.startswith("user:") else _ALL_USERS
        row = (scope.workflow, owner, to_json(key))
        if key not in after:
            database.execute(
                "DELETE FROM shared_keys WHERE (workflow, user, key) = (?, ?, ?)", row
            )
        elif after[key] != before.get(key):
            database.execute(
                "INSERT INTO shared_keys VALUES (?, ?, ?, ?) ON CONFLICT"
                " (workflow, user, key) DO UPDATE SET value = excluded.value",
                (*row, after[key]),
            )


def _read(
    database: sqlite3.Connection, column: str, checkpoint: Checkpoint, texts: Texts
) -> dict[str, Any]:
    query = f"SELECT {column} FROM checkpoints WHERE number = ?"
    (text,) = database.execute(query, (checkpoint.number,)).fetchone()
    return dict(texts.unpack(checked(text)))


def _turn_where(
    database: sqlite3.Connection, condition: str, value: object
) -> Turn | None:
    query = f"SELECT * FROM turns WHERE {condition} ORDER BY run DESC LIMIT 1"
    if row := database.execute(query, (value,)).fetchone():
        run, id_, parent, *scope = row
        return Turn(run, id_, parent, Scope(*scope))
    return None


def _checkpoint_where(
    database: sqlite3.Connection, condition: str, value: object
) -> Checkpoint | None:
    query = (
        f"SELECT number, id, run FROM checkpoints WHERE {condition}"
        " ORDER BY number DESC LIMIT 1"
    )
    row = database.execute(query, (value,)).fetchone()
    return Checkpoint(*row) if row else None
