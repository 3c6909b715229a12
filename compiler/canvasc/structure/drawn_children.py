"""The children of a container that are given by `parentId`, in their edges' order."""

from collections import Counter
from collections.abc import Callable, Iterable
from heapq import heapify, heappop, heappush

from ..canvas.model import Edge, Node


def drawn_order(
    container: Node, inside: list[Node], outgoing: Callable[[Node], list[Edge]]
) -> list[Node]:
    """Nodes that only branches lead to are not children: they belong to the branch."""
    by_id = {node.id: node for node in inside}
    pointed_at = [by_id[e.target] for e in outgoing(container) if e.target in by_id]
    ties = list(dict.fromkeys([*pointed_at, *inside]))
    every: dict[Node, list[Node]] = {}
    plain: dict[Node, list[Node]] = {}
    for node in ties:
        edges = [edge for edge in outgoing(node) if edge.type != "loop"]
        every[node] = [by_id[edge.target] for edge in edges if edge.target in by_id]
        branches = node.type == "condition" or any(edge.condition for edge in edges)
        plain[node] = [] if branches else every[node]

    entered = {target for targets in every.values() for target in targets}
    reached: set[Node] = set()
    children: set[Node] = set()
    # A loop may be drawn as a full circle, in which case `ties` says where it starts.
    for head in [*(node for node in ties if node not in entered), *ties]:
        if head not in reached:
            _spread(head, every, reached)
            _spread(head, plain, children)
    if container.type == "condition":
        return [node for node in ties if node in children and node not in entered]
    return [node for node in _sorted(ties, every) if node in children]


def _spread(start: Node, successors: dict[Node, list[Node]], seen: set[Node]) -> None:
    waiting = [start]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += successors[node]


def _sorted(ties: list[Node], successors: dict[Node, list[Node]]) -> Iterable[Node]:
    """A topological order. A cycle is entered at the first of its nodes in `ties`."""
    rank = {node: index for index, node in enumerate(ties)}
    waits = Counter(target for targets in successors.values() for target in targets)
    ready = [rank[node] for node in ties if not waits[node]]
    heapify(ready)
    order: dict[Node, None] = {}
    left = (node for node in ties if node not in order)
    while len(order) < len(ties):
        node = ties[heappop(ready)] if ready else next(left)
        order[node] = None
        for target in successors[node]:
            waits[target] -= 1
            if not waits[target] and target not in order:
                heappush(ready, rank[target])
    return order
