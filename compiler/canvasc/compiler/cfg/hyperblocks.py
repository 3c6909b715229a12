"""Finds the parts of a graph that a run goes through on a single path.

A strand has one way in, at its head, and nothing forks inside it. However its branches
cross, at most one of its vertices runs at a time and a run leaves it by exactly one route.
So to the rest of the graph it is one choice among those routes.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from .path_conditions import NEVER, PathConditions
from .regions import Vertex
from .routes import Route, is_fork


class Strand(NamedTuple):
    # Its vertices in the graph's order, each with its routes. The first is its head.
    routes: dict[Vertex, list[Route]]
    # Where each route leads that stays inside it.
    inner: dict[Route, Vertex]

    @property
    def head(self) -> Vertex:
        return next(iter(self.routes))

    @property
    def route_count(self) -> list[Route]:
        routes = (route for some in self.routes.values() for route in some)
        return [route for route in routes if route not in self.inner]

    def guards_inside(
        self, route_count: Mapping[Route, int], guards: PathConditions
    ) -> dict[Vertex, int]:
        """When each vertex runs, going by the guards of the ways out that it leads to."""
        reachable: dict[Vertex, int] = {}
        for vertex, routes in reversed(self.routes.items()):
            union = NEVER
            for route in routes:
                inner = self.inner.get(route)
                union = guards.either(
                    union, reachable[inner] if inner else route_count[route]
                )
            reachable[vertex] = union
        unavoidable = self._unavoidable()
        return {
            vertex: union if vertex in unavoidable else guards.part_of(union)
            for vertex, union in reachable.items()
        }

    def _unavoidable(self) -> set[Vertex]:
        """Some of the vertices that a run has to pass to get to anything after them."""
        position = {vertex: index for index, vertex in enumerate(self.routes)}
        entries = Counter(self.inner.values())
        found, furthest = set(), 0
        for vertex in self.routes:
            # No route jumps over it.
            if furthest == position[vertex]:
                found.add(vertex)
            furthest = max(
                [furthest, *(position[one] for one in self._next_to(vertex))]
            )
        trees = set()
        for vertex in reversed(self.routes):
            # No other branch meets its own.
            if all(entries[one] == 1 and one in trees for one in self._next_to(vertex)):
                trees.add(vertex)
        return found | trees

    def _next_to(self, vertex: Vertex) -> list[Vertex]:
        return [
            self.inner[route] for route in self.routes[vertex] if route in self.inner
        ]


def find_strands(
    routes: Mapping[Vertex, list[Route]], incoming: Mapping[Vertex | None, list[Route]]
) -> dict[Vertex, Strand]:
    strands: dict[Vertex, Strand] = {}
    for vertex, own in routes.items():
        entries = incoming[vertex]
        strand = strands[entries[0].source] if entries else None
        if strand and all(
            strands[inlet.source] is strand and not is_fork(inlet) for inlet in entries
        ):
            strand.inner.update(dict.fromkeys(entries, vertex))
        else:
            strand = Strand({}, {})
        strand.routes[vertex], strands[vertex] = own, strand
    return strands
