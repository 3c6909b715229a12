"""A journal is one run's rows in the store: its start, its steps and its summary.

The process that drives a run writes its journal, and any process may read it.
"""

import os
import re
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from .nodes import NOTHING, Lane, Node, Outcome, Question
from .texts import Texts
from .usage import NO_USAGE, Usage, stored_usage

FILE_NAME = "runs.db"
# This is the status of a run whose questions a later message has withdrawn.
WITHDRAWN = "withdrawn"
# This is the status of a run that a server's caller has ended.
CANCELLED = "cancelled"
_CHECKSUM = re.compile(r',"crc":(\d+)}')

Work = Callable[[Lane], Awaitable[Outcome]]


class StoreError(Exception):
    """A run cannot be stored, found or resumed. The message says why."""


class NothingToResume(StoreError):
    """What the run would go on from is gone, so only a new run will do."""


class Step(NamedTuple):
    """A node that has finished, as it is stored."""

    number: int
    node: str
    label: str | None
    after: int
    fingerprint: str
    finished_at: float
    seconds: float
    outcome: Outcome


class Summary(NamedTuple):
    """A summary says how a run stood when it finished, failed or began to wait."""

    output: Any
    state: dict[str, Any]
    path: list[str]
    error: str | None
    questions: Sequence[Question] = ()
    # The paths at which the images and other files of its output have been saved.
    files: Sequence[str] = ()
    # This is the run's total, with all that it spent before it waited or failed.
    usage: Usage = NO_USAGE
    # Whether `error` says that a limit on cost has stopped it, which is no failure.
    is_stopped: bool = False
    # On the scheduler, this is its critical path: see `Lane.clock`.
    uncached_seconds: float = 0
    # This is the usage of the calls that the reply cache has spared it.
    saved: Usage = NO_USAGE

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "Summary":
        summary = Summary(**fields)
        return summary._replace(
            questions=[Question(*question) for question in summary.questions],
            usage=stored_usage(fields.get("usage")),
            saved=Usage(*summary.saved),
        )

    @property
    def status(self) -> str:
        if self.questions:
            return "waiting"
        if self.is_stopped:
            return "stopped"
        return "finished" if self.error is None else "failed"


