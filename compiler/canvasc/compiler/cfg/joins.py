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
from .arrivals import EXITED, Arrival, Inlet, Paths, grouped, is_fork, targets_of
from .path_conditions import ALWAYS, NEVER, PathConditions, TooTangled
from .regions import Graph, Vertex
from .strands import Strand, find_strands

# Exact guards may take so many steps to begin with, and so many more for each edge.
_FIRST_STEPS, _STEPS_AN_EDGE = 20_000, 60


@dataclass
class Join:
    inlets: list[Inlet] = field(default_factory=list)
    # When the vertex runs.
    guard: int = ALWAYS
    # More than one, and they need not arrive together.
    groups: list[Arrival] = field(default_factory=list)
    # Whether an exit on one path to it can keep it from running though another arrives.
    can_be_called_off: bool = False
    # Whether something else may be running at the same time.
    has_company: bool = False

    @property
    def is_uncertain(self) -> bool:
        return len(self.groups) > 1 or self.can_be_called_off


class Joins(NamedTuple):
    # None stands for the graph's end, where every path ends.
    at: dict[Vertex | None, Join]
    guards: PathConditions
    route_guards: dict[Inlet, int]
    # Empty if the guards are exact.
    strands: dict[Vertex, Strand]

    def can_race(self, one: Vertex, other: Vertex) -> bool:
        """Whether both can run, for two vertices of which neither leads to the other."""
        if one in self.strands and self.strands[one] is self.strands[other]:
            return False
        return bool(self.guards.both(self.at[one].guard, self.at[other].guard))


def find_meetings(graph: Graph, may_exit: Callable[[Vertex], bool]) -> Joins:
    routes: dict[Vertex, list[Inlet]] = {}
    inlets: dict[Vertex | None, list[Inlet]] = {v: [] for v in [*graph.vertices, None]}
    for vertex in graph.vertices:
        routes[vertex] = [Inlet(vertex, number) for number in range(len(vertex.routes))]
        if may_exit(vertex):
            routes[vertex].append(Inlet(vertex, EXITED))
        for inlet in routes[vertex]:
            for target in targets_of(inlet):
                inlets[target].append(inlet)
    if not any(is_fork(inlet) for some in routes.values() for inlet in some):
        at = {vertex: _merge_of(some) for vertex, some in inlets.items()}
        return Joins(at, PathConditions(), {}, {})
    try:
        return _Solver(routes, inlets, {}).solve()
    except TooTangled:
        return _Solver(routes, inlets, find_strands(routes, inlets)).solve()


def _merge_of(inlets: list[Inlet], guard: int = ALWAYS) -> Join:
    """The meeting of paths that are known to exclude each other."""
    return Join(inlets, guard, [(Paths(False, tuple(inlets)), guard)])


class _Solver:
    def __init__(
        self,
        routes: dict[Vertex, list[Inlet]],
        inlets: dict[Vertex | None, list[Inlet]],
        strands: dict[Vertex, Strand],
    ) -> None:
        self._routes, self._inlets = routes, inlets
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
            inlets, strand = self._inlets[vertex], found.strands.get(vertex)
            allowance += _STEPS_AN_EDGE * (len(inlets) + len(routes))
            if not strand:
                guards.most_steps = min(allowance, MAX_GUARD_STEPS)
            exited = self._any_of(self._exited[inlet.source] for inlet in inlets)
            if strand and vertex is not strand.head:
                meeting = _merge_of(inlets, self._inner_guards[vertex])
                meeting.has_company = found.at[strand.head].has_company
                self._known.add(meeting.guard)
            else:
                meeting = self._meeting(inlets, exited)
                self._split(meeting.guard, strand.ways_out if strand else routes)
                if strand:
                    self._inner_guards |= strand.guards_inside(
                        found.route_guards, guards
                    )
            found.at[vertex] = meeting
            own_exit = found.route_guards.get(Inlet(vertex, EXITED), NEVER)
            self._exited[vertex] = guards.either(exited, own_exit)
        if not found.strands:
            guards.most_steps += _STEPS_AN_EDGE * len(self._inlets[None])
        found.at[None] = Join(self._inlets[None])
        found.at[None].groups = self._arrivals(self._inlets[None])[0]
        guards.most_steps = MAX_GUARD_STEPS
        return found

    def _meeting(self, inlets: list[Inlet], exited: int) -> Join:
        groups, reached = self._arrivals(inlets)
        guard = self._guards.without(reached, exited) if inlets[1:] else reached
        meeting = Join(inlets, guard, groups, can_be_called_off=guard != reached)
        self._known.add(guard)
        for inlet in inlets:
            self._under_way.remove(self._found.route_guards[inlet])
        if any(self._found.at[i.source].has_company or is_fork(i) for i in inlets):
            meeting.has_company = self._under_way.overlaps(guard)
        return meeting

    def _arrivals(self, inlets: list[Inlet]) -> tuple[list[Arrival], int]:
        """The paths in their groups, and the guard under which any of them arrives."""
        arrivals: list[Arrival] = [(i, self._found.route_guards[i]) for i in inlets]
        reached = self._any_of(guard for _, guard in arrivals) if inlets else ALWAYS

        def is_whole(guard: int) -> bool:
            return guard == reached or guard in self._known

        return grouped(arrivals, is_whole, self._guards), reached

    def _split(self, guard: int, routes: list[Inlet]) -> None:
        guards = self._guards.split(guard, len(routes))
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

    def add(self, guard: int, paths: int) -> None:
        if not self._counts[guard]:
            first = self._first_route.get(guard, guard)
            union = self._unions.get(first, NEVER)
            self._unions[first] = self._guards.either(union, guard)
        self._counts[guard] += paths

    def remove(self, guard: int) -> None:
        self._counts[guard] -= 1
        if not self._counts[guard]:
            first = self._first_route.get(guard, guard)
            if union := self._guards.without(self._unions[first], guard):
                self._unions[first] = union
            else:
                del self._unions[first]

    def overlaps(self, guard: int) -> bool:
        return any(self._guards.both(union, guard) for union in self._unions.values())
