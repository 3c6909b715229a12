"""How the paths of a graph meet at each vertex. Nobody has to draw a join.

Mostly that is a nest of "all of these arrive" and "one of these arrives". Where it is not,
some paths may or may not arrive, and the vertex has to be told when one is skipped.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from typing import NamedTuple

from .guards import ALWAYS, NEVER, Guards
from .outline import Graph, Vertex

# The route of a vertex that exits, and so takes none of its edges.
EXITED = -1


class Inlet(NamedTuple):
    source: Vertex
    route: int


@dataclass(frozen=True)
class Paths:
    # Otherwise exactly one of them does.
    all_arrive: bool
    parts: tuple[Inlet | Paths, ...]


@dataclass
class Meeting:
    inlets: list[Inlet] = field(default_factory=list)
    # When the vertex runs.
    guard: int = ALWAYS
    # Each with its guard. More than one, and they need not arrive together.
    groups: list[tuple[Inlet | Paths, int]] = field(default_factory=list)
    # Whether an exit on one path to it can keep it from running though another arrives.
    can_be_called_off: bool = False
    # Whether something else may be running at the same time.
    has_company: bool = False

    @property
    def is_uncertain(self) -> bool:
        return len(self.groups) > 1 or self.can_be_called_off


class Meetings(NamedTuple):
    # None stands for the graph's end, where every path ends.
    at: dict[Vertex | None, Meeting]
    guards: Guards
    route_guards: dict[Inlet, int]


def find_meetings(graph: Graph, may_exit: Callable[[Vertex], bool]) -> Meetings:
    found = Meetings({v: Meeting() for v in [*graph.vertices, None]}, Guards(), {})
    routes = {
        v: [*range(len(v.routes)), *[EXITED] * may_exit(v)] for v in graph.vertices
    }
    for vertex, numbers in routes.items():
        for number in numbers:
            for target in targets_of(Inlet(vertex, number)):
                found.at[target].inlets.append(Inlet(vertex, number))
    if not any(route[1:] for vertex in graph.vertices for route in vertex.routes):
        for meeting in found.at.values():
            meeting.groups = [(Paths(False, tuple(meeting.inlets)), ALWAYS)]
        return found

    guards, known = found.guards, {ALWAYS}
    exits_before: dict[Vertex, int] = {}
    under_way: Counter[int] = Counter()
    for at, meeting in found.at.items():
        arriving = [(inlet, found.route_guards[inlet]) for inlet in meeting.inlets]
        reached = reduce(
            guards.either,
            (guard for _, guard in arriving),
            NEVER if arriving else ALWAYS,
        )
        meeting.groups = _grouped(arriving, reached, known, guards)
        if at is None:
            break
        exited = reduce(
            guards.either, (exits_before[i.source] for i in meeting.inlets), NEVER
        )
        meeting.guard = guards.without(reached, exited) if arriving[1:] else reached
        meeting.can_be_called_off = meeting.guard != reached
        known.add(meeting.guard)
        for _, guard in arriving:
            under_way[guard] -= 1
            if not under_way[guard]:
                del under_way[guard]
        if any(
            found.at[i.source].has_company or targets_of(i)[1:] for i in meeting.inlets
        ):
            meeting.has_company = any(guards.both(g, meeting.guard) for g in under_way)
        for number, guard in zip(
            routes[at], guards.split(meeting.guard, len(routes[at])), strict=True
        ):
            found.route_guards[Inlet(at, number)] = guard
            targets = targets_of(Inlet(at, number))
            # If it has a way on, that stands for it: a skipped path is no company.
            if targets[0] or not any(at.routes):
                under_way[guard] += len(targets)
        exits_before[at] = guards.either(
            exited, found.route_guards.get(Inlet(at, EXITED), NEVER)
        )
    return found


def targets_of(inlet: Inlet) -> list[Vertex | None]:
    route = [] if inlet.route == EXITED else inlet.source.routes[inlet.route]
    return [*route] or [None]


def _grouped(
    arriving: list[tuple[Inlet, int]], reached: int, known: set[int], guards: Guards
) -> list[tuple[Inlet | Paths, int]]:
    terms: list[tuple[Inlet | Paths, int]] = [*arriving]
    while len(terms) > 1:
        by_guard: dict[int, list[Inlet | Paths]] = {}
        for term, guard in terms:
            by_guard.setdefault(guard, []).append(term)
        joined = [(_all_of(some), g) for g, some in by_guard.items()]
        merged = _one_merge(
            joined, lambda union: union == reached or union in known, guards
        )
        if len(merged) == len(terms):
            break
        terms = merged
    return terms


def _all_of(terms: list[Inlet | Paths]) -> Inlet | Paths:
    parts = (t.parts if isinstance(t, Paths) and t.all_arrive else (t,) for t in terms)
    return Paths(True, tuple(chain.from_iterable(parts))) if terms[1:] else terms[0]


def _one_merge(
    terms: list[tuple[Inlet | Paths, int]],
    is_whole: Callable[[int], bool],
    guards: Guards,
) -> list[tuple[Inlet | Paths, int]]:
    """Merges the latest exclusive paths that together make up a whole choice."""
    for last in reversed(range(1, len(terms))):
        union, taken = terms[last][1], [last]
        for index in reversed(range(last)):
            if not guards.both(union, terms[index][1]):
                union = guards.either(union, terms[index][1])
                taken.insert(0, index)
                if is_whole(union):
                    merged = Paths(False, tuple(terms[i][0] for i in taken)), union
                    left_out = set(taken[1:])
                    return [
                        merged if i == index else t
                        for i, t in enumerate(terms)
                        if i not in left_out
                    ]
    return terms
