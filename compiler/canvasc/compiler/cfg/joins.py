"""How the paths of a graph meet at each vertex. Nobody has to draw a join.

Mostly that is a nest of "all of these arrive" and "one of these arrives". Where it is not,
some paths may or may not arrive, and the vertex has to be told when one is skipped.

Where branches cross too often for exact guards, each strand is taken as one choice and the
guards are approximate. More joins are then uncertain, which changes no run.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from ..limits import MAX_GUARD_STEPS
from .hyperblocks import Strand, find_strands
from .path_conditions import ALWAYS, NEVER, PathConditions, TooTangled
from .regions import Graph, Vertex
from .routes import EXITED, Arrival, Route, RouteGroup, grouped, is_fork, targets_of

# Exact guards may take so many steps to begin with, and so many more for each edge.
_FIRST_STEPS, _STEPS_AN_EDGE = 20_000, 60


@dataclass
class Join:
    incoming: list[Route] = field(default_factory=list)
    # When the vertex runs.
    condition: int = ALWAYS
    # More than one, and they need not arrive together.
    groups: list[Arrival] = field(default_factory=list)
    # Whether an exit on one path to it can keep it from running though another arrives.
    can_be_called_off: bool = False
    # Whether something else may be running at the same time.
    is_concurrent: bool = False

    @property
    def is_uncertain(self) -> bool:
        return len(self.groups) > 1 or self.can_be_called_off


class Joins(NamedTuple):
    # None stands for the graph's end, where every path ends.
    at: dict[Vertex | None, Join]
    guards: PathConditions
    route_guards: dict[Route, int]
    # Empty if the guards are exact.
    strands: dict[Vertex, Strand]

    def can_race(self, one: Vertex, other: Vertex) -> bool:
        """Whether both can run, for two vertices of which neither leads to the other."""
        if one in self.strands and self.strands[one] is self.strands[other]:
            return False
        return bool(self.guards.both(self.at[one].condition, self.at[other].condition))


def find_joins(graph: Graph, may_exit: Callable[[Vertex], bool]) -> Joins:
    routes: dict[Vertex, list[Route]] = {}
    incoming: dict[Vertex | None, list[Route]] = {
        v: [] for v in [*graph.vertices, None]
    }
    for vertex in graph.vertices:
        routes[vertex] = [Route(vertex, number) for number in range(len(vertex.routes))]
        if may_exit(vertex):
            routes[vertex].append(Route(vertex, EXITED))
        for inlet in routes[vertex]:
            for target in targets_of(inlet):
                incoming[target].append(inlet)
    if not any(is_fork(inlet) for some in routes.values() for inlet in some):
        at = {vertex: _merge_of(some) for vertex, some in incoming.items()}
        return Joins(at, PathConditions(), {}, {})
    try:
        return _Solver(routes, incoming, {}).solve()
    except TooTangled:
        return _Solver(routes, incoming, find_strands(routes, incoming)).solve()


def _merge_of(incoming: list[Route], condition: int = ALWAYS) -> Join:
    """The meeting of paths that are known to exclude each other."""
    return Join(incoming, condition, [(RouteGroup(False, tuple(incoming)), condition)])


class _Solver:
    def __init__(
        self,
        routes: dict[Vertex, list[Route]],
        incoming: dict[Vertex | None, list[Route]],
        strands: dict[Vertex, Strand],
    ) -> None:
        self._routes, self._inlets = routes, incoming
        self._guards = PathConditions(may_approximate=bool(strands))
        self._found = Joins({}, self._guards, {}, strands)
        self._known = {ALWAYS}
        self._under_way = _UnderWay(self._guards)
        # For each vertex: when it, or one before it, has exited.
        self._exited: dict[Vertex, int] = {}
        # The guards of the vertices that follow the head of a strand.
        self._inner_guards: dict[Vertex, int] = {}

    def solve(self) -> Joins:
        found, guards = self._found, self._guards
        allowance = _FIRST_STEPS
        for vertex, routes in self._routes.items():
            incoming, strand = self._inlets[vertex], found.strands.get(vertex)
            allowance += _STEPS_AN_EDGE * (len(incoming) + len(routes))
            if not strand:
                guards.most_steps = min(allowance, MAX_GUARD_STEPS)
            exited = self._any_of(self._exited[inlet.source] for inlet in incoming)
            if strand and vertex is not strand.head:
                meeting = _merge_of(incoming, self._inner_guards[vertex])
                meeting.is_concurrent = found.at[strand.head].is_concurrent
                self._known.add(meeting.condition)
            else:
                meeting = self._meeting(incoming, exited)
                self._split(meeting.condition, strand.route_count if strand else routes)
                if strand:
                    self._inner_guards |= strand.guards_inside(
                        found.route_guards, guards
                    )
            found.at[vertex] = meeting
            own_exit = found.route_guards.get(Route(vertex, EXITED), NEVER)
            self._exited[vertex] = guards.either(exited, own_exit)
        if not found.strands:
            guards.most_steps += _STEPS_AN_EDGE * len(self._inlets[None])
        found.at[None] = Join(self._inlets[None])
        found.at[None].groups = self._arrivals(self._inlets[None])[0]
        guards.most_steps = MAX_GUARD_STEPS
        return found

    def _meeting(self, incoming: list[Route], exited: int) -> Join:
        groups, reached = self._arrivals(incoming)
        condition = self._guards.without(reached, exited) if incoming[1:] else reached
        meeting = Join(
            incoming, condition, groups, can_be_called_off=condition != reached
        )
        self._known.add(condition)
        for inlet in incoming:
            self._under_way.remove(self._found.route_guards[inlet])
        if any(self._found.at[i.source].is_concurrent or is_fork(i) for i in incoming):
            meeting.is_concurrent = self._under_way.overlaps(condition)
        return meeting

    def _arrivals(self, incoming: list[Route]) -> tuple[list[Arrival], int]:
        """The paths in their groups, and the guard under which any of them arrives."""
        arrivals: list[Arrival] = [(i, self._found.route_guards[i]) for i in incoming]
        reached = (
            self._any_of(condition for _, condition in arrivals) if incoming else ALWAYS
        )

        def is_whole(condition: int) -> bool:
            return condition == reached or condition in self._known

        return grouped(arrivals, is_whole, self._guards), reached

    def _split(self, condition: int, routes: list[Route]) -> None:
        guards = self._guards.split(condition, len(routes))
        self._found.route_guards.update(zip(routes, guards, strict=True))
        self._under_way.note_choice(guards)
        for route, own in zip(routes, guards, strict=True):
            targets = targets_of(route)
            # If it has a way on, that stands for it: a skipped path is no company.
            if targets[0] or not any(route.source.routes):
                self._under_way.add(own, len(targets))

    def _any_of(self, guards: Iterable[int]) -> int:
        return reduce(self._guards.either, guards, NEVER)


class _UnderWay:
    """The guards of the paths that have begun and have not yet come to their vertex.

    The routes of one choice are kept as one formula, so that they are all asked at once.
    """

    def __init__(self, guards: PathConditions) -> None:
        self._guards = guards
        self._counts: Counter[int] = Counter()
        # For the guard of a route of a wide choice: that of the choice's first route.
        self._first_route: dict[int, int] = {}
        self._unions: dict[int, int] = {}

    def note_choice(self, routes: list[int]) -> None:
        if len(routes) > 2:
            self._first_route.update(dict.fromkeys(routes, routes[0]))

    def add(self, condition: int, paths: int) -> None:
        if not self._counts[condition]:
            first = self._first_route.get(condition, condition)
            union = self._unions.get(first, NEVER)
            self._unions[first] = self._guards.either(union, condition)
        self._counts[condition] += paths

    def remove(self, condition: int) -> None:
        self._counts[condition] -= 1
        if not self._counts[condition]:
            first = self._first_route.get(condition, condition)
            if union := self._guards.without(self._unions[first], condition):
                self._unions[first] = union
            else:
                del self._unions[first]

    def overlaps(self, condition: int) -> bool:
        return any(
            self._guards.both(union, condition) for union in self._unions.values()
        )
