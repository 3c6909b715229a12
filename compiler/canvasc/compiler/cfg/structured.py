"""Finds where branches meet again, in a flow that has no cycles and no parallel paths.

Such a flow can be written as nested choices. The branches of a choice meet at its
immediate post-dominator, which is the first node that all of them pass. With the edges
`check -> yes -> done` and `check -> no -> done`, that node is `done`: the arms of the
choice run up to it, and it follows the choice.

A branch that exits does not count, because the others would then never meet. Of a
choice's branches, only those with the lowest `PathEnd` have to pass the join.
"""

from ..canvas.model import Edge, Node
from .branches import Branch
from .edge_targets import Context, EdgeResolver, PathEnd, Target
from .regions import Leaf, always_exits, exit_scope


class StructuredFlow:
    """This has the nodes that edges lead to from `start`, with their post-dominators."""

    def __init__(self, start: Node, context: Context, resolver: EdgeResolver) -> None:
        self._start, self._context = start, context
        self._resolver, self._topology = resolver, resolver.topology
        # A node with branches has a successor for each, and any other node has one.
        self.successors: dict[Node, list[Target]] = {}
        self.post_dominator: dict[Node, Target] = {}
        self.used_edges: set[Edge] = set()
        # These are branches that cannot lead to their target from here.
        self.unresolved_edges: set[Edge] = set()
        # The post-dominators form a tree under each PathEnd. These two give each node's
        # depth in its tree, and that tree's root.
        self._depth: dict[Target, int] = dict.fromkeys(PathEnd, 0)
        self._end: dict[Target, PathEnd] = {end: end for end in PathEnd}
        # This is the search's path from `start`, with each node's unvisited successors.
        self._path: dict[Node, list[Target]] = {start: []}
        self._search()

    def first_shared_node(self) -> Node | None:
        """Returns a node that several branches lead to before their join, if there is one.

        Nested choices need a copy of such a node in each of those branches.
        """
        seen: set[Node] = set()
        stack: list[tuple[Target, Target]] = [(self._start, PathEnd.AFTER_LOOP)]
        while stack:
            node, stop = stack.pop()
            if not isinstance(node, Node) or node is stop:
                continue
            if node in seen:
                return node
            seen.add(node)
            join = self.post_dominator[node]
            stack.append((join, stop))
            stack += ((target, join) for target in dict.fromkeys(self.successors[node]))
        return None

    def _search(self) -> None:
        """Searches depth first. It does not recurse, as a chain may be thousands long."""
        path = self._path
        while path:
            node = next(reversed(path))
            if node not in self.successors:
                self.successors[node] = self._find_successors(node)
                path[node] = self.successors[node][::-1]
            if not path[node]:
                path.popitem()
                self._set_post_dominator(node)
                continue
            successor = path[node].pop()
            if isinstance(successor, Node) and successor not in self.successors:
                path[successor] = []

    def _set_post_dominator(self, node: Node) -> None:
        """Adds a node to the trees, which must have all of its successors already."""
        successors = self.successors[node]
        end = min(self._end[target] for target in successors)
        join, *others = (target for target in successors if self._end[target] == end)
        for other in others:
            join = self._common_ancestor(join, other)
        # A node that a condition lists as its child stays inside the choice.
        children = {child.node for child in self._topology.children(node)}
        while isinstance(join, Node) and join in children:
            join = self.post_dominator[join]
        self.post_dominator[node] = join
        self._depth[node] = self._depth[join] + 1
        self._end[node] = end

    def _common_ancestor(self, deeper: Target, other: Target) -> Target:
        while deeper is not other:
            if self._depth[deeper] < self._depth[other]:
                deeper, other = other, deeper
            assert isinstance(deeper, Node)
            deeper = self.post_dominator[deeper]
        return deeper

    def _find_successors(self, node: Node) -> list[Target]:
        if branching := self._resolver.branchings.get(node):
            targets = [self._branch_target(branch) for branch in branching.branches]
            return targets or [PathEnd.FALL_THROUGH]
        if always_exits(node):
            return [PathEnd.EXIT]
        if self._topology.containers_of(node):
            return [PathEnd.FALL_THROUGH]
        return [self._plain_successor(node)]

    def _plain_successor(self, node: Node) -> Target:
        """Returns where a node's plain edges lead. A node wins over a PathEnd."""
        targets: dict[Edge, Target] = {}
        for edge in self._resolver.edges_leaving(node):
            if edge.type == "loop":
                continue
            named = self._topology.nodes[edge.target]
            target = self._resolver.resolve(named, self._context, is_branch=False)
            if target is not None and target not in self._path:
                targets[edge] = target
        nodes = [target for target in targets.values() if isinstance(target, Node)]
        successor = [*nodes, *targets.values(), PathEnd.FALL_THROUGH][0]
        for edge, target in targets.items():
            if target in (successor, PathEnd.FALL_THROUGH):
                self.used_edges.add(edge)
        if successor is PathEnd.AFTER_LOOP and exit_scope(Leaf(node, in_loop=True)):
            # The node decides for itself whether to exit. The edge only shows where to.
            return PathEnd.FALL_THROUGH
        return successor

    def _branch_target(self, branch: Branch) -> Target:
        if not branch.target:
            return PathEnd.FALL_THROUGH
        if not branch.edge and branch.target not in self._path:
            return branch.target
        target = self._resolver.resolve(branch.target, self._context, is_branch=True)
        if target is None or target in self._path:
            if branch.edge:
                self.unresolved_edges.add(branch.edge)
            return PathEnd.FALL_THROUGH
        if branch.edge:
            self.used_edges.add(branch.edge)
        return PathEnd.BREAK if target is PathEnd.AFTER_LOOP else target
