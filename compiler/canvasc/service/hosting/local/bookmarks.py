"""The local host's bookmarks, which are a table of the store.

A trigger deletes those of a run with its request, and each write deletes the expired ones.
"""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from ....bsp.database import connected
from ....bsp.journal import transaction


class StoredBookmarks:
    """The methods are documented in `Bookmarks`."""

    are_shared = False

    def __init__(
        self, folder: Path, until_writable: Callable[[], Awaitable[None]]
    ) -> None:
        self._folder, self._until_writable = folder, until_writable

    async def get(self, key: str) -> str | None:
        query = (
            "SELECT value FROM bookmarks"
            " WHERE key = ? AND (expires_at IS NULL OR expires_at > ?)"
        )
        with connected(self._folder) as database:
            rows = database.execute(query, (key, time.time())).fetchall()
        return rows[0][0] if rows else None

    async def set(
        self,
        key: str,
        value: str,
        *,
        run_id: str | None = None,
        seconds: float | None = None,
    ) -> None:
        await self._insert("REPLACE", key, value, run_id, seconds)

    async def add(
        self,
        key: str,
        value: str,
        *,
        run_id: str | None = None,
        seconds: float | None = None,
    ) -> str:
        await self._insert("IGNORE", key, value, run_id, seconds)
        return await self.get(key) or value

    async def remove(self, key: str) -> None:
        await self._until_writable()
        with connected(self._folder) as database:
            database.execute("DELETE FROM bookmarks WHERE key = ?", (key,))

    async def _insert(
        self,
        on_conflict: str,
        key: str,
        value: str,
        run_id: str | None,
        seconds: float | None,
    ) -> None:
        await self._until_writable()
        now = time.time()
        expires_at = None if seconds is None else now + seconds
        with connected(self._folder) as database, transaction(database):
            database.execute("DELETE FROM bookmarks WHERE expires_at <= ?", (now,))
            # The run may have been deleted while its caller was being answered.
            database.execute(
                f"INSERT OR {on_conflict} INTO bookmarks SELECT :key, :value, :run, :end"
                " WHERE :run IS NULL OR EXISTS (SELECT 1 FROM requests WHERE id = :run)",
                {"key": key, "value": value, "run": run_id, "end": expires_at},
            )
