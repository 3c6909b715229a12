"""Classifies each read of state by the definitions that reach it.

A node may run in several regions, so one read in the file may have several points. It
still gets at most one finding, the most serious, so that a mistake is reported once. For
a key that may be unset, `path_without` describes a run in which it is.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from ...shim.core.placeholders import PREFIXES
from ..canvas.model import LocatedName
from ..syntax.reads import Read
from .fields import SHARED_PREFIXES
from .reaching_definitions import Definition, FlowGraph, Point
from .types import UNKNOWN, UNSET, Value, field_values

# A path goes back no further than this, so that many faults in a long workflow stay cheap.
_MAX_PATH_POINTS = 400
_MAX_STEPS_SHOWN = 9


class ReadStatus(Enum):
    """This is what may be wrong with a read. The first that applies is reported."""

    # Nothing in the canvas writes the key, so it has to be an input.
    NEVER_WRITTEN = auto()
    # A write of the key may run at the same time.
    CONCURRENT = auto()
    # The key is written somewhere, but no write reaches the read.
    NEVER_REACHED = auto()
    # A write reaches the read on some paths, but not on all.
    MAYBE_UNSET = auto()
    # None of the values that reach the read has the field.
    NO_SUCH_FIELD = auto()
    # Only some of them have it.
    MAYBE_NO_FIELD = auto()


class Finding(NamedTuple):
    status: ReadStatus
    read: Read
    point: Point
    # This is the write that the finding is about, if there is one.
    definition: Definition | None = None


def classify_reads(
    graph: FlowGraph, written: Mapping[str, LocatedName], given: set[str]
) -> list[Finding]:
    """Returns a finding for each unsafe read. A turn starts with the `given` keys."""
    points_of: dict[Read, list[Point]] = defaultdict(list)
    for point in graph.points:
        for read in point.reads:
            # The coercion checks the fields of an indirect read.
            if not read.is_indirect:
                points_of[read].append(point)
    findings = []
    for read, points in points_of.items():
        exists = read.key in written or read.key in given
        if finding := next(_findings(read, points, graph, exists), None):
            findings.append(finding)
    return findings


def values_at(point: Point, key: str, graph: FlowGraph) -> list[Value]:
    """Returns the kinds of value that the key may hold at a point."""
    return list(graph.values(key, point.before)) or [UNKNOWN]


def values_in_expression(point: Point, key: str, graph: FlowGraph) -> list[Value]:
    """Returns the same for an expression, which may read an unset key as null."""
    # The check accepts a prefixed key on trust, as code outside the workflow may write it.
    is_external = key.startswith(SHARED_PREFIXES) or (
        key.startswith(PREFIXES) and not graph.has_definition(key, point.before)
    )
    if is_external or graph.may_be_left_unwritten(key, point.before):
        return [*values_at(point, key, graph), UNSET]
    return values_at(point, key, graph)


def _findings(
    read: Read, points: list[Point], graph: FlowGraph, exists: bool
) -> Iterator[Finding]:
    """Yields what is wrong with a read, in the order of ReadStatus."""
    key = read.key
    unset_at = [point for point in points if _fails_if_unset(read, point, graph)]
    if not exists:
        optional = read.optional or not unset_at or key.startswith(PREFIXES)
        as_input = read._replace(optional=optional)
        yield Finding(ReadStatus.NEVER_WRITTEN, as_input, points[0])
    for point in points:
        if racing := graph.racing_write(key, point):
            yield Finding(ReadStatus.CONCURRENT, read, point, racing)
    if unset_at:
        reaching = (graph.first_definition(key, point.before) for point in points)
        definition = next(filter(None, reaching), None)
        if not definition:
            yield Finding(ReadStatus.NEVER_REACHED, read, unset_at[0])
        elif not read.optional:
            yield Finding(ReadStatus.MAYBE_UNSET, read, unset_at[0], definition)
    if read.fields:
        yield from _field_findings(read, points, graph)


def _fails_if_unset(read: Read, point: Point, graph: FlowGraph) -> bool:
    """Returns whether the key may be unset here in a way that would fail the read."""
    return all(
        _may_be_unset(key, read, point, graph) for key in (read.key, read.needed)
    )


def _may_be_unset(key: str, read: Read, point: Point, graph: FlowGraph) -> bool:
    bits = point.before
    for error_key in read.empty_keys:
        bits &= ~graph.reason_bit(key, error_key)
    if point.condition:
        # An expression reads null for a key whose tool was not called.
        bits &= ~graph.uncalled_bit(key)
    return graph.may_be_unset(key, bits)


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


class _Step(NamedTuple):
    """This is one node on a path, with the decisions that are made there."""

    title: str
    notes: list[str]

    def __str__(self) -> str:
        if not self.notes:
            return self.title
        return f"{self.title} ({'; '.join(self.notes[-3:])})"


def path_without(key: str, read_at: Point, graph: FlowGraph) -> str:
    """Describes a path to the read on which the key is never written, for a message."""
    path = _unset_path(key, read_at, graph)
    steps = []
    with_nodes = (point for point in path if point.node)
    for node, group in groupby(with_nodes, lambda point: point.node):
        assert node
        points = list(group)
        notes = [point.note for point in points if point.note]
        if not notes and _is_written_in_later_rounds(key, points[0], graph):
            notes = ["first round"]
        steps.append(_Step(node.title, notes))
    if not read_at.node:
        steps.append(_Step("the end", []))
    return " -> ".join(_abbreviate(steps, is_from_start=not path[0].predecessors))


def _unset_path(key: str, read_at: Point, graph: FlowGraph) -> list[Point]:
    """Finds the path by following the key's unset bit backwards from the read."""
    backwards, point = [read_at], read_at
    while len(backwards) < _MAX_PATH_POINTS:
        unset = [p for p in point.predecessors if graph.may_be_unset(key, p.after)]
        candidates = [p for p in unset if p.number < point.number]
        if not candidates:
            # In a cycle that has several entries, only a back edge may lead here.
            candidates = [p for p in unset if p not in backwards]
        if not candidates:
            break
        if point.joined:
            # Of parallel branches, one that might have written the key explains the most.
            writers = [p for p in candidates if graph.has_definition(key, p.after)]
            candidates = writers or candidates
        point = candidates[0]
        backwards.append(point)
    return backwards[::-1]


def _is_written_in_later_rounds(key: str, header: Point, graph: FlowGraph) -> bool:
    entry, *back_edges = header.predecessors
    return any(
        graph.has_definition(key, end.after & ~entry.after) for end in back_edges
    )


def _abbreviate(steps: list[_Step], is_from_start: bool) -> list[str]:
    """Keeps the read, the latest decisions, and then the steps nearest to the read."""
    last = len(steps) - 1
    by_interest = sorted(
        range(last), key=lambda index: (not steps[index].notes, -index)
    )
    kept = {last, *by_interest[: _MAX_STEPS_SHOWN - 1]}
    texts = [] if is_from_start else ["..."]
    for index, step in enumerate(steps):
        if index in kept:
            texts.append(str(step))
        elif texts[-1:] != ["..."]:
            texts.append("...")
    return texts
