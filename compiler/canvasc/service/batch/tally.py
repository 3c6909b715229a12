"""Counts how the lines of a batch or of an evaluation have ended, and what they have cost."""

from collections import Counter
from time import perf_counter

from ...bsp.usage import NO_USAGE
from ..usage_reports import savings_text, usage_text
from .line_runs import LineResult


class Tally:
    def __init__(self, total: int) -> None:
        self.total, self._began = total, perf_counter()
        # How many lines have each status, and how many an earlier start had done.
        self.counts, self.kept = Counter({"finished": 0}), 0
        self._usage = self._saved = NO_USAGE

    def add(self, result: LineResult) -> None:
        self.counts[result.summary.status] += 1
        self.kept += result.is_kept
        self._usage += result.summary.usage
        self._saved += result.summary.saved

    def fraction(self) -> str:
        return f"{self.counts.total():,}/{self.total:,}"

    def statuses(self) -> str:
        return ", ".join(f"{n:,} {status}" for status, n in self.counts.items())

    def ending_text(self) -> str:
        seconds = perf_counter() - self._began
        done = f"{self.fraction()} in {seconds:.1f} s: {self.statuses()}"
        return f"{done}; {usage_text(self._usage)}{savings_text(self._saved)}"
