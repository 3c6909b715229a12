"""Where each node of a Workflow is: enough to put any run's events in canvas order.

A place is a list of numbers: the node's own, after those of the loops around it. With
each loop's round put in between, places sort as the canvas reads, whatever the timing.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ..core.errors import manifest

Numbers = tuple[int, ...]


class Place(NamedTuple):
    at: Numbers
    # The nodes with an edge to it, but for those that go back.
    after: Sequence[str] = ()
    begins_round: bool = False
    has_company: bool = False
    # For a model with a schema: its output key, or "".
    typed: str | None = None
    # These are not on its events, as ADK does not store them.
    temp_keys: Sequence[str] = ()
    # The scopes around it, outermost first, each with the members that it is part of.
    scopes: Mapping[str, Sequence[str]] = {}


@cache
def places() -> dict[str, Place]:
    """Empty for the target `agents`."""
    stored = manifest().get("places", {})
    return {
        name: Place(**{**place, "at": tuple(map(int, place["at"].split(".")))})
        for name, place in stored.items()
    }


class LogicalClock:
    """Is told of the nodes that run, each after those that it follows."""

    def __init__(self) -> None:
        self._rounds: dict[Numbers, int] = {}

    def tell(self, name: str) -> Numbers:
        if (place := places()[name]).begins_round:
            self._rounds[place.at[:-1]] = self._rounds.get(place.at[:-1], 0) + 1
        return self.moment(name)

    def moment(self, name: str) -> Numbers:
        at = places()[name].at
        rounds = (self._rounds.get(at[:depth], 0) for depth in range(1, len(at) + 1))
        return tuple(
            number for pair in zip(at, rounds, strict=True) for number in pair
        )[:-1]


class Ancestors:
    """All that comes before some runs of nodes."""

    def __init__(self) -> None:
        self._nodes: set[str] = set()
        # Nodes, and whole loops.
        self._places: set[Numbers] = set()
        self._rounds: dict[Numbers, int] = {}

    def add(self, name: str, moment: Numbers) -> None:
        own, waiting = moment[::2], [name]
        for depth in range(1, len(own)):
            self._rounds[own[:depth]] = max(
                self._rounds.get(own[:depth], 0), moment[2 * depth - 1]
            )
        while waiting:
            if (node := waiting.pop()) not in self._nodes:
                self._nodes.add(node)
                at = places()[node].at
                self._places.add(at)
                self._places.update(
                    at[:n] for n in range(1, len(at)) if at[:n] != own[:n]
                )
                waiting += places()[node].after

    def has(self, moment: Numbers) -> bool:
        at = moment[::2]
        return at in self._places or any(
            at[:depth] in self._places
            or moment[2 * depth - 1] < self._rounds.get(at[:depth], 0)
            for depth in range(1, len(at))
        )


def order_of(names: Iterable[str]) -> list[int]:
    """Takes the nodes of one turn as they ran, and gives their indices in canvas order."""
    clock = LogicalClock()
    moments = [clock.tell(name) if name in places() else () for name in names]
    return sorted(range(len(moments)), key=moments.__getitem__)
