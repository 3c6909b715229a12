"""Gives nodes their positions, for a source that has none.

The flow runs downwards, in centred rows, and each container is drawn around its contents.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from .graph import CanvasEdge, CanvasNode, Point, Size

# This is about the size of a card in the studio that shows a model and a row of tools.
_LEAF = Size(256, 128)
_GAP, _MARGIN, _TITLE_HEIGHT = 56, 24, 56
# In place of a container's id, this stands for the canvas itself.
_TOP = ""

_Rows = list[list[str]]


def lay_out(
    nodes: list[CanvasNode], edges: list[CanvasEdge], root: str
) -> list[CanvasNode]:
    """Returns copies of the nodes, each with a position, and each container with a size."""
    layout = _Layout(nodes, edges, root)
    layout.measure(_TOP)
    layout.place_contents(_TOP, Point(0, 0))
    return [layout.positioned(node) for node in nodes]


class _Layout:
    def __init__(
        self, nodes: list[CanvasNode], edges: list[CanvasEdge], root: str
    ) -> None:
        self._sizes: dict[str, Size] = {}
        self._corners: dict[str, Point] = {}
        self._rows: dict[str, _Rows] = {}
        self._container_of = {node.id: node.parent for node in nodes}
        for node in nodes:
            self._container_of |= dict.fromkeys(node.children, node.id)
            if node.children and node.type == "parallel":
                self._rows[node.id] = [node.children]
            elif node.children:
                self._rows[node.id] = [[child] for child in node.children]

        # The top level, and a container that lists no children, are ordered by their edges.
        members: dict[str, list[str]] = defaultdict(list)
        members[_TOP].append(self._ancestors_of(root)[_TOP])
        for id_, container in self._container_of.items():
            members[container].append(id_)
        targets = self._targets_among_siblings(edges)
        for container, ids in members.items():
            if container not in self._rows:
                self._rows[container] = _ranked(ids, targets)

    def _ancestors_of(self, id_: str) -> dict[str, str]:
        """Maps each container around the node, innermost first, to its member that holds it."""
        ancestors = {}
        while id_ != _TOP:
            ancestors[self._container_of[id_]] = id_
            id_ = self._container_of[id_]
        return ancestors

    def _targets_among_siblings(self, edges: list[CanvasEdge]) -> dict[str, list[str]]:
        """Lifts each edge to the two members of one container that hold its ends."""
        targets: dict[str, list[str]] = defaultdict(list)
        for edge in edges:
            if edge.type == "loop":
                continue
            sources = self._ancestors_of(edge.source)
            for container, target in self._ancestors_of(edge.target).items():
                if container in sources:
                    targets[sources[container]].append(target)
                    break
        return targets

    def measure(self, id_: str) -> None:
        if id_ not in self._rows:
            self._sizes[id_] = _LEAF
            return
        for row in self._rows[id_]:
            for member in row:
                self.measure(member)
        width, height = self._extent(self._rows[id_])
        self._sizes[id_] = Size(width + 2 * _MARGIN, height + _TITLE_HEIGHT + _MARGIN)

    def _extent(self, rows: _Rows) -> Size:
        width = max(sum(self._sizes[id_].width + _GAP for id_ in row) for row in rows)
        height = sum(max(self._sizes[id_].height for id_ in row) + _GAP for row in rows)
        return Size(width - _GAP, height - _GAP)

    def place_contents(self, container: str, corner: Point) -> None:
        rows = self._rows[container]
        width, y = self._extent(rows).width, corner.y
        for row in rows:
            extent = self._extent([row])
            x = corner.x + (width - extent.width) // 2
            for id_ in row:
                self._corners[id_] = Point(x, y)
                if id_ in self._rows:
                    self.place_contents(id_, Point(x + _MARGIN, y + _TITLE_HEIGHT))
                x += self._sizes[id_].width + _GAP
            y += extent.height + _GAP

    def positioned(self, node: CanvasNode) -> CanvasNode:
        corner = self._corners[node.id]
        if node.parent:
            origin = self._corners[node.parent]
            corner = Point(corner.x - origin.x, corner.y - origin.y)
        size = self._sizes[node.id] if node.id in self._rows else None
        return replace(node, position=corner, size=size)


def _ranked(ids: list[str], targets: dict[str, list[str]]) -> _Rows:
    """Puts each node in the row below all that lead to it, ignoring edges that go back."""
    in_order = reversed(list(_postorder(ids, targets)))
    order = {id_: index for index, id_ in enumerate(in_order)}
    ranks = dict.fromkeys(order, 0)
    rows: dict[int, list[str]] = defaultdict(list)
    for id_, index in order.items():
        rows[ranks[id_]].append(id_)
        for target in targets[id_]:
            if order[target] > index:
                ranks[target] = max(ranks[target], ranks[id_] + 1)
    return [rows[rank] for rank in sorted(rows)]


def _postorder(starts: list[str], targets: dict[str, list[str]]) -> Iterator[str]:
    """Searches depth first without recursion, as a chain may have thousands of nodes."""
    seen: set[str] = set()
    for start in starts:
        if start in seen:
            continue
        seen.add(start)
        stack = [(start, reversed(targets[start]))]
        while stack:
            id_, successors = stack[-1]
            successor = next((other for other in successors if other not in seen), None)
            if successor is None:
                stack.pop()
                yield id_
            else:
                seen.add(successor)
                stack.append((successor, reversed(targets[successor])))
