"""How far a batch has come: a bar on a terminal, and in a log a line now and then."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from ..bsp import Store
from ..bsp.journal import Summary
from .terminal import show_error, show_status
from .turns import how_to_answer

_SECONDS_BETWEEN_LINES = 10


class Tally:
    def __init__(self, file: str, total: int) -> None:
        self._file, self._total, self._old = file, total, 0
        self._counts = Counter({"finished": 0})
        self._began = self._last_said = perf_counter()
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            "{task.description}",
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("", total=total)

    @contextmanager
    def showing(self) -> Iterator[None]:
        show_status(
            "Running", f"{self._total:,} line{'s' * (self._total > 1)} of {self._file}"
        )
        if self._bar.disable:
            yield
            return
        with self._bar:
            yield

    def write(self, result: str, stream: TextIO) -> None:
        if stream.isatty() and not self._bar.disable:
            # Above the bar, and not into it.
            self._bar.console.out(result, end="", highlight=False)
        else:
            print(result, end="", file=stream, flush=True)

    def add(
        self, number: int, run_id: str | None, summary: Summary, is_old: bool
    ) -> None:
        self._counts[summary.status] += 1
        self._old += is_old
        if summary.error is not None:
            place = f"line {number} (run {run_id}): " if run_id else ""
            show_error(f"{self._file}, {place}{summary.error}")
        elif summary.questions:
            show_status(
                "Waiting",
                f"line {number} (run {run_id}) at `{summary.questions[0].node}`",
            )
        self._bar.update(self._task, advance=1, description=self._so_far())
        if (
            self._bar.disable
            and perf_counter() - self._last_said > _SECONDS_BETWEEN_LINES
        ):
            self._last_said = perf_counter()
            show_status(
                "Done", f"{self._counts.total():,}/{self._total:,}: {self._so_far()}"
            )

    def end(self, store: Store) -> int:
        """Gives the exit status."""
        if self._old:
            show_status(
                "Kept",
                f"{self._old:,} from an earlier start; with a new --run-id all run afresh",
            )
        if self._counts["waiting"]:
            show_status(
                "Waiting",
                f"{how_to_answer('RUN_ID', store)}, and start the batch again",
            )
        show_status(
            "Done",
            f"{self._total:,}/{self._total:,} in {perf_counter() - self._began:.1f} s: {self._so_far()}",
        )
        return 1 if self._counts["failed"] else 3 if self._counts["waiting"] else 0

    def _so_far(self) -> str:
        return ", ".join(
            f"{count:,} {status}" for status, count in self._counts.items()
        )
