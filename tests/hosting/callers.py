"""These functions use a host as its callers do."""

import asyncio
from functools import wraps

from canvasc.service.hosting import RunRequest

from .workflows import notes


def in_loop(test):
    """Makes a plain test of an async one."""
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


async def send(host, workflow, message="Hi", **fields):
    return await host.start(RunRequest(workflow=workflow, message=message, **fields))


async def say(host, workflow, message="Hi", **fields):
    return await (await send(host, workflow, message, **fields)).wait()


async def pieces_of(handle):
    return [piece async for piece in handle.text()]


async def until_noted(line, times=1):
    while notes().count(line) < times:
        await asyncio.sleep(0.005)


async def until_stopped(host, run_id):
    while (view := await host.run(run_id)).status == "running":
        await asyncio.sleep(0.005)
    return view
