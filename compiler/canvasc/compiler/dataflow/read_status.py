"""One verdict for each read of state, over all the places that its node runs in."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from ...shim.core.placeholders import PREFIXES
from ..canvas.model import LocatedName
from ..syntax.reads import Read
from .graph import Definition, FlowGraph, Point
from .types import UNKNOWN, UNSET, Value, inside


class ReadStatus(Enum):
    """In order of precedence."""

    CONCURRENT = auto()
    MAYBE_UNSET = auto()
    NEVER_REACHED = auto()
    NEVER_WRITTEN = auto()
    NO_SUCH_FIELD = auto()
    MAYBE_NO_FIELD = auto()


class Finding(NamedTuple):
    verdict: ReadStatus
    read: Read
    point: Point
    # The write that the verdict is about, if there is one.
    definition: Definition | None = None


def judge_reads(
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
        if rival := graph.rival_of_read(key, point):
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
                values = inside(values, name)
            if values:
                some_have_it = True
            else:
                lacking.append((point, graph.first_definition(read.key, bits)))
    if lacking and not some_have_it:
        yield Finding(ReadStatus.NO_SUCH_FIELD, read, *lacking[0])
    elif lacking and not read.optional:
        yield Finding(ReadStatus.MAYBE_NO_FIELD, read, *lacking[0])
