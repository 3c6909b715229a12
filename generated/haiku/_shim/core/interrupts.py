"""A second Ctrl-C would cut short the stopping of MCP servers, and leave them running."""

import asyncio
import signal
import threading
from collections.abc import Awaitable


async def undisturbed(closing: Awaitable[object]) -> None:
    task, is_main = (
        asyncio.current_task(),
        threading.current_thread() is threading.main_thread(),
    )
    usual = signal.getsignal(signal.SIGINT)
    if not (task and task.cancelling() and is_main) or usual in (_ignore, None):
        await closing
        return
    signal.signal(signal.SIGINT, _ignore)
    try:
        await closing
    finally:
        signal.signal(signal.SIGINT, usual)


def _ignore(number: int, frame: object) -> None:
    pass
