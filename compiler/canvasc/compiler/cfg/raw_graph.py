"""Following edges from a node, or from a container's children, to see what they draw."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from ..canvas.model import Edge, Node
from ..syntax.conditions import Condition
from .branches import Branch, Branching
from .cycles import Links, in_order
from .post_dominators import Target, Way
from .regions import Break, Choice, EdgeConflict, Repeat, Vertex, always_exits
from .topology import Topology


class Surroundings(Protocol):
    """What the placer knows of where the nodes are. `owner` is a child's index."""

    def edges_of(self, node: Node, owner: int) -> list[Edge]: ...
    def resolve(self, target: Node, owner: int, is_branch: bool) -> Target | None: ...


class Sketch:
    """Vertices without their places. A node that two children lead to is there twice."""

    def __init__(
        self,
        members: Sequence[Node],
        around: Surroundings,
        topology: Topology,
        branchings: Mapping[Node, Branching],
        loop_tests: Mapping[Edge, Condition],
    ) -> None:
        self._members, self._around, self._topology = members, around, topology
        self._branchings, self._loop_tests = branchings, loop_tests
        self._index = {member: index for index, member in enumerate(members)}
        self.links: Links = {}
        self.used: set[Edge] = set()
        self.misused: set[Edge] = set()
        # The first edge that containers and branches cannot express.
        self.free_edge: Edge | None = None
        self.goes_back_to_child = False
        self._vertices: dict[tuple[Node, int], Vertex] = {}
        self._waiting: list[tuple[Node, int]] = []
        self._linked: set[tuple[int, Vertex]] = set()
        self._breaks: list[tuple[list[Vertex], Vertex]] = []
        self.entry = self._vertex(members[0], 0)
        while self._waiting:
            self._follow(*self._waiting.pop())
        self.vertices = in_order(self.entry)
        if not any(isinstance(vertex.region, Choice) for vertex in self.vertices):
            # With no choice before it, an edge to what follows the loop only says so.
            for route, leave in self._breaks:
                route.remove(leave)
        rank = {vertex: index for index, vertex in enumerate(self.vertices)}
        self.back_edges = [
            e
            for (a, b), e in self.links.items()
            if rank.get(b, len(rank)) <= rank.get(a, -1)
        ]
        self.free_edge = self.free_edge or next(iter(self.back_edges), None)

    @property
    def nodes(self) -> list[Node]:
        return [node for node, _ in self._vertices]

    def cut_endless_cycles(self, clashes: dict[Edge, EdgeConflict]) -> None:
        """Those that pass neither a loop edge nor a branch."""

        def plain(vertex: Vertex) -> list[list[Vertex]]:
            return [] if isinstance(vertex.region, Choice) else vertex.routes[-1:]

        everything = Vertex(None, None, [self.vertices[::-1]])
        order = in_order(everything, lambda v: [t for route in plain(v) for t in route])
        rank = {vertex: index for index, vertex in enumerate(order)}
        for vertex in self.vertices:
            for route in plain(vertex):
                for target in [t for t in route if rank[t] <= rank[vertex]]:
                    route.remove(target)
                    edge = self.links.get((vertex, target)) or next(
                        iter(self.links.values())
                    )
                    clashes[edge] = EdgeConflict.GOES_BACK

    def _vertex(self, node: Node, owner: int) -> Vertex:
        if (node, owner) not in self._vertices:
            self._vertices[node, owner] = Vertex(node, None, [[]])
            self._waiting.append((node, owner))
        return self._vertices[node, owner]

    def _follow(self, node: Node, owner: int) -> None:
        """A node's work comes first, then its loop edges, then its other edges."""
        vertex = self._vertices[node, owner]
        if always_exits(node):
            return
        edges, is_blank = self._around.edges_of(node, owner), node.type == "condition"
        for edge in (edge for edge in edges if edge.type == "loop"):
            end = self._around.resolve(self._topology.nodes[edge.target], owner, False)
            if isinstance(end, Node) and self._index.get(end, owner) <= owner:
                vertex, is_blank = self._next(vertex, is_blank), False
                vertex.region, vertex.routes = (
                    Repeat(node, edge, self._loop_tests.get(edge)),
                    [[], []],
                )
                self._link(vertex, vertex.routes[0], end, edge, owner)
                self.free_edge = self.free_edge or edge
        if branching := self._branchings.get(node):
            vertex = self._next(vertex, is_blank)
            vertex.region = Choice(
                node, branching, [(b, None) for b in branching.branches]
            )
            vertex.routes = [[] for _ in branching.branches] or [[]]
            for branch, route in zip(branching.branches, vertex.routes, strict=False):
                for one in (branch, *branch.also):
                    self._take(vertex, route, one, owner)
            if node.config.error_key and node.type == "condition":
                vertex.routes.append([])
        else:
            for edge in (edge for edge in edges if edge.type != "loop"):
                self._go_on(vertex, edge, owner)
        if owner + 1 < len(self._members):
            is_child = node is self._members[owner] and not branching
            for route in vertex.routes if branching else vertex.routes[-1:]:
                follower = self._vertex(self._members[owner + 1], owner + 1)
                route += [follower] * (
                    not route or (is_child and follower not in route)
                )

    def _next(self, vertex: Vertex, is_blank: bool) -> Vertex:
        if not is_blank:
            vertex.routes[-1].append(vertex := Vertex(vertex.node, None, [[]]))
        return vertex

    def _take(
        self, vertex: Vertex, route: list[Vertex], branch: Branch, owner: int
    ) -> None:
        if not branch.target:
            return
        end = (
            self._around.resolve(branch.target, owner, True)
            if branch.edge
            else branch.target
        )
        if end is None or (
            isinstance(end, Node) and self._index.get(end, 0) > owner + 1
        ):
            self.misused.update(filter(None, [branch.edge]))
        else:
            self._link(vertex, route, end, branch.edge, owner)

    def _go_on(self, vertex: Vertex, edge: Edge, owner: int) -> None:
        end = self._around.resolve(self._topology.nodes[edge.target], owner, False)
        is_child = vertex.node is self._members[owner]
        position = self._index.get(end, None) if isinstance(end, Node) else None
        if end is None or (is_child and position is not None and position <= owner):
            return
        if position is not None and position > owner + 1:
            self.used.update([edge] * is_child)
            return
        self._link(vertex, vertex.routes[-1], end, edge, owner)
        if is_child and isinstance(end, Node) and position is None:
            self.free_edge = self.free_edge or edge

    def _link(
        self,
        source: Vertex,
        route: list[Vertex],
        end: Target,
        edge: Edge | None,
        owner: int,
    ) -> None:
        self.used.update(filter(None, [edge]))
        if isinstance(end, Node):
            position = self._index.get(end, owner)
            self.goes_back_to_child |= position < owner
            target = self._vertex(end, position)
        elif end is Way.ON:
            return
        else:
            self._breaks.append((route, target := Vertex(source.node, Break(), [])))
        if (id(route), target) not in self._linked:
            self._linked.add((id(route), target))
            route.append(target)
        if edge:
            self.links.setdefault((source, target), edge)
            if route[1:] and isinstance(end, Node):
                self.free_edge = self.free_edge or edge
