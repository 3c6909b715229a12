"""Reads traces from a store, and keeps the latest so that only new rows are read again."""

import threading
from collections.abc import Callable
from typing import Any

from ...bsp.journal import Journal
from ...bsp.store import StoredRun
from ...run.metadata import RunMetadata
from ..usage_reports import usage_of_run
from .building import Trace
from .rows import Row, rows_after
from .steps import Outline

_MOST_KEPT = 4


class Traces:
    def __init__(self) -> None:
        # The studio answers requests in threads.
        self._lock = threading.Lock()
        self._kept: dict[tuple[str, float], tuple[list[Row], Any, Trace]] = {}

    def of(
        self, run: StoredRun, journal: Journal, stand_in: Callable[[], Any] = dict
    ) -> Trace:
        """`stand_in` gives an outline for a run that has stored none."""
        metadata, key = RunMetadata.of(run), (run.id, run.started_at)
        outline = metadata.outline or stand_in()
        with self._lock:
            rows, version, trace = self._kept.pop(key, ([], None, None))
            rows += rows_after(journal, rows[-1].number if rows else 0)
            if not trace or version != (len(rows), run.status, outline):
                summary = journal.summary()
                runtime = metadata.options.runtime if metadata.options else "bsp"
                reused = run.about.get("fork", {}).get("reusedRows", 0)
                own = Outline(outline, is_own=bool(metadata.outline))
                trace = Trace(rows, own, run.status, summary, runtime, reused)
                if summary or not trace.has_notes:
                    trace.root.usage = usage_of_run(journal, summary)
            self._kept[key] = rows, (len(rows), run.status, outline), trace
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
            return trace
