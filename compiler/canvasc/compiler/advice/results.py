"""Finds whose result is the latest at each point of a workflow.

That result is what a model replies to and, at the end, the workflow's output.
"""

from functools import reduce
from operator import or_

from ..canvas.model import Node
from ..dataflow.point_builder import Flow
from ..dataflow.reaching_definitions import Point


class LatestResults:
    """A set of nodes is an integer with a bit for each, as in `reaching_definitions`."""

    def __init__(self, flow: Flow) -> None:
        points = flow.graph.points
        nodes = (point.node for point in points)
        self._nodes = list(dict.fromkeys(n for n in nodes if n and n.spec.output))
        positions = {node: position for position, node in enumerate(self._nodes)}
        self._after = dict.fromkeys(points, 0)
        passing = []
        for point in points:
            if point.node in positions:
                self._after[point] = 1 << positions[point.node]
            else:
                passing.append(point)
        while self._pass_on(passing):
            pass

    def before(self, point: Point) -> list[Node]:
        return self.after(point.predecessors)

    def after(self, points: list[Point]) -> list[Node]:
        """Returns the nodes whose result may be the latest after one of these points."""
        bits, nodes = self._union(points), []
        while bits:
            lowest = bits & -bits
            nodes.append(self._nodes[lowest.bit_length() - 1])
            bits ^= lowest
        return nodes

    def _pass_on(self, points: list[Point]) -> bool:
        """Gives each point what its predecessors have, and returns whether any changed."""
        changed = False
        for point in points:
            bits = self._union(point.predecessors)
            changed |= bits != self._after[point]
            self._after[point] = bits
        return changed

    def _union(self, points: list[Point]) -> int:
        return reduce(or_, (self._after[point] for point in points), 0)
