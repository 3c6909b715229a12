"""The request log has each request that a server has accepted, and what its caller may see of it.

A request is in the request log before it is acknowledged, and long before its run has a journal
if it is queued. Each method commits at once, so a server can be killed between any two.
"""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ....bsp import Question
from ....bsp.database import connected
from ....bsp.journal import transaction
from ..questions import audience_of, new_question_id
from ..replies import Said
from ..validation import CheckedRequest

# A run is "queued" until it begins, and "paused" if it has begun and is to go on. One that
# is "running" when a server starts was cut off. One that is "cancelling" is cancelled for
# its caller, and its journal has yet to be closed.
Status = Literal[
    "queued",
    "running",
    "paused",
    "waiting",
    "cancelling",
    "finished",
    "failed",
    "cancelled",
]
# SQLite uses a partial index only for a query that repeats its condition.
_UNFINISHED = "status NOT IN ('finished', 'failed', 'cancelled')"
_ENTRIES = (
    "SELECT id, workflow, user, conversation, status, created_at, message, inputs,"
    " crashes, steps, result FROM requests"
)
_QUESTIONS = "SELECT id, request, state, question, answer FROM questions"


class Owner(NamedTuple):
    """Says whose a request is. No user is stored as the empty text."""

    # The workflow's name, which is marked if its replies are mocks.
    workflow: str
    user: str
    conversation: str | None


class Result(NamedTuple):
    """What a caller may see of a run that has stopped."""

    output: Any = None
    usage: dict[str, Any] | None = None
    # These are the names of the reply's files in the store's folder for those.
    files: Sequence[str] = ()
    # A run that waits has said this so far.
    said: Said = Said()


class Entry(NamedTuple):
    """A request, whose id is its run's."""

    id: str
    owner: Owner
    status: Status
    created_at: float
    message: str
    # This is the `inputs_fingerprint` of the request.
    inputs: str
    # The server has died so many times under this run since the run had `steps` steps.
    crashes: int
    steps: int
    result: Result

    @property
    def has_ended(self) -> bool:
        return self.status in ("finished", "failed", "cancelled")


class StoredQuestion(NamedTuple):
    """A question, under an id that is used for one asking alone."""

    id: str
    run_id: str
    # It is "open", "answered" until its run has taken the answer, and then "closed".
    state: str
    question: Question
    # A credential is never stored.
    answer: str | None


class Key(NamedTuple):
    """An idempotency key, with the fingerprint of the request that has it."""

    owner: Owner
    key: str
    fingerprint: str


