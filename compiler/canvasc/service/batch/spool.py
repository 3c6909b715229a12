"""Keeps a batch's lines on disk, and its results until they can be written in order."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from .rows import BadLine, Request, Row


class Line(NamedTuple):
    # `place` counts only the lines that are not blank, and `number` all of them.
    place: int
    number: int
    # This stays the same when other lines are added or mended. Equal lines differ in it.
    key: str
    request: Request | BadLine
    # These are the line's own fields. They are not part of the key.
    row: dict[str, Any]


def _as_data(request: Request | BadLine) -> object:
    """A line with no files keeps the key under which earlier releases stored its run."""
    if isinstance(request, BadLine):
        return str(request)
    return request if request.files else [request.message, request.inputs]


class Spool:
    def __init__(self, rows: Iterable[Row]) -> None:
        # With no name, it is a private file that goes when it is closed.
        self._database = database = sqlite3.connect("")
        database.executescript(
            """PRAGMA journal_mode = OFF; PRAGMA cache_size = 64;
            CREATE TABLE lines (place INTEGER PRIMARY KEY, number, key, request, fields);
            CREATE TABLE seen (digest PRIMARY KEY, times) WITHOUT ROWID;
            CREATE TABLE first (place INTEGER PRIMARY KEY);
            CREATE TABLE results (place INTEGER PRIMARY KEY, text);"""
        )
        self.size, self._due = 0, 1
        names: dict[str, None] = {}
        self.separator: str | None = None
        for number, request, fields, separator in rows:
            self.separator = separator
            names.update(dict.fromkeys(fields))
            self.size += 1
            text = json.dumps(_as_data(request))
            digest = blake2b(text.encode(), digest_size=12).hexdigest()
            (times,) = database.execute(
                "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times",
                (digest,),
            ).fetchone()
            database.execute(
                "INSERT INTO lines VALUES (?, ?, ?, ?, ?)",
                (self.size, number, f"{digest} {times}", text, json.dumps(fields)),
            )
        # These are the names of all the rows' fields, in the order that they first appear.
        self.columns = list(names)

    def __iter__(self) -> Iterator[Line]:
        return self._lines_where("TRUE")

    def starting_with(self, is_first: Callable[[Line], bool]) -> Iterator[Line]:
        """Tests every line, and yields those that pass before all the others."""
        places = ((line.place,) for line in self if is_first(line))
        self._database.executemany("INSERT OR IGNORE INTO first VALUES (?)", places)
        yield from self._lines_where("place IN first")
        yield from self._lines_where("place NOT IN first")

    def _lines_where(self, condition: str) -> Iterator[Line]:
        query = f"SELECT * FROM lines WHERE {condition} ORDER BY place"
        for place, number, key, text, fields in self._database.execute(query):
            request = json.loads(text)
            yield Line(
                place,
                number,
                key,
                BadLine(request) if isinstance(request, str) else Request(*request),
                json.loads(fields),
            )

    def in_order(self, line: Line, result: str) -> Iterator[str]:
        """Takes a line's result, and yields those whose turn has now come."""
        self._database.execute(
            "INSERT INTO results VALUES (?, ?)", (line.place, result)
        )
        taking = "DELETE FROM results WHERE place = ? RETURNING text"
        while rows := self._database.execute(taking, (self._due,)).fetchall():
            self._due += 1
            yield rows[0][0]

    def close(self) -> None:
        self._database.close()
