"""One run for the studio: its order comes on standard input, and its events go out as lines.

In a process of its own, the user's code is imported afresh and can be stopped.
"""

import json
import os
import signal
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, TextIO

from ...bsp.journal import Summary
from ...bsp.progress import Listener, Progress, Text
from ...cli.results import Results
from ...cli.running import resume_run, start_run
from ...run.metadata import RunOptions

_SECONDS_TO_STOP = 5
_has_ended = threading.Event()


class _Events(Results):
    def progress(self) -> AbstractContextManager[Listener | None]:
        return nullcontext(self._hear)

    def show(self, run_id: str | None, summary: Summary, hint: str = "") -> None:
        # How to go on from a terminal is no help on the page.
        help_ = hint if summary.error and "`canvasc resume" not in hint else ""
        _has_ended.set()
        self._send(
            event="ended",
            error=summary.error and self.worded(summary.error),
            hint=help_,
        )

    def _hear(self, progress: Progress) -> None:
        if not isinstance(progress, Text):
            event = type(progress).__name__.removeprefix("Node").lower()
            self._send(event=event, node=progress.node)

    def _send(self, **fields: Any) -> None:
        with suppress(BrokenPipeError):
            os.write(self.stream.fileno(), json.dumps(fields).encode() + b"\n")


def _stop_at_end_of(orders: TextIO) -> None:
    orders.read()
    if not _has_ended.is_set():
        os.kill(os.getpid(), signal.SIGINT)
    # A plain `def` cannot be interrupted.
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)


def main() -> None:
    orders = os.fdopen(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    order = json.loads(orders.readline())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_at_end_of, args=[orders], daemon=True).start()
    run_id, store = order["runId"], Path(order["store"])
    if "job" in order:
        start_run(
            RunOptions(**order["job"]), order["message"], run_id, store, True, _Events
        )
    else:
        resume_run(
            run_id, order["answer"], None, order["question"], store, True, _Events
        )


if __name__ == "__main__":
    main()
