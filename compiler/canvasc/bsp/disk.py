"""Lets runs wait for the disk without holding up the event loop, and many in one wait."""

import asyncio
from pathlib import Path

from ..shim.core.threads import awaitable
from .journal import Journal

# These waits have not begun yet, so each will cover all that is committed until it does.
_upcoming: dict[tuple[asyncio.AbstractEventLoop, Path], asyncio.Task[None]] = {}


async def wait_for_disk(journal: Journal) -> None:
    """Returns once all commits so far would survive a power cut."""
    key = asyncio.get_running_loop(), journal.folder

    async def sync() -> None:
        del _upcoming[key]
        await awaitable(journal.wait_for_disk)()

    # A task that was cancelled before it began has not removed itself.
    if key not in _upcoming or _upcoming[key].done():
        _upcoming[key] = asyncio.create_task(sync())
    # A run that is cancelled leaves the wait to the others.
    await asyncio.shield(_upcoming[key])
