"""Follows edges to find the shape of a flow, before the regions of its nodes are built.

The shape tells the builder whether the flow is structured. If it is not, `cycles` folds
these vertices into a free graph.

A raw graph starts from one node, or from all the children of a container in which an edge
may go back to an earlier child. Those are its `children`. Each vertex belongs to the flow
of one of them, and `flow` is always that child's index. A node that two children lead to
therefore has a vertex in each flow.
"""

from collections.abc import Mapping, Sequence

from ..canvas.model import Edge, Node
from ..syntax.conditions import Condition
from .branches import Branch, Branching
from .cycles import DrawnEdges, reverse_postorder
from .edge_targets import Context, EdgeResolver, PathEnd, Target
from .regions import Break, Choice, Repeat, Vertex, always_exits


class RawGraph:
    """This graph may have cycles, and the regions of its nodes are not built yet."""

    def __init__(
        self,
        children: Sequence[Node],
        contexts: Sequence[Context],
        resolver: EdgeResolver,
        loop_tests: Mapping[Edge, Condition],
    ) -> None:
        self._children, self._contexts = children, contexts
        self._resolver, self._topology = resolver, resolver.topology
        self._loop_tests = loop_tests
        self._position = {child: index for index, child in enumerate(children)}
        self.drawn_edges: DrawnEdges = {}
        self.used_edges: set[Edge] = set()
        # These are branches that cannot lead to their target from here.
        self.unresolved_edges: set[Edge] = set()
        # This is the first edge that containers and choices cannot express, if any is.
        self.free_edge: Edge | None = None
        self.goes_back_to_child = False
        self._first_vertices: dict[tuple[Node, int], Vertex] = {}
        self._worklist: list[tuple[Node, int]] = []
        # This has each route's id with each of its targets, as a route may be very long.
        self._route_targets: set[tuple[int, Vertex]] = set()
        self._breaks: list[tuple[list[Vertex], Vertex]] = []

        self.entry = self._vertex_for(children[0], 0)
        while self._worklist:
            self._add_routes(*self._worklist.pop())
        self.vertices = reverse_postorder(self.entry)
        if not any(isinstance(vertex.region, Choice) for vertex in self.vertices):
            # With no choice before it, an edge out of a loop only shows what comes next.
            for route, break_vertex in self._breaks:
                route.remove(break_vertex)
        self.back_edges = self._find_back_edges()
        if self.back_edges:
            self._note_free(self.back_edges[0])

    @property
    def nodes(self) -> list[Node]:
        return [node for node, _ in self._first_vertices]

    def first_edge_to(self, node: Node) -> Edge | None:
        for (_, target), edge in self.drawn_edges.items():
            if target.node is node:
                return edge
        return None

    def cut_endless_cycles(self) -> list[Edge]:
        """Cuts each cycle that has no branch or loop edge. Returns the cut edges."""
        above_all = Vertex(None, None, [self.vertices[::-1]])
        order = reverse_postorder(above_all, _unconditional_route)
        rank = {vertex: index for index, vertex in enumerate(order)}
        cut = []
        for vertex in self.vertices:
            route = _unconditional_route(vertex)
            for target in list(route):
                if rank[target] <= rank[vertex]:
                    route.remove(target)
                    edge = self.drawn_edges.get((vertex, target))
                    cut.append(edge or next(iter(self.drawn_edges.values())))
        return cut

    def _find_back_edges(self) -> list[Edge]:
        rank = {vertex: index for index, vertex in enumerate(self.vertices)}
        return [
            edge
            for (source, target), edge in self.drawn_edges.items()
            if source in rank and target in rank and rank[target] <= rank[source]
        ]

    def _vertex_for(self, node: Node, flow: int) -> Vertex:
        """Returns the first vertex of a node, and queues the node if it is new."""
        if (node, flow) not in self._first_vertices:
            self._first_vertices[node, flow] = Vertex(node, None, [[]])
            self._worklist.append((node, flow))
        return self._first_vertices[node, flow]

    def _add_routes(self, node: Node, flow: int) -> None:
        """Chains a node's vertices: its work, its loop edges, and its other edges."""
        if always_exits(node):
            return
        vertex = self._first_vertices[node, flow]
        edges = self._edges_from(node, flow)
        for edge in edges:
            if edge.type == "loop":
                vertex = self._add_loop_edge(vertex, node, edge, flow)
        branching = self._resolver.branchings.get(node)
        if branching:
            vertex = self._add_choice(vertex, node, branching, flow)
        else:
            for edge in edges:
                if edge.type != "loop":
                    self._add_plain_edge(vertex, edge, flow)
        if flow + 1 == len(self._children):
            return
        # The next child follows each path that ends, and a child that makes no choice.
        next_child = self._vertex_for(self._children[flow + 1], flow + 1)
        always_follows = node is self._children[flow] and not branching
        onward_routes = vertex.routes if branching else vertex.routes[-1:]
        for route in onward_routes:
            if not route or (always_follows and next_child not in route):
                route.append(next_child)

    def _append_vertex(self, last: Vertex, node: Node) -> Vertex:
        """Returns a vertex for the node's next loop edge, or for its choice."""
        if node.type == "condition" and not last.region:
            # A condition does no work of its own, so its first vertex is still unused.
            return last
        vertex = Vertex(node, None, [[]])
        last.routes[-1].append(vertex)
        return vertex

    def _add_loop_edge(self, last: Vertex, node: Node, edge: Edge, flow: int) -> Vertex:
        """Adds a Repeat if the edge can go back, and returns the node's last vertex."""
        target = self._resolve(self._topology.nodes[edge.target], flow, is_branch=False)
        if not isinstance(target, Node) or self._position.get(target, flow) > flow:
            return last
        vertex = self._append_vertex(last, node)
        vertex.region = Repeat(node, edge, self._loop_tests.get(edge))
        vertex.routes = [[], []]
        self._connect(vertex, vertex.routes[0], target, edge, flow)
        self._note_free(edge)
        return vertex

    def _add_choice(
        self, last: Vertex, node: Node, branching: Branching, flow: int
    ) -> Vertex:
        branches = branching.branches
        vertex = self._append_vertex(last, node)
        vertex.region = Choice(node, branching, [(branch, None) for branch in branches])
        vertex.routes = [[] for _ in branches] or [[]]
        for branch, route in zip(branches, vertex.routes, strict=False):
            for parallel in (branch, *branch.also):
                self._add_branch(vertex, route, parallel, flow)
        if node.config.error_key and node.type == "condition":
            # The choice takes this route if its own test fails with an error.
            vertex.routes.append([])
        return vertex

    def _add_branch(
        self, vertex: Vertex, route: list[Vertex], branch: Branch, flow: int
    ) -> None:
        if not branch.target:
            return
        target: Target | None = branch.target
        if branch.edge:
            target = self._resolve(branch.target, flow, is_branch=True)
        if target is not None and not self._skips_a_child(target, flow):
            self._connect(vertex, route, target, branch.edge, flow)
        elif branch.edge:
            self.unresolved_edges.add(branch.edge)

    def _add_plain_edge(self, vertex: Vertex, edge: Edge, flow: int) -> None:
        target = self._resolve(self._topology.nodes[edge.target], flow, is_branch=False)
        if target is None:
            return
        is_from_child = vertex.node is self._children[flow]
        if self._skips_a_child(target, flow):
            # From a child, such an edge only repeats the container's order.
            if is_from_child:
                self.used_edges.add(edge)
            return
        position = self._position.get(target) if isinstance(target, Node) else None
        if is_from_child and position is not None and position <= flow:
            # It contradicts the container's order, which `edge_conflicts` will report.
            return
        self._connect(vertex, vertex.routes[-1], target, edge, flow)
        if is_from_child and isinstance(target, Node) and position is None:
            self._note_free(edge)

    def _connect(
        self,
        source: Vertex,
        route: list[Vertex],
        target: Target,
        edge: Edge | None,
        flow: int,
    ) -> None:
        """Adds a resolved target to one of the source's routes."""
        if edge:
            self.used_edges.add(edge)
        if target is PathEnd.FALL_THROUGH:
            return
        if isinstance(target, Node):
            target_flow = self._position.get(target, flow)
            if target_flow < flow:
                self.goes_back_to_child = True
            vertex = self._vertex_for(target, target_flow)
        else:
            vertex = Vertex(source.node, Break(), [])
            self._breaks.append((route, vertex))
        if (id(route), vertex) not in self._route_targets:
            self._route_targets.add((id(route), vertex))
            route.append(vertex)
        if edge:
            self.drawn_edges.setdefault((source, vertex), edge)
            if len(route) > 1 and isinstance(target, Node):
                self._note_free(edge)

    def _note_free(self, edge: Edge) -> None:
        if not self.free_edge:
            self.free_edge = edge

    def _skips_a_child(self, target: Target, flow: int) -> bool:
        return isinstance(target, Node) and self._position.get(target, 0) > flow + 1

    def _edges_from(self, node: Node, flow: int) -> list[Edge]:
        """Returns the node's edges that belong to this graph, apart from its branches."""
        topology = self._topology
        is_child = node is self._children[flow]
        if not is_child and topology.containers_of(node):
            # A condition lists this node, but its edges belong to its own container.
            return []
        edges = self._resolver.edges_leaving(node)
        if not (is_child and self._contexts[flow].is_last):
            return edges
        container = self._resolver.open_containers[-1]
        return [
            edge
            for edge in edges
            if topology.holds(container, topology.nodes[edge.target])
        ]

    def _resolve(self, target: Node, flow: int, *, is_branch: bool) -> Target | None:
        context = self._contexts[flow]
        if flow + 1 < len(self._children):
            # The next child is a vertex of this graph, so an edge to it ends no path.
            context = context._replace(next_nodes=())
        return self._resolver.resolve(
            target, context, is_branch=is_branch, siblings=self._position
        )


def _unconditional_route(vertex: Vertex) -> list[Vertex]:
    """Returns the route that is neither a branch nor a loop edge, or an empty one."""
    if isinstance(vertex.region, Choice) or not vertex.routes:
        return []
    return vertex.routes[-1]