class RequestLog:
    """Reads and writes the tables `requests`, `request_keys` and `questions`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, owner: Owner, request: CheckedRequest, key: Key | None) -> Entry:
        id_, now = f"run-{secrets.token_hex(12)}", time.time()
        inputs = request.inputs_fingerprint
        with self._writing() as database:
            database.execute(
                "INSERT INTO requests VALUES"
                " (NULL, ?, ?, ?, ?, 'queued', ?, ?, ?, 0, 0, NULL)",
                (id_, *owner, now, request.message, inputs),
            )
            database.execute(
                "INSERT INTO request_bodies VALUES (?, ?)",
                (id_, request.model_dump_json()),
            )
            _add_key(database, key, id_)
        return Entry(id_, owner, "queued", now, request.message, inputs, 0, 0, Result())

    def add_key(self, key: Key, run_id: str) -> None:
        with self._writing() as database:
            _add_key(database, key, run_id)

    def find_key(self, key: Key) -> tuple[str, str] | None:
        """Returns the fingerprint and the run that the key was first used for."""
        rows = self._select(
            "SELECT fingerprint, request FROM request_keys"
            " WHERE (workflow, user, key) = (?, ?, ?)",
            (key.owner.workflow, key.owner.user, key.key),
        )
        return rows[0] if rows else None

    def get(self, run_id: str) -> Entry | None:
        entries = self._entries("id = ?", run_id)
        return entries[0] if entries else None

    def body_of(self, run_id: str) -> CheckedRequest:
        query = "SELECT body FROM request_bodies WHERE request = ?"
        return CheckedRequest.model_validate_json(self._select(query, (run_id,))[0][0])

    def unfinished(self) -> list[Entry]:
        """Returns the requests of all workflows that have not ended, in their order."""
        return self._entries(_UNFINISHED, index="unfinished_requests")

    def unfinished_of(self, owner: Owner) -> list[Entry]:
        condition = f"(workflow, user, conversation) = (?, ?, ?) AND {_UNFINISHED}"
        return self._entries(condition, *owner, index="unfinished_requests")

    def turns_of(self, owner: Owner) -> list[Entry]:
        return self._entries("(workflow, user, conversation) = (?, ?, ?)", *owner)

    def owners_of(self, conversation: str) -> list[tuple[str, str]]:
        query = "SELECT DISTINCT workflow, user FROM requests WHERE conversation = ?"
        return self._select(query, (conversation,))

    def has_turns(self, owner: Owner) -> bool:
        """Says whether a run of the conversation has begun, or is going to."""
        query = (
            "SELECT 1 FROM requests WHERE (workflow, user, conversation) = (?, ?, ?) AND"
            " (status IN ('queued', 'running') OR EXISTS (SELECT 1 FROM runs"
            " JOIN turns ON run = runs.number WHERE runs.id = requests.id)) LIMIT 1"
        )
        return bool(self._select(query, owner))

    def move(self, run_id: str, old: Status, new: Status) -> None:
        with self._writing() as database:
            _move(database, run_id, old, new)

    def note_crash(self, entry: Entry) -> None:
        """Pauses a run that a server has died under. A step since the last death clears it."""
        with self._writing() as database:
            (steps,) = database.execute(
                "SELECT count(label) FROM steps"
                " WHERE run = (SELECT number FROM runs WHERE id = ?)",
                (entry.id,),
            ).fetchone()
            crashes = 1 if steps > entry.steps else entry.crashes + 1
            database.execute(
                "UPDATE requests SET status = 'paused', crashes = ?, steps = ?"
                " WHERE id = ?",
                (crashes, steps, entry.id),
            )

    def stop(
        self,
        run_id: str,
        status: Status,
        result: Result,
        questions: Sequence[Question] = (),
    ) -> None:
        """Stores that a run has ended, is being cancelled, or waits on these questions."""
        with self._writing() as database:
            database.execute(
                "UPDATE requests SET status = ?, result = ?, crashes = 0 WHERE id = ?",
                (status, json.dumps(result), run_id),
            )
            database.execute("DELETE FROM request_bodies WHERE request = ?", (run_id,))
            _set_questions(database, run_id, questions)

    def question(self, question_id: str) -> StoredQuestion | None:
        found = self._questions("id = ?", question_id)
        return found[0] if found else None

    def questions_of(self, run_id: str) -> list[StoredQuestion]:
        return self._questions("request = ?", run_id)

    def questions_in(self, owner: Owner) -> list[StoredQuestion]:
        return self._questions(
            "request IN (SELECT id FROM requests"
            " WHERE (workflow, user, conversation) = (?, ?, ?))",
            *owner,
        )

    def open_questions(
        self, ask: str, user: str | None
    ) -> list[tuple[StoredQuestion, Owner]]:
        """Returns the open questions of one user, or with None of all, the oldest first."""
        of_user, values = "", [ask]
        if user is not None:
            of_user, values = "AND questions.user = ?", [ask, user]
        rows = self._select(
            "SELECT questions.id, request, state, question, answer, workflow,"
            " requests.user, conversation FROM questions INDEXED BY open_questions"
            " JOIN requests ON requests.id = request"
            f" WHERE state = 'open' AND ask = ? {of_user} AND NOT EXISTS ("
            # `canvasc resume` may have answered it.
            "SELECT 1 FROM runs WHERE id = request AND status IN ('finished', 'failed'))"
            " ORDER BY questions.number",
            values,
        )
        return [(_as_question(row[:5]), Owner(*row[5:])) for row in rows]

    def accept(self, asked: StoredQuestion, answer: str, key: Key | None) -> None:
        """Stores an answer, and that its run is to go on."""
        stored = None if asked.question.is_secret else answer
        with self._writing() as database:
            database.execute(
                "UPDATE questions SET state = 'answered', answer = ? WHERE id = ?",
                (stored, asked.id),
            )
            _move(database, asked.run_id, "waiting", "paused")
            _add_key(database, key, asked.run_id)

    def close_question(self, question_id: str) -> None:
        with self._writing() as database:
            _close(database, question_id)

    def delete(self, owner: Owner) -> None:
        """Deletes a conversation's requests. A trigger deletes all that belongs to them."""
        with self._writing() as database:
            database.execute(
                "DELETE FROM requests WHERE (workflow, user, conversation) = (?, ?, ?)",
                owner,
            )

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with connected(self._folder) as database, transaction(database):
            yield database

    def _select(self, query: str, values: Sequence[object]) -> list[Any]:
        with connected(self._folder) as database:
            return database.execute(query, values).fetchall()

    def _entries(self, condition: str, *values: object, index: str = "") -> list[Entry]:
        source = f"{_ENTRIES} INDEXED BY {index}" if index else _ENTRIES
        rows = self._select(f"{source} WHERE {condition} ORDER BY number", values)
        return [_as_entry(row) for row in rows]

    def _questions(self, condition: str, *values: object) -> list[StoredQuestion]:
        rows = self._select(f"{_QUESTIONS} WHERE {condition} ORDER BY number", values)
        return [_as_question(row) for row in rows]


