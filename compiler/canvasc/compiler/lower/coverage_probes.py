"""Which way on the canvas each answer of a generated agent stands for."""

from collections.abc import Mapping, Sequence

from ..canvas.model import Node
from ..cfg import branch_ids
from ..cfg.handoffs import parent_of, targets_of
from ..cfg.regions import Choice, Handoff, Region, Repeat
from ..dataflow.fields import NodeFields
from ..ir.module import CoverageProbe, Names

_KEYWORDS = {"while": "repeat_while", "until": "until", "when": "when"}


class CoverageProbes(list[CoverageProbe]):
    def of_choice(
        self,
        names: Names,
        choice: Choice,
        answers: Sequence[str | None],
        contents: NodeFields,
    ) -> None:
        arms = zip(choice.arms, answers, branch_ids.arm_ids(choice), strict=True)
        for (branch, _), answer, way in arms:
            if way and choice.branching.form != "router":
                self.append(CoverageProbe(names.agent, "choose", answer, way))
            elif way:
                said = [
                    branch.target and branch.target.id,
                    branch.label and branch.label.name,
                ]
                self.extend(
                    CoverageProbe(names.agent, "router", text, way)
                    for text in said
                    if text
                )
        is_read = contents.ref and contents.ref.is_file
        if choice.branching.form == "router" and contents.may_end and is_read:
            self.append(
                CoverageProbe(
                    names.agent, "router", "END", branch_ids.router_end_id(choice.node)
                )
            )

    def of_tests(self, names: Names, place: Region, contents: NodeFields) -> None:
        assert place.node
        self.extend(
            CoverageProbe(
                names.agent,
                _KEYWORDS[field],
                holds,
                branch_ids.outcome_id(place.node, field, holds),
            )
            for field in contents.conditions
            for holds in (True, False)
        )

    def of_repeat(self, names: Names, repeat: Repeat) -> None:
        self.extend(
            CoverageProbe(
                names.agent,
                "repeat_while",
                holds,
                branch_ids.loop_edge_id(repeat, holds),
            )
            for holds in (True, False)
            if repeat.test
        )

    def of_hand_over(
        self, names: Names, place: Handoff, answers: Sequence[str]
    ) -> None:
        model = place.children[0].node
        assert model
        self.extend(
            CoverageProbe(
                names.agent,
                "chosen",
                answer,
                branch_ids.handoff_id(model, target),
            )
            for answer, target in zip(
                [None, *answers], [None, *place.targets], strict=True
            )
        )

    def of_handoffs(
        self, check: Names, place: Handoff, names: Mapping[Node, str]
    ) -> None:
        """For a conversation that stays: the parent's ways, and each way back to it."""
        parent = parent_of(place).node
        handoffs: list[tuple[Node, Node | None]] = [(parent, None)]
        for target in targets_of(place):
            handoffs.append((parent, target.node))
            if target.staying:
                handoffs.append((target.node, parent))
        for source, to in handoffs:
            answer = source.id, names[to] if to else None
            way = branch_ids.handoff_id(source, to)
            self.append(CoverageProbe(check.agent, "chosen", answer, way))
