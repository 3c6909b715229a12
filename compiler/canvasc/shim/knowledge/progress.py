"""Tells the user how far a long job has come. A quick job says nothing."""

import logging
import time

# These are the seconds before the first line, and between two later ones.
QUIET_SECONDS = 0.5
INTERVAL_SECONDS = 2.0

_log = logging.getLogger("canvasc")


class Progress:
    """It logs warnings, because Python prints those even if logging is not set up."""

    def __init__(self, job: str, total: int, unit: str) -> None:
        self._job, self._total, self._unit = job, total, unit
        self._done, self._has_spoken = 0, False
        self._next_line_at = time.monotonic() + QUIET_SECONDS

    def advance(self, count: int = 1) -> None:
        self._done += count
        is_closing_line = self._has_spoken and self._done == self._total
        if is_closing_line or time.monotonic() >= self._next_line_at:
            _log.warning(f"{self._job}: {self._done:,} of {self._total:,} {self._unit}")
            self._has_spoken = True
            self._next_line_at = time.monotonic() + INTERVAL_SECONDS
