"""The store is a folder that keeps runs and conversations, in one SQLite database.

Any number of processes can share it, and one at a time drives a run.
"""

import json
import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .cached_replies import delete_all_replies
from .database import connected
from .deletion import delete_runs, rewrite
from .journal import FILE_NAME, Journal, StoreError, transaction
from .locks import BRIEFLY, conversation_lock, try_lock
from .texts import to_json
from .turns import latest_turn, turn_of_run

_RUNS = (
    "SELECT number, runs.id, status, started_at, about, conversation, user"
    " FROM runs LEFT JOIN turns ON run = number"
)


class StoredRun(NamedTuple):
    """A run as a listing shows it."""

    number: int
    id: str
    # It is "running", "stopped" (its process has gone, or it has reached a limit on cost),
    # "waiting", "withdrawn" (a later message has closed its questions), "cancelled",
    # "failed" or "finished".
    status: str
    started_at: float
    # Whoever started the run has asked for this to be kept beside it.
    about: dict[str, Any]
    conversation: str | None = None
    user: str | None = None


class StoredConversation(NamedTuple):
    id: str
    workflow: str
    user: str
    # The ids of its turns' runs, the earliest first.
    runs: list[str]


def new_run_id() -> str:
    return f"{time.strftime('%y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


class Store:
    """Keeps runs and conversations in a folder, which is made for the first run."""

    def __init__(self, folder: str | os.PathLike[str] = ".canvasc") -> None:
        self.folder = Path(folder).absolute()

    def runs(self) -> list[StoredRun]:
        """Returns all runs, the latest first."""
        rows = self._select(f"{_RUNS} ORDER BY number DESC")
        return [self._as_run(row) for row in rows]

    def find(self, run_id: str) -> StoredRun:
        if run := self.get(run_id):
            return run
        raise StoreError(f"there is no run {run_id!r} in {self.folder}")

    def get(self, run_id: str) -> StoredRun | None:
        rows = self._select(f"{_RUNS} WHERE runs.id = ?", run_id)
        return self._as_run(rows[0]) if rows else None

    def conversations(self, user: str | None = None) -> list[StoredConversation]:
        """Returns the conversations of a user or of all users, the latest begun first."""
        if user is None:
            return self._conversations("conversation IS NOT NULL")
        return self._conversations("conversation IS NOT NULL AND user = ?", user)

    def get_conversation(self, conversation: str) -> StoredConversation | None:
        found = self._conversations("conversation = ?", conversation)
        return found[0] if found else None

    def delete_run(self, run_id: str, *, compact: bool = True) -> None:
        """Deletes a run that is not running, with all that only it holds.

        Later turns keep what they build on. If it is the last turn of a conversation,
        the conversation goes back to the turn before. Without `compact` it is quick, and
        leaves the rest to a later `compact()`.
        """
        run = self.find(run_id)
        with connected(self.folder) as database, ExitStack() as locks:
            locks.enter_context(self._idle(run.number, f"the run {run_id!r}"))
            turn = turn_of_run(database, run.number)
            if run.conversation and turn == latest_turn(database, run.conversation):
                locks.enter_context(self._idle_conversation(run.conversation))
            delete_runs(database, self.folder, [run.number], compact=compact)

    def delete_conversation(
        self, conversation: str, *, compact: bool = True
    ) -> list[str]:
        """Deletes a conversation's runs and artifacts, and returns the ids of the runs.

        The user's memory, `user:` keys and `user:` artifacts stay.
        """
        if not self.get_conversation(conversation):
            raise StoreError(
                f"there is no conversation {conversation!r} in {self.folder}"
            )
        with self._idle_conversation(conversation):
            rows = self._select(f"{_RUNS} WHERE conversation = ?", conversation)
            return self._delete(rows, None, compact)

    def delete_user(self, user: str, *, compact: bool = True) -> list[str]:
        """Deletes all that a user has in any workflow, and returns the ids of the runs."""
        if not (self.folder / FILE_NAME).exists():
            return []
        with ExitStack() as locks:
            for conversation in self.conversations(user):
                locks.enter_context(self._idle_conversation(conversation.id))
            rows = self._select(f"{_RUNS} WHERE user = ?", user)
            return self._delete(rows, user, compact)

    def clear_cache(self) -> int:
        """Deletes every cached reply, and returns how many there were. Runs stay."""
        if not (self.folder / FILE_NAME).exists():
            return 0
        with connected(self.folder) as database:
            return delete_all_replies(database)

    def compact(self) -> None:
        """Frees the room of all that was deleted, and removes its last traces.

        It takes time in proportion to the store, and nothing can write meanwhile.
        """
        if (self.folder / FILE_NAME).exists():
            with connected(self.folder) as database:
                rewrite(database)

    @contextmanager
    def read(self, run: StoredRun) -> Iterator[Journal]:
        """Opens a run only to look at it, so also while another process drives it."""
        with connected(self.folder) as database:
            yield Journal(database, run.number, run.id, self.folder)

    @contextmanager
    def begin(
        self,
        run_id: str | None,
        start: Mapping[str, Any],
        about: dict[str, Any] | None = None,
        prepare: Callable[[Journal], None] | None = None,
    ) -> Iterator[Journal]:
        """Stores a new run, and drives it. What `prepare` writes is committed with it."""
        run_id = run_id or new_run_id()
        with connected(self.folder) as database, ExitStack() as driving:
            with transaction(database):
                number = _insert_run(database, run_id, about or {})
                # It is locked before others can see it, so it is never listed as stopped.
                driving.enter_context(self._driving(number, run_id))
                journal = Journal(database, number, run_id, self.folder)
                if prepare:
                    prepare(journal)
                journal.set_start(start)
            yield journal

    @contextmanager
    def reopen(self, run_id: str) -> Iterator[Journal]:
        """Drives a stored run, unless another process does."""
        number = self.find(run_id).number
        with connected(self.folder) as database, self._driving(number, run_id):
            yield Journal(database, number, run_id, self.folder)

    def amend(self, run_id: str, about: dict[str, Any]) -> None:
        """Adds to what is kept beside a run."""
        merged = to_json(self.find(run_id).about | about)
        with connected(self.folder) as database:
            database.execute("UPDATE runs SET about = ? WHERE id = ?", (merged, run_id))

    @contextmanager
    def holding(self, name: str) -> Iterator[bool]:
        """Yields whether this process alone has the name.

        It also keeps the database open, so that the end of a run does not wait for the disk.
        """
        with connected(self.folder), try_lock(self.folder, name) as is_taken:
            yield is_taken

    def _select(self, query: str, *values: object) -> list[Any]:
        """Returns the rows of a query. Looking at a store does not make one."""
        if not (self.folder / FILE_NAME).exists():
            return []
        with connected(self.folder) as database:
            return database.execute(query, values).fetchall()

    def _conversations(self, condition: str, *values: str) -> list[StoredConversation]:
        found: dict[str, StoredConversation] = {}
        for id_, workflow, user, run_id in self._select(
            "SELECT conversation, workflow, user, runs.id FROM turns"
            f" JOIN runs ON number = run WHERE {condition} ORDER BY run",
            *values,
        ):
            conversation = StoredConversation(id_, workflow, user, [])
            found.setdefault(id_, conversation).runs.append(run_id)
        return list(reversed(found.values()))

    def _delete(
        self, rows: Sequence[Any], user: str | None, compact: bool
    ) -> list[str]:
        runs = sorted(map(self._as_run, rows), key=lambda run: run.number)
        with connected(self.folder) as database, ExitStack() as locks:
            # There may be more runs than locks can be held, so only those are locked that
            # could go on without the lock of a conversation.
            for run in runs:
                if run.status != "finished" and not run.conversation:
                    locks.enter_context(self._idle(run.number, f"the run {run.id!r}"))
            numbers = [run.number for run in runs]
            delete_runs(database, self.folder, numbers, user, compact=compact)
        return [run.id for run in runs]

    @contextmanager
    def _driving(self, number: int, run_id: str) -> Iterator[None]:
        with try_lock(self.folder, number, BRIEFLY) as is_taken:
            if not is_taken:
                raise StoreError(
                    f"the run {run_id!r} is being driven by another process"
                )
            yield

    @contextmanager
    def _idle(self, lock: int | str, what: str) -> Iterator[None]:
        with try_lock(self.folder, lock, BRIEFLY) as is_taken:
            if not is_taken:
                raise StoreError(f"{what} is running, so it cannot be deleted")
            yield

    @contextmanager
    def _idle_conversation(self, conversation: str) -> Iterator[None]:
        what = f"the conversation {conversation!r}"
        with self._idle(conversation_lock(conversation), what):
            yield

    def _as_run(self, row: tuple[Any, ...]) -> StoredRun:
        number, id_, status, started_at, about_text, conversation, user = row
        try:
            about = json.loads(about_text)
        except ValueError:
            # One damaged run must not keep the others from being listed.
            about = {}
        if status == "running":
            with try_lock(self.folder, number) as is_free:
                status = "stopped" if is_free else status
        return StoredRun(number, id_, status, started_at, about, conversation, user)


def _insert_run(database: sqlite3.Connection, id_: str, about: dict[str, Any]) -> int:
    try:
        (number,) = database.execute(
            "INSERT INTO runs VALUES (NULL, ?, 'running', ?, ?) RETURNING number",
            (id_, time.time(), to_json(about)),
        ).fetchone()
    except sqlite3.IntegrityError:
        raise StoreError(f"there is already a run {id_!r}") from None
    database.execute("INSERT INTO summaries VALUES (?, NULL)", (number,))
    return int(number)
