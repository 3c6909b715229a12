"""Turns a run that reports to a listener into one that is iterated over."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, TypeVar

from .progress import Listener, Progress

_T = TypeVar("_T")


async def streamed(
    run: Callable[[Listener], Coroutine[Any, Any, _T]],
) -> AsyncGenerator[Progress | _T, None]:
    """Yields a run's progress and then its result. Leaving the loop early stops the run."""
    reports: asyncio.Queue[Progress | None] = asyncio.Queue()
    task = asyncio.create_task(run(reports.put_nowait))
    task.add_done_callback(lambda _: reports.put_nowait(None))
    try:
        while progress := await reports.get():
            yield progress
        yield task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def blocking(items: AsyncIterator[_T]) -> Iterator[_T]:
    """Iterates without `async`. The run stands still while the caller has an item."""

    async def next_item() -> list[_T]:
        async for item in items:
            return [item]
        return []

    with asyncio.Runner() as runner:
        while found := runner.run(next_item()):
            yield found[0]
