"""The ways that a run can go at a place: what coverage counts as branches."""

from typing import NamedTuple

from ..canvas.model import Node
from ..ir.expressions import opposite_of
from .branches import Branch
from .regions import Choice, Repeat


class BranchId(NamedTuple):
    node: str
    # What the node does, as in "takes `billing`".
    name: str


def arm_ids(choice: Choice) -> list[BranchId | None]:
    """Arms that lead to one node are one way. None is for an arm that no run can take."""
    branches = [branch for branch, _ in choice.arms]
    return [
        BranchId(choice.node.id, f"goes to `{branch.target.id}`")
        if branch.target
        else None
        if one_must_hold(branches)
        else BranchId(choice.node.id, "takes no branch")
        for branch in branches
    ]


def router_end_id(router: Node) -> BranchId:
    return BranchId(router.id, "returns END")


def outcome_id(node: Node, field: str, holds: bool) -> BranchId:
    return BranchId(node.id, f"finds `{field}` {str(holds).lower()}")


def loop_edge_id(repeat: Repeat, goes_back: bool) -> BranchId:
    verb = "goes" if goes_back else "stops going"
    return BranchId(repeat.source.id, f"{verb} back to `{repeat.edge.target}`")


def handoff_id(model: Node, target: Node | None) -> BranchId:
    return BranchId(
        model.id, f"hands over to `{target.id}`" if target else "answers itself"
    )


def exit_loop_id(node_id: str) -> BranchId:
    return BranchId(node_id, "calls exit_loop")


def one_must_hold(branches: list[Branch]) -> bool:
    """Whether one guard is the opposite of another, as `n > 5` is of `n <= 5`."""
    tests = {b.test.expression for b in branches if b.test and b.test.expression}
    return any(opposite_of(test) in tests for test in tests)
