"""A conversation is to stay with a sub-agent that cannot keep it.

With `"handoff": "stay"`, a sub-agent answers in its parent's place until it hands back.
Only an `llm` node can hand back. What is drawn after it runs when it has answered, and
cannot lead back to it.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.handoffs import parent_of, stays, targets_of
from ..cfg.regions import Handoff
from ..diagnostics import Code, Diagnostic, Location
from ..nodes.llm import LlmConfig
from .rule import Rule, canvas, llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    has_effect: set[Node] = set()
    for place in analysis.regions:
        if not isinstance(place, Handoff):
            continue
        parent = parent_of(place).node
        for target in targets_of(place):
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
    example=canvas(llm("desk", "Help the customer.", handoff="stay")),
    fix=('"stay"', '"once"'),
    check=check,
)
