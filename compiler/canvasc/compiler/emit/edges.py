"""Writes a Workflow's `edges`, as chains and routes that read from top to bottom."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ..ir.module import Gate, Graph
from .layout import bracketed
from .literals import WIDTH, string

# A chain has so many columns, between its indentation and its brackets.
_CHAIN_WIDTH = WIDTH - len("        (),")

# This maps each route of a node to its targets. The route None is unconditional.
_Routes = dict[str | None, list[str]]


def edge_items(graph: Graph) -> Iterator[str]:
    """Yields tuples such as `(a, b, {"yes": c})`, which ADK reads as chains of edges."""
    joins = {
        node.names.variable
        for node in graph.children
        if isinstance(node, Gate) and node.kind == "JoinNode"
    }
    routes: dict[str, _Routes] = defaultdict(lambda: defaultdict(list))
    sources_of_join: dict[str, list[str]] = defaultdict(list)
    for source, route, target in graph.edges:
        if source and target.variable in joins:
            sources_of_join[target.variable].append(source.variable)
        else:
            start = source.variable if source else "START"
            routes[start][route].append(target.variable)
    in_degree = Counter[str](edge.target.variable for edge in graph.edges)
    order = ["START", *(node.names.variable for node in graph.children)]
    next_in_order = dict(pairwise(order))

    for start in order:
        chain = [start]
        if start in sources_of_join:
            chain.insert(0, _one_or_tuple(sources_of_join[start], depth=3))
        while chain[-1] in routes:
            source_name = chain[-1]
            link = _link(routes[source_name])
            is_full = len(", ".join([*chain, link])) > _CHAIN_WIDTH
            if is_full and source_name != start:
                break
            del routes[source_name]
            chain.append(link)
            # A chain goes on only through the very next node, and not where paths meet.
            if link != next_in_order.get(source_name) or in_degree[link] > 1:
                break
        if len(chain) > 1:
            yield bracketed("(", chain, ")", depth=2)


def _link(routes: _Routes) -> str:
    if None in routes:
        return _one_or_tuple(routes[None], depth=3)
    pairs = (
        _one_or_tuple(targets, depth=4, key=f"{string(str(route))}: ")
        for route, targets in routes.items()
    )
    return bracketed("{", pairs, "}", depth=3)


def _one_or_tuple(nodes: list[str], depth: int, key: str = "") -> str:
    if len(nodes) == 1:
        return key + nodes[0]
    return bracketed(f"{key}(", nodes, ")", depth)
