"""Builds the region tree from a canvas's containers and edges.

The builder descends from the root, and each container becomes a Group. From the root and
from each child it follows edges for as long as they lead to nodes that are in no
container. The nodes that it finds make a flow, which runs in that child's position.

A flow whose only splits are choices is structured. It becomes a sequence of nested
Choices, each of which ends where its branches meet again. If only some of the branches
meet, each gets a copy of the nodes that they share. Both targets can run the result.

Any other flow, such as one with parallel paths or a cycle, becomes a free Graph, which
only the target `workflow` can run. So does a structured flow if its copies would exceed
a limit.
"""

from collections import defaultdict
from collections.abc import Mapping

from ..canvas.model import CONTAINERS, REPEATING, UNORDERED, Edge, Node
from ..canvas.reader import too_many_nodes
from ..diagnostics import Code, Diagnostic, Report
from ..limits import MAX_DEPTH, MAX_EDGES, MAX_NODES
from ..syntax.conditions import Condition
from .branches import Branching
from .cycles import CycleFolder
from .edge_targets import Context, EdgeResolver, PathEnd, Target
from .path_conditions import TooTangled
from .raw_graph import RawGraph
from .regions import (
    Break,
    Choice,
    Cycle,
    EdgeConflict,
    Graph,
    Group,
    Handoff,
    IsolatedScope,
    Leaf,
    Region,
    RegionTree,
    Repeat,
    Vertex,
    always_exits,
    catches_failures,
    sequence_of,
)
from .structured import StructuredFlow
from .topology import Child, ContainmentCycle, Topology


class _LimitExceeded(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


def build_region_tree(
    topology: Topology,
    branchings: Mapping[Node, Branching],
    loop_tests: Mapping[Edge, Condition],
    report: Report,
) -> RegionTree | None:
    """Returns the tree, or None if the canvas has no root or exceeds a limit."""
    if not topology.root:
        return None
    # Copies keep the target `agents` possible, but their number can grow exponentially.
    for may_copy_nodes in (True, False):
        builder = _TreeBuilder(topology, branchings, loop_tests, may_copy_nodes)
        try:
            return builder.build(topology.root)
        except _LimitExceeded as limit:
            diagnostic = limit.diagnostic
    report.append(diagnostic)
    return None


def too_tangled(start: Node) -> Diagnostic:
    message = f"the graph that starts at {start.title} is too complex to check"
    hint = f"nest cycles at most {MAX_DEPTH} deep, and let branches meet again sooner"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, start.location, hint)


