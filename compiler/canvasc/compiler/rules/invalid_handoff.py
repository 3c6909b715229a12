"""A handoff with `"handoff": "stay"` has no sub-agent that can keep the conversation.

With `"handoff": "stay"`, a sub-agent answers instead of its parent, in later turns too,
until it hands the conversation back. Only an `llm` node can do that. The nodes that are
drawn after it run when it has answered, and cannot lead back to it. Only a sub-agent can
have `handoffTo`.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.handoffs import is_asked_to_stay, parent_of, targets_of, ways_out
from ..cfg.regions import Handoff
from ..diagnostics import Code, Diagnostic, Location
from ..nodes.llm import LlmConfig
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    has_effect: set[Node] = set()
    sub_agents: set[Node] = set()
    for region in analysis.regions:
        if not isinstance(region, Handoff):
            continue
        parent = parent_of(region).node
        for target in targets_of(region):
            sub_agents.add(target.node)
            if is_asked_to_stay(parent, target.node):
                has_effect.update([parent, target.node])
            if ways_out(parent, target.node) and not target.staying:
                yield Diagnostic(
                    Code.INVALID_HANDOFF,
                    f"the conversation cannot stay with {target.node.title}, "
                    "as it is in a cycle",
                    target.node.location,
                    "remove the edge that leads back to it",
                )
    for node in analysis.fields:
        if not (isinstance(node.config, LlmConfig) and node in analysis.nodes_in_tree):
            continue
        if node.config.handoff_to and node not in sub_agents:
            yield Diagnostic(
                Code.INVALID_HANDOFF,
                f"{node.title} has `handoffTo`, and is no model's sub-agent",
                Location(node.field("handoffTo")),
                "list it in a model's `subAgents`, or remove `handoffTo`",
            )
        if node.config.handoff == "stay" and node not in has_effect:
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
