"""A path on which a key is not written, as a message shows it."""

from itertools import groupby

from .graph import FlowGraph, Point

# The walk goes back no further, so that many faults in a long workflow stay cheap.
_LONGEST_WALK = 400
_MOST_STEPS = 9


def path_without(key: str, read_at: Point, graph: FlowGraph) -> str:
    points, point = [read_at], read_at
    while point.predecessors and len(points) < _LONGEST_WALK:
        unset = [p for p in point.predecessors if graph.may_be_unset(key, p.after)]
        # A cycle with several entries may be come to by a back edge alone.
        earlier = [p for p in unset if p.number < point.number] or [
            p for p in unset if p not in points
        ]
        if not earlier:
            break
        # Of parallel branches, the one that might have written the key is the story.
        telling = [
            p for p in earlier if point.joined and graph.has_definition(key, p.after)
        ]
        points.append(point := (telling or earlier)[0])
    named = [point for point in reversed(points) if point.node]
    steps = []
    for node, visit in groupby(named, lambda point: point.node):
        assert node
        points = list(visit)
        notes = [point.note for point in points if point.note]
        if not notes and _later_rounds_have(key, points[0], graph):
            notes = ["first round"]
        steps.append((node.title, f" ({'; '.join(notes[-3:])})" if notes else ""))
    if not read_at.node:
        steps.append(("the end", ""))
    return " -> ".join(_shortened(steps, is_whole=not point.predecessors))


def _later_rounds_have(key: str, head: Point, graph: FlowGraph) -> bool:
    entry, *back = head.predecessors
    return any(graph.has_definition(key, end.after & ~entry.after) for end in back)


def _shortened(steps: list[tuple[str, str]], is_whole: bool) -> list[str]:
    """Keeps the decisions, latest first, and then what is nearest to the read."""
    last = len(steps) - 1
    by_interest = sorted(range(last), key=lambda i: (not steps[i][1], -i))
    kept = {last, *by_interest[: _MOST_STEPS - 1]}
    texts = ["".join(step) if i in kept else "..." for i, step in enumerate(steps)]
    texts = texts if is_whole else ["...", *texts]
    return [t for i, t in enumerate(texts) if t != "..." or texts[i + 1] != "..."]
