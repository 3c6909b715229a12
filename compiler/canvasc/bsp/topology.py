"""Works out the canvas order of a graph's nodes, and the joins that lie ahead of each.

A node that several edges lead to is a join. It runs when it has been reached and nothing
that is still under way can reach it, so it runs once however long each path is, and
whichever paths were skipped. Going round a loop does not count as reaching what is inside
that loop, which belongs to the next round; it does count for what comes after the loop.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from .nodes import GraphError, Node


def arrange(nodes: Sequence[Node]) -> None:
    """Sets `rank`, `is_join` and `joins_ahead` on all nodes. The first is the start."""
    order = list(_postorder(nodes))[::-1]
    for rank, node in enumerate(order):
        node.rank = rank
    if all(node.decide or len(node.successors) < 2 for node in order):
        return

    sources: dict[Node, list[Node]] = defaultdict(list)
    for node in order:
        for successor in node.successors:
            sources[successor].append(node)
    ahead = {node: [s for s in node.successors if s.rank > node.rank] for node in order}
    for node in order:
        node.is_join = sum(source.rank < node.rank for source in sources[node]) > 1
        if tails := [source for source in sources[node] if source.rank >= node.rank]:
            # Outer loops come first, so their exits are known to those inside them.
            body = _loop_body(node, tails, sources)
            exits = [s for member in body for s in ahead[member] if s not in body]
            for tail in tails:
                ahead[tail] = list(dict.fromkeys(ahead[tail] + exits))
    try:
        for node in TopologicalSorter(ahead).static_order():
            node.joins_ahead = _first_joins(ahead[node])
    except CycleError as error:
        names = ", ".join(sorted({repr(node.name) for node in error.args[1]}))
        message = f"a cycle through {names} is entered at more than one node"
        raise GraphError(f"{message}, so its parallel paths have no rounds") from None


def _postorder(nodes: Sequence[Node]) -> Iterator[Node]:
    """Yields the nodes in postorder, taking each node's last edge first.

    Reversed, that is a topological order which keeps the order of the edges.
    """
    seen: set[Node] = set()
    for root in nodes:
        trail = [] if root in seen else [(root, reversed(root.successors))]
        seen.add(root)
        while trail:
            successors = trail[-1][1]
            if successor := next((s for s in successors if s not in seen), None):
                seen.add(successor)
                trail.append((successor, reversed(successor.successors)))
            else:
                yield trail.pop()[0]


def _loop_body(
    head: Node, tails: list[Node], sources: dict[Node, list[Node]]
) -> dict[Node, None]:
    """Returns the nodes of a loop, which are those between its head and its back edges."""
    body, waiting = {head: None}, list(tails)
    while waiting:
        node = waiting.pop()
        if node not in body and node.rank > head.rank:
            body[node] = None
            waiting += sources[node]
    return body


def _first_joins(successors: list[Node]) -> tuple[Node, ...]:
    """Returns the first join on each path that starts at one of these nodes."""
    if len(successors) == 1 and not successors[0].is_join:
        # Returning the same object tells the scheduler that this edge changes nothing.
        return successors[0].joins_ahead
    found = ((node,) if node.is_join else node.joins_ahead for node in successors)
    return tuple(dict.fromkeys(join for joins in found for join in joins))
