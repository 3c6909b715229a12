"""Works out what each vertex of a free graph waits for, so that nobody has to draw a join.

The vertices are visited in topological order. Each route gets a path condition, which
says in which runs it is taken, and a vertex runs if any route to it is taken. Comparing
conditions then tells parallel routes from alternatives (see `routes`), and shows which
vertices can run at the same time.

Most joins come out as a nest of "all of these" and "one of these". Any other join is
uncertain: some of its routes may or may not arrive, so the generated code has to signal
to it when one is skipped.

Exact conditions can grow exponentially where branches cross often. If they take too many
steps, the graph is solved again with each hyperblock as one choice and with approximate
conditions. More joins are then uncertain, but every run does the same as before.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from ..limits import MAX_PATH_CONDITION_STEPS
from .hyperblocks import Hyperblock, find_hyperblocks
from .path_conditions import ALWAYS, NEVER, PathConditions, TooTangled
from .regions import Graph, Vertex
from .routes import (
    EXITED,
    Arrival,
    Route,
    RouteGroup,
    group_arrivals,
    is_fork,
    targets_of,
)

# The budget for exact conditions grows with the graph, so that checking stays linear.
_BASE_STEPS = 20_000
_STEPS_PER_EDGE = 60


@dataclass
class Join:
    """This says how the paths into one vertex meet. Every vertex has one."""

    incoming: list[Route] = field(default_factory=list)
    # The vertex runs under this path condition.
    condition: int = ALWAYS
    # These are the incoming routes. Routes in different groups need not arrive together.
    groups: list[Arrival] = field(default_factory=list)
    # It is true if an exit on one path can stop the vertex although another path arrives.
    may_be_cancelled: bool = False
    # It is true if another vertex may be running at the same time.
    is_concurrent: bool = False

    @property
    def is_uncertain(self) -> bool:
        return len(self.groups) > 1 or self.may_be_cancelled


class Joins(NamedTuple):
    """These are the joins of one graph, with the path conditions behind them."""

    # The key None stands for the end of the graph, where all paths meet.
    at: dict[Vertex | None, Join]
    conditions: PathConditions
    route_conditions: dict[Route, int]
    # This gives each vertex's hyperblock. It is empty if the conditions are exact.
    hyperblocks: dict[Vertex, Hyperblock]

    def can_race(self, first: Vertex, second: Vertex) -> bool:
        """Returns whether both can run, given that neither vertex leads to the other."""
        block = self.hyperblocks.get(first)
        if block and block is self.hyperblocks[second]:
            return False
        both = self.conditions.both(self.at[first].condition, self.at[second].condition)
        return both != NEVER


def find_joins(graph: Graph, may_exit: Callable[[Vertex], bool]) -> Joins:
    """Returns the joins of a graph, or raises TooTangled if even approximating fails."""
    outgoing: dict[Vertex, list[Route]] = {}
    incoming: dict[Vertex | None, list[Route]] = {
        vertex: [] for vertex in [*graph.vertices, None]
    }
    for vertex in graph.vertices:
        routes = [Route(vertex, number) for number in range(len(vertex.routes))]
        if may_exit(vertex):
            routes.append(Route(vertex, EXITED))
        outgoing[vertex] = routes
        for route in routes:
            for target in targets_of(route):
                incoming[target].append(route)
    if not any(is_fork(route) for routes in outgoing.values() for route in routes):
        # Only one path is ever running, so no conditions are needed.
        at = {vertex: _exclusive_join(routes) for vertex, routes in incoming.items()}
        return Joins(at, PathConditions(), {}, {})
    try:
        return _JoinSolver(outgoing, incoming, {}).solve()
    except TooTangled:
        hyperblocks = find_hyperblocks(outgoing, incoming)
        return _JoinSolver(outgoing, incoming, hyperblocks).solve()


def _exclusive_join(incoming: list[Route], condition: int = ALWAYS) -> Join:
    """Returns the join of routes that are known to exclude each other."""
    alternatives = RouteGroup(all_arrive=False, parts=tuple(incoming))
    return Join(incoming, condition, [Arrival(alternatives, condition)])


class _JoinSolver:
    """This makes one pass over a graph. It approximates if it is given hyperblocks."""

    def __init__(
        self,
        outgoing: dict[Vertex, list[Route]],
        incoming: dict[Vertex | None, list[Route]],
        hyperblocks: dict[Vertex, Hyperblock],
    ) -> None:
        self._outgoing, self._incoming = outgoing, incoming
        self._conditions = PathConditions(may_approximate=bool(hyperblocks))
        self._joins = Joins({}, self._conditions, {}, hyperblocks)
        self._vertex_conditions = {ALWAYS}
        self._live_paths = _LivePaths(self._conditions)
        # This gives the condition under which a vertex, or one before it, has exited.
        self._exited: dict[Vertex, int] = {}
        # The head of a hyperblock sets the conditions of the block's other vertices here.
        self._inner_conditions: dict[Vertex, int] = {}

    def solve(self) -> Joins:
        joins, conditions = self._joins, self._conditions
        is_exact = not joins.hyperblocks
        budget = _BASE_STEPS
        for vertex, outgoing in self._outgoing.items():
            incoming = self._incoming[vertex]
            if is_exact:
                budget += _STEPS_PER_EDGE * (len(incoming) + len(outgoing))
                conditions.max_steps = min(budget, MAX_PATH_CONDITION_STEPS)
            exited = self._any_of(self._exited[route.source] for route in incoming)
            joins.at[vertex] = self._visit(vertex, exited)
            own_exit = joins.route_conditions.get(Route(vertex, EXITED), NEVER)
            self._exited[vertex] = conditions.either(exited, own_exit)
        ending = self._incoming[None]
        if is_exact:
            conditions.max_steps += _STEPS_PER_EDGE * len(ending)
        groups, _ = self._group(ending)
        joins.at[None] = Join(ending, groups=groups)
        # Later stages go on asking questions about these conditions.
        conditions.max_steps = MAX_PATH_CONDITION_STEPS
        return joins

    def _visit(self, vertex: Vertex, exited: int) -> Join:
        """Returns the join of a vertex, and gives conditions to the routes after it."""
        incoming, block = self._incoming[vertex], self._joins.hyperblocks.get(vertex)
        if block and vertex is not block.head:
            join = _exclusive_join(incoming, self._inner_conditions[vertex])
            join.is_concurrent = self._joins.at[block.head].is_concurrent
            self._vertex_conditions.add(join.condition)
            return join
        join = self._join(incoming, exited)
        if block:
            self._split(join.condition, block.exits)
            self._inner_conditions |= block.vertex_conditions(
                self._joins.route_conditions, self._conditions
            )
        else:
            self._split(join.condition, self._outgoing[vertex])
        return join

    def _join(self, incoming: list[Route], exited: int) -> Join:
        groups, reached = self._group(incoming)
        condition = reached
        if len(incoming) > 1:
            condition = self._conditions.without(reached, exited)
        join = Join(incoming, condition, groups, may_be_cancelled=condition != reached)
        self._vertex_conditions.add(condition)
        for route in incoming:
            self._live_paths.remove(self._joins.route_conditions[route])
        if any(
            self._joins.at[route.source].is_concurrent or is_fork(route)
            for route in incoming
        ):
            join.is_concurrent = self._live_paths.overlaps(condition)
        return join

    def _group(self, incoming: list[Route]) -> tuple[list[Arrival], int]:
        """Returns the routes in groups, and the condition under which any arrives."""
        route_conditions = self._joins.route_conditions
        arrivals = [Arrival(route, route_conditions[route]) for route in incoming]
        reached = ALWAYS
        if arrivals:
            reached = self._any_of(arrival.condition for arrival in arrivals)

        def is_complete(condition: int) -> bool:
            return condition == reached or condition in self._vertex_conditions

        return group_arrivals(arrivals, is_complete, self._conditions), reached

    def _split(self, condition: int, routes: list[Route]) -> None:
        """Divides a vertex's condition among its routes, and starts their paths."""
        parts = self._conditions.split(condition, len(routes))
        self._joins.route_conditions.update(zip(routes, parts, strict=True))
        self._live_paths.note_choice(parts)
        for route, part in zip(routes, parts, strict=True):
            targets = targets_of(route)
            # A path that has ended stays live until the end of the graph, because its
            # last vertex may still be running. If that vertex has a route with targets,
            # that route stands for it instead.
            if targets[0] or not any(route.source.routes):
                self._live_paths.add(part, len(targets))

    def _any_of(self, conditions: Iterable[int]) -> int:
        return reduce(self._conditions.either, conditions, NEVER)


