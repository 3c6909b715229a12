"""Gives both targets the names, tools and settings for a model's sub-agents."""

from typing import Any

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.handoffs import members_in, parent_of, stays, targets_of
from ..cfg.regions import Handoff, Leaf
from ..ir.tools import HandoffTool
from .names import Scope, identifier

# These are the comments on the agents that carry out handoffs.
HANDOFF = (
    "The model's tool only notes a handoff. This goes on to the node that it names."
)
LOOP = "Models may hand off to each other, so they run in a loop until one answers."
ACTIVE_AGENT = (
    "The conversation stays with the model that last had it, and this picks that one."
)
CHECK = "If the model has handed off to another that stays, the loop goes round again."


class Handoffs:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._members = analysis, members_in(analysis.regions)
        # The names are in the prompt, so they cannot depend on which agents a target has.
        scope = Scope(frozenset(["on", "again"]), "_agent")
        self.names: dict[Node, str] = {}
        for region in analysis.regions:
            if not isinstance(region, Handoff):
                continue
            for node in (*region.targets, parent_of(region).node):
                if node not in self.names:
                    wanted = identifier(node.label, node.id, node.type, start="node_")
                    self.names[node] = scope.claim(wanted)

    def family_of(self, leaf: Leaf) -> str | None:
        member = self._members.get(leaf)
        return self.names[member.family] if member else None

    def may_hand_back(self, leaf: Leaf) -> bool:
        member = self._members[leaf]
        return bool(member.parent or member.siblings)

    def tool_of(self, leaf: Leaf) -> HandoffTool | None:
        if not (member := self._members.get(leaf)):
            return None
        children = [
            child.node for child in self._analysis.topology.sub_agents(leaf.node)
        ]
        targets = [*children, *filter(None, [member.parent]), *member.siblings]
        if not targets:
            return None
        return HandoffTool(
            {
                self.names[node]: node.config.description or node.label
                for node in targets
            },
            self.names[member.parent] if member.parent else "",
            self._analysis.canvas.settings.max_visits if member.is_in_cycle else None,
            () if member.parent else tuple(self.names[n] for n in member.siblings),
        )

    def loop_settings(self, region: Handoff) -> dict[str, Any]:
        """Returns the keywords of the two agents that steer a conversation which stays."""
        parent, targets = parent_of(region), targets_of(region)
        staying = [parent.node, *(target.node for target in targets if target.staying)]
        return {
            "family": self.family_of(parent),
            "names": tuple(self.names[node] for node in staying),
            "others": tuple(
                self.names[target.node] for target in targets if not target.staying
            ),
            "answer_once": tuple(
                self.names[node] for node in staying[1:] if not stays(parent.node, node)
            ),
        }