def is_same_question(first: Question, second: Question) -> bool:
    """A provider may give two calls one id, so the prompt has to agree too."""
    return (first.id, first.prompt) == (second.id, second.prompt)


def _move(database: sqlite3.Connection, run_id: str, old: Status, new: Status) -> None:
    query = "UPDATE requests SET status = ? WHERE id = ? AND status = ?"
    database.execute(query, (new, run_id, old))


def _add_key(database: sqlite3.Connection, key: Key | None, run_id: str) -> None:
    if key:
        database.execute(
            "INSERT INTO request_keys VALUES (?, ?, ?, ?, ?)",
            (key.owner.workflow, key.owner.user, key.key, key.fingerprint, run_id),
        )


def _close(database: sqlite3.Connection, question_id: str) -> None:
    query = "UPDATE questions SET state = 'closed' WHERE id = ?"
    database.execute(query, (question_id,))


def _set_questions(
    database: sqlite3.Connection, run_id: str, questions: Sequence[Question]
) -> None:
    """Leaves exactly these questions open. One that was open already keeps its id."""
    query = f"{_QUESTIONS} WHERE request = ? AND state != 'closed'"
    still_open = []
    for stored in map(_as_question, database.execute(query, (run_id,)).fetchall()):
        is_asked = any(is_same_question(stored.question, new) for new in questions)
        if stored.state == "open" and is_asked:
            still_open.append(stored.question.id)
        else:
            _close(database, stored.id)
    for question in questions:
        if question.id not in still_open:
            database.execute(
                "INSERT INTO questions SELECT NULL, ?, id, user, ?, 'open', ?, NULL"
                " FROM requests WHERE id = ?",
                (
                    new_question_id(),
                    audience_of(question),
                    json.dumps(question),
                    run_id,
                ),
            )


def _as_entry(row: Sequence[Any]) -> Entry:
    id_, workflow, user, conversation, *rest, stored = row
    result = Result()
    if stored:
        output, usage, files, said = json.loads(stored)
        result = Result(output, usage, files, Said(*said))
    return Entry._make([id_, Owner(workflow, user, conversation), *rest, result])


def _as_question(row: Sequence[Any]) -> StoredQuestion:
    id_, run_id, state, question, answer = row
    return StoredQuestion(id_, run_id, state, Question(*json.loads(question)), answer)
