"""Keeps each bookmark as a session of its own, since creating one is atomic."""

from .outages import refusing_outages
from .sessions import Place, Sessions, state_in


class SharedBookmarks:
    """Implements `Bookmarks`, where each method is documented."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    @refusing_outages
    async def get(self, key: str) -> str | None:
        session = await self._sessions.read(_place_of(key))
        return state_in(session)["value"] if session else None

    @refusing_outages
    async def set(self, key: str, value: str) -> None:
        while not await self._sessions.create(_place_of(key), {"value": value}):
            session = await self._sessions.read(_place_of(key))
            if session and await self._sessions.append(session, {"value": value}):
                return

    @refusing_outages
    async def add(self, key: str, value: str) -> str:
        while not await self._sessions.create(_place_of(key), {"value": value}):
            if (held := await self.get(key)) is not None:
                return held
        return value

    @refusing_outages
    async def remove(self, key: str) -> None:
        await self._sessions.delete(_place_of(key))


def _place_of(key: str) -> Place:
    return Place("canvasc/bookmarks", "all", key)
