"""The clock of a `timeout`, which runs only while the work can."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar

# On Temporal this is the workflow's time, which is the same at each replay.
from google.adk.platform.time import get_time

_running: ContextVar[tuple["Clock", ...]] = ContextVar("clocks", default=())


class OutOfTime(Exception):
    """A clock has reached its limit, and has cancelled the work."""


class Clock:
    def __init__(self, limit: float, used: float = 0) -> None:
        self.limit, self._used = limit, used
        # When it was last started. It is None while it stands still.
        self._since: float | None = None
        self._alarm: asyncio.Timeout | None = None
        self._holds = 0

    @property
    def used(self) -> float:
        return self._used + (0 if self._since is None else get_time() - self._since)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        token = _running.set((*_running.get(), self))
        try:
            async with asyncio.timeout(None) as alarm:
                self._alarm = alarm
                self._settle()
                try:
                    yield
                finally:
                    self._alarm = None
                    self._settle()
        except TimeoutError:
            if alarm.expired():
                raise OutOfTime from None
            raise
        finally:
            _running.reset(token)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holds += 1
        self._settle()
        try:
            yield
        finally:
            self._holds -= 1
            self._settle()

    def advance_to(self, used: float) -> None:
        """Counts work that was timed elsewhere while the clock was held."""
        self._used, self._since = max(self.used, used), None
        self._settle()

    def _settle(self) -> None:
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


def running_clocks() -> tuple[Clock, ...]:
    """Those of the node that is running, and of the maps and subflows around it."""
    return _running.get()


@contextmanager
def queueing() -> Iterator[None]:
    """No timeout counts the time inside."""
    with ExitStack() as holds:
        for clock in running_clocks():
            holds.enter_context(clock.held())
        yield
