"""Groups the paths into a vertex: those that all arrive, and those of which one does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import chain
from typing import NamedTuple

from .path_conditions import PathConditions
from .regions import Vertex

# The route of a vertex that exits, and so takes none of its edges.
EXITED = -1
# The search for whole choices tries all pairs, so it is kept to so many paths.
_FEW = 32


class Route(NamedTuple):
    source: Vertex
    number: int


@dataclass(frozen=True)
class RouteGroup:
    # Otherwise exactly one of them does.
    all_arrive: bool
    parts: tuple[Route | RouteGroup, ...]


# Some paths, with the guard under which they arrive.
Arrival = tuple[Route | RouteGroup, int]


def targets_of(inlet: Route) -> list[Vertex | None]:
    route = [] if inlet.number == EXITED else inlet.source.routes[inlet.number]
    return [*route] or [None]


def is_fork(inlet: Route) -> bool:
    return inlet.number != EXITED and len(inlet.source.routes[inlet.number]) > 1


def grouped(
    arrivals: list[Arrival], is_whole: Callable[[int], bool], guards: PathConditions
) -> list[Arrival]:
    """`is_whole` says whether a guard is that of some vertex."""
    if len(arrivals) > _FEW:
        arrivals = _with_equals_joined(arrivals)
    if len(arrivals) > _FEW:
        arrivals = _merged_by_choice(arrivals, guards)
    while 1 < len(arrivals) <= _FEW:
        merged = _one_merge(_with_equals_joined(arrivals), is_whole, guards)
        if len(merged) == len(arrivals):
            break
        arrivals = merged
    return arrivals


def _with_equals_joined(arrivals: Iterable[Arrival]) -> list[Arrival]:
    by_guard: dict[int, list[Route | RouteGroup]] = defaultdict(list)
    for paths, guard in arrivals:
        by_guard[guard].append(paths)
    return [(_group(True, some), guard) for guard, some in by_guard.items()]


def _group(all_arrive: bool, members: list[Route | RouteGroup]) -> Route | RouteGroup:
    parts = (
        one.parts
        if isinstance(one, RouteGroup) and one.all_arrive == all_arrive
        else (one,)
        for one in members
    )
    return RouteGroup(all_arrive, tuple(chain(*parts))) if members[1:] else members[0]


def _one_merge(
    arrivals: list[Arrival], is_whole: Callable[[int], bool], guards: PathConditions
) -> list[Arrival]:
    """Merges the latest exclusive paths that together make up a whole choice."""
    for last in reversed(range(1, len(arrivals))):
        union, taken = arrivals[last][1], [last]
        for index in reversed(range(last)):
            if not guards.both(union, arrivals[index][1]):
                union = guards.either(union, arrivals[index][1])
                taken.insert(0, index)
                if is_whole(union):
                    merged = _group(False, [arrivals[i][0] for i in taken]), union
                    return [
                        merged if i == index else arrival
                        for i, arrival in enumerate(arrivals)
                        if i not in taken[1:]
                    ]
    return arrivals


def _merged_by_choice(arrivals: list[Arrival], guards: PathConditions) -> list[Arrival]:
    """Merges the routes of each choice, from the latest choice to the first.

    Routes that make up a whole choice no longer depend on it, and so take part in the
    merging of an earlier one.
    """
    rank = {_first_inlet(paths): n for n, (paths, _) in enumerate(arrivals)}
    waiting: list[int] = []
    by_choice: dict[int, list[Arrival]] = {}
    left_over = []

    def add(arrival: Arrival) -> None:
        if (choice := guards.latest_choice(arrival[1])) not in by_choice:
            heappush(waiting, -choice)
        by_choice.setdefault(choice, []).append(arrival)

    def in_order(some: list[Arrival]) -> list[Arrival]:
        return sorted(some, key=lambda arrival: rank[_first_inlet(arrival[0])])

    for arrival in arrivals:
        add(arrival)
    while waiting:
        choice = -heappop(waiting)
        for arrival in _exclusive_merged(in_order(by_choice.pop(choice)), guards):
            if guards.latest_choice(arrival[1]) < choice:
                add(arrival)
            else:
                left_over.append(arrival)
    return _with_equals_joined(_exclusive_merged(in_order(left_over), guards))


def _exclusive_merged(arrivals: list[Arrival], guards: PathConditions) -> list[Arrival]:
    """Each joins the nearest of the last few groups that it excludes."""
    members: list[list[Route | RouteGroup]] = []
    unions: list[int] = []
    for paths, guard in _with_equals_joined(arrivals):
        for index in reversed(range(len(unions))[-4:]):
            if not guards.both(unions[index], guard):
                members[index].append(paths)
                unions[index] = guards.either(unions[index], guard)
                break
        else:
            members.append([paths])
            unions.append(guard)
    return [
        (_group(False, some), union)
        for some, union in zip(members, unions, strict=True)
    ]


def _first_inlet(paths: Route | RouteGroup) -> Route:
    while isinstance(paths, RouteGroup):
        paths = paths.parts[0]
    return paths
