"""The routes of a free graph, and how those that lead to one vertex are grouped.

Routes with the same path condition all arrive together, so the vertex waits for all of
them. Routes whose conditions exclude each other are alternatives, so it waits for one.
Grouping applies these two rules again and again. If `a` runs beside a choice between `b`
and `c`, and all three lead to `d`, the result is `all(a, one(b, c))`.

One group at the end means that the vertex knows exactly what to wait for. Several groups
mean that some routes may or may not arrive.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import NamedTuple

from .path_conditions import PathConditions
from .regions import Vertex

# A vertex that exits takes none of its edges. That counts as a route with this number.
EXITED = -1
# The search for complete choices tries all pairs, so it handles at most this many routes.
_MAX_PAIRWISE = 32
# Where there are more, a route is compared with only this many of the groups before it.
_LOOK_BACK = 4


class Route(NamedTuple):
    """This names a vertex's route, by its index in `source.routes` or as EXITED."""

    source: Vertex
    number: int


@dataclass(frozen=True)
class RouteGroup:
    """This is a set of routes of which either all arrive or exactly one does."""

    all_arrive: bool
    parts: tuple[Route | RouteGroup, ...]


class Arrival(NamedTuple):
    """This is a route or a group, with the path condition under which it arrives."""

    routes: Route | RouteGroup
    condition: int


def targets_of(route: Route) -> list[Vertex | None]:
    """Returns the vertices that a route starts. None stands for the end of the graph."""
    if route.number == EXITED:
        return [None]
    return [*route.source.routes[route.number]] or [None]


def is_fork(route: Route) -> bool:
    """Returns whether the route starts parallel paths."""
    return route.number != EXITED and len(route.source.routes[route.number]) > 1


def group_arrivals(
    arrivals: list[Arrival],
    is_complete: Callable[[int], bool],
    conditions: PathConditions,
) -> list[Arrival]:
    """Merges the arrivals at a vertex into as few groups as it can.

    `is_complete` says whether a condition is that of some vertex. Alternatives whose
    union is such a condition cover a whole choice, and so are worth merging.
    """
    if len(arrivals) > _MAX_PAIRWISE:
        arrivals = _merge_simultaneous(arrivals)
    if len(arrivals) > _MAX_PAIRWISE:
        arrivals = _merge_choice_by_choice(arrivals, conditions)
    while 1 < len(arrivals) <= _MAX_PAIRWISE:
        merged = _merge_simultaneous(arrivals)
        merged = _merge_one_choice(merged, is_complete, conditions)
        if len(merged) == len(arrivals):
            break
        arrivals = merged
    return arrivals


def _group(members: list[Route | RouteGroup], all_arrive: bool) -> Route | RouteGroup:
    """Returns one group of the members, in which groups of the same kind are flattened."""
    if len(members) == 1:
        return members[0]
    parts: list[Route | RouteGroup] = []
    for member in members:
        if isinstance(member, RouteGroup) and member.all_arrive == all_arrive:
            parts += member.parts
        else:
            parts.append(member)
    return RouteGroup(all_arrive, tuple(parts))


def _merge_simultaneous(arrivals: Iterable[Arrival]) -> list[Arrival]:
    """Merges the arrivals that have the same condition."""
    by_condition: dict[int, list[Route | RouteGroup]] = defaultdict(list)
    for routes, condition in arrivals:
        by_condition[condition].append(routes)
    return [
        Arrival(_group(members, all_arrive=True), condition)
        for condition, members in by_condition.items()
    ]


def _merge_one_choice(
    arrivals: list[Arrival],
    is_complete: Callable[[int], bool],
    conditions: PathConditions,
) -> list[Arrival]:
    """Merges the last set of alternatives that covers a whole choice, if there is one."""
    for last in reversed(range(1, len(arrivals))):
        union, later = arrivals[last].condition, [last]
        for first in reversed(range(last)):
            if conditions.both(union, arrivals[first].condition):
                continue
            union = conditions.either(union, arrivals[first].condition)
            if is_complete(union):
                members = [arrivals[index].routes for index in (first, *later)]
                kept = [a for index, a in enumerate(arrivals) if index not in later]
                kept[first] = Arrival(_group(members, all_arrive=False), union)
                return kept
            later.insert(0, first)
    return arrivals


def _merge_choice_by_choice(
    arrivals: list[Arrival], conditions: PathConditions
) -> list[Arrival]:
    """Merges the alternatives of each choice, from the latest choice to the first.

    A group that covers a whole choice no longer depends on it, and so takes part in the
    merging of an earlier one. This avoids comparing all pairs of a very wide join.
    """
    rank = {_first_route(arrival): index for index, arrival in enumerate(arrivals)}
    # The numbers of the choices are negated, so that the heap gives the latest first.
    heap: list[int] = []
    by_choice: dict[int, list[Arrival]] = {}
    left_over = []

    def enqueue(arrival: Arrival) -> None:
        choice = conditions.latest_choice(arrival.condition)
        if choice not in by_choice:
            heappush(heap, -choice)
        by_choice.setdefault(choice, []).append(arrival)

    def merge_in_edge_order(unsorted: list[Arrival]) -> list[Arrival]:
        in_order = sorted(unsorted, key=lambda arrival: rank[_first_route(arrival)])
        return _merge_alternatives(in_order, conditions)

    for arrival in arrivals:
        enqueue(arrival)
    while heap:
        choice = -heappop(heap)
        for arrival in merge_in_edge_order(by_choice.pop(choice)):
            if conditions.latest_choice(arrival.condition) < choice:
                enqueue(arrival)
            else:
                left_over.append(arrival)
    return _merge_simultaneous(merge_in_edge_order(left_over))


def _merge_alternatives(
    arrivals: list[Arrival], conditions: PathConditions
) -> list[Arrival]:
    """Adds each arrival to the nearest of the last few groups that it excludes."""
    groups: list[list[Route | RouteGroup]] = []
    unions: list[int] = []
    for routes, condition in _merge_simultaneous(arrivals):
        for index in reversed(range(len(unions))[-_LOOK_BACK:]):
            if not conditions.both(unions[index], condition):
                groups[index].append(routes)
                unions[index] = conditions.either(unions[index], condition)
                break
        else:
            groups.append([routes])
            unions.append(condition)
    return [
        Arrival(_group(members, all_arrive=False), union)
        for members, union in zip(groups, unions, strict=True)
    ]


def _first_route(arrival: Arrival) -> Route:
    routes = arrival.routes
    while isinstance(routes, RouteGroup):
        routes = routes.parts[0]
    return routes
