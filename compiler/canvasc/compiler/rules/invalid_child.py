"""A child or a parent is not a node, or is given to a node that cannot hold others.

Only `sequential`, `parallel`, `loop`, `map`, `hub`, `workforce` and `condition` nodes
have children. A model's `subAgents` must be nodes too.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import LocatedName, Node
from ..cfg.topology import CAN_HAVE_CHILDREN
from ..diagnostics import Code, Diagnostic, JsonPath, Location, code_span
from ..nodes.llm import LlmConfig
from .rule import Rule, make_canvas, make_llm, make_node

_USE_CONTAINER = "put the nodes in a `sequential` or `parallel` container"


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.canvas.nodes:
        yield from _check_children(node, analysis)
        if isinstance(node.config, LlmConfig):
            yield from _check_sub_agents(node, node.config, analysis)
        if node.parent:
            yield from _check_parent(node.parent, analysis)


def _check_children(node: Node, analysis: Analysis) -> Iterator[Diagnostic]:
    if node.children and node.type not in CAN_HAVE_CHILDREN:
        message = f"{node.title} is of type `{node.type}`, which has no children"
        hint = _USE_CONTAINER
        if node.type == "llm":
            hint += ", or in `config.subAgents` for a handoff"
        yield _error(message, node.children[0].path, hint)
    for id_, path in node.children:
        if id_ not in analysis.topology.nodes:
            message = f"the child {code_span(id_)} of {node.title} is not a node"
            yield _error(message, path, analysis.hint_for_id(id_))


def _check_sub_agents(
    node: Node, config: LlmConfig, analysis: Analysis
) -> Iterator[Diagnostic]:
    for index, id_ in enumerate(config.sub_agents):
        if id_ not in analysis.topology.nodes:
            message = f"the sub-agent {code_span(id_)} of {node.title} is not a node"
            path = node.field("subAgents", index)
            yield _error(message, path, analysis.hint_for_id(id_))


def _check_parent(parent_id: LocatedName, analysis: Analysis) -> Iterator[Diagnostic]:
    id_, path = parent_id
    parent = analysis.topology.nodes.get(id_)
    if not parent:
        message = f"the parent {code_span(id_)} is not a node"
        yield _error(message, path, analysis.hint_for_id(id_))
    elif parent.type not in CAN_HAVE_CHILDREN:
        message = f"{parent.title} is of type `{parent.type}`, which has no children"
        yield _error(message, path, _USE_CONTAINER)


def _error(message: str, path: JsonPath, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_CHILD, message, Location(path), hint)


RULE = Rule(
    Code.INVALID_CHILD,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "reply", "gone"), make_llm("reply", "Be brief.")
    ),
    fix=(', "gone"', ""),
    check=check,
)
