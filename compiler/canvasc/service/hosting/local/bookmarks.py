"""The local host's bookmarks, which are a table of the store."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from ....bsp.database import connected


class StoredBookmarks:
    """The methods are documented in `Bookmarks`."""

    def __init__(
        self, folder: Path, until_writable: Callable[[], Awaitable[None]]
    ) -> None:
        self._folder, self._until_writable = folder, until_writable

    async def get(self, key: str) -> str | None:
        rows = self._execute("SELECT value FROM bookmarks WHERE key = ?", key)
        return rows[0][0] if rows else None

    async def set(self, key: str, value: str) -> None:
        await self._until_writable()
        self._execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?)", key, value)

    async def add(self, key: str, value: str) -> str:
        await self._until_writable()
        self._execute("INSERT OR IGNORE INTO bookmarks VALUES (?, ?)", key, value)
        return await self.get(key) or value

    async def remove(self, key: str) -> None:
        await self._until_writable()
        self._execute("DELETE FROM bookmarks WHERE key = ?", key)

    def _execute(self, statement: str, *values: str) -> list[Any]:
        with connected(self._folder) as database:
            return database.execute(statement, values).fetchall()
