"""The children of a container that are given by `parentId`, in their edges' order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from ..canvas.model import UNORDERED, Edge, Node
from ..limits import MAX_DEPTH


class Arrow(NamedTuple):
    """An edge as a container sees it: between the two children that hold its ends."""

    source: Node
    target: Node
    edge: Edge
    is_branch: bool


@dataclass
class Drawing:
    arrows: list[Arrow] = field(default_factory=list)
    # The children that an edge leads to from the container itself, or from outside it.
    entries: list[Node] = field(default_factory=list)


def drawings(
    edges: list[Edge], nodes: Mapping[str, Node], parents: Mapping[Node, Node]
) -> dict[Node, Drawing]:
    """People draw edges from leaf to leaf, across the borders of containers."""
    branching = {
        edge.source for edge in edges if edge.condition and edge.type != "loop"
    }
    found: dict[Node, Drawing] = defaultdict(Drawing)
    for edge in (edge for edge in edges if edge.type != "loop"):
        source = nodes[edge.source]
        holders = dict(_way_up(source, parents))
        for container, child in _way_up(nodes[edge.target], parents):
            if sibling := holders.get(container):
                branches = source.type == "condition" or source.id in branching
                if sibling is not child:
                    arrow = Arrow(sibling, child, edge, branches and sibling is source)
                    found[container].arrows.append(arrow)
                break
            found[container].entries.append(child)
    return found


def drawn_order(container: Node, inside: list[Node], drawing: Drawing) -> list[Node]:
    """Nodes that only branches lead to are not children: they belong to the branch."""
    every: dict[Node, list[Node]] = {node: [] for node in inside}
    plain: dict[Node, list[Node]] = {node: [] for node in inside}
    for source, target, _, is_branch in drawing.arrows:
        if source in every and target in every:
            every[source].append(target)
            plain[source] += [] if is_branch else [target]
    ties = list(dict.fromkeys([*(n for n in drawing.entries if n in every), *inside]))

    entered = {target for targets in every.values() for target in targets}
    reached: set[Node] = set()
    children: set[Node] = set()
    # A loop may be drawn as a full circle, in which case `ties` says where it starts.
    for head in [*(node for node in ties if node not in entered), *ties]:
        if head not in reached:
            _spread(head, every, reached)
            _spread(head, plain, children)
    order = [node for node in _sorted(ties, every) if node in children]
    if container.type in ("condition", *UNORDERED) or _fans_out(order, drawing):
        # What edges lead to is then a flow, in the place of the child that it starts at.
        return [
            node for node in ties if node in children and node not in entered
        ] or order[:1]
    return order


def _fans_out(order: list[Node], drawing: Drawing) -> bool:
    """Whether an edge has a child run beside the one before it, and not after it."""
    linked = {(arrow.source, arrow.target) for arrow in drawing.arrows}
    unlinked = {
        after for before, after in pairwise(order) if (before, after) not in linked
    }
    region = {node: index for index, node in enumerate(order)}
    branching = {arrow.source for arrow in drawing.arrows if arrow.is_branch}
    return any(
        target in unlinked
        and region.get(source, len(order)) < region[target]
        and order[region[target] - 1] not in branching
        for source, target, _, _ in drawing.arrows
    )


def _way_up(node: Node, parents: Mapping[Node, Node]) -> Iterable[tuple[Node, Node]]:
    """Each container around a node, with its child that holds the node."""
    for _ in range(MAX_DEPTH + 1):
        if not (parent := parents.get(node)):
            return
        yield parent, node
        node = parent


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
