"""The clock of a `timeout`, which runs only while the work can."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

# On Temporal this is the workflow's time, which is the same at each replay.
from google.adk.platform.time import get_time

from .clocks import clocks_in_context


class OutOfTime(Exception):
    """A clock has reached its limit, and has cancelled the work."""


class Clock:
    """Counts the seconds that some work has used, and cancels the work at the limit."""

    def __init__(self, limit: float, used: float = 0) -> None:
        self.limit, self._used = limit, used
        # This is when it was last started, and is None while it stands still.
        self._since: float | None = None
        self._alarm: asyncio.Timeout | None = None
        self._holds = 0

    @property
    def used(self) -> float:
        return self._used + (0 if self._since is None else get_time() - self._since)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        token = clocks_in_context.set((*clocks_in_context.get(), self))
        try:
            async with asyncio.timeout(None) as alarm:
                self._alarm = alarm
                self._update()
                try:
                    yield
                finally:
                    self._alarm = None
                    self._update()
        except TimeoutError:
            if alarm.expired():
                raise OutOfTime from None
            raise
        finally:
            clocks_in_context.reset(token)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Stops the clock for the time of the block."""
        self._holds += 1
        self._update()
        try:
            yield
        finally:
            self._holds -= 1
            self._update()

    def advance_to(self, used: float) -> None:
        """Counts work that was timed elsewhere while the clock was held."""
        self._used, self._since = max(self.used, used), None
        self._update()

    def _update(self) -> None:
        """Starts or stops the clock, and sets its alarm to match."""
        self._used = self.used
        is_running = self._alarm and not self._holds
        self._since = get_time() if is_running else None
        if not self._alarm or self._alarm.expired():
            return
        now, due = asyncio.get_running_loop().time(), self._alarm.when()
        # An alarm that is about to ring is left alone: Temporal's loop cannot cancel it.
        if due is None or due > now:
            left = self.limit - self._used
            self._alarm.reschedule(now + left if is_running or left <= 0 else None)
