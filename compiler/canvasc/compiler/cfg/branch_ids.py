"""Names each branch that a run can take, for branch coverage.

The lowering and the diagram both take their ids from here, so a branch that the tests
have missed can be shown on its arrow. Coverage reports print the ids as they are.
"""

from typing import NamedTuple

from ..canvas.model import Node
from ..ir.expressions import opposite_of
from .branches import Branch
from .regions import Choice, Repeat


class BranchId(NamedTuple):
    node: str
    # This says what the node does on the branch, as in "goes to `billing`".
    name: str


def arm_ids(choice: Choice) -> list[BranchId | None]:
    """Returns the id of each arm, or None for an arm that no run can take.

    Arms that lead to the same node have the same id.
    """
    branches = [branch for branch, _ in choice.arms]
    ids: list[BranchId | None] = []
    for branch in branches:
        if branch.target:
            ids.append(BranchId(choice.node.id, f"goes to `{branch.target.id}`"))
        elif tests_are_exhaustive(branches):
            ids.append(None)
        else:
            ids.append(BranchId(choice.node.id, "takes no branch"))
    return ids


def router_end_id(router: Node) -> BranchId:
    return BranchId(router.id, "returns END")


def outcome_id(node: Node, field: str, holds: bool) -> BranchId:
    """Returns the id for one outcome of a condition such as `until` or `when`."""
    return BranchId(node.id, f"finds `{field}` {str(holds).lower()}")


def loop_edge_id(repeat: Repeat, goes_back: bool) -> BranchId:
    verb = "goes" if goes_back else "stops going"
    return BranchId(repeat.source.id, f"{verb} back to `{repeat.edge.target}`")


def handoff_id(model: Node, target: Node | None) -> BranchId:
    name = f"hands off to `{target.id}`" if target else "answers itself"
    return BranchId(model.id, name)


def exit_loop_id(node_id: str) -> BranchId:
    return BranchId(node_id, "calls exit_loop")


def tests_are_exhaustive(branches: list[Branch]) -> bool:
    """Returns whether one test is the opposite of another, as `n > 5` is of `n <= 5`."""
    tests = {
        branch.test.expression
        for branch in branches
        if branch.test and branch.test.expression
    }
    return any(opposite_of(test) in tests for test in tests)
