"""The control-flow graph, and the reaching definitions that are solved on it.

It knows nothing of containers: any shape of points and edges can be solved. A set of
definitions is an integer with one bit for each, and one more for each key's being
unset. "Some path comes here without a write" is then that bit reaching the read.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_, or_
from typing import NamedTuple, cast

from ..canvas.model import Node
from ..diagnostics import Location
from ..ir.expressions import Expression
from ..syntax.conditions import Condition
from ..syntax.reads import Read
from .types import Value

# Why a key is unset: the `errorKey` of the node that has failed to write it, or this.
Excuse = str | None
TOOL_NOT_CALLED: Excuse = None


@dataclass(eq=False, slots=True)
class Lane:
    """A stretch of the workflow that others may run beside."""

    # The definitions made in those others.
    concurrent_writes: int = 0
    outer: Lane | None = None
    # For one that runs on a copy of the state: where that was taken, and its own writes.
    copied_from: Lane | None = None
    private: int = 0


@dataclass(eq=False, slots=True)
class Point:
    predecessors: list[Point]
    thread: Lane
    node: Node | None = None
    # What coming this way means, such as "else", for a message that shows a path.
    note: str = ""
    reads: Sequence[Read] = ()
    condition: Condition | None = None
    # A test, and the outcome that it has had if a run comes this way.
    assumes: tuple[Expression, bool] | None = None
    # Bits: the definitions that are made here.
    defines: int = 0
    # The keys that are set after this point, by a write or as a test has shown.
    written: list[str] = field(default_factory=list)
    proved: Sequence[str] = ()
    # These keys may have been left as they were, for this reason.
    excuses: tuple[Sequence[str], Excuse] | None = None
    # The error keys that a test has shown to be empty.
    no_errors: Sequence[str] = ()
    # At a join, all predecessors have run, and these are the definitions made in them.
    joined: int | None = None
    number: int = 0
    before: int = 0
    after: int = 0


class Definition(NamedTuple):
    key: str
    value: Value
    location: Location
    # None for an input.
    point: Point | None
    # Whether the write is only declared in `outputs`, and nothing enforces it.
    is_trusted: bool = False


@dataclass
class FlowGraph:
    # The start comes first, and only a loop's edges lead back to an earlier point.
    points: list[Point] = field(default_factory=list)
    _by_bit: dict[int, Definition] = field(default_factory=dict)
    _defining: dict[str, int] = field(default_factory=dict)
    # The same bits by value: many writes of a key give the same kind of value.
    _by_value: dict[str, dict[Value, int]] = field(default_factory=dict)
    _unset_bit: dict[str, int] = field(default_factory=dict)

    # For each excuse: more bits for being unset, each meaning "for that reason".
    _excused_bit: dict[Excuse, dict[str, int]] = field(default_factory=dict)
    _excused: dict[str, int] = field(default_factory=dict)
    _trusted: int = 0
    _bits: int = 0

    def add(self, point: Point) -> Point:
        point.number = len(self.points)
        self.points.append(point)
        for key in point.proved:
            self._track(key)
        keys, excuse = point.excuses or ((), "")
        for key in keys:
            self._track(key)
            bit = self._excused_bit.setdefault(excuse, {}).setdefault(
                key, self._new_bit()
            )
            self._excused[key] = self._excused.get(key, 0) | 1 << bit
        return point

    def _new_bit(self) -> int:
        self._bits += 1
        return self._bits - 1

    def define(self, definition: Definition) -> int:
        self._track(definition.key)
        bit = self._new_bit()
        self._by_bit[bit] = definition
        key, value, mask = definition.key, definition.value, 1 << bit
        values = self._by_value.setdefault(key, {})
        self._defining[key] |= mask
        values[value] = values.get(value, 0) | mask
        if definition.is_trusted:
            self._trusted |= mask
        return mask

    def first_definition(self, key: str, among: int) -> Definition | None:
        """Of the key's definitions that are among these bits, in canvas order."""
        bit = self.bit_of(key, among)
        return self._by_bit[bit.bit_length() - 1] if bit else None

    def definitions(self, key: str, among: int) -> Iterator[Definition]:
        """All of the key's definitions that are among these bits, in canvas order."""
        bits = self._defining.get(key, 0) & among
        while bit := bits & -bits:
            yield self._by_bit[bit.bit_length() - 1]
            bits ^= bit

    def bit_of(self, key: str, among: int) -> int:
        """The bit of that first definition."""
        bits = self._defining.get(key, 0) & among
        return bits & -bits

    def values(self, key: str, among: int) -> dict[Value, int]:
        """What those definitions write, each with its own bits."""
        values = self._by_value.get(key, {}).items()
        return {value: found for value, bits in values if (found := bits & among)}

    def has_definition(self, key: str, among: int) -> bool:
        return bool(self._defining.get(key, 0) & among)

    def racing_write(self, key: str, point: Point) -> Definition | None:
        """A write beside a map is a rival only of a read of what the map was given."""
        concurrent_writes, thread = (
            point.thread.concurrent_writes,
            cast(Lane | None, point.thread),
        )
        while thread:
            if thread.copied_from and (
                self.may_be_unset(key, point.before)
                or self.has_definition(key, point.before & ~thread.private)
            ):
                concurrent_writes |= thread.copied_from.concurrent_writes
            thread = thread.copied_from or thread.outer
        return self.first_definition(key, concurrent_writes)

    def may_be_unset(self, key: str, bits: int) -> bool:
        if key not in self._unset_bit:
            return True
        return bool(
            bits >> self._unset_bit[key] & 1 or bits & self._excused.get(key, 0)
        )

    def may_be_left_unwritten(self, key: str, bits: int) -> bool:
        """Whether it may be unset because a tool, or trusted code, has not written it."""
        trusted = self._defining.get(key, 0) & self._trusted
        return bool(bits & (trusted | self.uncalled_bit(key)))

    def uncalled_bit(self, key: str) -> int:
        """The bit for the key's being unset because a model has not called a tool."""
        bit = self._excused_bit.get(TOOL_NOT_CALLED, {}).get(key)
        return 0 if bit is None else 1 << bit

    def solve(self, set_at_start: set[str], kept: set[str]) -> None:
        """A `kept` key may start with what an earlier turn wrote."""
        start, *points = self.points
        start.after = start.defines
        for key, bit in self._unset_bit.items():
            if key not in set_at_start:
                start.after |= 1 << bit
            if key in kept:
                start.after |= self._defining[key]
        has_loop = any(p.predecessors[-1].number >= p.number for p in points)
        while sum([self._update(point) for point in points]) and has_loop:
            pass

    def _update(self, point: Point) -> bool:
        # Most points change nothing, and then share their predecessor's long integer.
        incoming = [predecessor.after for predecessor in point.predecessors]
        bits = reduce(or_, incoming)
        if point.joined is not None:
            # What came before is gone if any one branch has overwritten it.
            bits &= reduce(and_, incoming) | point.joined
        point.before = bits
        for error in point.written:
            # It no longer says whether the earlier node failed.
            for key, bit in self._excused_bit.get(error, {}).items():
                bits = _moved(bits, bit, self._unset_bit[key])
        for key in (*point.written, *point.proved):
            bits &= ~(1 << self._unset_bit[key] | self._excused.get(key, 0))
        for key in point.written:
            bits &= ~self._defining[key]
        keys, excuse = point.excuses or ((), "")
        for key in keys:
            bits = _moved(bits, self._unset_bit[key], self._excused_bit[excuse][key])
        for error in point.no_errors:
            for bit in self._excused_bit.get(error, {}).values():
                bits &= ~(1 << bit)
        if point.defines:
            bits |= point.defines
        changed, point.after = bits != point.after, bits
        return changed

    def _track(self, key: str) -> None:
        if key not in self._unset_bit:
            self._unset_bit[key] = self._new_bit()
            self._defining[key] = 0


def _moved(bits: int, source: int, target: int) -> int:
    return bits & ~(1 << source) | 1 << target if bits >> source & 1 else bits
