"""Adds the program points of a free graph, and finds which of its writes can race.

Each vertex is added on a thread of its own. The groups of routes that `cfg.joins` finds
become points: a parallel join for "all of these", and a plain merge for "one of these".

Two vertices can race if neither leads to the other and their path conditions overlap.
The vertices on different branches of one choice therefore never do.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, reduce
from operator import and_, or_

from ..cfg.joins import Join, Joins, find_joins
from ..cfg.path_conditions import NEVER
from ..cfg.regions import (
    Choice,
    Dispatch,
    Enter,
    Exit,
    Graph,
    Leaf,
    Region,
    Vertex,
    exit_scope,
    exits_of,
)
from ..cfg.routes import EXITED, Route, RouteGroup
from .point_builder import PointBuilder, ThreadSummary
from .reaching_definitions import Point

# Where path conditions are approximate, a search goes back over only this many vertices.
_SHORT_SEARCH = 16
# A join that has more groups of routes than this makes do with approximate answers.
_WIDE_JOIN = 32

# It adds the region of a vertex after a point, and returns where each route starts.
_AddVertex = Callable[[Region, Point], list[Point | None]]


def add_free_graph(
    builder: PointBuilder, graph: Graph, at: Point, add_vertex: _AddVertex
) -> Point | None:
    """Adds the graph after `at`, and returns the point where all its paths end."""
    return _FreeGraphBuilder(builder, graph).build(at, add_vertex)


class _FreeGraphBuilder:
    def __init__(self, builder: PointBuilder, graph: Graph) -> None:
        self._builder, self._graph = builder, graph
        self._joins = find_joins(graph, self._may_exit)
        self._route_starts: dict[Route, Point | None] = {}
        self._vertex_ends: dict[Vertex, Point | None] = {}
        self._summaries: dict[Vertex, ThreadSummary] = {}
        # These are the definitions of each vertex and of all the vertices before it.
        self._upstream: dict[Vertex, int] = defaultdict(int)

    def build(self, start: Point, add_vertex: _AddVertex) -> Point | None:
        for vertex in self._graph.vertices:
            join = self._joins.at[vertex]
            assert vertex.region
            at = self._add_join(join) if join.incoming else start
            if not at:
                self._builder.flow.unreachable.append((vertex.region, self._graph))
                continue
            with self._builder.forked_thread() as summary:
                route_starts = add_vertex(vertex.region, at)
            self._summaries[vertex] = summary
            for number, point in enumerate(route_starts):
                self._route_starts[Route(vertex, number)] = point
            self._upstream[vertex] = self._upstream_of(join) | summary.definitions
        self._find_races()
        # The normal end comes first, while the routes of the exits have no points yet.
        end = self._add_join(self._joins.at[None])
        self._add_exits()
        return end

    def _may_exit(self, vertex: Vertex) -> bool:
        region = vertex.region
        assert region
        if self._builder.failure_handlers and not isinstance(region, Enter | Dispatch):
            return True
        return bool(exits_of(region, self._own_exit))

    def _own_exit(self, region: Region) -> Exit | None:
        if isinstance(region, Choice) and self._builder.fields[region.node].may_end:
            return "workflow"
        return exit_scope(region) if isinstance(region, Leaf) else None

    def _add_exits(self) -> None:
        """Passes the exits on. That of a concurrent vertex waits for the other paths."""
        builder = self._builder
        held, immediate = [], []
        for vertex, summary in self._summaries.items():
            if not summary.exits:
                continue
            exited = builder.merge(summary.exits.values())
            self._route_starts[Route(vertex, EXITED)] = exited
            self._vertex_ends.pop(vertex, None)
            if self._joins.at[vertex].is_concurrent:
                held.append(summary.exits)
            else:
                immediate.append(summary.exits)
        if held and (ended := self._add_join(self._joins.at[None])):
            builder.exit_after_join(held, [ended], reduce(or_, self._upstream.values()))
        for exits in immediate:
            for kind, point in exits.items():
                builder.exits[kind].append(point)

    def _upstream_of(self, join: Join) -> int:
        return reduce(or_, (self._upstream[route.source] for route in join.incoming), 0)

    def _add_join(self, join: Join) -> Point | None:
        """Returns the point at which the routes into a vertex have met."""
        arrivals = [self._add_group(group.routes)[0] for group in join.groups]
        if len(arrivals) == 1:
            return arrivals[0]
        # An uncertain join is a parallel join of all that is sure to have run: at least
        # one of the groups, each group that always arrives, and some earlier vertices.
        certain = [self._builder.merge(arrivals)]
        for point, group in zip(arrivals, join.groups, strict=True):
            if self._is_implied(group.condition, join):
                certain.append(point)
        if not all(certain):
            return None
        certain += self._ends_of_certain_vertices(join)
        predecessors = [point for point in certain if point]
        return self._builder.point(predecessors, joined=self._upstream_of(join))

    def _add_group(self, routes: Route | RouteGroup) -> tuple[Point | None, int]:
        """Returns the point after a group, and the definitions upstream of it."""
        if isinstance(routes, Route):
            return self._route_starts.get(routes), self._upstream[routes.source]
        parts = [self._add_group(part) for part in routes.parts]
        ends = [end for end, _ in parts if end]
        upstream = [definitions for _, definitions in parts]
        before_any = reduce(or_, upstream, 0)
        if not routes.all_arrive:
            return self._builder.merge(ends), before_any
        if len(ends) < len(parts):
            return None, before_any
        # What is upstream of every part was defined before the fork.
        since_fork = before_any & ~reduce(and_, upstream)
        return self._builder.point(ends, joined=since_fork), before_any

    def _ends_of_certain_vertices(self, join: Join) -> list[Point | None]:
        """Returns the ends of the nearest vertices that always run before the join."""
        # Approximate conditions prove little, so the search would cover the whole graph.
        limit = _SHORT_SEARCH if self._joins.hyperblocks else len(self._graph.vertices)
        ends = []
        seen: set[Vertex] = set()
        stack = [route.source for route in join.incoming]
        while stack and len(seen) < limit + len(join.incoming):
            vertex = stack.pop()
            if vertex in seen:
                continue
            seen.add(vertex)
            earlier = self._joins.at[vertex]
            if self._is_implied(earlier.condition, join):
                ends.append(self._end_of(vertex))
            else:
                stack += (route.source for route in earlier.incoming)
        return ends

    def _end_of(self, vertex: Vertex) -> Point | None:
        """Returns the merge of a vertex's routes, which many later joins may ask for."""
        if vertex not in self._vertex_ends:
            numbers = (*range(len(vertex.routes)), EXITED)
            self._vertex_ends[vertex] = self._builder.merge(
                self._route_starts.get(Route(vertex, number)) for number in numbers
            )
        return self._vertex_ends[vertex]

    def _is_implied(self, condition: int, join: Join) -> bool:
        """Returns whether the condition is known to hold whenever the join is reached."""
        is_wide = len(join.groups) > _WIDE_JOIN
        exceptions = self._joins.conditions.without(
            join.condition, condition, may_approximate=is_wide
        )
        return exceptions == NEVER

    def _find_races(self) -> None:
        """Finds one racing write, if there is any, for each key that a vertex uses."""
        concurrent = {
            vertex: summary
            for vertex, summary in self._summaries.items()
            if self._joins.at[vertex].is_concurrent
        }
        if not concurrent:
            return
        graph = self._builder.flow.graph
        candidates = reduce(
            or_, (summary.definitions for summary in concurrent.values())
        )
        writes = self._writes_by_key(concurrent, candidates)
        downstream = self._downstream()
        for vertex, summary in concurrent.items():
            unordered = candidates & ~self._upstream[vertex] & ~downstream[vertex]
            used_keys: set[str] = set()
            for point in summary.points:
                used_keys.update(point.written, (read.key for read in point.reads))
            for key in sorted(used_keys):
                if graph.has_definition(key, unordered):
                    racing = writes[key].first_racing(vertex, unordered)
                    summary.thread.concurrent_writes |= racing

    def _downstream(self) -> dict[Vertex, int]:
        """Returns the definitions of each vertex and of all the vertices after it."""
        downstream: dict[Vertex, int] = defaultdict(int)
        for vertex in reversed(self._graph.vertices):
            summary = self._summaries.get(vertex)
            later = (downstream[target] for route in vertex.routes for target in route)
            downstream[vertex] = reduce(
                or_, later, summary.definitions if summary else 0
            )
        return downstream

    def _writes_by_key(
        self, summaries: dict[Vertex, ThreadSummary], among: int
    ) -> dict[str, "_WriteTree"]:
        graph = self._builder.flow.graph
        writes = defaultdict(list)
        for vertex, summary in summaries.items():
            for point in summary.points:
                for key in point.written:
                    if bit := graph.bit_of(key, point.defines & among):
                        writes[key].append((bit, vertex))
        return {key: _WriteTree(found, self._joins) for key, found in writes.items()}


