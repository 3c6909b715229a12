"""Where the branches of a choice meet again: their nearest common post-dominator."""

from enum import IntEnum

from ..canvas.model import Node


class Way(IntEnum):
    """How a path of edges ends. Of a choice's branches, those that go furthest meet."""

    # At whatever comes next in the container.
    ON = 0
    # At the node after the loop, by a plain edge. Only from a branch does that exit.
    AFTER_LOOP = 1
    OUT_OF_LOOP = 2
    # At an `end` or an `exit`.
    NOWHERE = 3


Target = Node | Way


class PostDominators:
    """Nodes are added after all that they lead to."""

    def __init__(self) -> None:
        self.after: dict[Node, Target] = {}
        self._distance: dict[Target, int] = dict.fromkeys(Way, 0)
        self._way: dict[Target, Way] = {way: way for way in Way}

    def add(self, node: Node, targets: list[Target], kept_inside: set[Node]) -> None:
        way = min(self._way[target] for target in targets)
        join, *others = (target for target in targets if self._way[target] == way)
        for other in others:
            join = self._meeting(join, other)
        while isinstance(join, Node) and join in kept_inside:
            join = self.after[join]
        self.after[node] = join
        self._distance[node] = self._distance[join] + 1
        self._way[node] = way

    def _meeting(self, one: Target, other: Target) -> Target:
        while one is not other:
            if self._distance[one] < self._distance[other]:
                one, other = other, one
            assert isinstance(one, Node)
            one = self.after[one]
        return one
