"""Keeps a node whose work is not safe to repeat from doing it twice in a resumed run.

A runtime that can resume sets `recorder`, which stores that the work has started before it
does. If the record is already there, the attempt fails in place of the work. So the node's
`retry` and `errorKey`, and those around it, decide what follows, as for any other failure.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .errors import Unusable

# These are the numbers, from 0, of the attempts of each node around the work, and its own.
Attempts = tuple[int, ...]
# It takes an agent's name and its attempts, and returns false if they have started before.
Recorder = Callable[[str, Attempts], Awaitable[bool]]

recorder: ContextVar[Recorder | None] = ContextVar("recorder", default=None)
_attempts: ContextVar[Attempts] = ContextVar("attempts", default=())


@contextmanager
def in_attempt(number: int) -> Iterator[None]:
    token = _attempts.set((*_attempts.get(), number))
    try:
        yield
    finally:
        _attempts.reset(token)


async def start_once(agent_name: str) -> None:
    """Returns when it is on record that the agent's work starts, unless it has before."""
    record = recorder.get()
    if record and not await record(agent_name, _attempts.get()):
        raise Unusable(
            "the run was interrupted, and this request may or may not have arrived. "
            "Only `retry` sends it again unasked. If it has not arrived, resume the run"
        )
