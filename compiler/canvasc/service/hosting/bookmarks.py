"""Bookmarks let a stateless protocol find a run again, from what its caller sends back."""

from typing import Protocol


class Bookmarks(Protocol):
    """A durable map of short keys to short texts, which all servers of a host share.

    It is for digests and ids. No message, and nothing that a caller has typed, goes in it.
    """

    async def get(self, key: str) -> str | None: ...

    async def set(self, key: str, value: str) -> None: ...

    async def add(self, key: str, value: str) -> str:
        """Sets a key only if it is unset, in one step, and returns what it then holds."""

    async def remove(self, key: str) -> None: ...
