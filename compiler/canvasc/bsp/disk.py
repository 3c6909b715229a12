"""Lets runs wait for the disk without holding up the event loop, and many in one wait.

One lasting thread does the waiting, as starting a thread costs about as much as a sync.
"""

import asyncio
import os
import threading
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from queue import SimpleQueue

from .journal import Journal

_Waits = SimpleQueue[tuple[Journal, Future[None]]]


async def wait_for_disk(journal: Journal) -> None:
    """Returns once all commits so far would survive a power cut."""
    synced: Future[None] = Future()
    # This keeps it from being cancelled with its run, while the thread has it.
    synced.set_running_or_notify_cancel()
    _waits_of(os.getpid()).put((journal, synced))
    await asyncio.wrap_future(synced)


@cache
def _waits_of(process: int) -> _Waits:
    """Starts the thread. A forked process does not have its parent's."""
    waits: _Waits = SimpleQueue()

    def serve() -> None:
        while True:
            _sync_for_all(waits)

    # A pool would refuse the runs of other threads once the main thread has ended.
    threading.Thread(target=serve, name="canvasc-disk", daemon=True).start()
    return waits


def _sync_for_all(waits: _Waits) -> None:
    """Syncs each store once for all who wait by now. Later commits need the next sync."""
    taken = [waits.get()]
    while not waits.empty():
        taken.append(waits.get())
    errors: dict[Path, Exception] = {}
    for folder, journal in {journal.folder: journal for journal, _ in taken}.items():
        try:
            journal.wait_for_disk()
        except Exception as error:  # noqa: BLE001 - the runs that wait get it
            errors[folder] = error
    for journal, synced in taken:
        if journal.folder in errors:
            synced.set_exception(errors[journal.folder])
        else:
            synced.set_result(None)
