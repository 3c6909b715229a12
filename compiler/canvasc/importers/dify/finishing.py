"""Works out in which order the nodes of parallel paths finish, if each takes equally long.

Dify joins answers and merges ends as they finish, and a canvas in the order of its edges. With
its edges in this order, a "Please wait" still comes before the result that is made beside it.
"""

from collections import Counter
from collections.abc import Mapping

from .app import Node

# For each node of one body, this has the targets of all its edges, in the file's order.
Successors = Mapping[Node, list[Node]]


def finishing_order(start: Node, successors: Successors) -> list[Node]:
    """Dify's scheduler has one queue, which a node joins when its last edge is settled."""
    waiting = Counter(target for targets in successors.values() for target in targets)
    order = [start]
    for node in order:
        for target in successors[node]:
            waiting[target] -= 1
            if not waiting[target]:
                order.append(target)
    return order


def first_answers(start: Node, successors: Successors) -> dict[Node, int]:
    """Returns, for each node, the place in that order of the first answer at or after it."""
    order = finishing_order(start, successors)
    places: dict[Node, int] = {}
    for place, node in reversed(list(enumerate(order))):
        later = min((places[target] for target in successors[node]), default=len(order))
        places[node] = place if node.type == "answer" else later
    return places
