"""A handoff with `"handoff": "stay"` has no sub-agent that can keep the conversation.

With `"handoff": "stay"`, a sub-agent answers instead of its parent, in later turns too,
until it hands the conversation back. Only an `llm` node can do that. The nodes that are
drawn after it run when it has answered, and cannot lead back to it.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.handoffs import parent_of, stays, targets_of
from ..cfg.regions import Handoff
from ..diagnostics import Code, Diagnostic, Location
from ..nodes.llm import LlmConfig
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    has_effect: set[Node] = set()
    for region in analysis.regions:
        if not isinstance(region, Handoff):
            continue
        parent = parent_of(region).node
        for target in targets_of(region):
            if not stays(parent, target.node):
                continue
            has_effect.update([parent, target.node])
            if not target.staying:
                yield Diagnostic(
                    Code.INVALID_HANDOFF,
                    f"the conversation cannot stay with {target.node.title}, "
                    "as it is in a cycle",
                    target.node.location,
                    "remove the edge that leads back to it",
                )
    for node in analysis.fields:
        is_staying = (
            isinstance(node.config, LlmConfig) and node.config.handoff == "stay"
        )
        if is_staying and node in analysis.nodes_in_tree and node not in has_effect:
            yield Diagnostic(
                Code.INVALID_HANDOFF,
                f"{node.title} has no `llm` sub-agent for the conversation to stay with",
                Location(node.field("handoff")),
                "list one in `subAgents`, or remove `handoff`",
            )


RULE = Rule(
    Code.INVALID_HANDOFF,
    __doc__,
    example=make_canvas(make_llm("desk", "Help the customer.", handoff="stay")),
    fix=('"stay"', '"once"'),
    check=check,
)