class _TreeBuilder:
    def __init__(
        self,
        topology: Topology,
        branchings: Mapping[Node, Branching],
        loop_tests: Mapping[Edge, Condition],
        may_copy_nodes: bool,
    ) -> None:
        self._topology = topology
        self._branchings = branchings
        self._loop_tests = loop_tests
        self._may_copy_nodes = may_copy_nodes
        self._resolver = EdgeResolver(topology, branchings)
        self._used_edges: set[Edge] = set()
        # These branches cannot lead to their target in at least one region of their node.
        self._unresolved_edges: set[Edge] = set()
        self._conflicts: dict[Edge, EdgeConflict] = {}
        # This gives the first node of each flow that a node is in.
        self._flow_starts: dict[Node, set[Node]] = defaultdict(set)
        # This gives an edge to each node that is in a free graph and in no container.
        self._graph_edge_to: dict[Node, Edge] = {}
        # The sub-agents and tools of these models are being built, the outermost first.
        self._callers: list[Node] = []
        self._node_count = self._edge_count = 0

    def build(self, root: Node) -> RegionTree:
        region = sequence_of(self._flow_from(root, Context()))
        assert region
        used = self._used_edges - self._unresolved_edges
        unused = [edge for edge in self._topology.edges if edge not in used]
        # A node that two flows lead to looks like a join, but would run once in each.
        crossing = {
            edge: EdgeConflict.CROSSES_CONTAINER
            for node, edge in self._graph_edge_to.items()
            if len(self._flow_starts[node]) > 1
        }
        return RegionTree(region, unused, crossing | self._conflicts)

    def _flow_from(self, start: Node, context: Context) -> list[Region]:
        """Returns the regions of a node and of all that its edges lead to, in order."""
        if not self._may_have_edges(start):
            return [self._node(start, context)]
        raw = RawGraph([start], [context], self._resolver, self._loop_tests)
        if raw.free_edge:
            return [self._free_graph(raw, context)]
        if self._topology.containers_of(start) and start not in self._branchings:
            return [self._node(start, context)]
        flow = StructuredFlow(start, context, self._resolver)
        self._used_edges |= flow.used_edges
        self._unresolved_edges |= flow.unresolved_edges
        if not self._may_copy_nodes and (shared := flow.first_shared_node()):
            raw.free_edge = raw.first_edge_to(shared)
            if raw.free_edge:
                return [self._free_graph(raw, context)]
        for node in flow.successors:
            self._flow_starts[node].add(start)
        with self._resolver.claiming(flow.successors):
            return self._sequence(start, PathEnd.AFTER_LOOP, flow, context)

    def _may_have_edges(self, node: Node) -> bool:
        """Returns whether the node has edges, or has children whose edges may leave it."""
        return bool(self._topology.outgoing(node) or self._topology.children(node))

    def _node(self, node: Node, context: Context) -> Region:
        """Returns the region of one node, without what its edges lead to."""
        self._count_against_limits(node, context)
        children = [child.node for child in self._topology.children(node)]
        if children or node.type in CONTAINERS:
            return self._container(node, children, context)
        return self._leaf(node, context)

    def _container(self, node: Node, children: list[Node], context: Context) -> Group:
        is_isolated = node.type in ("map", "workforce")
        next_nodes, after_loop = context.next_nodes, context.after_loop
        if is_isolated:
            after_loop = None
        elif node.type in REPEATING:
            next_nodes, after_loop = (*children[:1], node), context.next_nodes
        last = Context(next_nodes, after_loop, context.depth + 1, is_last=True)
        self._resolver.open_containers.append(node)
        if node.type in UNORDERED:
            flows = [sequence_of(self._flow_from(child, last)) for child in children]
            regions = [flow for flow in flows if flow]
        else:
            regions = self._ordered_children(children, last)
        self._resolver.open_containers.pop()
        if is_isolated:
            return IsolatedScope(node, regions, owner=node)
        return Group(node, regions)

    def _ordered_children(self, children: list[Node], last: Context) -> list[Region]:
        """Returns the regions of children that run in turn. `last` is the last's context.

        If an edge goes back to an earlier child, all the children make one free graph.
        """
        if not children:
            return []
        later = children[1:]
        contexts = [Context((child,), last.after_loop, last.depth) for child in later]
        contexts.append(last)
        are_distinct = len(set(children)) == len(children)
        if are_distinct and any(map(self._may_have_edges, later)):
            raw = RawGraph(children, contexts, self._resolver, self._loop_tests)
            if raw.goes_back_to_child:
                return [self._free_graph(raw, last)]
        regions = []
        for child, context in zip(children, contexts, strict=True):
            regions += self._flow_from(child, context)
        return regions

    def _leaf(self, node: Node, context: Context) -> Leaf | Handoff:
        """Returns a leaf with its agent tools, inside a Handoff if it has sub-agents."""
        leaf = Leaf(node, in_loop=context.after_loop is not None)
        tools = self._topology.agent_tools(node)
        sub_agents = self._topology.sub_agents(node)
        if not (tools or sub_agents):
            return leaf
        self._callers.append(node)
        # A tool returns to its caller, so it knows nothing of what surrounds the caller.
        in_tool = Context(depth=context.depth + 1)
        leaf.agent_tools = tuple(
            self._agent_tool(tool, in_tool) for tool in self._without_recursion(tools)
        )
        targets = self._without_recursion(sub_agents)
        in_target = context._replace(depth=context.depth + 1, is_last=False)
        regions = [self._sub_agent(target, in_target) for target in targets]
        self._callers.pop()
        return Handoff(None, [leaf, *regions], targets) if targets else leaf

    def _agent_tool(self, node: Node, context: Context) -> Leaf | IsolatedScope:
        if node.type == "condition":
            return IsolatedScope(None, self._flow_from(node, context), owner=node)
        region = self._node(node, context)
        is_plain_model = node.type == "llm" and not catches_failures(node)
        if isinstance(region, Leaf) and is_plain_model:
            return region
        return IsolatedScope(None, [region], owner=node)

    def _sub_agent(self, node: Node, context: Context) -> Region:
        if self._topology.containers_of(node) and node.type != "condition":
            # The edges of a container's child belong to its region in that container.
            return self._node(node, context)
        region = sequence_of(self._flow_from(node, context))
        assert region
        return region

    def _without_recursion(self, callees: list[Child]) -> list[Node]:
        """Returns the callees that lead back to no caller. The rest are cycles."""
        nodes = []
        for node, mention in callees:
            for index, caller in enumerate(self._callers):
                if caller is node or self._topology.holds(node, caller):
                    cycle = list(dict.fromkeys([node, *self._callers[index:]]))
                    self._topology.cycles.append(ContainmentCycle(cycle, mention))
                    break
            else:
                nodes.append(node)
        return nodes

    def _sequence(
        self, start: Target, stop: Target, flow: StructuredFlow, context: Context
    ) -> list[Region]:
        """Returns the regions along the post-dominators from `start`, up to `stop`."""
        regions: list[Region] = []
        current = start
        while isinstance(current, Node) and current is not stop:
            following = flow.post_dominator[current]
            has_branches = current in self._branchings
            if current.type != "condition":
                next_nodes = () if has_branches else _nodes_for(following, context)
                own_context = context._replace(next_nodes=next_nodes)
                regions.append(self._node(current, own_context))
            if has_branches:
                regions.append(self._choice(current, flow, context))
            current = following
        if current is not stop and current in (PathEnd.AFTER_LOOP, PathEnd.BREAK):
            regions.append(Break())
        return regions

    def _choice(self, node: Node, flow: StructuredFlow, context: Context) -> Choice:
        if node.type == "condition":
            self._count_against_limits(node, context)
        in_arm = context._replace(depth=context.depth + 1)
        join, targets = flow.post_dominator[node], flow.successors[node]
        bodies = {
            target: sequence_of(self._sequence(target, join, flow, in_arm))
            for target in dict.fromkeys(targets)
        }
        branching = self._branchings[node]
        pairs = zip(branching.branches, targets, strict=False)
        arms = [(branch, bodies[target]) for branch, target in pairs]
        return Choice(node, branching, arms)

    def _free_graph(self, raw: RawGraph, context: Context) -> Graph:
        """Folds the cycles of a raw graph, and builds the region of each vertex."""
        self._used_edges |= raw.used_edges
        self._unresolved_edges |= raw.unresolved_edges
        for edge in raw.back_edges:
            if edge.max_iterations and edge.type != "loop":
                self._conflicts[edge] = EdgeConflict.COUNTS_BRANCH
        for edge in raw.cut_endless_cycles():
            self._conflicts[edge] = EdgeConflict.GOES_BACK
        start = raw.nodes[0]
        for (_, target), edge in raw.drawn_edges.items():
            node = target.node
            if node and node.type != "end" and not self._topology.containers_of(node):
                self._graph_edge_to.setdefault(node, edge)
                self._flow_starts[node].add(start)
        # Folding replaces targets with jumps, so the nodes that follow are noted first.
        next_nodes = {
            vertex: tuple(target.node for target in vertex.routes[-1] if target.node)
            for vertex in raw.vertices
            if vertex.routes
        }
        folder = CycleFolder(raw.drawn_edges, self._conflicts)
        try:
            graph = folder.fold(raw.entry, context.depth)
        except TooTangled:
            raise _LimitExceeded(too_tangled(start)) from None
        graph.free_edge = raw.free_edge
        with self._resolver.claiming(raw.nodes):
            self._fill_vertices(graph, next_nodes, context)
        return graph

    def _fill_vertices(
        self,
        graph: Graph,
        next_nodes: Mapping[Vertex, tuple[Node, ...]],
        context: Context,
    ) -> None:
        for vertex in graph.vertices:
            region, node = vertex.region, vertex.node
            assert node
            if isinstance(region, Cycle):
                in_cycle = context._replace(depth=context.depth + 1)
                if region.loop_exit is not None:
                    in_cycle = in_cycle._replace(after_loop=())
                self._fill_vertices(region.body, next_nodes, in_cycle)
            elif isinstance(region, Repeat) and not region.cycle:
                self._conflicts[region.edge] = EdgeConflict.CLOSES_NO_CYCLE
            elif isinstance(region, Choice) and node.type == "condition":
                self._count_against_limits(node, context)
            elif not region:
                following = next_nodes[vertex] or context.next_nodes
                vertex.region = self._node(node, context._replace(next_nodes=following))
                if isinstance(vertex.region, Leaf):
                    if node.type == "end" and not self._resolver.open_containers:
                        vertex.region.ends_path = True
                    elif always_exits(node):
                        vertex.routes = []

    def _count_against_limits(self, node: Node, context: Context) -> None:
        """Counts one more region of the node, because the limits apply to copies too."""
        self._node_count += 1
        if self._node_count > MAX_NODES:
            raise _LimitExceeded(too_many_nodes(node.location))
        self._edge_count += len(self._topology.outgoing(node))
        if self._edge_count > MAX_EDGES:
            message = f"the workflow has more than {MAX_EDGES:,} edges"
            raise _LimitExceeded(
                too_many_nodes(node.location)._replace(message=message)
            )
        if context.depth > MAX_DEPTH:
            message = f"{node.title} is nested more than {MAX_DEPTH} levels deep"
            hint = "flatten the containers and branches around it"
            raise _LimitExceeded(
                Diagnostic(Code.LIMIT_EXCEEDED, message, node.location, hint)
            )


def _nodes_for(target: Target, context: Context) -> tuple[Node, ...]:
    """Returns the nodes that an edge may name in order to lead to this target."""
    if isinstance(target, Node):
        return (target,)
    if target is PathEnd.AFTER_LOOP:
        return context.after_loop or ()
    return context.next_nodes
