"""Bookmarks let a stateless protocol find a run again, from what its caller sends back."""

from typing import Protocol


class Bookmarks(Protocol):
    """A durable map of short keys to short texts, which all servers of a host share.

    It is for digests and ids. No message, and nothing that a caller has typed, goes in it.
    A bookmark is deleted with the run `run_id`, or after `seconds`. Give at least one.
    """

    # Whether other servers may be using them at this moment.
    are_shared: bool

    async def get(self, key: str) -> str | None: ...

    async def set(
        self,
        key: str,
        value: str,
        *,
        run_id: str | None = None,
        seconds: float | None = None,
    ) -> None: ...

    async def add(
        self,
        key: str,
        value: str,
        *,
        run_id: str | None = None,
        seconds: float | None = None,
    ) -> str:
        """Sets a key only if it is unset, in one step, and returns what it then holds."""

    async def remove(self, key: str) -> None: ...
