"""Keeps each bookmark as a session of its own, since creating one is atomic.

Sessions can only be listed by their user. So an empty session lists each bookmark under its
run, and another under `_EXPIRING` if it has a time to live.
"""

import time
from typing import Any

from google.adk.sessions import Session

from .outages import refusing_outages
from .sessions import Place, Sessions, state_in

_LISTS = "canvasc/bookmark-lists"
_EXPIRING = "expiring"
_SECONDS_BETWEEN_LISTINGS = 60
# Each write prunes so many, which keeps up with the writes and holds none of them up for long.
_PRUNED_AT_ONCE = 2


class SharedBookmarks:
    """Implements `Bookmarks`, where each method is documented."""

    are_shared = True

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._due: list[str] = []
        self._listed_at = 0.0

    @refusing_outages
    async def get(self, key: str) -> str | None:
        return _value_in(await self._sessions.read(_place_of(key)))

    @refusing_outages
    async def set(
        self,
        key: str,
        value: str,
        *,
        run_id: str | None = None,
        seconds: float | None = None,
    ) -> None:
        state = await self._listed(key, value, run_id, seconds)
        while not await self._sessions.create(_place_of(key), state):
            session = await self._sessions.read(_place_of(key))
            if session and await self._sessions.append(session, state):
                return

    @refusing_outages
    async def add(
        self,
        key: str,
        value: str,
        *,
        run_id: str | None = None,
        seconds: float | None = None,
    ) -> str:
        state = await self._listed(key, value, run_id, seconds)
        while not await self._sessions.create(_place_of(key), state):
            session = await self._sessions.read(_place_of(key))
            if (held := _value_in(session)) is not None:
                return held
            if session and await self._sessions.append(session, state):
                break
        return value

    @refusing_outages
    async def remove(self, key: str) -> None:
        await self._sessions.delete(_place_of(key))

    async def delete_those_of(self, run_id: str) -> None:
        for entry in await self._sessions.all_of(_LISTS, run_id):
            session = await self._sessions.read(_place_of(entry.id))
            # A later run may have set the same key.
            if session and state_in(session)["run"] == run_id:
                await self._sessions.delete(_place_of(entry.id))
            await self._sessions.delete(Place(_LISTS, run_id, entry.id))

    async def _listed(
        self, key: str, value: str, run_id: str | None, seconds: float | None
    ) -> dict[str, Any]:
        """Lists a bookmark that is about to be written, and returns its session's state."""
        await self._prune()
        expires_at = None if seconds is None else time.time() + seconds
        if run_id:
            await self._sessions.create(Place(_LISTS, run_id, key), {})
        if expires_at:
            entry = Place(_LISTS, _EXPIRING, key)
            await self._sessions.create(entry, {"expires_at": expires_at})
        return {"value": value, "run": run_id, "expires_at": expires_at}

    async def _prune(self) -> None:
        now = time.time()
        if not self._due and now - self._listed_at >= _SECONDS_BETWEEN_LISTINGS:
            self._listed_at = now
            entries = await self._sessions.all_of(_LISTS, _EXPIRING)
            self._due = [e.id for e in entries if state_in(e)["expires_at"] <= now]
        keys, self._due = self._due[:_PRUNED_AT_ONCE], self._due[_PRUNED_AT_ONCE:]
        for key in keys:
            session = await self._sessions.read(_place_of(key))
            if session and _value_in(session) is None:
                await self._sessions.delete(_place_of(key))
            elif session and state_in(session)["expires_at"]:
                # It has been set again since it was listed.
                continue
            await self._sessions.delete(Place(_LISTS, _EXPIRING, key))


def _place_of(key: str) -> Place:
    return Place("canvasc/bookmarks", "all", key)


def _value_in(session: Session | None) -> str | None:
    """Returns a bookmark's value, unless it is missing or has expired."""
    if not session:
        return None
    state = state_in(session)
    if state["expires_at"] and state["expires_at"] <= time.time():
        return None
    return str(state["value"])
