"""No child or edge leads from the root to a node, so it would never run.

A `start` marker that only points at what runs first is not an orphan.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import UNORDERED, Node
from ..cfg.topology import Topology
from ..diagnostics import Code, Diagnostic
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    topology, root = analysis.topology, analysis.topology.root
    if not root or len(analysis.nodes_in_tree - {None}) == len(topology.nodes):
        return
    reached, waiting = set(), [root, *filter(None, analysis.nodes_in_tree)]
    while waiting:
        if (one := waiting.pop()) not in reached:
            reached.add(one)
            waiting += _next_to(one, topology)
    first = _first_ids(root, topology)
    for one in topology.nodes.values():
        targets = {edge.target for edge in topology.outgoing(one)}
        if one not in reached and not (
            one.type == "start" and set() < targets <= first
        ):
            message = f"{one.title} cannot be reached from the root, {root.title}"
            hint = (
                "add it to a container's `children`, draw an edge to it, or remove it"
            )
            yield Diagnostic(Code.ORPHAN_NODE, message, one.location, hint)


def _first_ids(root: Node, topology: Topology) -> set[str]:
    """The root, and the nodes inside it that run first."""
    ids, waiting = set(), [root]
    while waiting:
        if (one := waiting.pop()).id not in ids:
            ids.add(one.id)
            children = [child.node for child in topology.children(one)]
            waiting += children if one.type in UNORDERED else children[:1]
    return ids


def _next_to(one: Node, topology: Topology) -> list[Node]:
    ids = [child.name for child in one.children]
    ids += [edge.target for edge in topology.outgoing(one)]
    nodes = [topology.nodes[id_] for id_ in ids if id_ in topology.nodes]
    inner = (
        *topology.children(one),
        *topology.sub_agents(one),
        *topology.agent_tools(one),
    )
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
