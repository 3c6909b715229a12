"""Orders the children of a container that are given only by their `parentId`.

An editor such as React Flow records which container a node is drawn in, but no order. The
order comes from the edges. People draw those from leaf to leaf, across the borders of
containers, so each edge is first lifted to the two siblings that contain its ends. With
`a` and `inner[b]` drawn in `outer`, the edge `a -> b` puts `a` before `inner`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from ..canvas.model import UNORDERED, Edge, Node
from ..limits import MAX_DEPTH


class SiblingEdge(NamedTuple):
    """This is an edge, lifted to the two children of one container that hold its ends."""

    source: Node
    target: Node
    is_branch: bool


@dataclass
class ContainerEdges:
    """These are the edges that bear on the order of one container's children."""

    between_children: list[SiblingEdge] = field(default_factory=list)
    # An edge leads to these children from the container itself, or from outside it.
    entries: list[Node] = field(default_factory=list)


def edges_by_container(
    edges: list[Edge], nodes: Mapping[str, Node], parents: Mapping[Node, Node]
) -> dict[Node, ContainerEdges]:
    """Lifts each edge to the innermost container that holds both of its ends."""
    forward = [edge for edge in edges if edge.type != "loop"]
    branching_ids = {edge.source for edge in forward if edge.condition}
    found: dict[Node, ContainerEdges] = defaultdict(ContainerEdges)
    for edge in forward:
        source = nodes[edge.source]
        has_branches = source.type == "condition" or source.id in branching_ids
        around_source = dict(_ancestors(source, parents))
        for container, child in _ancestors(nodes[edge.target], parents):
            sibling = around_source.get(container)
            if not sibling:
                found[container].entries.append(child)
                continue
            if sibling is not child:
                lifted = SiblingEdge(sibling, child, has_branches and sibling is source)
                found[container].between_children.append(lifted)
            break
    return found


def order_children(
    container: Node, drawn: list[Node], edges: ContainerEdges
) -> list[Node]:
    """Returns those of the drawn nodes that are the container's children, in order.

    A node that only branches lead to is not a child, because it runs as part of a branch.
    """
    successors: dict[Node, list[Node]] = {node: [] for node in drawn}
    plain_successors: dict[Node, list[Node]] = {node: [] for node in drawn}
    for source, target, is_branch in edges.between_children:
        if source in successors and target in successors:
            successors[source].append(target)
            if not is_branch:
                plain_successors[source].append(target)
    # Where edges leave the order open, entries come first and the file decides the rest.
    entries = [node for node in edges.entries if node in successors]
    by_priority = list(dict.fromkeys([*entries, *drawn]))

    entered = {target for targets in successors.values() for target in targets}
    sources = [node for node in by_priority if node not in entered]
    reached: set[Node] = set()
    children: set[Node] = set()
    # A loop that is drawn as a full circle has no source, so priority picks its start.
    for start in [*sources, *by_priority]:
        if start not in reached:
            _mark_reachable(start, successors, reached)
            _mark_reachable(start, plain_successors, children)
    in_order = _topological_order(by_priority, successors)
    order = [node for node in in_order if node in children]
    if container.type in ("condition", *UNORDERED) or _fans_out(order, edges):
        # Only the sources are children then. The builder follows the edges from each.
        return [node for node in sources if node in children] or order[:1]
    return order


def _fans_out(order: list[Node], edges: ContainerEdges) -> bool:
    """Returns whether an edge makes a child run beside the one before it, not after it."""
    lifted = edges.between_children
    linked = {(edge.source, edge.target) for edge in lifted}
    not_chained = {
        after for before, after in pairwise(order) if (before, after) not in linked
    }
    position = {node: index for index, node in enumerate(order)}
    branching = {edge.source for edge in lifted if edge.is_branch}
    return any(
        target in not_chained
        and position.get(source, len(order)) < position[target]
        and order[position[target] - 1] not in branching
        for source, target, _ in lifted
    )


def _ancestors(node: Node, parents: Mapping[Node, Node]) -> Iterator[tuple[Node, Node]]:
    """Yields each container around the node, with the child of it that holds the node."""
    # Cycles of parents have not been cut yet, so the walk needs a bound.
    for _ in range(MAX_DEPTH + 1):
        parent = parents.get(node)
        if not parent:
            return
        yield parent, node
        node = parent


def _mark_reachable(
    start: Node, successors: dict[Node, list[Node]], marked: set[Node]
) -> None:
    stack = [start]
    while stack:
        node = stack.pop()
        if node not in marked:
            marked.add(node)
            stack += successors[node]


def _topological_order(
    by_priority: list[Node], successors: dict[Node, list[Node]]
) -> Iterable[Node]:
    """Sorts by Kahn's algorithm. Priority breaks ties, and says where to enter a cycle."""
    rank = {node: index for index, node in enumerate(by_priority)}
    in_degree = Counter(target for targets in successors.values() for target in targets)
    ready = [rank[node] for node in by_priority if not in_degree[node]]
    heapify(ready)
    order: dict[Node, None] = {}
    remaining = (node for node in by_priority if node not in order)
    while len(order) < len(by_priority):
        node = by_priority[heappop(ready)] if ready else next(remaining)
        order[node] = None
        for target in successors[node]:
            in_degree[target] -= 1
            if not in_degree[target] and target not in order:
                heappush(ready, rank[target])
    return order
