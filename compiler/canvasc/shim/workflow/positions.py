"""Puts the events of any run in canvas order, whatever the timing was.

The manifest has each node's position: its own number, after those of the loops around it.
With each loop's round put in between, that gives a logical time, and times sort as the
canvas reads. The node at (2, 1) has the time (2, 3, 1) in the third round of its loop.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ..core.errors import manifest

Numbers = tuple[int, ...]


class Position(NamedTuple):
    at: Numbers
    # These nodes have an edge to it. Edges that go back are left out.
    after: Sequence[str] = ()
    begins_round: bool = False
    is_concurrent: bool = False
    # A model with a schema has its output key here, or "" if it has none.
    schema_key: str | None = None
    # It writes these `temp:` keys. They are not on its events, as ADK does not store them.
    temp_keys: Sequence[str] = ()
    # These scopes are around it, outermost first, each with the members that it is part of.
    scopes: Mapping[str, Sequence[str]] = {}


@cache
def positions() -> dict[str, Position]:
    """Returns each node's position, by its name. The target `agents` has none."""
    stored = manifest().get("positions", {})
    return {
        name: Position(**{**position, "at": tuple(map(int, position["at"].split(".")))})
        for name, position in stored.items()
    }


class LogicalClock:
    """Counts the rounds of each loop, to give each run of a node its time."""

    def __init__(self) -> None:
        self._rounds: dict[Numbers, int] = {}

    def tick(self, name: str) -> Numbers:
        """Notes that the node has run, after all that it follows. Returns its time."""
        if (position := positions()[name]).begins_round:
            self._rounds[position.at[:-1]] = self._rounds.get(position.at[:-1], 0) + 1
        return self.time(name)

    def time(self, name: str) -> Numbers:
        at, numbers = positions()[name].at, []
        for depth in range(1, len(at)):
            numbers += [at[depth - 1], self._rounds.get(at[:depth], 0)]
        return (*numbers, at[-1])


class Ancestors:
    """This is the set of all that comes before some runs of nodes, and of those runs."""

    def __init__(self) -> None:
        self._nodes: set[str] = set()
        # These are the positions of nodes, and of whole loops that have ended.
        self._positions: set[Numbers] = set()
        # In each loop that is still going, all the rounds before this one are included.
        self._rounds: dict[Numbers, int] = {}

    def add(self, name: str, time: Numbers) -> None:
        own, waiting = time[::2], [name]
        for depth in range(1, len(own)):
            self._rounds[own[:depth]] = max(
                self._rounds.get(own[:depth], 0), time[2 * depth - 1]
            )
        while waiting:
            if (node := waiting.pop()) not in self._nodes:
                self._nodes.add(node)
                at = positions()[node].at
                self._positions.add(at)
                self._positions.update(
                    at[:n] for n in range(1, len(at)) if at[:n] != own[:n]
                )
                waiting += positions()[node].after

    def has(self, time: Numbers) -> bool:
        at = time[::2]
        return at in self._positions or any(
            at[:depth] in self._positions
            or time[2 * depth - 1] < self._rounds.get(at[:depth], 0)
            for depth in range(1, len(at))
        )


def order_of(names: Iterable[str]) -> list[int]:
    """Takes the nodes of one turn as they ran, and returns their indices in canvas order."""
    clock = LogicalClock()
    times = [clock.tick(name) if name in positions() else () for name in names]
    return sorted(range(len(times)), key=times.__getitem__)
