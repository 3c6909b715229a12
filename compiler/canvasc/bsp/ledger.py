"""A run's ledger has a row in its journal for each call of a model, stored as it ends.

So what a node has spent is kept if the node then fails or its process is killed, and the
sum of the rows has each call once, however often the run is resumed.
"""

import asyncio
import threading
from collections import deque

from .journal import Journal
from .nodes import Node, Outcome
from .replay import SAVED, SPENT
from .usage import NO_USAGE, Usage, total_of


class Ledger:
    """Takes calls from any thread, and stores them from the event loop's."""

    def __init__(self, journal: Journal) -> None:
        self.journal, self._is_closed = journal, False
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._unstored: deque[tuple[str, Usage]] = deque()

    def add(self, node: str, usage: Usage) -> None:
        # A thread may go on after a timeout has ended its run.
        if self._is_closed:
            return
        self._unstored.append((node, usage))
        if threading.get_ident() == self._thread:
            self._store()
        else:
            self._loop.call_soon_threadsafe(self._store)

    def add_saving(self, node: str, usage: Usage) -> None:
        """Stores what a cached reply would have cost. It is called in the loop's thread."""
        self.journal.add(Node(SAVED + node), 0, Outcome(usage=usage), 0)

    def close(self) -> None:
        self._store()
        self._is_closed = True

    def _store(self) -> None:
        while self._unstored and not self._is_closed:
            add_usage(self.journal, *self._unstored.popleft())


def add_usage(journal: Journal, node: str, usage: Usage, after: int = 0) -> None:
    journal.add(Node(SPENT + node), after, Outcome(usage=usage), 0)


def usage_by_node(journal: Journal) -> dict[str, Usage]:
    """Returns what each node has spent itself. A map has nothing of its elements' here."""
    by_node: dict[str, Usage] = {}
    for step in journal.steps(prefix=SPENT) if journal.step_count else ():
        node = step.node.removeprefix(SPENT)
        by_node[node] = by_node.get(node, NO_USAGE) + step.outcome.usage
    return by_node


def savings_so_far(journal: Journal) -> Usage:
    """Returns the usage of the calls that the reply cache has spared the run."""
    return total_of(step.outcome.usage for step in journal.steps(prefix=SAVED))


def usage_so_far(journal: Journal) -> Usage:
    return total_of(usage_by_node(journal).values())
