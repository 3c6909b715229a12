"""Derives constraints on mock replies from the conditions, so that a mock run can finish.

For `until: score * 2 > 10` to end its loop, the mock reply in `score` has to be a number
above 5. This module turns one expression into such constraints. The lowering chooses the
outcomes that it wants and ranks them, and `canvasc run --mock` meets as many as it can.
They are heuristics: an expression that is too complex gives none.
"""

from collections.abc import Iterator
from operator import add, mul, sub, truediv
from typing import Any, NamedTuple

from ..ir.expressions import (
    OPPOSITES,
    Constant,
    Expression,
    FunctionCall,
    Item,
    Items,
    Key,
    Operation,
    parts_of,
)

_INVERSES = {"*": truediv, "/": mul, "//": mul, "+": sub, "-": add}
# This gives the operator that means the same once the two sides are swapped.
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}


class MockConstraint(NamedTuple):
    """This asks that a key, or a field of one, passes a test."""

    key: str
    # These lead from the key to the field. None stands for any index.
    fields: tuple[str | None, ...]
    # This is a comparison such as ">" or "len>", or "number". It may also be "in", "has"
    # or "true", with or without "not " before it.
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
        case Operation("not in", operands):
            yield from constraints_for_outcome(Operation("in", operands), not outcome)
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
        case Item(base, Constant(int() as index)):
            yield from constraints_on(
                base, "len>=", index + 1 if index >= 0 else -index
            )
    for part in parts_of(coerced):
        yield from type_constraints(part)


def constraints_on(
    subject: Expression, test: str, other: Any = None
) -> Iterator[MockConstraint]:
    """Yields one constraint if the subject is a key or a part of one, and otherwise none.

    It looks through calls, so a constraint on `name.lower()` is put on `name`.
    """
    fields: list[str | None] = []
    while isinstance(subject, Item | FunctionCall):
        if isinstance(subject, Item):
            name = subject.index.value if isinstance(subject.index, Constant) else None
            fields.insert(0, name if isinstance(name, str) else None)
            subject = subject.base
        elif subject.function == "len":
            if test not in _MIRRORED:
                return
            subject, test = subject.arguments[0], f"len{test}"
        else:
            subject = subject.base or subject.arguments[0]
    if isinstance(subject, Key):
        yield MockConstraint(subject.name, tuple(fields), test, other)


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
