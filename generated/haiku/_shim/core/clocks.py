"""Lets a runtime pause the timeouts around the running node, and shorten its back-off.

A timeout's clock is in `timeouts`, which a package has only if it needs one.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Protocol


class Pausable(Protocol):
    def held(self) -> AbstractContextManager[None]: ...


clocks_in_context: ContextVar[tuple[Pausable, ...]] = ContextVar("clocks", default=())
# Scenarios set this to 0, so that their retries do not wait.
back_off_factor = ContextVar("back_off_factor", default=1.0)


def running_clocks() -> tuple[Pausable, ...]:
    """Returns those of the running node, and of the maps and subflows around it."""
    return clocks_in_context.get()


@contextmanager
def queueing() -> Iterator[None]:
    """Keeps every timeout from counting the time of the block."""
    with ExitStack() as holds:
        for clock in running_clocks():
            holds.enter_context(clock.held())
        yield
