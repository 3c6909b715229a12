"""Folds each cycle of a free graph into one vertex, so that the graph becomes acyclic.

A cycle here is a strongly connected component. Its vertices become the body of a Cycle
region. In that body, each edge that goes back to an entry or out of the cycle is replaced
by a Jump. The body is then folded in its turn, which finds the nested cycles. For example,
`a -> b -> c` with a branch from `c` back to `b` and another on to `d` becomes

    a -> Cycle(b -> c -> Jump(AGAIN) or Jump(route 0)) -> d

All parallel paths of a round end before its jump is taken, so no two rounds overlap.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

from ..canvas.model import Edge
from ..limits import MAX_DEPTH
from .joins import Joins, find_joins
from .path_conditions import TooTangled
from .regions import (
    Cycle,
    Dispatch,
    EdgeConflict,
    Enter,
    Graph,
    Jump,
    Repeat,
    Vertex,
    is_jump_of,
)
from .routes import EXITED, Route

# This gives the canvas edge, if there is one, by which a vertex leads to another.
DrawnEdges = dict[tuple[Vertex, Vertex], Edge]
# The keys of a dict serve as a set that keeps its order.
_Vertices = dict[Vertex, None]
# This gives the vertices that lead to a vertex, each with the route by which it does.
_Predecessors = dict[Vertex, list[tuple[Vertex, list[Vertex]]]]


def successors(vertex: Vertex) -> list[Vertex]:
    return [target for route in vertex.routes for target in route]


def reverse_postorder(
    entry: Vertex, successors_of: Callable[[Vertex], list[Vertex]] = successors
) -> list[Vertex]:
    """Returns what `entry` leads to, in topological order as far as cycles allow.

    Vertices that could come in either order keep the order of their edges.
    """
    postorder, seen = [], {entry}
    stack = [(entry, reversed(successors_of(entry)))]
    while stack:
        vertex, unvisited = stack[-1]
        for successor in unvisited:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(successors_of(successor))))
                break
        else:
            stack.pop()
            postorder.append(vertex)
    return postorder[::-1]


class CycleFolder:
    """This rewrites vertices in place, and adds refused edges to `conflicts`."""

    def __init__(
        self, drawn_edges: DrawnEdges, conflicts: dict[Edge, EdgeConflict]
    ) -> None:
        self._drawn_edges, self._conflicts = drawn_edges, conflicts

    def fold(self, entry: Vertex, depth: int) -> Graph:
        """Returns the acyclic form of the graph that starts at `entry`."""
        if depth > MAX_DEPTH:
            raise TooTangled
        order = reverse_postorder(entry)
        predecessors: _Predecessors = defaultdict(list)
        for vertex in order:
            for route in vertex.routes:
                for target in route:
                    predecessors[target].append((vertex, route))
        folded: set[Vertex] = set()
        enters_by_cycle: list[list[Vertex]] = []
        for component in list(_cyclic_components(order, predecessors)):
            if next(iter(component)) in folded:
                # It is on a side path of an earlier cycle, and was folded in that body.
                continue
            body = component | self._side_paths(component, predecessors)
            folded.update(body)
            vertex, enters = self._fold_cycle(
                component, body, entry, predecessors, depth
            )
            if entry in component:
                entry = vertex
            if enters:
                enters_by_cycle.append(enters)
        graph = Graph(reverse_postorder(entry))
        if enters_by_cycle:
            self._check_entries(graph, enters_by_cycle)
        return graph

    def _fold_cycle(
        self,
        component: _Vertices,
        body: _Vertices,
        graph_entry: Vertex,
        predecessors: _Predecessors,
        depth: int,
    ) -> tuple[Vertex, list[Vertex]]:
        """Returns the vertex of a new Cycle, and the Enter vertices that lead to it."""
        headers = [
            vertex
            for vertex in component
            if vertex is graph_entry
            or any(source not in component for source, _ in predecessors[vertex])
        ]
        first = headers[0]
        cycle = Cycle(first.node, Graph([]), entries=len(headers))
        cycle_vertex = Vertex(first.node, cycle, [])
        for vertex in component:
            region = vertex.region
            if isinstance(region, Repeat) and _leads_into(vertex.routes[0], component):
                region.cycle = cycle
        cycle.needs_bound = _has_uncounted_round(headers, component)

        enters = []
        for number, header in enumerate(headers):
            for source, route in predecessors[header]:
                if header not in route:
                    continue
                if source in body:
                    new = Vertex(header.node, Jump(cycle, Jump.AGAIN, number), [])
                elif len(headers) > 1:
                    new = Vertex(header.node, Enter(cycle, number), [[cycle_vertex]])
                    enters.append(new)
                else:
                    new = cycle_vertex
                route[route.index(header)] = new
                self._keep_edge((source, header), (source, new))
        exits = self._redirect_exits(body, cycle, cycle_vertex)
        if len(headers) > 1:
            first = Vertex(
                first.node, Dispatch(cycle), [[header] for header in headers]
            )
        cycle.body = self.fold(first, depth + 1)
        self._check_jumps(cycle, exits)
        return cycle_vertex, enters

    def _redirect_exits(
        self, body: _Vertices, cycle: Cycle, cycle_vertex: Vertex
    ) -> list[Vertex]:
        """Moves each route that leaves the body to the cycle's own vertex.

        A Jump takes the place of each such route, and these jumps are returned.
        """
        numbers: dict[tuple[Vertex, ...], int] = {}
        jumps = []
        # This has the route on from each loop edge that closes the cycle, by its number
        # on the cycle's vertex. It is None if that route stays in the body.
        loop_exits: list[int | None] = []
        for vertex in body:
            for index, route in enumerate(vertex.routes):
                number = None
                if _leaves_body(route, body, cycle):
                    if tuple(route) not in numbers:
                        numbers[tuple(route)] = len(numbers)
                        cycle_vertex.routes.append(route)
                    number = numbers[tuple(route)]
                    jump = Vertex(vertex.node, Jump(cycle, number), [])
                    jumps.append(jump)
                    vertex.routes[index] = [jump]
                    self._keep_edge((vertex, route[0]), (vertex, jump))
                    for target in route:
                        self._keep_edge((vertex, target), (cycle_vertex, target))
                region = vertex.region
                if index > 0 and isinstance(region, Repeat) and region.cycle is cycle:
                    # A path that simply ends takes the cycle's last route.
                    loop_exits.append(number if route else -1)
        cycle_vertex.routes.append([])
        cycle.route_count = len(cycle_vertex.routes)
        if len(loop_exits) == 1 and loop_exits[0] is not None:
            cycle.loop_exit = loop_exits[0] % cycle.route_count
        return jumps

    def _side_paths(
        self, component: _Vertices, predecessors: _Predecessors
    ) -> _Vertices:
        """Returns the vertices on parallel paths that fork off the cycle and never return.

        They run once in each round, so they belong to its body. That does not hold for a
        vertex that also follows the cycle, or that a path from elsewhere leads to.
        """
        staying_routes = []
        exit_targets = []
        for vertex in component:
            for route in vertex.routes:
                if _leads_into(route, component):
                    staying_routes.append((vertex, route))
                else:
                    exit_targets += route
        starts = [
            target
            for _, route in staying_routes
            for target in route
            if target not in component
        ]
        if not starts:
            return {}
        after_cycle = _reachable_from(exit_targets)
        forked_off = _reachable_from(starts)
        entered_from_elsewhere = [
            vertex
            for vertex in forked_off
            if any(
                source not in component and source not in forked_off
                for source, _ in predecessors[vertex]
            )
        ]
        outside = after_cycle | _reachable_from(entered_from_elsewhere)
        side = {vertex: None for vertex in forked_off if vertex not in outside}
        side_routes = [(vertex, route) for vertex in side for route in vertex.routes]
        for vertex, route in staying_routes + side_routes:
            for target in list(route):
                if target in component or target in side:
                    continue
                route.remove(target)
                # An edge from a side path to what follows the cycle only shows the order.
                if vertex in component or target not in after_cycle:
                    self._refuse(vertex, target, EdgeConflict.LEAVES_ROUND)
        return side

    def _check_jumps(self, cycle: Cycle, exits: list[Vertex]) -> None:
        """Refuses parallel paths that could end the same round with different jumps."""
        joins = _joins_with_jumps_as_exits(cycle.body)
        jumps = [
            vertex
            for vertex in cycle.body.vertices
            if is_jump_of(vertex.region, cycle) and joins.at[vertex].is_concurrent
        ]
        for first, second in combinations(jumps, 2):
            if first.region != second.region and joins.conditions.both(
                joins.route_conditions[Route(first, EXITED)],
                joins.route_conditions[Route(second, EXITED)],
            ):
                blamed = first if first in exits else second
                source = joins.at[blamed].incoming[0].source
                self._refuse(source, blamed, EdgeConflict.LEAVES_ROUND)

    def _check_entries(self, graph: Graph, enters_by_cycle: list[list[Vertex]]) -> None:
        """Refuses parallel paths that could enter one cycle at two different nodes."""
        joins = _joins_with_jumps_as_exits(graph)
        for enters in enters_by_cycle:
            concurrent = [
                vertex
                for vertex in enters
                if vertex in joins.at and joins.at[vertex].is_concurrent
            ]
            for first, second in combinations(concurrent, 2):
                if first.region != second.region and joins.can_race(first, second):
                    source = joins.at[second].incoming[0].source
                    self._refuse(source, second, EdgeConflict.ENTERS_CYCLE)

    def _keep_edge(
        self, old: tuple[Vertex, Vertex], new: tuple[Vertex, Vertex]
    ) -> None:
        """Carries a canvas edge over to new vertices, so that errors can show it."""
        if edge := self._drawn_edges.get(old):
            self._drawn_edges[new] = edge

    def _refuse(self, source: Vertex, target: Vertex, conflict: EdgeConflict) -> None:
        self._conflicts.setdefault(self._edge_to_blame(source, target), conflict)

    def _edge_to_blame(self, source: Vertex, target: Vertex) -> Edge:
        """Returns the edge between two vertices, or a substitute if none is drawn."""
        if edge := self._drawn_edges.get((source, target)):
            return edge
        for (_, end), edge in self._drawn_edges.items():
            if end is target:
                return edge
        return next(iter(self._drawn_edges.values()))


def _cyclic_components(
    order: list[Vertex], predecessors: _Predecessors
) -> Iterator[_Vertices]:
    """Yields the strongly connected components that have a cycle, by Kosaraju's algorithm.

    `order` is a reverse postorder, and each component keeps that order.
    """
    rank = {vertex: index for index, vertex in enumerate(order)}
    seen: set[Vertex] = set()
    for first in order:
        if first in seen:
            continue
        members, stack = [], [first]
        while stack:
            vertex = stack.pop()
            if vertex not in seen:
                seen.add(vertex)
                members.append(vertex)
                stack += (source for source, _ in predecessors[vertex])
        if len(members) > 1 or first in successors(first):
            yield dict.fromkeys(sorted(members, key=rank.__getitem__))


def _has_uncounted_round(headers: list[Vertex], component: _Vertices) -> bool:
    """Returns whether a run can come back to a header without taking a loop edge."""

    def uncounted_successors(vertex: Vertex) -> list[Vertex]:
        routes = vertex.routes
        if isinstance(vertex.region, Repeat):
            routes = routes[1:]
        return [target for route in routes for target in route if target in component]

    return any(
        target in headers
        for header in headers
        for vertex in reverse_postorder(header, uncounted_successors)
        for target in uncounted_successors(vertex)
    )


def _leads_into(route: list[Vertex], vertices: _Vertices) -> bool:
    return any(target in vertices for target in route)


def _leaves_body(route: list[Vertex], body: _Vertices, cycle: Cycle) -> bool:
    if not route or _leads_into(route, body):
        return False
    return not any(is_jump_of(target.region, cycle) for target in route)


def _reachable_from(starts: Iterable[Vertex]) -> _Vertices:
    above_all = Vertex(None, None, [list(starts)])
    return dict.fromkeys(reverse_postorder(above_all)[1:])


def _joins_with_jumps_as_exits(graph: Graph) -> Joins:
    return find_joins(graph, may_exit=lambda vertex: isinstance(vertex.region, Jump))
