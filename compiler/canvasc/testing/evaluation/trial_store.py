"""Keeps an evaluation's trials on disk, so that its memory does not grow with its rows."""

import pickle
import sqlite3
from collections.abc import Iterator

from ...service.batch.spool import Spool
from .results import RowResult, Trial


class TrialStore:
    """Takes trials in any order. Once it has all, it can be gone through by row."""

    def __init__(self, lines: Spool, repeats: int) -> None:
        self._lines, self._repeats = lines, repeats
        # With no name, it is a private file that goes when it is closed.
        self._database = sqlite3.connect("")
        self._database.executescript(
            """PRAGMA journal_mode = OFF; PRAGMA cache_size = 64;
            CREATE TABLE trials (
                place, variant, repeat, trial, PRIMARY KEY (place, variant, repeat)
            );"""
        )

    def add(self, place: int, variant: int, repeat: int, trial: Trial) -> None:
        values = place, variant, repeat, pickle.dumps(trial)
        self._database.execute("INSERT INTO trials VALUES (?, ?, ?, ?)", values)

    def __iter__(self) -> Iterator[RowResult]:
        query = "SELECT trial FROM trials WHERE place = ? ORDER BY variant, repeat"
        for line in self._lines:
            stored = self._database.execute(query, (line.place,))
            trials = [pickle.loads(trial) for (trial,) in stored]
            starts = range(0, len(trials), self._repeats)
            by_variant = [trials[start : start + self._repeats] for start in starts]
            yield RowResult(line.number, line.row, by_variant)

    def close(self) -> None:
        self._database.close()
