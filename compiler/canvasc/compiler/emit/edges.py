"""A Workflow's `edges`, as chains and routes that read from top to bottom."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ..ir.module import Gate, Graph, PythonName
from .literals import string

# A chain that is longer than this is not added to.
_ROOM = 40


def edge_items(chart: Graph) -> Iterator[str]:
    joins = {
        n.names for n in chart.children if isinstance(n, Gate) and n.kind == "JoinNode"
    }
    routes: dict[str, dict[str | None, list[str]]] = defaultdict(
        lambda: defaultdict(list)
    )
    joined: dict[str, list[str]] = defaultdict(list)
    for source, route, target in chart.edges:
        if source and target in joins:
            joined[target.variable].append(source.variable)
        else:
            routes[source.variable if source else "START"][route].append(
                target.variable
            )
    entered = Counter(wire.target.variable for wire in chart.edges)
    order = ["START", *(node.names.variable for node in chart.children)]
    following = dict(pairwise(order))
    for start in order:
        chain = [_one_or_all(joined[start]), start] if start in joined else [start]
        while leaving := routes.pop(chain[-1], None):
            if None in leaving:
                chain.append(_one_or_all(leaving[None]))
            else:
                pairs = (
                    f"{string(str(r))}: {_one_or_all(to)}" for r, to in leaving.items()
                )
                chain.append(f"{{{', '.join(pairs)}}}")
            if len(", ".join(chain)) > _ROOM:
                break
            # A chain goes on only through the very next node, and not where paths meet.
            if (
                chain[-1] != following.get(chain[-2])
                or entered[PythonName(chain[-1])] > 1
            ):
                break
        if chain[1:]:
            yield f"({', '.join(chain)})"


def _one_or_all(targets: list[str]) -> str:
    return f"({', '.join(targets)})" if targets[1:] else targets[0]
