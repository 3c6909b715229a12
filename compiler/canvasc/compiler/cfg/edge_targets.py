"""Resolves where an edge leads, which depends on the region that its source runs in.

In `loop[a, b]` followed by `c`, an edge from `a` to `b` only says "go on", and a branch
from `a` to `c` says "leave the loop". An edge to a node that is in no container makes
that node run next. An edge that fits none of these is left for `edge_conflicts`.
"""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple

from ..canvas.model import REPEATING, UNORDERED, Edge, Node
from ..limits import MAX_DEPTH
from .branches import Branching
from .topology import Topology


class PathEnd(IntEnum):
    """These are the ways in which a path of edges can end. A lower one skips less."""

    # The path goes on with whatever comes next in its container.
    FALL_THROUGH = 0
    # A plain edge leads to the node after the loop. It exits only if a branch led to it.
    AFTER_LOOP = 1
    # A branch leads straight to the node after the loop.
    BREAK = 2
    # The path stops at an `end` or an `exit`.
    EXIT = 3


Target = Node | PathEnd


class Context(NamedTuple):
    """This describes what surrounds a region that is being built."""

    # An edge to one of these nodes means "go on".
    next_nodes: tuple[Node, ...] = ()
    # An edge to one of these means "leave the loop". It is None outside a loop.
    after_loop: tuple[Node, ...] | None = None
    depth: int = 0
    # It is true if the container ends with this region. An edge that leads from the
    # region out of the container then counts as the container's edge.
    is_last: bool = False


class EdgeResolver:
    """This resolves edges, given the regions that the builder is inside."""

    def __init__(
        self, topology: Topology, branchings: Mapping[Node, Branching]
    ) -> None:
        self.topology, self.branchings = topology, branchings
        # These containers enclose the region that is being built, the outermost first.
        self.open_containers: list[Node] = []
        self._claimed: set[Node] = set()

    @contextmanager
    def claiming(self, nodes: Iterable[Node]) -> Iterator[None]:
        """Reserves the nodes of a flow, so that no flow nested in it runs them again."""
        added = set(nodes) - self._claimed
        self._claimed |= added
        yield
        self._claimed -= added

    def resolve(
        self,
        target: Node,
        context: Context,
        *,
        is_branch: bool,
        siblings: Container[Node] = (),
    ) -> Target | None:
        """Returns where an edge to `target` leads, or None if it cannot lead there.

        An edge to a container's first child is an edge to the container. An edge may also
        lead to any of `siblings`, although they are a container's children.
        """
        # The list grows during the loop, by each container that the edge enters.
        entered = [target]
        for node in entered:
            if node in context.next_nodes:
                return PathEnd.FALL_THROUGH
            if node in siblings:
                return node
            if node in (context.after_loop or ()):
                return PathEnd.AFTER_LOOP
            entered += [
                container
                for container in self.topology.containers_of(node)
                if self._enters(container, node, is_branch)
                and container not in self.open_containers
                and container not in entered
            ]
        if target.type == "end" and target not in self.branchings:
            return target
        for node in entered:
            if not self.topology.containers_of(node) and node not in self._claimed:
                return node
        return None

    def edges_leaving(self, node: Node) -> list[Edge]:
        """Returns the edges that lead on from a node, apart from its branches.

        A container's edges include those that leave it from the children it ends with.
        """
        topology = self.topology
        edges: list[Edge] = []
        level = [node]
        for _ in range(MAX_DEPTH + 1):
            last_children: dict[Node, None] = {}
            for source in level:
                outgoing = topology.outgoing(source)
                if source in self.branchings:
                    edges += (edge for edge in outgoing if edge.type == "loop")
                    continue
                edges += outgoing
                children = topology.children(source)
                if source.type not in UNORDERED:
                    children = children[-1:]
                last_children.update((child.node, None) for child in children)
            if not last_children:
                break
            level = list(last_children)
        return [edge for edge in edges if self._leads_out_of(node, edge)]

    def _leads_out_of(self, node: Node, edge: Edge) -> bool:
        if node.type in REPEATING and edge.target == node.id and edge.source != node.id:
            # An edge from inside a loop to the loop itself only pictures the next round.
            return False
        return not self.topology.holds(node, self.topology.nodes[edge.target])

    def _enters(self, container: Node, child: Node, is_branch: bool) -> bool:
        """Returns whether an edge to the child counts as an edge to its container."""
        if container.type in UNORDERED:
            return not is_branch
        return self.topology.children(container)[0].node is child
