"""Deletes conversations without stalling the server, and compacts the store when it is quiet.

Deleting zeroes a conversation's rows. Only compacting frees their room and removes any
stale copies, and nothing can write to the store meanwhile, so it gives way to any request.
Only a server that is never quiet makes its requests wait for it, once it is overdue.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable

from ....bsp import Store, StoreError
from ....bsp.database import connected
from ....bsp.deletion import delete_belongings, impatient, rewrite
from ....shim.core.threads import awaitable
from ..limits import Limits
from .driver import stored_conversation
from .request_log import Owner, RequestLog

_log = logging.getLogger("canvasc.serve")
# SQLite asks whether to give way after so many of its instructions.
_INSTRUCTIONS = 10_000
# An overdue compaction waits so long for the runs in flight, and is else put off.
_SECONDS_TO_IDLE = 10.0
_SECONDS_PUT_OFF = 3600.0
_POLL_SECONDS = 0.05


def delete_conversation(store: Store, requests: RequestLog, owner: Owner) -> None:
    """Deletes the request log's rows last, so that a deletion that is cut off can be repeated."""
    stored = store.get_conversation(stored_conversation(owner) or "")
    with connected(store.folder) as database:
        query = "INSERT OR IGNORE INTO chores VALUES ('compact', ?)"
        database.execute(query, (time.time(),))
        if stored and not owner.user:
            # Its user was made up for it alone.
            delete_belongings(database, stored.workflow, stored.user)
    if stored:
        store.delete_conversation(stored.id, compact=False)
    for entry in requests.turns_of(owner):
        # This run has failed before it became a turn.
        if store.get(entry.id):
            store.delete_run(entry.id, compact=False)
    requests.delete(owner)


class Compactor:
    """Compacts the store after a deletion, as `Limits` says."""

    def __init__(
        self, store: Store, is_idle: Callable[[], bool], limits: Limits
    ) -> None:
        self._store, self._is_idle, self._limits = store, is_idle, limits
        self._has_had_work = threading.Event()
        self._compacting: asyncio.Task[None] | None = None
        self._put_off_until = 0.0

    async def give_way(self) -> None:
        """Returns when the store can be written to. It does not yield if it can be now."""
        self._has_had_work.set()
        if self._compacting:
            await asyncio.wait([self._compacting])

    async def watch(self) -> None:
        """Runs until it is cancelled."""
        while True:
            if self._is_idle():
                self._has_had_work.clear()
            await asyncio.sleep(self._limits.quiet_seconds)
            self._compacting = asyncio.create_task(self._compact_if_due())
            await asyncio.wait([self._compacting])

    async def _compact_if_due(self) -> None:
        is_overdue = False
        try:
            if (deleted_at := self._first_deletion()) is None:
                return
            deadline = deleted_at + self._limits.overdue_seconds
            is_overdue = time.time() >= max(deadline, self._put_off_until)
            if is_overdue:
                self._put_off_until = time.time() + _SECONDS_PUT_OFF
                await self._compact_when_idle()
            elif self._is_idle() and not self._has_had_work.is_set():
                await awaitable(self._compact)(self._has_had_work.is_set)
        except StoreError as error:
            if is_overdue or not self._has_had_work.is_set():
                _log.warning("the store could not be compacted: %s", error)
        finally:
            self._compacting = None

    async def _compact_when_idle(self) -> None:
        """New work waits in `give_way` meanwhile, so the runs in flight come to an end."""
        deadline = time.monotonic() + _SECONDS_TO_IDLE
        while not self._is_idle():
            if time.monotonic() > deadline:
                raise StoreError("runs are in flight, so it is tried again in an hour")
            await asyncio.sleep(_POLL_SECONDS)
        await awaitable(self._compact)(lambda: False)

    def _first_deletion(self) -> float | None:
        """Returns the time of the first deletion since the last compaction, if there is one."""
        with connected(self._store.folder) as database:
            query = "SELECT since FROM chores WHERE name = 'compact'"
            rows = database.execute(query).fetchall()
        return rows[0][0] if rows else None

    def _compact(self, gives_way: Callable[[], bool]) -> None:
        with connected(self._store.folder) as database:
            with impatient(database):
                database.set_progress_handler(gives_way, _INSTRUCTIONS)
                try:
                    rewrite(database)
                finally:
                    database.set_progress_handler(None, 0)
            database.execute("DELETE FROM chores WHERE name = 'compact'")