class Journal:
    """Reads and writes the rows of one run."""

    def __init__(
        self, database: sqlite3.Connection, number: int, run_id: str, folder: Path
    ) -> None:
        self.database, self.folder = database, folder
        self.number, self.run_id = number, run_id
        # Later turns may build on these texts, so they can outlive the run.
        self.shared_texts = Texts(database, number)
        self._texts = Texts(database, number, self.shared_texts)
        self._fingerprints: Mapping[Node, str] = {}
        # While a run is resumed, these steps have not been met again. The key is a
        # step's node and its `after`.
        self.unclaimed: dict[tuple[str, int], Step] = {}
        # `edits.stored_edits` keeps here what it has read.
        self.edits: dict[tuple[str, int], Outcome] | None = None
        # Fits a step that an earlier release has stored to the graph as it is now.
        self.upgrade: Callable[[Step], Step] = lambda step: step
        # If it is set, the driver has this do the work of each node, so as to record it.
        self.watch: Callable[[Work, Lane], Awaitable[Outcome]] | None = None
        # Whether that release began the run. It had other joins, and other attempts.
        self.is_from_earlier_release = False
        self.step_count: int = self._value("SELECT count(*) FROM steps WHERE run = ?")

    def set_start(self, start: Mapping[str, Any]) -> None:
        self.database.execute(
            "INSERT INTO starts VALUES (?, ?)",
            (self.number, self.shared_texts.pack(start)),
        )

    def start(self) -> Any:
        """Returns what the run began with."""
        with self.reading("its start"):
            packed = self._value("SELECT start FROM starts WHERE run = ?")
            return self.shared_texts.unpack(packed)

    def status(self) -> str:
        return str(self._value("SELECT status FROM runs WHERE number = ?"))

    def steps(self, after: int = 0, prefix: str = "", most: int = -1) -> list[Step]:
        """Returns the steps after this number, in the order in which they finished.

        With `prefix`, it returns only those whose nodes' names start so. With `most`,
        it returns no more than so many.
        """
        rows = self.database.execute(
            "SELECT number, node, label, after, fingerprint, finished_at, seconds, outcome"
            " FROM steps WHERE run = ? AND number > ? AND node GLOB ? ORDER BY number"
            " LIMIT ?",
            (self.number, after, prefix + "*", most),
        )
        steps = []
        # A cursor that an error left open would keep the connection from seeing later commits.
        for row in rows.fetchall():
            with self.reading(f"its step {row[0]}"):
                outcome = Outcome.from_json(self._texts.unpack(checked(row[-1])))
                steps.append(self.upgrade(Step._make([*row[:-1], outcome])))
        return steps

    def step(self, number: int) -> Step:
        return self.steps(number - 1, most=1)[0]

    def summary(self) -> Summary | None:
        """Returns None unless the run has finished, has failed or is waiting."""
        if not (text := self._value("SELECT summary FROM summaries WHERE run = ?")):
            return None
        with self.reading("its result"):
            return Summary.from_json(self._texts.unpack(text))

    def go_on(self, fingerprints: Mapping[Node, str]) -> None:
        """Marks the run as running. Its new steps are stored with these fingerprints."""
        self._fingerprints = fingerprints
        with transaction(self.database):
            if self.status() in ("failed", "stopped"):
                # Whoever resumes a failed run asks for its failed work to be done again.
                self.database.execute(
                    "DELETE FROM side_effects WHERE run = ? AND is_reported",
                    (self.number,),
                )
            self._set_status("running", None)

    def add(
        self,
        node: Node,
        after: int,
        outcome: Outcome,
        seconds: float,
        finished_at: float | None = None,
    ) -> int:
        """Commits a finished node, and returns the number of its step."""
        text = "{}"
        if outcome is not NOTHING:
            packed = self._texts.pack(outcome.as_json(), itemized=("messages",))
            text = with_checksum(packed)
        self.step_count += 1
        self.database.execute(
            "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                self.number,
                self.step_count,
                node.name,
                node.label,
                after,
                self._fingerprints.get(node, ""),
                finished_at or time.time(),
                seconds,
                text,
            ),
        )
        return self.step_count

    def wait_for_disk(self) -> None:
        """Makes all commits so far survive a power cut. It may be called from any thread.

        They are in SQLite's log, on which it holds no lock that closing the file would drop.
        """
        # A store that was restored from a dump has no log, and waits at every commit.
        path = self.folder / f"{FILE_NAME}-wal"
        with suppress(FileNotFoundError), open(path, "rb+") as log:
            os.fsync(log.fileno())

    def end(self, summary: Summary) -> None:
        """Stores how the run has ended, or what it waits for."""
        with transaction(self.database):
            self._set_status(summary.status, summary)
            self.database.executemany(
                "INSERT OR IGNORE INTO reply_files VALUES (?, ?)",
                [(self.number, Path(file).name) for file in summary.files],
            )

    def close(self, status: str, error: str, usage: Usage) -> None:
        """Ends a run from outside, as failed or cancelled, unless it has finished."""
        if self.status() == "finished":
            return
        path = [step.label for step in self.steps() if step.label]
        summary = self.summary() or Summary(None, {}, path, None)
        ended = summary._replace(questions=(), error=error, usage=usage)
        self._set_status(status, ended)

    def withdraw(self) -> None:
        """Closes the questions of a waiting run for good."""
        if self.status() == "waiting" and (summary := self.summary()):
            error = "a later message has withdrawn its questions"
            self._set_status(WITHDRAWN, summary._replace(questions=(), error=error))

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Reports an error in reading `what` as damage to the run."""
        try:
            yield
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise StoreError(
                f"the run {self.run_id} is damaged in {self.folder / FILE_NAME}: "
                f"{what} cannot be read ({error}). Start a new run"
            ) from None

    def _set_status(self, status: str, summary: Summary | None) -> None:
        with transaction(self.database):
            # A process that only follows the run must not open its questions again.
            if self.status() in (WITHDRAWN, CANCELLED):
                return
            text = self._texts.pack(summary._asdict()) if summary else None
            self.database.execute(
                "UPDATE runs SET status = ? WHERE number = ?", (status, self.number)
            )
            self.database.execute(
                "UPDATE summaries SET summary = ? WHERE run = ?", (text, self.number)
            )

    def _value(self, query: str) -> Any:
        if row := self.database.execute(query, (self.number,)).fetchone():
            return row[0]
        raise StoreError(f"the run {self.run_id} has been deleted")


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Commits all that is done inside or nothing. An inner one is part of the outer."""
    if database.in_transaction:
        yield
        return
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


def with_checksum(record: str) -> str:
    """Adds a field with a checksum, so that a damaged digit is not taken for an amount."""
    if record == "{}":
        return record
    return f'{record[:-1]},"crc":{crc32(record.encode())}}}'


def checked(text: str) -> str:
    """Returns the record without its checksum. Those of canvasc 0.1.0 have none."""
    field = _CHECKSUM.fullmatch(text, max(text.rfind(","), 0))
    if not field:
        return text
    record = text[: field.start()] + "}"
    if int(field[1]) != crc32(record.encode()):
        raise ValueError("its checksum is wrong")
    return record
