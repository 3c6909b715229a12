"""Turns the nodes of a compiled graph into a picture that `canvasc.diagram` can draw."""

from collections.abc import Iterable

from ..diagram import Arrow, Box, Picture
from .nodes import Node


def picture_of(nodes: Iterable[Node], path: Iterable[str] | None) -> Picture:
    """Returns the picture. It leaves out unlabelled nodes that only lead to one other."""
    first, *others = sorted(nodes, key=lambda node: node.rank)
    shown = [first, *filter(_is_shown, others)]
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


def _is_shown(node: Node) -> bool:
    return bool(node.label) or len(node.successors) != 1 or node.goes_anywhere


def _box(node: Node) -> Box:
    if node.label:
        return Box("work", node.label, node=node.label)
    if node.decide and node.goes_anywhere:
        return Box("choice", f"{node.title or node.name} (to any node)")
    if node.decide and len(node.successors) > 1:
        return Box("choice", node.title or node.name)
    return Box("stop", node.name) if node.name in ("START", "END") else Box("point", "")
