"""Lists the values that can reach a switch, so that a missing case is found.

Values come from enums, booleans, a person's `choices`, and what `set` writes or copies.
Free text adds none. The list therefore says what can happen, but not all that can.

The analysis can be path-sensitive. It then walks back from the switch to each write, and
drops a value at any test that it contradicts. On the false branch of `kind == 'spam'`, a
switch on `kind` needs no case for "spam". `can_be` decides that, by evaluating the test
with one known value. If the test needs anything else, both outcomes are possible.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from ...shim.core.loose import as_case
from ...shim.core.state import as_text
from ..canvas.document import InputSpec
from ..canvas.model import Node
from ..ir.expressions import (
    Conditional,
    Constant,
    Expression,
    FunctionCall,
    HasKey,
    Item,
    Items,
    Key,
    Object,
    Operation,
    split_items,
)
from ..ir.schemas import NULL, Record, Scalar, options_of
from ..limits import MAX_DEPTH
from ..syntax.templates import Interpolation, Template
from .fields import NodeFields
from .reaching_definitions import Definition, FlowGraph, Point
from .types import Value, field_values

# This gives each value with a write that produces it. A literal or a default has no write.
Known = dict[Any, Definition | None]

# The walk back to the writes stops after this many points, and drops the values not found.
_MAX_WALK = 1_000

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": lambda left, right: as_case(left) == as_case(right),
    "!=": lambda left, right: as_case(left) != as_case(right),
    "in": lambda left, right: _contains(right, left),
    "not in": lambda left, right: not _contains(right, left),
    "is": operator.is_,
    "is not": operator.is_not,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_BUILTINS: dict[str, Callable[[Any], Any]] = {
    "len": len,
    "int": int,
    "float": float,
    "str": str,
}
_METHODS = ("lower", "upper", "strip", "startswith", "endswith")


class Unset(Enum):
    """This stands in for the value of a key that is not set."""

    KEY = auto()


class Variable(NamedTuple):
    """A variable is a key or, if it has `indexes`, a field or an item of a key."""

    key: str
    indexes: tuple[Expression, ...] = ()


class _Unknown(Exception):
    """This is raised if an expression needs more than the one known variable."""


def variable_in(expression: Expression) -> Variable | None:
    """Returns the variable that the expression reads, if it does nothing else."""
    start, indexes = split_items(expression)
    return Variable(start.name, indexes) if isinstance(start, Key) else None


def can_be(outcome: bool, test: Expression, variable: Variable, value: Any) -> bool:
    """Returns whether the test can have this outcome while the variable has this value."""
    match test:
        case Operation("not", (operand,)):
            return can_be(not outcome, operand, variable, value)
        case Operation("and" | "or" as word, operands):
            possible = (can_be(outcome, part, variable, value) for part in operands)
            # A true `and` and a false `or` need that outcome of every operand.
            needs_all = outcome if word == "and" else not outcome
            return all(possible) if needs_all else any(possible)
    try:
        return bool(_evaluate(test, variable, value)) == outcome
    except (_Unknown, TypeError, ValueError, AttributeError):
        return True


def _evaluate(expression: Expression, variable: Variable, value: Any) -> Any:
    def each(parts: tuple[Expression, ...]) -> list[Any]:
        return [_evaluate(part, variable, value) for part in parts]

    match expression:
        case Constant(literal):
            return literal
        case Items(items):
            return each(items)
        case HasKey(name) if name == variable.key:
            return value is not Unset.KEY
        case Key(name, default) if name == variable.key and value is Unset.KEY:
            return _evaluate(default, variable, value) if default else None
        case Key() | Item() if variable_in(expression) == variable:
            return value
        case Operation(symbol, operands) if symbol in _COMPARISONS:
            return _COMPARISONS[symbol](*each(operands))
        case FunctionCall(function, arguments, None) if function in _BUILTINS:
            return _BUILTINS[function](*each(arguments))
        case FunctionCall(method, arguments, base) if base and method in _METHODS:
            return getattr(_evaluate(base, variable, value), method)(*each(arguments))
    raise _Unknown


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return as_case(part) in map(as_case, whole)
    return part in whole


class KnownValues:
    """If it is `path_sensitive` it drops what earlier tests rule out, which costs more."""

    def __init__(
        self,
        graph: FlowGraph,
        fields: Mapping[Node, NodeFields],
        inputs: Mapping[str, InputSpec],
        path_sensitive: bool,
    ) -> None:
        self._graph, self._fields, self._inputs = graph, fields, inputs
        self._heeds_tests = path_sensitive
        self._written: dict[tuple[Variable, Point | None], list[Any]] = {}
        # This counts the copies by `set` that are being followed to their sources.
        self._depth = 0

    def of(self, expression: Expression, point: Point) -> Known:
        """Returns the known values that the expression can have at a point."""
        match expression:
            case Constant(value):
                return {value: None}
            case Operation("or", (first, *rest)):
                known = self.of(first, point)
                truthy = {value: write for value, write in known.items() if value}
                if not rest or len(truthy) == len(known):
                    return known
                return truthy | self.of(Operation("or", tuple(rest)), point)
            case FunctionCall("exact", (operand,)):
                return self.of(operand, point)
            case Conditional(_, Constant(then), Constant(otherwise)):
                return {then: None, otherwise: None}
            case FunctionCall("str", (operand,)):
                known = self.of(operand, point)
                return {str(value): write for value, write in known.items()}
            case FunctionCall("lower" | "upper" | "strip", (), base) if base:
                # A switch ignores case and surrounding whitespace anyway.
                known = self.of(base, point)
                return {
                    value: write
                    for value, write in known.items()
                    if isinstance(value, str)
                }
        variable = variable_in(expression)
        if not variable:
            return {}
        known = self._of_variable(variable, point)
        if Unset.KEY in known:
            del known[Unset.KEY]
            if isinstance(expression, Key) and expression.default:
                return self.of(expression.default, point) | known
            if self._graph.may_be_left_unwritten(variable.key, point.before):
                known.setdefault(None)
        return known

    @cached_property
    def _tests_reading(self) -> dict[str, set[Point]]:
        """Returns, for each key, the points whose condition reads it."""
        tests = defaultdict(set)
        for point in self._graph.points:
            if point.condition:
                for read in point.reads:
                    tests[read.key].add(point)
        return tests

    def _of_variable(self, variable: Variable, point: Point) -> Known:
        known: Known = {}
        for write in self._graph.definitions(variable.key, point.before):
            for value in self._written_by(write, variable):
                known.setdefault(value, write)
        if known.keys() <= {None}:
            # Free text that may be null is still free text.
            return {}
        may_be_unset = self._graph.may_be_unset(variable.key, point.before)
        if may_be_unset and not variable.indexes:
            known[Unset.KEY] = None
        if not self._heeds_tests or self._tests_reading[variable.key] <= {point}:
            return known
        possible = self._not_ruled_out(set(known), variable, point)
        return {value: write for value, write in known.items() if value in possible}

    def _not_ruled_out(
        self, values: set[Any], variable: Variable, end: Point
    ) -> set[Any]:
        """Walks back to the writes, and drops each value at a test that it contradicts."""
        found: set[Any] = set()
        tried: dict[Point, set[Any]] = defaultdict(set)
        stack = [(point, values) for point in end.predecessors]
        tests = self._tests_reading[variable.key]
        while stack and len(tried) < _MAX_WALK:
            point, remaining = stack.pop()
            remaining = remaining - tried[point] - found
            tried[point] |= remaining
            if point.assumes and point.predecessors[0] in tests:
                test, outcome = point.assumes
                remaining = {
                    value
                    for value in remaining
                    if can_be(outcome, test, variable, value)
                }
            if variable.key in point.written or not point.predecessors:
                found |= remaining & self._held_after(point, variable, end)
            elif remaining:
                stack += ((earlier, remaining) for earlier in point.predecessors)
        return found

    def _held_after(self, point: Point, variable: Variable, end: Point) -> set[Any]:
        """Returns the values that the variable may have after a write or the start.

        A parallel branch may overwrite the key, so only writes that reach `end` count.
        """
        writes = self._graph.definitions(variable.key, point.after & end.before)
        values = {
            value for write in writes for value in self._written_by(write, variable)
        }
        if self._graph.may_be_unset(variable.key, point.after):
            values.add(Unset.KEY)
        return values

    def _written_by(self, write: Definition, variable: Variable) -> list[Any]:
        entry = variable, write.point
        if entry not in self._written:
            # In a loop a key may be a copy of itself, so the recursion needs an end.
            self._written[entry] = []
            self._written[entry] = list(self._find_written(write, variable))
        return self._written[entry]

    def _find_written(self, write: Definition, variable: Variable) -> Iterator[Any]:
        names = [
            index.value if isinstance(index, Constant) else None
            for index in variable.indexes
        ]
        point = write.point
        if point and point.node:
            assignments = self._fields[point.node].assignments
            if write.key in assignments:
                yield from self._in_data(assignments[write.key], names, point)
                return
            if assigned := self._fields[point.node].assigned_expressions.get(write.key):
                yield from self._in_expression(assigned.expression, variable, point)
                return
        yield from _in_schema(write.value, names)
        is_whole_input = not (point or names)
        spec = self._inputs.get(write.key) if is_whole_input else None
        if spec and spec.is_optional and spec.value_if_left_out is None:
            yield None

    def _in_expression(
        self, expression: Expression | None, variable: Variable, point: Point
    ) -> Known:
        """Returns the known values that an `assign` gives the variable."""
        if not expression or self._depth >= MAX_DEPTH:
            return {}
        for index in variable.indexes:
            fields = dict(expression.entries) if isinstance(expression, Object) else {}
            expression = fields.get(index) or Item(expression, index)
        self._depth += 1
        known = self.of(expression, point)
        self._depth -= 1
        return known

    def _in_data(self, data: Any, names: list[Any], point: Point) -> Iterator[Any]:
        """Yields what a `set` node writes at this path of fields and indexes."""
        match data, names:
            case Template(), []:
                yield from self._in_template(data, point)
            case str() | int() | float() | None, []:
                yield data
            case dict(), [name, *rest] if name in data:
                yield from self._in_data(data[name], rest, point)
            case list(), [int() as index, *rest] if -len(data) <= index < len(data):
                yield from self._in_data(data[index], rest, point)

    def _in_template(self, template: Template, point: Point) -> Iterator[str]:
        """Yields the texts that a template gives, if it has at most one placeholder."""
        match template.parts:
            case (str() as text,):
                yield text
            case (str() as before, Interpolation(slot, _, read), str() as after) if (
                read and self._depth < MAX_DEPTH
            ):
                source = Variable(read.key, tuple(map(Constant, slot.fields)))
                self._depth += 1
                known = self._of_variable(source, point)
                self._depth -= 1
                for value in known:
                    if value is not Unset.KEY:
                        yield before + as_text(value) + after
                    elif read.optional:
                        yield before + after


def _in_schema(whole: Value, names: list[Any]) -> Iterator[Any]:
    """Yields the values that a schema lists at this path of fields and indexes."""
    values, may_be_left_out = [whole], False
    for name in names:
        field = name if isinstance(name, str) else None
        may_be_left_out = any(_is_optional(value, field) for value in values)
        values = field_values(values, field)
    for option in (option for value in values for option in options_of(value.schema)):
        if isinstance(option, Scalar) and option.choices:
            yield from option.choices
        elif option == Scalar("boolean"):
            yield from (True, False)
        elif option == NULL:
            yield None
    if may_be_left_out:
        yield None


def _is_optional(value: Value, name: str | None) -> bool:
    """Returns whether the field may be left out and has no `default` to take its place."""
    return any(
        not field.required and field.default is None
        for option in options_of(value.schema)
        if isinstance(option, Record) and (field := option.properties.get(name or ""))
    )
