"""Divides a free graph into hyperblocks, which keep its path conditions small.

A hyperblock is a part of the graph that is entered only at its head and has no parallel
paths inside. However often its branches cross, one of its vertices runs at a time and a
run leaves it by exactly one route. To the rest of the graph it is therefore a single
choice among those routes. `joins` uses this only if exact conditions cost too much.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from .path_conditions import NEVER, PathConditions
from .regions import Vertex
from .routes import Route, is_fork


class Hyperblock(NamedTuple):
    # These are its vertices in topological order, each with its routes.
    outgoing: dict[Vertex, list[Route]]
    # This gives the target of each route that stays inside the block.
    inner_targets: dict[Route, Vertex]

    @property
    def head(self) -> Vertex:
        return next(iter(self.outgoing))

    @property
    def exits(self) -> list[Route]:
        """Returns the routes that leave the block."""
        return [
            route
            for routes in self.outgoing.values()
            for route in routes
            if route not in self.inner_targets
        ]

    def vertex_conditions(
        self, exit_conditions: Mapping[Route, int], conditions: PathConditions
    ) -> dict[Vertex, int]:
        """Derives the condition of each vertex from those of the exits that it leads to.

        If a vertex runs, one of those exits is taken. The converse holds only if the
        vertex dominates them, so any other vertex gets an unknown part of their union.
        """
        unions: dict[Vertex, int] = {}
        for vertex, routes in reversed(self.outgoing.items()):
            union = NEVER
            for route in routes:
                target = self.inner_targets.get(route)
                onward = unions[target] if target else exit_conditions[route]
                union = conditions.either(union, onward)
            unions[vertex] = union
        dominators = self._obvious_dominators()
        return {
            vertex: union if vertex in dominators else conditions.unknown_part_of(union)
            for vertex, union in unions.items()
        }

    def _obvious_dominators(self) -> set[Vertex]:
        """Returns vertices that dominate all that they lead to, by two cheap tests."""
        # The first test is that no route jumps over the vertex in the block's order.
        position = {vertex: index for index, vertex in enumerate(self.outgoing)}
        never_skipped, furthest = set(), 0
        for vertex in self.outgoing:
            if furthest == position[vertex]:
                never_skipped.add(vertex)
            for successor in self._successors(vertex):
                furthest = max(furthest, position[successor])
        # The second is that what follows the vertex is a tree, which nothing else enters.
        in_degree = Counter(self.inner_targets.values())
        tree_roots: set[Vertex] = set()
        for vertex in reversed(self.outgoing):
            if all(
                in_degree[successor] == 1 and successor in tree_roots
                for successor in self._successors(vertex)
            ):
                tree_roots.add(vertex)
        return never_skipped | tree_roots

    def _successors(self, vertex: Vertex) -> list[Vertex]:
        inner = self.inner_targets
        return [inner[route] for route in self.outgoing[vertex] if route in inner]


def find_hyperblocks(
    outgoing: Mapping[Vertex, list[Route]],
    incoming: Mapping[Vertex | None, list[Route]],
) -> dict[Vertex, Hyperblock]:
    """Returns the hyperblock of each vertex. `outgoing` must be in topological order.

    A vertex extends a block if every route to it comes from that block and is no fork.
    """
    blocks: dict[Vertex, Hyperblock] = {}
    for vertex, routes in outgoing.items():
        entries = incoming[vertex]
        block = blocks[entries[0].source] if entries else None
        if block and all(
            blocks[route.source] is block and not is_fork(route) for route in entries
        ):
            block.inner_targets.update(dict.fromkeys(entries, vertex))
        else:
            block = Hyperblock({}, {})
        block.outgoing[vertex] = routes
        blocks[vertex] = block
    return blocks
