"""The event loop of a run, and the threads in which the user's plain functions are called.

A function that blocks holds up no other, and does not keep the process from exiting.
"""

import asyncio
import contextvars
import inspect
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

_T = TypeVar("_T")


class OwnThreads(ThreadPoolExecutor):
    """Gives each call a thread of its own.

    In a pool, calls would queue behind those that hang, and the process could not exit.
    It has a pool's class only because asyncio and ADK ask for that.
    """

    def submit(
        self, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except (StopIteration, GeneratorExit) as error:
                # These steer coroutines, so whoever awaits the future would never go on.
                name = type(error).__name__
                future.set_exception(RuntimeError(f"the function raised {name}"))
            except BaseException as error:  # noqa: BLE001 - the awaiter gets it
                future.set_exception(error)

        in_context = contextvars.copy_context().run
        threading.Thread(target=in_context, args=(work,), daemon=True).start()
        return future


def event_loop() -> asyncio.Runner:
    """Makes a loop in which `asyncio.to_thread` gives each call a thread too."""
    runner = asyncio.Runner()
    runner.get_loop().set_default_executor(OwnThreads())
    return runner


def run_to_end(work: Coroutine[Any, Any, _T]) -> _T:
    with event_loop() as loop:
        return loop.run(work)


def awaitable(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """Returns an async function as it is, and makes a plain one run in a thread."""
    if inspect.iscoroutinefunction(function):
        return function
    return partial(_in_thread, function)


async def _in_thread(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    returned = await asyncio.wrap_future(OwnThreads().submit(function, *args, **kwargs))
    if inspect.isawaitable(returned):
        return await returned
    return returned


async def uninterrupted(closing: Awaitable[object]) -> None:
    """Awaits a clean-up. A second Ctrl-C would cut it short, and leave MCP servers running."""
    task = asyncio.current_task()
    is_main = threading.current_thread() is threading.main_thread()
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
