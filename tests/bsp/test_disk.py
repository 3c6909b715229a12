"""Runs share a wait for the disk, but only one that begins after their commits."""

import asyncio
import os
import threading

import pytest

from canvasc.bsp import Store
from canvasc.bsp.disk import wait_for_disk


def test_a_wait_is_shared_until_it_begins(tmp_path, monkeypatch):
    began, may_end = threading.Semaphore(0), threading.Event()
    synced = []

    def fsync(file):
        began.release()
        may_end.wait()
        synced.append(file)

    async def wait_in_two_groups(journal):
        early = [asyncio.create_task(wait_for_disk(journal)) for _ in range(20)]
        await asyncio.to_thread(began.acquire)
        early.pop(0).cancel()
        late = asyncio.create_task(wait_for_disk(journal))
        await asyncio.sleep(0)
        assert not any(task.done() for task in early)
        may_end.set()
        await asyncio.gather(*early, late)

    monkeypatch.setattr(os, "fsync", fsync)
    with Store(tmp_path).begin(None, {}) as journal:
        asyncio.run(wait_in_two_groups(journal))
    assert len(synced) == 2


def test_a_failed_sync_is_raised_and_the_next_is_made(tmp_path, monkeypatch):
    outcomes = [OSError("the disk is full"), None]

    def fsync(file):
        if error := outcomes.pop(0):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with Store(tmp_path).begin(None, {}) as journal:
        with pytest.raises(OSError, match="full"):
            asyncio.run(wait_for_disk(journal))
        asyncio.run(wait_for_disk(journal))
    assert not outcomes
