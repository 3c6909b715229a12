"""The graph of program points, and the reaching definitions that are solved on it.

A definition is one write of a key. It reaches a point if some path leads from it to the
point with no other write of that key. A set of definitions is an integer with a bit for
each. Each key also has an "unset" bit, which the start defines and any write kills, so
"some path comes here without a write" simply means that this bit reaches the read.

Two things go beyond the textbook analysis:

- All branches of a parallel join have run. So a definition from before the fork is killed
  if any one branch kills it, and not only if all do.
- A key may be unset for a known reason, such as that its writer failed. Each reason has
  its own unset bit. After `if not error`, the bit for that failure is gone, and the key
  can be read safely.

The graph knows nothing about containers, so any shape of points can be solved.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from ..canvas.model import Node
from ..diagnostics import Location
from ..ir.expressions import Expression
from ..syntax.conditions import Condition
from ..syntax.reads import Read
from .types import UNSET, Value

# This is the `errorKey` of the node that failed to write a key, or TOOL_NOT_CALLED.
UnsetReason = str | None
TOOL_NOT_CALLED: UnsetReason = None


@dataclass(eq=False, slots=True)
class Thread:
    """A thread is a part of the workflow that other parts may run beside."""

    # These are the definitions that those other parts make.
    concurrent_writes: int = 0
    # This is the thread that this one was forked from.
    parent: Thread | None = None
    # An isolated scope has no parent. It runs on a copy of this thread's state instead.
    copied_from: Thread | None = None
    # These are the definitions that an isolated scope makes in its copy.
    private_writes: int = 0


@dataclass(eq=False, slots=True)
class Point:
    """A program point is a step that reads, writes or tests state, or joins paths."""

    # The first leads in from earlier in the workflow. Back edges come last.
    predecessors: list[Point]
    thread: Thread
    node: Node | None = None
    # A message that shows a path through this point prints the note, such as "fails".
    note: str = ""
    reads: Sequence[Read] = ()
    # This is the condition that is evaluated here.
    condition: Condition | None = None
    # This is a test, with the outcome that it has had in any run that comes this way.
    assumes: tuple[Expression, bool] | None = None
    # These are the definitions that are made here, and then their keys.
    defines: int = 0
    written: list[str] = field(default_factory=list)
    # A test has shown these keys to be set, and these error keys to be empty.
    proved_set: Sequence[str] = ()
    proved_empty: Sequence[str] = ()
    # Any of these keys that is still unset here is unset for this reason.
    unwritten: Sequence[str] = ()
    unset_reason: UnsetReason = None
    # Only a parallel join has this. It holds the definitions made in the joined branches.
    joined: int | None = None
    # This is its index in the graph.
    number: int = 0
    # Solving finds these: the bits that reach the point, and those that leave it.
    before: int = 0
    after: int = 0


class Definition(NamedTuple):
    key: str
    value: Value
    location: Location
    # This is None for an input.
    point: Point | None
    # It is true if the write is only declared in `outputs`, and nothing enforces it.
    is_trusted: bool = False


class FlowGraph:
    """This holds the points of one canvas, and assigns the bits of their definitions.

    A parameter called `among` or `bits` is a set of those bits, such as `point.before`.
    """

    def __init__(self) -> None:
        # The start comes first, and only back edges lead to an earlier point.
        self.points: list[Point] = []
        self._bit_count = 0
        # These three hold the positions of single bits.
        self._definition_at: dict[int, Definition] = {}
        self._unset_bit: dict[str, int] = {}
        self._reason_bit: dict[UnsetReason, dict[str, int]] = {}
        # These hold sets of bits. Many writes of a key give the same kind of value.
        self._definitions_of: dict[str, int] = {}
        self._definitions_by_value: dict[str, dict[Value, int]] = {}
        self._reasons_of: dict[str, int] = {}
        self._trusted = 0

    def add(self, point: Point) -> Point:
        point.number = len(self.points)
        self.points.append(point)
        self._track_keys_of(point)
        return point

    def _track_keys_of(self, point: Point) -> None:
        for key in point.proved_set:
            self._track(key)
        for key in point.unwritten:
            self._track(key)
            bit_by_key = self._reason_bit.setdefault(point.unset_reason, {})
            if key not in bit_by_key:
                bit_by_key[key] = self._new_bit()
                self._reasons_of[key] |= 1 << bit_by_key[key]

    def define(self, definition: Definition) -> int:
        """Registers a definition, and returns the set that has only its bit."""
        key, value = definition.key, definition.value
        self._track(key)
        position = self._new_bit()
        self._definition_at[position] = definition
        bit = 1 << position
        self._definitions_of[key] |= bit
        by_value = self._definitions_by_value.setdefault(key, {})
        by_value[value] = by_value.get(value, 0) | bit
        if definition.is_trusted:
            self._trusted |= bit
        return bit

    def solve(self, set_at_start: set[str], persistent: set[str]) -> None:
        """Computes `before` and `after` for every point, by iterating to a fixed point.

        A `persistent` key may start with whatever an earlier turn wrote to it.
        """
        set_at_start = set_at_start | self._track_alternatives(set_at_start)
        start, *points = self.points
        start.after = start.defines
        for key, position in self._unset_bit.items():
            if key not in set_at_start:
                start.after |= 1 << position
            if key in persistent:
                start.after |= self._definitions_of[key]
        has_back_edge = any(
            point.predecessors[-1].number >= point.number for point in points
        )
        while True:
            changed = False
            for point in points:
                changed |= self._update(point)
            if not (changed and has_back_edge):
                return

    def _track_alternatives(self, set_at_start: set[str]) -> set[str]:
        """Tracks "`a` or `b`" like a key that is set whenever one of the two is.

        That proves `first(a, b)` safe after branches that each write one. It returns the
        groups that are set at the start.
        """
        groups_of: dict[str, dict[str, None]] = defaultdict(dict)
        for point in self.points:
            for read in point.reads:
                if read.alternatives:
                    self._track(read.needed)
                    for key in (read.key, *read.alternatives):
                        groups_of[key][read.needed] = None
        if not groups_of:
            return set()

        def groups(keys: Iterable[str]) -> list[str]:
            return [group for key in keys for group in groups_of.get(key, ())]

        for point in self.points:
            # An error key that is cleared counts as written, though it is left unset.
            written = (
                k for k in point.written if UNSET not in self.values(k, point.defines)
            )
            point.proved_set = [
                *point.proved_set,
                *groups([*written, *point.proved_set]),
            ]
            point.unwritten = [*point.unwritten, *groups(point.unwritten)]
            self._track_keys_of(point)
        return set(groups(set_at_start))

    def retype(self, bit: int, value: Value) -> None:
        """Gives a definition another type. Types play no part in solving."""
        position = bit.bit_length() - 1
        old = self._definition_at[position]
        self._definition_at[position] = old._replace(value=value)
        by_value = self._definitions_by_value[old.key]
        by_value[old.value] &= ~bit
        if not by_value[old.value]:
            del by_value[old.value]
        by_value[value] = by_value.get(value, 0) | bit

    def has_definition(self, key: str, among: int) -> bool:
        return bool(self._definitions_of.get(key, 0) & among)

    def definitions(self, key: str, among: int) -> Iterator[Definition]:
        """Yields the key's definitions that are among these bits, in canvas order."""
        while bit := self.bit_of(key, among):
            yield self._definition_at[bit.bit_length() - 1]
            among ^= bit

    def first_definition(self, key: str, among: int) -> Definition | None:
        bit = self.bit_of(key, among)
        return self._definition_at[bit.bit_length() - 1] if bit else None

    def bit_of(self, key: str, among: int) -> int:
        """Returns the bit of the key's first definition among these, or 0."""
        bits = self._definitions_of.get(key, 0) & among
        # In two's complement, a number and its negative share only their lowest bit.
        return bits & -bits

    def values(self, key: str, among: int) -> dict[Value, int]:
        """Returns the values that these definitions give the key, each with its bits."""
        by_value = self._definitions_by_value.get(key, {})
        return {value: bits & among for value, bits in by_value.items() if bits & among}

    def racing_write(self, key: str, point: Point) -> Definition | None:
        """Returns a write of the key that may run at the same time as a read at `point`.

        A write beside an isolated scope races with the copying of the state. So it counts
        only if the read may see the copied value, and not one that the scope wrote.
        """
        concurrent = point.thread.concurrent_writes
        thread: Thread | None = point.thread
        while thread:
            if thread.copied_from and (
                self.may_be_unset(key, point.before)
                or self.has_definition(key, point.before & ~thread.private_writes)
            ):
                concurrent |= thread.copied_from.concurrent_writes
            thread = thread.copied_from or thread.parent
        return self.first_definition(key, concurrent)

    def may_be_unset(self, key: str, bits: int) -> bool:
        if key not in self._unset_bit:
            return True
        return bool((bits >> self._unset_bit[key]) & 1 or bits & self._reasons_of[key])

    def may_be_left_unwritten(self, key: str, bits: int) -> bool:
        """Returns whether a tool, or trusted code, may have left the key unset."""
        trusted = self._definitions_of.get(key, 0) & self._trusted
        return bool(bits & (trusted | self.uncalled_bit(key)))

    def uncalled_bit(self, key: str) -> int:
        """Returns the bit that says that the key is unset because no tool was called."""
        return self.reason_bit(key, TOOL_NOT_CALLED)

    def reason_bit(self, key: str, reason: UnsetReason) -> int:
        """Returns the bit that says that the key is unset for this reason, or 0."""
        position = self._reason_bit.get(reason, {}).get(key)
        return 0 if position is None else 1 << position

    def _update(self, point: Point) -> bool:
        """Recomputes a point from its predecessors, and returns whether it changed."""
        incoming = [predecessor.after for predecessor in point.predecessors]
        bits = reduce(or_, incoming)
        if point.joined is not None:
            # A bit from before the fork survives only if it survives in every branch.
            bits &= reduce(and_, incoming) | point.joined
        point.before = bits
        after = self._transfer(point, bits)
        changed = after != point.after
        point.after = after
        return changed

    def _transfer(self, point: Point, bits: int) -> int:
        """Returns the bits that leave a point, given those that reach it.

        Most points change nothing, and so share one long integer with their predecessor.
        """
        for error_key in point.written:
            # Once an error key is overwritten, it no longer tells of the earlier failure.
            for key, position in self._reason_bit.get(error_key, {}).items():
                bits = _move_bit(bits, position, self._unset_bit[key])
        for key in (*point.written, *point.proved_set):
            bits &= ~((1 << self._unset_bit[key]) | self._reasons_of[key])
        for key in point.written:
            bits &= ~self._definitions_of[key]
        for key in point.unwritten:
            position = self._reason_bit[point.unset_reason][key]
            bits = _move_bit(bits, self._unset_bit[key], position)
        for error_key in point.proved_empty:
            for position in self._reason_bit.get(error_key, {}).values():
                bits &= ~(1 << position)
        if point.defines:
            bits |= point.defines
        return bits

    def _track(self, key: str) -> None:
        if key not in self._unset_bit:
            self._unset_bit[key] = self._new_bit()
            self._definitions_of[key] = self._reasons_of[key] = 0

    def _new_bit(self) -> int:
        self._bit_count += 1
        return self._bit_count - 1


def _move_bit(bits: int, source: int, target: int) -> int:
    """If the bit at `source` is set, clears it and sets the one at `target`."""
    if (bits >> source) & 1:
        return (bits & ~(1 << source)) | (1 << target)
    return bits
