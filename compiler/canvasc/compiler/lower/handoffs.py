"""What both targets need to lower a model's sub-agents."""

from typing import Any

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.handoffs import members_in, parent_of, targets_of
from ..cfg.regions import Handoff, Leaf
from ..ir.tools import HandoffTool
from .names import Scope, identifier


class Handoffs:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._members = analysis, members_in(analysis.regions)
        # The names are in the prompt, so they cannot depend on which agents a target has.
        scope = Scope(frozenset(["on", "again"]), "_agent")
        self.names: dict[Node, str] = {}
        for place in analysis.regions:
            if isinstance(place, Handoff):
                for node in (*place.targets, parent_of(place).node):
                    if node not in self.names:
                        wanted = identifier(
                            node.label, node.id, node.type, start="node_"
                        )
                        self.names[node] = scope.claim(wanted)

    def family_of(self, leaf: Leaf) -> str | None:
        member = self._members.get(leaf)
        return self.names[member.family] if member else None

    def may_hand_back(self, leaf: Leaf) -> bool:
        return bool(self._members[leaf].return_targets)

    def tool_of(self, leaf: Leaf) -> HandoffTool | None:
        if not (member := self._members.get(leaf)):
            return None
        children = [
            child.node for child in self._analysis.topology.sub_agents(leaf.node)
        ]
        if not (targets := [*children, *member.return_targets]):
            return None
        return HandoffTool(
            {self.names[n]: n.config.description or n.label for n in targets},
            self.names[member.return_targets[0]] if member.return_targets else "",
            self._analysis.canvas.settings.max_visits if member.is_in_cycle else None,
        )

    def loop_settings(self, place: Handoff) -> dict[str, Any]:
        """The keywords of the two agents that steer a conversation which stays."""
        parent, targets = parent_of(place), targets_of(place)
        staying = [parent.node, *(one.node for one in targets if one.staying)]
        return {
            "family": self.family_of(parent),
            "names": tuple(self.names[node] for node in staying),
            "others": tuple(self.names[one.node] for one in targets if not one.staying),
        }
