"""A compiled graph as a picture."""

from collections.abc import Iterable

from ..diagram import Arrow, Box, Picture
from .nodes import Node


def picture_of(nodes: Iterable[Node], path: Iterable[str] | None) -> Picture:
    """A node that has no label and only leads on to one other is left out."""
    every = sorted(nodes, key=lambda node: node.rank)
    shown = [
        n
        for n in every
        if n.label or len(n.successors) != 1 or n is every[0] or n.goes_anywhere
    ]
    index = {node: number for number, node in enumerate(shown)}
    arrows = []
    for node in shown:
        for target in node.successors:
            goes_back, passed = target.rank <= node.rank, set()
            while target not in index and target not in passed:
                passed.add(target)
                goes_back |= target.successors[0].rank <= target.rank
                target = target.successors[0]
            if target in index:
                arrows.append(Arrow(index[node], index[target], goes_back=goes_back))
    picture = Picture([*map(_box, shown)], list(dict.fromkeys(arrows)))
    return picture if path is None else picture.with_path(path)


def _box(node: Node) -> Box:
    if node.label:
        return Box("work", node.label, node=node.label)
    if node.decide and (node.successors[1:] or node.goes_anywhere):
        return Box(
            "choice", (node.title or node.name) + " (to any node)" * node.goes_anywhere
        )
    return Box("stop", node.name) if node.name in ("START", "END") else Box("point", "")
