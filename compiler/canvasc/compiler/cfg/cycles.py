"""Folding each cycle of a graph into one vertex, so that what is left has an order.

A cycle's body is a graph of its own, in which each edge that goes round or out has become
a jump. All paths of a round end before the jump is taken.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import combinations

from ..canvas.model import Edge
from ..limits import MAX_DEPTH
from .joins import find_joins
from .path_conditions import TooTangled
from .regions import Cycle, Dispatch, EdgeConflict, Enter, Graph, Jump, Repeat, Vertex
from .routes import EXITED, Route

# The edge by which one vertex leads to another, where it was drawn as one.
Links = dict[tuple[Vertex, Vertex], Edge]


def successors(vertex: Vertex) -> list[Vertex]:
    return [target for route in vertex.routes for target in route]


def in_order(
    entry: Vertex, next_to: Callable[[Vertex], list[Vertex]] = successors
) -> list[Vertex]:
    """Topological as far as cycles allow, with ties in edge order."""
    order, seen, trail = [], {entry}, [(entry, reversed(next_to(entry)))]
    while trail:
        if found := next((one for one in trail[-1][1] if one not in seen), None):
            seen.add(found)
            trail.append((found, reversed(next_to(found))))
        else:
            order.append(trail.pop()[0])
    return order[::-1]


class Folder:
    def __init__(self, links: Links, clashes: dict[Edge, EdgeConflict]) -> None:
        self._links, self._clashes = links, clashes

    def fold(self, entry: Vertex, depth: int) -> Graph:
        if depth > MAX_DEPTH:
            raise TooTangled
        order = in_order(entry)
        sources: dict[Vertex, list[tuple[Vertex, list[Vertex]]]] = defaultdict(list)
        for vertex in order:
            for route in vertex.routes:
                for target in route:
                    sources[target].append((vertex, route))
        folded: set[Vertex] = set()
        entered: list[list[Vertex]] = []
        for circle in list(_circles(order, sources)):
            if next(iter(circle)) not in folded:
                outer, doors = self._fold_one(circle, entry, sources, folded, depth)
                entry = outer if entry in circle else entry
                entered += [doors] * bool(doors)
        graph = Graph(in_order(entry))
        if entered:
            self._check_doors(graph, entered)
        return graph

    def _fold_one(
        self,
        circle: dict[Vertex, None],
        entry: Vertex,
        sources: dict[Vertex, list[tuple[Vertex, list[Vertex]]]],
        folded: set[Vertex],
        depth: int,
    ) -> tuple[Vertex, list[Vertex]]:
        heads = [
            v
            for v in circle
            if v is entry or any(s not in circle for s, _ in sources[v])
        ]
        cycle = Cycle(heads[0].node, Graph([]), len(heads))
        outer, doors = Vertex(heads[0].node, cycle, []), []
        body = circle | self._side_paths(circle, sources)
        folded.update(body)
        for vertex in circle:
            if isinstance(repeat := vertex.region, Repeat) and any(
                t in circle for t in vertex.routes[0]
            ):
                repeat.cycle = cycle
        cycle.needs_bound = _has_open_way(heads, circle)

        for number, head in enumerate(heads):
            for source, route in sources[head]:
                if head not in route:
                    continue
                if source in body:
                    stand_in = Vertex(head.node, Jump(cycle, Jump.AGAIN, number), [])
                elif heads[1:]:
                    doors.append(
                        stand_in := Vertex(head.node, Enter(cycle, number), [[outer]])
                    )
                else:
                    stand_in = outer
                route[route.index(head)] = stand_in
                self._relink(source, head, stand_in)
        jumps = self._lead_out(body, cycle, outer)
        first = (
            Vertex(heads[0].node, Dispatch(cycle), [[h] for h in heads])
            if heads[1:]
            else heads[0]
        )
        cycle.body = self.fold(first, depth + 1)
        self._check_jumps(cycle, jumps)
        return outer, doors

    def _lead_out(
        self, body: dict[Vertex, None], cycle: Cycle, outer: Vertex
    ) -> list[Vertex]:
        """Gives the cycle a route for each way out, and last one for a path that just ends."""
        numbers: dict[tuple[Vertex, ...], int] = {}
        jumps, ends = [], []
        for vertex in body:
            for index, route in enumerate(vertex.routes):
                is_out = route and not any(
                    t in body or _is_jump_of(t, cycle) for t in route
                )
                if is_out:
                    number = numbers.setdefault(tuple(route), len(numbers))
                    outer.routes += [route] * (number == len(outer.routes))
                    jumps.append(jump := Vertex(vertex.node, Jump(cycle, number), []))
                    vertex.routes[index] = [jump]
                    self._relink(vertex, route[0], jump)
                    for target in route:
                        self._relink(vertex, target, target, outer)
                if (
                    index
                    and isinstance(vertex.region, Repeat)
                    and vertex.region.cycle is cycle
                ):
                    ends.append(number if is_out else None if route else -1)
        outer.routes.append([])
        cycle.route_count = len(outer.routes)
        if len(ends) == 1 and ends[0] is not None:
            cycle.loop_exit = ends[0] % len(outer.routes)
        return jumps

    def _side_paths(
        self,
        circle: dict[Vertex, None],
        sources: dict[Vertex, list[tuple[Vertex, list[Vertex]]]],
    ) -> dict[Vertex, None]:
        """What forks off inside the cycle runs once a round, and so belongs to its body."""
        routes = [(v, route) for v in circle for route in v.routes]
        forks = [(v, r) for v, r in routes if any(t in circle for t in r)]
        starts = [t for _, route in forks for t in route if t not in circle]
        if not starts:
            return {}
        after = _all_from(
            t for _, r in routes if not any(t in circle for t in r) for t in r
        )
        reachable = _all_from(starts)
        alien = [
            v
            for v in reachable
            if any(s not in circle and s not in reachable for s, _ in sources[v])
        ]
        outside = after | _all_from(alien)
        side = {vertex: None for vertex in reachable if vertex not in outside}
        for vertex, route in [*forks, *((v, r) for v in side for r in v.routes)]:
            for target in [t for t in route if t not in circle and t not in side]:
                # From the end of a side path, this says only that the cycle comes first.
                route.remove(target)
                if vertex in circle or target not in after:
                    self._refuse(vertex, target, EdgeConflict.LEAVES_ROUND)
        return side

    def _check_jumps(self, cycle: Cycle, route_count: list[Vertex]) -> None:
        """A round cannot both go round and leave, or do either in two ways."""
        found = find_joins(cycle.body, lambda vertex: isinstance(vertex.region, Jump))
        jumps = [v for v in cycle.body.vertices if _is_jump_of(v, cycle)]
        jumps = [jump for jump in jumps if found.at[jump].is_concurrent]
        for one, other in combinations(jumps, 2):
            guards = (found.route_guards[Route(jump, EXITED)] for jump in (one, other))
            if one.region != other.region and found.guards.both(*guards):
                blamed = one if one in route_count else other
                self._refuse(
                    found.at[blamed].incoming[0].source,
                    blamed,
                    EdgeConflict.LEAVES_ROUND,
                )

    def _check_doors(self, graph: Graph, cycles: list[list[Vertex]]) -> None:
        """Parallel paths cannot enter one cycle at two of its nodes."""
        found = find_joins(graph, lambda vertex: isinstance(vertex.region, Jump))
        for doors in cycles:
            busy = [
                door
                for door in doors
                if door in found.at and found.at[door].is_concurrent
            ]
            for one, other in combinations(busy, 2):
                if one.region != other.region and found.can_race(one, other):
                    self._refuse(
                        found.at[other].incoming[0].source,
                        other,
                        EdgeConflict.ENTERS_CYCLE,
                    )

    def _relink(
        self, source: Vertex, old: Vertex, new: Vertex, new_source: Vertex | None = None
    ) -> None:
        if edge := self._links.get((source, old)):
            self._links[new_source or source, new] = edge

    def _refuse(self, source: Vertex, target: Vertex, clash: EdgeConflict) -> None:
        drawn = (edge for (_, end), edge in self._links.items() if end is target)
        edge = self._links.get((source, target)) or next(drawn, None)
        self._clashes.setdefault(edge or next(iter(self._links.values())), clash)


def _circles(
    order: list[Vertex], sources: dict[Vertex, list[tuple[Vertex, list[Vertex]]]]
) -> Iterator[dict[Vertex, None]]:
    """The strongly connected components that have a cycle, by Kosaraju's algorithm."""
    rank, seen = {vertex: index for index, vertex in enumerate(order)}, set()
    for first in order:
        members, waiting = [], [first]
        while waiting:
            if (vertex := waiting.pop()) not in seen:
                seen.add(vertex)
                members.append(vertex)
                waiting += (source for source, _ in sources[vertex])
        if members[1:] or (members and first in successors(first)):
            yield dict.fromkeys(sorted(members, key=rank.__getitem__))


def _has_open_way(heads: list[Vertex], circle: Container[Vertex]) -> bool:
    """Whether it can be gone round by a branch, without a loop edge that counts."""

    def uncounted(vertex: Vertex) -> list[Vertex]:
        routes = (
            vertex.routes[1:] if isinstance(vertex.region, Repeat) else vertex.routes
        )
        return [target for route in routes for target in route if target in circle]

    reached = (v for head in heads for v in in_order(head, uncounted))
    return any(target in heads for vertex in reached for target in uncounted(vertex))


def _all_from(starts: Iterable[Vertex]) -> dict[Vertex, None]:
    return dict.fromkeys(in_order(Vertex(None, None, [list(starts)]))[1:])


def _is_jump_of(vertex: Vertex, cycle: Cycle) -> bool:
    return isinstance(vertex.region, Jump) and vertex.region.cycle is cycle
