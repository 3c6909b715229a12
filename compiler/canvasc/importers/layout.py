"""Positions for an editor: containers around their children, and the rest in rows."""

from collections import defaultdict
from typing import Any

_WIDTH, _HEIGHT, _GAP, _MARGIN, _TITLE = 240, 72, 56, 24, 56

_Json = dict[str, Any]


def lay_out(nodes: list[_Json], edges: list[_Json], root: str) -> list[_Json]:
    children = {node["id"]: node["data"].get("children", []) for node in nodes}
    is_row = {node["id"]: node["type"] == "parallel" for node in nodes}
    sizes: dict[str, tuple[int, int]] = {}
    corners: dict[str, tuple[int, int]] = {}
    top_of: dict[str, str] = {}

    def rows_in(id_: str) -> list[list[str]]:
        return [children[id_]] if is_row[id_] else [[child] for child in children[id_]]

    def extent(rows: list[list[str]]) -> tuple[int, int]:
        width = max(sum(sizes[id_][0] + _GAP for id_ in row) for row in rows)
        return width - _GAP, sum(
            max(sizes[id_][1] for id_ in row) + _GAP for row in rows
        ) - _GAP

    def measure(id_: str, top: str) -> None:
        top_of[id_], sizes[id_] = top, (_WIDTH, _HEIGHT)
        for child in children[id_]:
            measure(child, top)
        if children[id_]:
            width, height = extent(rows_in(id_))
            sizes[id_] = width + 2 * _MARGIN, height + _TITLE + _MARGIN

    def put(rows: list[list[str]], left: int, y: int) -> None:
        width = extent(rows)[0]
        for row in rows:
            x = left + (width - extent([row])[0]) // 2
            for id_ in row:
                corners[id_] = x, y
                if children[id_]:
                    put(rows_in(id_), x + _MARGIN, y + _TITLE)
                x += sizes[id_][0] + _GAP
            y += extent([row])[1] + _GAP

    held = {child for some in children.values() for child in some}
    for id_ in (id_ for id_ in children if id_ not in held):
        measure(id_, id_)
    put(
        _ranked(
            root, [(top_of[e["source"]], top_of[e["target"]]) for e in edges], top_of
        ),
        0,
        0,
    )
    return [
        {
            "id": node["id"],
            "type": node["type"],
            "position": dict(zip("xy", corners[node["id"]], strict=True)),
        }
        | (
            dict(zip(("width", "height"), sizes[node["id"]], strict=True))
            if children[node["id"]]
            else {}
        )
        | node
        for node in nodes
    ]


def _ranked(
    root: str, arrows: list[tuple[str, str]], top_of: dict[str, str]
) -> list[list[str]]:
    """Each goes in the row below all that lead to it, but for arrows that go back."""
    targets: dict[str, list[str]] = defaultdict(list)
    for source, target in arrows:
        targets[source].append(target)
    finished, seen = [], set[str]()
    for start in (root, *top_of.values()):
        trail = [] if start in seen else [(start, reversed(targets[start]))]
        seen.add(start)
        while trail:
            if (
                following := next((t for t in trail[-1][1] if t not in seen), None)
            ) is None:
                finished.append(trail.pop()[0])
            else:
                seen.add(following)
                trail.append((following, reversed(targets[following])))
    order = {id_: index for index, id_ in enumerate(reversed(finished))}
    ranks, rows = dict.fromkeys(order, 0), defaultdict(list)
    for id_, index in order.items():
        rows[ranks[id_]].append(id_)
        for target in (t for t in targets[id_] if order[t] > index):
            ranks[target] = max(ranks[target], ranks[id_] + 1)
    return [rows[rank] for rank in sorted(rows)]
