"""One verdict for each read of state, over all the places that its node runs in."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from ...shim.core.placeholders import PREFIXES
from ..canvas.model import LocatedName
from ..syntax.reads import Read
from .reaching_definitions import Definition, FlowGraph, Point
from .types import UNKNOWN, UNSET, Value, field_values


class ReadStatus(Enum):
    """In order of precedence."""

    CONCURRENT = auto()
    MAYBE_UNSET = auto()
    NEVER_REACHED = auto()
    NEVER_WRITTEN = auto()
    NO_SUCH_FIELD = auto()
    MAYBE_NO_FIELD = auto()


class Finding(NamedTuple):
    status: ReadStatus
    read: Read
    point: Point
    # The write that the verdict is about, if there is one.
    definition: Definition | None = None


def classify_reads(
    graph: FlowGraph, written: Mapping[str, LocatedName], given: set[str]
) -> list[Finding]:
    """`given` has the keys that a turn starts with."""
    points: dict[Read, list[Point]] = defaultdict(list)
    for point in graph.points:
        for read in point.reads:
            points[read].append(point)
    findings = (
        next(_findings(read, at, graph, read.key in written or read.key in given), None)
        for read, at in points.items()
    )
    return [finding for finding in findings if finding]


def values_at(point: Point, key: str, graph: FlowGraph) -> list[Value]:
    return list(graph.values(key, point.before)) or [UNKNOWN]


def values_in_expression(point: Point, key: str, graph: FlowGraph) -> list[Value]:
    """An expression reads as null a key that the checks allow to be unset."""
    # A prefixed key is taken to be there, as other sessions and workflows write it too.
    is_shared = key.startswith(PREFIXES[:2]) or (
        key.startswith(PREFIXES) and not graph.has_definition(key, point.before)
    )
    if is_shared or graph.may_be_left_unwritten(key, point.before):
        return [*values_at(point, key, graph), UNSET]
    return values_at(point, key, graph)


def _may_miss(key: str, point: Point, graph: FlowGraph) -> bool:
    """Whether the key may be unset here, in a way that this kind of read cannot bear."""
    if point.condition:
        return graph.may_be_unset(key, point.before & ~graph.uncalled_bit(key))
    return graph.may_be_unset(key, point.before)


def _findings(
    read: Read, points: list[Point], graph: FlowGraph, exists: bool
) -> Iterator[Finding]:
    key = read.key
    unset = [point for point in points if _may_miss(key, point, graph)]
    if not exists:
        optional = read.optional or not unset or key.startswith(PREFIXES)
        yield Finding(
            ReadStatus.NEVER_WRITTEN, read._replace(optional=optional), points[0]
        )
    for point in points:
        if rival := graph.racing_write(key, point):
            yield Finding(ReadStatus.CONCURRENT, read, point, rival)
    if unset:
        reaching = (graph.first_definition(key, point.before) for point in points)
        if not (definition := next(filter(None, reaching), None)):
            yield Finding(ReadStatus.NEVER_REACHED, read, unset[0])
        elif not read.optional:
            yield Finding(ReadStatus.MAYBE_UNSET, read, unset[0], definition)
    if read.fields:
        yield from _field_findings(read, points, graph)


def _field_findings(
    read: Read, points: list[Point], graph: FlowGraph
) -> Iterator[Finding]:
    lacking, some_have_it = [], False
    for point in points:
        for value, bits in graph.values(read.key, point.before).items():
            values = [value]
            for name in read.fields:
                values = field_values(values, name)
            if values:
                some_have_it = True
            else:
                lacking.append((point, graph.first_definition(read.key, bits)))
    if lacking and not some_have_it:
        yield Finding(ReadStatus.NO_SUCH_FIELD, read, *lacking[0])
    elif lacking and not read.optional:
        yield Finding(ReadStatus.MAYBE_NO_FIELD, read, *lacking[0])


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
