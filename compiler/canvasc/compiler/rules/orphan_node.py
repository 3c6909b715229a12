"""No child or edge leads from the root to a node, so it would never run.

A `start` marker that only points at what runs first is not an orphan.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import UNORDERED, Node
from ..cfg.wiring import Wiring
from ..diagnostics import Code, Diagnostic
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    wiring, root = analysis.wiring, analysis.wiring.root
    if not root or len(analysis.placed - {None}) == len(wiring.nodes):
        return
    reached, waiting = set(), [root, *filter(None, analysis.placed)]
    while waiting:
        if (one := waiting.pop()) not in reached:
            reached.add(one)
            waiting += _next_to(one, wiring)
    first = _first_ids(root, wiring)
    for one in wiring.nodes.values():
        targets = {edge.target for edge in wiring.outgoing(one)}
        if one not in reached and not (
            one.type == "start" and set() < targets <= first
        ):
            message = f"{one.title} cannot be reached from the root, {root.title}"
            hint = (
                "add it to a container's `children`, draw an edge to it, or remove it"
            )
            yield Diagnostic(Code.ORPHAN_NODE, message, one.location, hint)


def _first_ids(root: Node, wiring: Wiring) -> set[str]:
    """The root, and the nodes inside it that run first."""
    ids, waiting = set(), [root]
    while waiting:
        if (one := waiting.pop()).id not in ids:
            ids.add(one.id)
            children = [child.node for child in wiring.children(one)]
            waiting += children if one.type in UNORDERED else children[:1]
    return ids


def _next_to(one: Node, wiring: Wiring) -> list[Node]:
    ids = [child.name for child in one.children]
    ids += [edge.target for edge in wiring.outgoing(one)]
    nodes = [wiring.nodes[id_] for id_ in ids if id_ in wiring.nodes]
    inner = (*wiring.children(one), *wiring.sub_agents(one), *wiring.helpers(one))
    return nodes + [child.node for child in inner]


RULE = Rule(
    Code.ORPHAN_NODE,
    __doc__,
    example=canvas(
        node("main", "sequential", "draft"),
        llm("draft", "Draft."),
        llm("polish", "Polish."),
    ),
    fix=('["draft"]', '["draft", "polish"]'),
    check=check,
)
