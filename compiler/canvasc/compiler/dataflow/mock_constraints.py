"""Derives constraints on mock replies from the conditions, so that a mock run can finish.

For `until: score * 2 > 10` to end its loop, the mock reply in `score` has to be a number
above 5. This module turns one expression into such constraints. The lowering chooses the
outcomes that it wants and ranks them, and `canvasc run --mock` meets as many as it can.
They are heuristics: an expression that is too complex gives none.
"""

from collections.abc import Iterator
from dataclasses import replace
from operator import add, mul, sub, truediv
from typing import Any, NamedTuple

from ..ir.expressions import (
    OPPOSITES,
    Comprehension,
    Conditional,
    Constant,
    Deferred,
    Expression,
    ForClause,
    FunctionCall,
    Item,
    Items,
    Key,
    LoopVariable,
    Object,
    Operation,
    Slice,
    field_name,
    list_argument,
    parts_of,
)

# In a constraint's fields, this stands for the data that a text holds as JSON.
FROM_JSON = "\0json"
# This begins a field whose name is in a key, as for `rates[currency]`. The key follows it.
NAMED_BY = "\0key "
# An index that is no literal text stands for any item.
_ANY_INDEX = Constant(None)
_MAX_COPIED_PARTS = 16

_INVERSES = {"*": truediv, "/": mul, "//": mul, "+": sub, "-": add}
# This gives the operator that means the same once the two sides are swapped.
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}


class MockConstraint(NamedTuple):
    """This asks that a key, or a field of one, passes a test."""

    key: str
    # These lead from the key to the field. None stands for any index.
    fields: tuple[str | None, ...]
    # This is a comparison such as ">" or "len>", or "number". It may also be "in", "has"
    # or "true", with or without "not " before it. For "type", see `mock_shapes`.
    test: str
    # This is what the test compares with: JSON data, or `{"key": name}` for the value of
    # another key. There, an empty name stands for a value that is not known.
    other: Any = None


def constraints_for_outcome(
    test: Expression, outcome: bool
) -> Iterator[MockConstraint]:
    """Yields constraints under which the test has this outcome."""
    negation = "" if outcome else "not "
    match test:
        case Operation("not", (operand,)):
            yield from constraints_for_outcome(operand, not outcome)
        case Operation("and" | "or", operands):
            # If every operand has the outcome, then so has the whole.
            for operand in operands:
                yield from constraints_for_outcome(operand, outcome)
        case Conditional(condition, then, _):
            yield from constraints_for_outcome(condition, True)
            yield from constraints_for_outcome(then, outcome)
        case FunctionCall("any" | "all", (items,)):
            # A mock's items are all alike, so they all get the outcome.
            yield from constraints_for_outcome(_element_of(items), outcome)
        case Operation("not in", operands):
            yield from constraints_for_outcome(Operation("in", operands), not outcome)
        case Operation("is" | "is not" as operator, (subject, Constant(None))):
            is_none = outcome == (operator == "is")
            yield from constraints_on(subject, "==" if is_none else "!=", None)
        case Operation("in", (left, Items(items))):
            values = [item.value for item in items if isinstance(item, Constant)]
            yield from constraints_on(left, f"{negation}in", values)
        case Operation("in", (Constant(value), whole)):
            yield from constraints_on(whole, f"{negation}has", value)
        case FunctionCall("startswith" | "endswith", (Constant(value),), text) if text:
            yield from constraints_on(text, f"{negation}has", value)
        case Operation(operator, (left, right)) if operator in _MIRRORED:
            if not outcome:
                operator = OPPOSITES[operator]
            yield from _solve(left, operator, _comparand(right))
            yield from _solve(right, _MIRRORED[operator], _comparand(left))
        case _:
            yield from constraints_on(test, f"{negation}true")


def type_constraints(coerced: Expression) -> Iterator[MockConstraint]:
    """Yields the constraints without which a coerced expression would raise an error."""
    match coerced:
        case FunctionCall("as_number", (operand, _)):
            yield from constraints_on(operand, "number")
        case FunctionCall("compare", (left, Constant(operator), right, *_)):
            if operator not in ("==", "!="):
                yield from constraints_on(left, "number")
                yield from constraints_on(right, "number")
        case FunctionCall("as_numbers", (items, _)):
            yield from constraints_on(items, "number", fields=(None,))
        case FunctionCall("from_json", (text, _)):
            yield from constraints_on(text, "type", fields=(FROM_JSON,))
        case Comprehension():
            coerced = without_variables(coerced)
        case Item(FunctionCall("split", given, text), Constant(int() as index)) if text:
            separator = (field_name(given[0]) if given else None) or " "
            pieces = ["1"] * min(abs(index) + 1, 100)
            yield from constraints_on(text, "==", separator.join(pieces))
        case Item(base, Constant(int() as index)):
            yield from constraints_on(
                base, "len>=", index + 1 if index >= 0 else -index
            )
    for part in parts_of(coerced):
        yield from type_constraints(part)


