"""What an edge means where its source is placed."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from ..canvas.model import REPEATING, UNORDERED, Edge, Node
from ..limits import MAX_DEPTH
from .branches import Branching
from .post_dominators import Target, Way
from .topology import Topology


class Setting(NamedTuple):
    """What is around a place."""

    # The nodes that an edge may name to say "go on".
    followers: tuple[Node, ...] = ()
    # The same for "leave the loop". None outside a loop.
    after_loop: tuple[Node, ...] | None = None
    depth: int = 0
    # Whether the place is the last of its container, whose edges its own then are.
    is_tail: bool = False


class Resolver:
    def __init__(
        self, topology: Topology, branchings: Mapping[Node, Branching]
    ) -> None:
        self._topology, self._branchings = topology, branchings
        # The nodes of the regions around the one that is being placed.
        self.outer: set[Node] = set()
        # The containers around it.
        self.open: list[Node] = []

    def resolve(
        self,
        target: Node,
        setting: Setting,
        is_branch: bool,
        among: Container[Node] = (),
    ) -> Target | None:
        """An edge to a container's first child is an edge to the container."""
        entered = [target]
        for inner in entered:
            if inner in setting.followers:
                return Way.ON
            if inner in among:
                return inner
            if inner in (setting.after_loop or ()):
                return Way.AFTER_LOOP
            entered += [
                outer
                for outer in self._topology.containers_of(inner)
                if self._starts(inner, outer, is_branch)
                and outer not in self.open
                and outer not in entered
            ]
        if target.type == "end" and target not in self._branchings:
            return target
        free = (
            n
            for n in entered
            if not (self._topology.containers_of(n) or n in self.outer)
        )
        return next(free, None)

    def leaving(self, node: Node) -> list[Edge]:
        """The edges out of a node and out of the children that it ends with, but branches."""
        edges: list[Edge] = []
        level = [node]
        for _ in range(MAX_DEPTH + 1):
            inner: dict[Node, None] = {}
            for one in level:
                branches = one in self._branchings
                edges += (
                    e
                    for e in self._topology.outgoing(one)
                    if e.type == "loop" or not branches
                )
                children = [] if branches else self._topology.children(one)
                tail = children if one.type in UNORDERED else children[-1:]
                inner.update((child.node, None) for child in tail)
            if not (level := list(inner)):
                break
        nodes = self._topology.nodes
        return [
            edge
            for edge in edges
            if not self._topology.holds(node, nodes[edge.target])
            # From inside a loop, an edge to the loop only draws its next round.
            and not (node.type in REPEATING and edge.target == node.id != edge.source)
        ]

    def _starts(self, node: Node, container: Node, is_branch: bool) -> bool:
        if container.type in UNORDERED:
            return not is_branch
        return self._topology.children(container)[0].node is node


class Around:
    """The surroundings of a sketch that starts at `members`, each with its setting."""

    def __init__(
        self,
        resolver: Resolver,
        topology: Topology,
        members: Sequence[Node],
        settings: Sequence[Setting],
    ) -> None:
        self._resolver, self._topology = resolver, topology
        self._members, self._settings, self._among = members, settings, set(members)

    def edges_of(self, node: Node, owner: int) -> list[Edge]:
        if node is not self._members[owner]:
            # A container's child that a condition also lists has its edges elsewhere.
            return (
                []
                if self._topology.containers_of(node)
                else self._resolver.leaving(node)
            )
        edges, nodes = self._resolver.leaving(node), self._topology.nodes
        if not self._settings[owner].is_tail:
            return edges
        return [
            e
            for e in edges
            if self._topology.holds(self._resolver.open[-1], nodes[e.target])
        ]

    def resolve(self, target: Node, owner: int, is_branch: bool) -> Target | None:
        setting = self._settings[owner]
        if owner + 1 < len(self._members):
            setting = setting._replace(followers=())
        return self._resolver.resolve(target, setting, is_branch, self._among)
