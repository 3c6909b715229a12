"""Tells the user how far a long job has come. A quick job says nothing."""

import logging
import threading
from typing import Self

# These are the seconds before the first line, and between two later ones.
QUIET_SECONDS = 0.3
INTERVAL_SECONDS = 3.0

_log = logging.getLogger("canvasc")


class Progress:
    """Reports from a thread of its own, so a job that is on one large PDF is not silent.

    It logs warnings, because Python prints those even if logging is not set up.
    """

    def __init__(self, job: str) -> None:
        self._job = job
        # The job sets this as it goes.
        self.status = "starting"
        self._has_ended, self._has_spoken = threading.Event(), False
        self._reporter = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> Self:
        self._reporter.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        self._has_ended.set()
        self._reporter.join()
        if self._has_spoken and not failure:
            _log.warning("%s: done", self._job)

    def _report(self) -> None:
        pause = QUIET_SECONDS
        while not self._has_ended.wait(pause):
            _log.warning("%s: %s", self._job, self.status)
            self._has_spoken, pause = True, INTERVAL_SECONDS