class _LivePaths:
    """This has the conditions of the paths that have started and not reached their target.

    A vertex is concurrent if its condition overlaps one of them. The routes of a wide
    choice are kept as one union, so that a single operation tests them all.
    """

    def __init__(self, conditions: PathConditions) -> None:
        self._conditions = conditions
        self._counts: Counter[int] = Counter()
        # The routes of a wide choice share a union, whose key is their first condition.
        self._union_key: dict[int, int] = {}
        self._unions: dict[int, int] = {}

    def note_choice(self, route_conditions: list[int]) -> None:
        if len(route_conditions) > 2:
            self._union_key.update(dict.fromkeys(route_conditions, route_conditions[0]))

    def add(self, condition: int, count: int) -> None:
        if not self._counts[condition]:
            key = self._union_key.get(condition, condition)
            union = self._unions.get(key, NEVER)
            self._unions[key] = self._conditions.either(union, condition)
        self._counts[condition] += count

    def remove(self, condition: int) -> None:
        self._counts[condition] -= 1
        if self._counts[condition]:
            return
        key = self._union_key.get(condition, condition)
        self._unions[key] = self._conditions.without(self._unions[key], condition)
        if self._unions[key] == NEVER:
            del self._unions[key]

    def overlaps(self, condition: int) -> bool:
        unions = self._unions.values()
        return any(self._conditions.both(union, condition) for union in unions)
