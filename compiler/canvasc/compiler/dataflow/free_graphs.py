"""A free graph in the control-flow graph: its joins, and which vertices can race."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property, reduce
from operator import and_, or_

from ..cfg.joins import Join, Joins, find_joins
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
from .points import Points, Stretch
from .reaching_definitions import Point

_FEW_VERTICES, _FEW_PATHS = 16, 32
_Routes = Callable[[Region, Point], list[Point | None]]


def add_graph(
    graph: Graph, start: Point, points: Points, routes: _Routes
) -> Point | None:
    return _GraphBuilder(graph, points).build(start, routes)


class _GraphBuilder:
    def __init__(self, graph: Graph, points: Points) -> None:
        self._graph, self._points = graph, points
        self._meetings = find_joins(graph, self._may_exit)
        self._leaving: dict[Route, Point | None] = {}
        self._ends: dict[Vertex, Point | None] = {}
        self._stretches: dict[Vertex, Stretch] = {}
        # The definitions of each vertex and of all that comes before it.
        self._upstream: dict[Vertex, int] = defaultdict(int)

    def build(self, start: Point, routes: _Routes) -> Point | None:
        points, meetings = self._points, self._meetings.at
        for vertex in self._graph.vertices:
            meeting = meetings[vertex]
            assert vertex.region
            if not (at := self._arrival(meeting) if meeting.incoming else start):
                points.flow.unreachable.append((vertex.region, self._graph))
                continue
            with points.apart() as stretch:
                ends = routes(vertex.region, at)
            self._stretches[vertex] = stretch
            self._leaving.update((Route(vertex, n), end) for n, end in enumerate(ends))
            before = (self._upstream[inlet.source] for inlet in meeting.incoming)
            self._upstream[vertex] = reduce(or_, before, stretch.defined)
        self._find_rivals()
        end = self._arrival(meetings[None])
        exiting = {v: s.exits for v, s in self._stretches.items() if s.exits}
        for vertex, exits in exiting.items():
            self._leaving[Route(vertex, EXITED)] = points.merge([*exits.values()])
            self._ends.pop(vertex, None)
        waiting = [
            exits for vertex, exits in exiting.items() if meetings[vertex].is_concurrent
        ]
        if waiting and (ended := self._arrival(meetings[None])):
            points.exit_at_join(waiting, [ended], reduce(or_, self._upstream.values()))
        for exits in (
            exits for v, exits in exiting.items() if not meetings[v].is_concurrent
        ):
            for kind, point in exits.items():
                points.exits[kind].append(point)
        return end

    def _may_exit(self, vertex: Vertex) -> bool:
        assert vertex.region
        can_fail = self._points.watchers and not isinstance(
            vertex.region, Enter | Dispatch
        )
        return bool(can_fail or exits_of(vertex.region, self._own_exit))

    def _own_exit(self, region: Region) -> Exit | None:
        if isinstance(region, Choice) and self._points.contents[region.node].may_end:
            return "workflow"
        return exit_scope(region) if isinstance(region, Leaf) else None

    def _arrival(self, meeting: Join) -> Point | None:
        arrivals = [
            (self._point_of(paths)[0], condition) for paths, condition in meeting.groups
        ]
        if len(arrivals) == 1:
            return arrivals[0][0]
        # At least one arrives. Besides, some are sure to, or to have got part of the way.
        sure = [self._points.merge([point for point, _ in arrivals])]
        sure += (
            point for point, condition in arrivals if self._is_sure(condition, meeting)
        )
        if not all(sure):
            return None
        upstream = reduce(
            or_, (self._upstream[inlet.source] for inlet in meeting.incoming)
        )
        return self._points.point(
            [*filter(None, [*sure, *self._sure_before(meeting)])], joined=upstream
        )

    def _sure_before(self, meeting: Join) -> list[Point | None]:
        """The ends of the nearest vertices that have run whenever this one does."""
        found, seen = [], set[Vertex]()
        waiting = [inlet.source for inlet in meeting.incoming]
        # Approximate guards prove little, and the search would cover the whole graph.
        most = (
            _FEW_VERTICES if self._meetings.hyperblocks else len(self._graph.vertices)
        )
        while waiting and len(seen) < most + len(meeting.incoming):
            if (vertex := waiting.pop()) in seen:
                continue
            seen.add(vertex)
            if self._is_sure(self._meetings.at[vertex].condition, meeting):
                found.append(self._end_of(vertex))
            else:
                waiting += (
                    inlet.source for inlet in self._meetings.at[vertex].incoming
                )
        return found

    def _end_of(self, vertex: Vertex) -> Point | None:
        """Where all its routes meet. Each branch of a wide choice may ask for that."""
        if vertex not in self._ends:
            incoming = (Route(vertex, n) for n in (*range(len(vertex.routes)), EXITED))
            self._ends[vertex] = self._points.merge([*map(self._leaving.get, incoming)])
        return self._ends[vertex]

    def _is_sure(self, condition: int, meeting: Join) -> bool:
        # Among many paths that need not arrive together, each exact answer is a long search.
        is_wide = len(meeting.groups) > _FEW_PATHS
        return not self._meetings.conditions.without(
            meeting.condition, condition, is_wide
        )

    def _point_of(self, paths: Route | RouteGroup) -> tuple[Point | None, int]:
        """With the definitions that may have come before it."""
        if isinstance(paths, Route):
            return self._leaving.get(paths), self._upstream[paths.source]
        ends, upstream = (
            zip(*map(self._point_of, paths.parts), strict=True)
            if paths.parts
            else ((), ())
        )
        anywhere = reduce(or_, upstream, 0)
        if not paths.all_arrive:
            return self._points.merge([*ends]), anywhere
        inside = anywhere & ~reduce(and_, upstream)
        return self._points.point([*ends], joined=inside) if all(
            ends
        ) else None, anywhere

    def _find_rivals(self) -> None:
        """A write is a rival if it is neither before nor after, and both can run."""
        meetings = self._meetings.at
        busy = {v: s for v, s in self._stretches.items() if meetings[v].is_concurrent}
        everything = reduce(or_, (stretch.defined for stretch in busy.values()), 0)
        writes = _writes_in(busy)
        graph = self._points.flow.graph

        @cache
        def writers_of(key: str) -> _Writers:
            bits = (
                (graph.bit_of(key, p.defines & everything), v) for p, v in writes[key]
            )
            return _Writers([(bit, vertex) for bit, vertex in bits if bit])

        downstream: dict[Vertex, int] = defaultdict(int)
        for vertex in reversed(self._graph.vertices if busy else []):
            own = self._stretches[vertex].defined if vertex in self._stretches else 0
            later = (downstream[target] for route in vertex.routes for target in route)
            downstream[vertex] = reduce(or_, later, own)
        for vertex, stretch in busy.items():
            unordered = everything & ~self._upstream[vertex] & ~downstream[vertex]
            used = {
                k
                for p in stretch.points
                for k in (*p.written, *(r.key for r in p.reads))
            }
            for key in sorted(used):
                if graph.has_definition(key, unordered):
                    stretch.thread.concurrent_writes |= writers_of(key).first_rival(
                        vertex, unordered, self._meetings
                    )


def _writes_in(
    stretches: dict[Vertex, Stretch],
) -> dict[str, list[tuple[Point, Vertex]]]:
    writes = defaultdict(list)
    for vertex, stretch in stretches.items():
        for point in stretch.points:
            for key in point.written:
                writes[key].append((point, vertex))
    return writes


class _Writers:
    """The writes of one key, halved again and again.

    A search then passes over all the writes on a wide choice's other branches at once.
    """

    def __init__(self, writes: list[tuple[int, Vertex]]) -> None:
        """Each write is a definition's bit, with its vertex."""
        self._writes = writes
        self._bits = reduce(or_, (bit for bit, _ in writes), 0)
        self._union: int | None = None

    def first_rival(self, vertex: Vertex, among: int, meetings: Joins) -> int:
        """The bit of the first of these writes that can race with the vertex, or 0."""
        if not self._bits & among:
            return 0
        if len(self._writes) == 1:
            return self._bits if meetings.can_race(vertex, self._writes[0][1]) else 0
        if not meetings.conditions.both(
            meetings.at[vertex].condition, self._guard(meetings)
        ):
            return 0
        early, late = self._halves
        return early.first_rival(vertex, among, meetings) or late.first_rival(
            vertex, among, meetings
        )

    @cached_property
    def _halves(self) -> tuple["_Writers", "_Writers"]:
        middle = len(self._writes) // 2
        return _Writers(self._writes[:middle]), _Writers(self._writes[middle:])

    def _guard(self, meetings: Joins) -> int:
        """A guard that holds whenever one of them runs."""
        if len(self._writes) == 1:
            return meetings.at[self._writes[0][1]].condition
        if self._union is None:
            early, late = (half._guard(meetings) for half in self._halves)
            self._union = meetings.conditions.either(early, late, may_approximate=True)
        return self._union
