"""Lowers how a choice picks its branch, which is the same on both targets."""

from collections.abc import Sequence

from ..cfg.regions import Choice
from ..ir import module as ir
from ..ir.expressions import FunctionCall
from ..ir.names import Names
from .leaves import LeafLowering

# This is the comment on a choice that no condition node was drawn for.
AFTER_NODE = (
    "The edges that leave the node before this have conditions, which are tested here."
)


def lower_decision(
    names: Names, choice: Choice, answers: Sequence[str | None], leaves: LeafLowering
) -> ir.Tests | ir.Cases | ir.Routes:
    """`answers` has what each arm is known by: a sub-agent's name, or a route."""
    node, branching = choice.node, choice.branching
    leaves.probes.add_choice(names, choice, answers, leaves.analysis.fields[node])
    leaves.deciders.add_choice(names, choice, answers)
    arms = [(branch, to) for (branch, _), to in zip(choice.arms, answers, strict=True)]
    if branching.form == "router":
        routes = {branch.target.id: to for branch, to in arms if branch.target}
        routes |= {branch.label.name: to for branch, to in arms if branch.label}
        return ir.Routes(
            leaves.symbol(leaves.analysis.fields[node].ref),
            routes,
            leaves.keys_read(node),
        )
    if subject := leaves.expression(choice, branching.subject):
        assert branching.subject
        cases: dict[str | None, list[str]] = {}
        for branch, to in arms:
            if branch.label:
                cases.setdefault(to, []).append(branching.as_case(branch.label.name))
        rest = [to for branch, to in arms if not branch.label]
        if branching.is_exact:
            subject = FunctionCall("exact", (subject,))
        return ir.Cases(
            subject,
            branching.subject.text.strip(),
            tuple((tuple(texts), to) for to, texts in cases.items()),
            has_default=bool(rest),
            default=rest[0] if rest else None,
        )
    tests = [(leaves.expression(choice, branch.test), to) for branch, to in arms]
    return ir.Tests(tuple((test, to) for test, to in tests if test), arms[-1][1])
