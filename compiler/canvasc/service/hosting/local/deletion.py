"""Deletes conversations without stalling the server, and compacts the store when it is quiet.

Deleting zeroes a conversation's rows. Only compacting frees their room and removes any
stale copies, and nothing can write to the store meanwhile, so it gives way to any request.
"""

import asyncio
import logging
import threading
from collections.abc import Callable

from ....bsp import Store, StoreError
from ....bsp.database import connected
from ....bsp.deletion import delete_belongings, impatient, rewrite
from ....shim.core.threads import awaitable
from .driver import stored_conversation
from .request_log import Owner, RequestLog

_log = logging.getLogger("canvasc.serve")
# SQLite asks whether to give way after so many of its instructions.
_INSTRUCTIONS = 10_000


def delete_conversation(store: Store, requests: RequestLog, owner: Owner) -> None:
    """Deletes the request log's rows last, so that a deletion that is cut off can be repeated."""
    stored = store.get_conversation(stored_conversation(owner) or "")
    with connected(store.folder) as database:
        database.execute("INSERT OR IGNORE INTO chores VALUES ('compact')")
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
    """Compacts the store once it has had no work for `quiet_seconds`, if that is due."""

    def __init__(
        self, store: Store, is_idle: Callable[[], bool], quiet_seconds: float
    ) -> None:
        self._store, self._is_idle, self._quiet_seconds = store, is_idle, quiet_seconds
        self._has_had_work = threading.Event()
        self._compacting: asyncio.Task[None] | None = None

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
            await asyncio.sleep(self._quiet_seconds)
            if self._is_idle() and not self._has_had_work.is_set():
                self._compacting = asyncio.create_task(self._compact_in_thread())
                await asyncio.wait([self._compacting])

    async def _compact_in_thread(self) -> None:
        try:
            await awaitable(self._compact)()
        except StoreError as error:
            if not self._has_had_work.is_set():
                _log.warning("the store could not be compacted: %s", error)
        finally:
            self._compacting = None

    def _compact(self) -> None:
        with connected(self._store.folder) as database:
            query = "SELECT 1 FROM chores WHERE name = 'compact'"
            if not database.execute(query).fetchall():
                return
            with impatient(database):
                gives_way = self._has_had_work.is_set
                database.set_progress_handler(gives_way, _INSTRUCTIONS)
                try:
                    rewrite(database)
                finally:
                    database.set_progress_handler(None, 0)
            database.execute("DELETE FROM chores WHERE name = 'compact'")
