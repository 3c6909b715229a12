"""Records which branch of the canvas each answer of a generated agent stands for.

`canvasc test` listens to those answers, to report which branches its scenarios have taken.
"""

from collections.abc import Mapping, Sequence

from ..canvas.model import Node
from ..cfg import branch_ids
from ..cfg.handoffs import parent_of, targets_of, ways_out
from ..cfg.regions import Choice, Handoff, Region, Repeat
from ..dataflow.fields import NodeFields
from ..ir.module import CoverageProbe
from ..ir.names import Names

# This has the agent's attribute for each field of a config that holds a condition.
ATTRIBUTES = {"while": "repeat_while", "until": "until", "when": "when"}


class CoverageProbes(list[CoverageProbe]):
    def add_choice(
        self,
        names: Names,
        choice: Choice,
        answers: Sequence[str | None],
        fields: NodeFields,
    ) -> None:
        is_router = choice.branching.form == "router"
        arms = zip(choice.arms, answers, branch_ids.arm_ids(choice), strict=True)
        for (branch, _), answer, branch_id in arms:
            if not branch_id:
                continue
            if not is_router:
                self.append(CoverageProbe(names.agent, "choose", answer, branch_id))
                continue
            # A router may name a branch by its target or by its label.
            target_id = branch.target and branch.target.id
            for text in (target_id, branch.label and branch.label.name):
                if text:
                    self.append(CoverageProbe(names.agent, "router", text, branch_id))
        if is_router and fields.may_end and fields.ref and fields.ref.is_file:
            branch_id = branch_ids.router_end_id(choice.node)
            self.append(CoverageProbe(names.agent, "router", "END", branch_id))

    def add_conditions(self, names: Names, region: Region, fields: NodeFields) -> None:
        """Adds both outcomes of each condition of a loop or an exit."""
        assert region.node
        for field in fields.conditions:
            for holds in (True, False):
                branch_id = branch_ids.outcome_id(region.node, field, holds)
                attribute = ATTRIBUTES[field]
                self.append(CoverageProbe(names.agent, attribute, holds, branch_id))

    def add_loop_edge(self, names: Names, edge: Repeat) -> None:
        if not edge.test:
            return
        for holds in (True, False):
            branch_id = branch_ids.loop_edge_id(edge, holds)
            self.append(CoverageProbe(names.agent, "repeat_while", holds, branch_id))

    def add_handoff(
        self, names: Names, region: Handoff, answers: Sequence[str]
    ) -> None:
        model = region.children[0].node
        assert model
        pairs = zip([None, *answers], [None, *region.targets], strict=True)
        for answer, target in pairs:
            branch_id = branch_ids.handoff_id(model, target)
            self.append(CoverageProbe(names.agent, "chosen", answer, branch_id))

    def add_handoff_loop(
        self, check: Names, region: Handoff, names: Mapping[Node, str]
    ) -> None:
        """Adds the parent's handoffs, and each handoff back to it from a model that stays."""
        parent = parent_of(region).node
        handoffs: list[tuple[Node, Node | None]] = [(parent, None)]
        for target in targets_of(region):
            handoffs.append((parent, target.node))
            if target.staying and "parent" in ways_out(parent, target.node):
                handoffs.append((target.node, parent))
        for source, to in handoffs:
            answer = source.id, names[to] if to else None
            branch_id = branch_ids.handoff_id(source, to)
            self.append(CoverageProbe(check.agent, "chosen", answer, branch_id))
