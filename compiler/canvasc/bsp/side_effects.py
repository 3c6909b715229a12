"""Stores that a step has started work that is not safe to repeat, before it does.

A record outlives a crash, and a failure too, as the process may die before the run ends.
It is dropped only when a run that has ended as failed is resumed: see `Journal.go_on`.
"""

from .disk import wait_for_disk
from .journal import Journal

_OF_STEP = "(run, node, after) = (?, ?, ?)"


class SideEffects:
    """The records of one step, which is known by its node and by what ran before it."""

    def __init__(self, journal: Journal, node: str, after: int) -> None:
        self._journal, self._step = journal, (journal.number, node, after)
        # This says of each piece of work that has asked whether it was allowed to start.
        self._verdicts: dict[str, bool] = {}

    async def start(self, agent_name: str, attempts: tuple[int, ...]) -> bool:
        """Records the work, and returns false if an earlier run of the step has started it.

        A model may call one tool many times in a step, and all those calls get one answer.
        """
        work = " ".join([agent_name, *map(str, attempts)])
        if work not in self._verdicts:
            inserted = self._journal.database.execute(
                "INSERT OR IGNORE INTO side_effects VALUES (?, ?, ?, ?, 0)",
                (*self._step, work),
            )
            self._verdicts[work] = bool(inserted.rowcount)
        if may_start := self._verdicts[work]:
            await wait_for_disk(self._journal)
        return may_start

    def drop(self) -> None:
        """Drops the records of work whose results the step has stored, so as to go on."""
        self._for_own("DELETE FROM side_effects")
        self._verdicts.clear()

    def end(self) -> None:
        """Notes that the step has ended, and so has reported what became of its work."""
        self._for_own("UPDATE side_effects SET is_reported = 1")

    def _for_own(self, statement: str) -> None:
        for work in self._verdicts:
            self._journal.database.execute(
                f"{statement} WHERE {_OF_STEP} AND work = ?", (*self._step, work)
            )