def constraints_on(
    subject: Expression,
    test: str,
    other: Any = None,
    fields: tuple[str | None, ...] = (),
) -> Iterator[MockConstraint]:
    """Yields a constraint for each key that the subject, or its `fields`, may come from.

    It looks through calls, so a constraint on `name.lower()` is put on `name`.
    """
    for source, inner in _sources_of(subject, fields):
        if isinstance(source, Key):
            yield MockConstraint(source.name, inner, test, other)
        elif isinstance(source, FunctionCall) and source.function == "len":
            if test in _MIRRORED:
                yield from constraints_on(source.arguments[0], f"len{test}", other)
        else:
            yield from constraints_on(source, test, other, inner)


def _sources_of(
    subject: Expression, fields: tuple[str | None, ...]
) -> list[tuple[Expression, tuple[str | None, ...]]]:
    """Goes one step from a value towards the keys. Each source has its own fields."""
    match subject:
        case Key() | FunctionCall("len"):
            return [(subject, fields)]
        case Item(FunctionCall("split"), Constant(int() as position)) if position > 0:
            # The text needs its separators, so it cannot be made to equal this piece.
            return []
        case Item(base, Key(name)):
            return [(base, (NAMED_BY + name, *fields))]
        case Item(base, index):
            return [(base, (field_name(index), *fields))]
        case Slice(base) | Deferred(base):
            return [(base, fields)]
        case Conditional(_, then, otherwise):
            return [(then, fields), (otherwise, fields)]
        case Operation("or" | "+", options):
            return [(option, fields) for option in options]
        case Items(literals) if fields:
            return [(item, fields[1:]) for item in literals]
        case Object(entries) if fields:
            return [
                (value, fields[1:])
                for name, value in entries
                if field_name(name) == fields[0]
            ]
        case Comprehension() if fields:
            return [(_element_of(subject), fields[1:])]
        case Comprehension(_, clauses):
            return [(clauses[0].items, ())]
        case FunctionCall("from_json", (text, *_)):
            return [(text, (FROM_JSON, *fields))]
        case FunctionCall("lookup", (base, *indexes)):
            return [(base, (*map(field_name, indexes), *fields))]
        case FunctionCall("split", _, text) if text:
            return [(text, ())] if fields else []
        case FunctionCall("min" | "max" | "sum" | "join") if items := list_argument(
            subject
        ):
            return [(items, (None, *fields))]
        case FunctionCall("first" | "min" | "max", arguments):
            return [(argument, fields) for argument in arguments]
        case FunctionCall(_, arguments, base):
            return [(base or arguments[0], fields)]
    return []


def _element_of(items: Expression) -> Expression:
    """Returns an expression for any one item of a list."""
    if isinstance(items, Comprehension):
        return without_variables(items).element
    return Item(items, _ANY_INDEX)


def without_variables(whole: Comprehension) -> Comprehension:
    """Replaces each variable by any item of its list, as `row.id` by `rows[...].id`."""
    bound: dict[str, Expression] = {}

    def substituted(part: Any) -> Any:
        if isinstance(part, LoopVariable):
            return bound.get(part.name, part)
        if isinstance(part, ForClause):
            return part._replace(
                items=substituted(part.items), tests=substituted(part.tests)
            )
        if isinstance(part, tuple):
            return tuple(map(substituted, part))
        if isinstance(part, Expression):
            return replace(part, **{n: substituted(v) for n, v in vars(part).items()})
        return part

    clauses = []
    for names, written, tests in whole.clauses:
        items = substituted(written)
        # Copies of a large expression inside each other would grow exponentially.
        is_small = _has_at_most(_MAX_COPIED_PARTS, items) and len(names) == 1
        bound |= dict.fromkeys(
            names, Item(items, _ANY_INDEX) if is_small else _ANY_INDEX
        )
        clauses.append(ForClause(names, items, substituted(tests)))
    return Comprehension(substituted(whole.element), tuple(clauses))


def _has_at_most(count: int, expression: Expression) -> bool:
    waiting = [expression]
    for _ in range(count):
        waiting += parts_of(waiting.pop())
        if not waiting:
            return True
    return False


def _comparand(side: Expression) -> Any:
    """Returns one side of a comparison in the form of `MockConstraint.other`."""
    match side:
        case Constant(value):
            return value
        case Operation("-", (Constant(int() | float() as number),)):
            return -number
        case Key(name):
            return {"key": name}
    return {"key": ""}


def _solve(subject: Expression, operator: str, other: Any) -> Iterator[MockConstraint]:
    """Solves `subject <operator> other` for its keys, by undoing arithmetic."""
    match subject:
        case Operation(sign, (term, Constant(int() | float() as number))) if (
            sign in _INVERSES and number
        ):
            if isinstance(other, int | float):
                other = _INVERSES[sign](other, number)
            yield from _solve(term, operator, other)
        case Operation("-", (*added, subtracted)):
            for term in added:
                yield from _solve(term, operator, {"key": ""})
            yield from _solve(subtracted, _MIRRORED[operator], {"key": ""})
        case Operation("+" | "*" | "/", terms):
            # Each term is asked to meet the whole bound by itself.
            for term in terms:
                yield from _solve(term, operator, other)
        case _:
            yield from constraints_on(subject, operator, other)
