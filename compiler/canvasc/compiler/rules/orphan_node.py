"""No child or edge leads from the root to a node, so it would never run.

A `start` node that only points at what runs first is not an orphan.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import UNORDERED, Node
from ..cfg.topology import Topology
from ..diagnostics import Code, Diagnostic
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    topology, root = analysis.topology, analysis.topology.root
    if not root or len(analysis.nodes_in_tree - {None}) == len(topology.nodes):
        return
    reached = set()
    pending = [root, *filter(None, analysis.nodes_in_tree)]
    while pending:
        node = pending.pop()
        if node not in reached:
            reached.add(node)
            pending += _successors(node, topology)
    entry_ids = _entry_ids(root, topology)
    for node in topology.nodes.values():
        if node in reached:
            continue
        targets = {edge.target for edge in topology.outgoing(node)}
        if node.type == "start" and targets and targets <= entry_ids:
            continue
        message = f"{node.title} cannot be reached from the root, {root.title}"
        hint = "add it to a container's `children`, draw an edge to it, or remove it"
        yield Diagnostic(Code.ORPHAN_NODE, message, node.location, hint)


def _entry_ids(root: Node, topology: Topology) -> set[str]:
    """Returns the ids of the root, and of the nodes inside it that run first."""
    ids, pending = set(), [root]
    while pending:
        node = pending.pop()
        if node.id not in ids:
            ids.add(node.id)
            children = [child.node for child in topology.children(node)]
            pending += children if node.type in UNORDERED else children[:1]
    return ids


def _successors(node: Node, topology: Topology) -> list[Node]:
    """Returns the node's children, edge targets, sub-agents and tools."""
    ids = [child.name for child in node.children]
    ids += [edge.target for edge in topology.outgoing(node)]
    nodes = [topology.nodes[id_] for id_ in ids if id_ in topology.nodes]
    inner = (
        *topology.children(node),
        *topology.sub_agents(node),
        *topology.agent_tools(node),
    )
    return nodes + [child.node for child in inner]


RULE = Rule(
    Code.ORPHAN_NODE,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "draft"),
        make_llm("draft", "Draft."),
        make_llm("polish", "Polish."),
    ),
    fix=('["draft"]', '["draft", "polish"]'),
    check=check,
)
