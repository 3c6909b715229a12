"""The reply cache's rows in the store. `run/calls/reply_cache.py` says how they are used.

Of a request only a digest is stored. It may have several replies, which are numbered,
because a run that sends one request twice must get two. The store notes which runs have
used a reply, and deletes it with any of them.
"""

import json
import sqlite3
from itertools import count, filterfalse
from typing import Any, NamedTuple

from .journal import Journal, transaction
from .usage import Usage


class Slot(NamedTuple):
    """A slot holds one of the replies to the request that has this digest."""

    request: str
    number: int


class CachedReply(NamedTuple):
    # These are the model's responses, as JSON data.
    responses: list[Any]
    # The original call had this usage, and took so long.
    usage: Usage
    seconds: float
    # No later reply in the same slot has this id. It is None until the reply is stored.
    id: int | None = None


class CachedReplies:
    """Reads and writes the cache for one run, which may be resumed in another process."""

    def __init__(self, journal: Journal) -> None:
        self._database, self._run = journal.database, journal.number

    def claim(self, request: str, place: str) -> Slot:
        """Gives the run a slot that it has not had yet, and if possible one with a reply.

        Parallel branches ask in no set order. So that each gets the same reply in every
        run, a reply goes first to the `place` that it was made for.
        """
        rows = self._database.execute(
            "SELECT number FROM reply_uses WHERE run = ? AND request = ?",
            (self._run, request),
        )
        used = {number for (number,) in rows.fetchall()}
        rows = self._database.execute(
            "SELECT number FROM replies WHERE request = ? ORDER BY place != ?, number",
            (request, place),
        )
        filled = [number for (number,) in rows.fetchall() if number not in used]
        number = filled[0] if filled else next(filterfalse(used.__contains__, count()))
        slot = Slot(request, number)
        self._note_use(slot)
        return slot

    def release(self, slot: Slot) -> None:
        """Lets the run's next attempt have the slot."""
        self._database.execute(
            "DELETE FROM reply_uses WHERE run = ? AND request = ? AND number = ?",
            (self._run, *slot),
        )

    def read(self, slot: Slot) -> CachedReply | None:
        rows = self._database.execute(
            "SELECT id, reply FROM replies WHERE request = ? AND number = ?", slot
        ).fetchall()
        if not rows:
            return None
        ((id_, text),) = rows
        responses, usage, seconds = json.loads(text)
        return CachedReply(responses, Usage(*usage), seconds, id_)

    def write(self, slot: Slot, place: str, reply: CachedReply) -> int | None:
        """Returns the reply's id, or None if another process has filled the slot first."""
        text = json.dumps([reply.responses, reply.usage, reply.seconds])
        with transaction(self._database):
            # The cache may have been cleared since the slot was claimed.
            self._note_use(slot)
            rows = self._database.execute(
                "INSERT OR IGNORE INTO replies VALUES (NULL, ?, ?, ?, ?) RETURNING id",
                (*slot, place, text),
            ).fetchall()
        return int(rows[0][0]) if rows else None

    def discard(self, slot: Slot, reply_id: int | None) -> None:
        """Deletes a reply, but not one that another run has put in its place."""
        with transaction(self._database):
            self._database.execute("DELETE FROM replies WHERE id = ?", (reply_id,))
            self.release(slot)

    def _note_use(self, slot: Slot) -> None:
        self._database.execute(
            "INSERT OR IGNORE INTO reply_uses VALUES (?, ?, ?)", (self._run, *slot)
        )


def delete_all_replies(database: sqlite3.Connection) -> int:
    """Returns how many there were."""
    with transaction(database):
        database.execute("DELETE FROM reply_uses")
        return database.execute("DELETE FROM replies").rowcount


def delete_replies_of(database: sqlite3.Connection, run: int) -> None:
    """Deletes every reply that the run has used, as any of them may quote its text."""
    database.execute(
        "DELETE FROM replies WHERE (request, number) IN"
        " (SELECT request, number FROM reply_uses WHERE run = ?)",
        (run,),
    )
    database.execute("DELETE FROM reply_uses WHERE run = ?", (run,))
