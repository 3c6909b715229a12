"""Keeps an evaluation's trials on disk, so that its memory does not grow with its rows."""

import pickle
import sqlite3
from collections.abc import Iterator
from dataclasses import replace

from ...service.batch.spool import Spool
from .results import RowResult, Trial


class TrialStore:
    """Takes trials in any order. Once it has all, it can be gone through by row."""

    def __init__(self, lines: Spool, repeats: int) -> None:
        self._lines, self._repeats = lines, repeats
        # This has each score's lowest value so far, or 0 if none has been negative.
        self._lowest: dict[str, float] = {}
        # With no name, it is a private file that goes when it is closed.
        self._database = sqlite3.connect("")
        self._database.executescript(
            """PRAGMA journal_mode = OFF; PRAGMA cache_size = 64;
            CREATE TABLE trials (
                place, variant, repeat, trial, PRIMARY KEY (place, variant, repeat)
            );"""
        )

    def add(self, place: int, variant: int, repeat: int, trial: Trial) -> None:
        for name, score in trial.scores.items():
            self._lowest[name] = min(self._lowest.get(name, 0.0), score.value)
        values = place, variant, repeat, pickle.dumps(trial)
        self._database.execute("INSERT INTO trials VALUES (?, ?, ?, ?)", values)

    def __iter__(self) -> Iterator[RowResult]:
        query = "SELECT trial FROM trials WHERE place = ? ORDER BY variant, repeat"
        for line in self._lines:
            stored = self._database.execute(query, (line.place,))
            trials = [self._with_penalties(pickle.loads(trial)) for (trial,) in stored]
            starts = range(0, len(trials), self._repeats)
            by_variant = [trials[start : start + self._repeats] for start in starts]
            yield RowResult(line.number, line.row, by_variant)

    def _with_penalties(self, trial: Trial) -> Trial:
        """Gives a failure the lowest score, since 0 would be a gain among negative ones."""
        scores = dict(trial.scores)
        for name, score in trial.scores.items():
            if trial.error is not None or score.error is not None:
                scores[name] = replace(score, value=self._lowest[name])
        return replace(trial, scores=scores)

    def close(self) -> None:
        self._database.close()
