"""A child or a parent is not a node, or is given to a node that cannot hold others.

Only `sequential`, `parallel`, `loop`, `map`, `hub`, `workforce` and `condition` nodes
have children. A model's `subAgents` must be nodes too.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import LocatedName
from ..cfg.topology import CAN_HAVE_CHILDREN
from ..diagnostics import Code, Diagnostic, Location, code_span
from ..nodes.llm import LlmConfig
from .rule import Rule, canvas, llm, node

_USE_CONTAINER = "put the nodes in a `sequential` or `parallel` container"


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    nodes = analysis.topology.nodes
    for one in analysis.canvas.nodes:
        if one.children and one.type not in CAN_HAVE_CHILDREN:
            message = f"{one.title} is of type `{one.type}`, which has no children"
            hint = ", or in `config.subAgents` for the model to hand over to" * (
                one.type == "llm"
            )
            yield _fault(message, one.children[0], _USE_CONTAINER + hint)
        for child in one.children:
            if child.name not in nodes:
                message = (
                    f"the child {code_span(child.name)} of {one.title} is not a node"
                )
                yield _fault(message, child, analysis.hint_for_id(child.name))
        listed = one.config.sub_agents if isinstance(one.config, LlmConfig) else ()
        for index, id_ in enumerate(listed):
            if id_ not in nodes:
                message = f"the sub-agent {code_span(id_)} of {one.title} is not a node"
                mention = LocatedName(id_, one.field("subAgents", index))
                yield _fault(message, mention, analysis.hint_for_id(id_))
        if not one.parent:
            continue
        if not (parent := nodes.get(one.parent.name)):
            message = f"the parent {code_span(one.parent.name)} is not a node"
            yield _fault(message, one.parent, analysis.hint_for_id(one.parent.name))
        elif parent.type not in CAN_HAVE_CHILDREN:
            message = (
                f"{parent.title} is of type `{parent.type}`, which has no children"
            )
            yield _fault(message, one.parent, _USE_CONTAINER)


def _fault(message: str, mention: LocatedName, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_CHILD, message, Location(mention.path), hint)


RULE = Rule(
    Code.INVALID_CHILD,
    __doc__,
    example=canvas(
        node("main", "sequential", "reply", "gone"), llm("reply", "Be brief.")
    ),
    fix=(', "gone"', ""),
    check=check,
)