class _WriteTree:
    """This is a binary tree over the writes of one key, which is built as it is searched.

    Each subtree has the union of its writes' path conditions. So a search rules out the
    writes on all the other branches of a wide choice without looking at each.
    """

    def __init__(self, writes: list[tuple[int, Vertex]], joins: Joins) -> None:
        # Each write is the bit of a definition, with the vertex that makes it.
        self._writes, self._joins = writes, joins
        self._bits = reduce(or_, (bit for bit, _ in writes), 0)

    def first_racing(self, vertex: Vertex, among: int) -> int:
        """Returns the bit of the first such write that can race with the vertex, or 0."""
        joins = self._joins
        if not self._bits & among:
            return 0
        if len(self._writes) == 1:
            _, writer = self._writes[0]
            return self._bits if joins.can_race(vertex, writer) else 0
        if joins.conditions.both(joins.at[vertex].condition, self._condition) == NEVER:
            return 0
        early, late = self._halves
        return early.first_racing(vertex, among) or late.first_racing(vertex, among)

    @cached_property
    def _halves(self) -> tuple["_WriteTree", "_WriteTree"]:
        middle = len(self._writes) // 2
        early, late = self._writes[:middle], self._writes[middle:]
        return _WriteTree(early, self._joins), _WriteTree(late, self._joins)

    @cached_property
    def _condition(self) -> int:
        """Returns a path condition that holds whenever any of these writes runs."""
        if len(self._writes) == 1:
            _, writer = self._writes[0]
            return self._joins.at[writer].condition
        early, late = self._halves
        return self._joins.conditions.either(
            early._condition, late._condition, may_approximate=True
        )
