"""The ways that a run can go at a place: what coverage counts as branches."""

from typing import NamedTuple

from ..canvas.model import Node
from ..ir.expressions import opposite_of
from .branches import Branch
from .regions import Choice, Repeat


class Way(NamedTuple):
    node: str
    # What the node does, as in "takes `billing`".
    name: str


def ways_of_arms(choice: Choice) -> list[Way | None]:
    """Arms that lead to one node are one way. None is for an arm that no run can take."""
    branches = [branch for branch, _ in choice.arms]
    return [
        Way(choice.node.id, f"goes to `{branch.target.id}`")
        if branch.target
        else None
        if one_must_hold(branches)
        else Way(choice.node.id, "takes no branch")
        for branch in branches
    ]


def way_to_end(router: Node) -> Way:
    return Way(router.id, "returns END")


def way_of_test(node: Node, field: str, holds: bool) -> Way:
    return Way(node.id, f"finds `{field}` {str(holds).lower()}")


def way_of_repeat(repeat: Repeat, goes_back: bool) -> Way:
    verb = "goes" if goes_back else "stops going"
    return Way(repeat.source.id, f"{verb} back to `{repeat.edge.target}`")


def way_of_hand_over(model: Node, target: Node | None) -> Way:
    return Way(model.id, f"hands over to `{target.id}`" if target else "answers itself")


def way_of_exit_loop(node_id: str) -> Way:
    return Way(node_id, "calls exit_loop")


def one_must_hold(branches: list[Branch]) -> bool:
    """Whether one guard is the opposite of another, as `n > 5` is of `n <= 5`."""
    tests = {b.test.expression for b in branches if b.test and b.test.expression}
    return any(opposite_of(test) in tests for test in tests)
