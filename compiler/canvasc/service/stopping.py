"""Lets a process that works until it is stopped finish what it has begun."""

import asyncio
import signal
import sys

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def stop_request() -> asyncio.Event:
    """Returns an event that Ctrl-C or SIGTERM sets. A second signal ends the process.

    It suits only a process with a single job. Windows stops at the first signal.
    """
    stop = asyncio.Event()

    def hear_signal() -> None:
        stop.set()
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    if sys.platform != "win32":
        for number in _STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, hear_signal)
    return stop
