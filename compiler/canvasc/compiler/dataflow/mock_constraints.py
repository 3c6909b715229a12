"""What a model would have to say for the conditions to work and the loops to end.

`canvasc run --mock` has its placeholder replies grant these wishes as far as it can.
"""

from collections.abc import Iterator
from operator import add, mul, sub, truediv
from typing import Any, NamedTuple

from ..ir.expressions import (
    OPPOSITES,
    Call,
    Constant,
    Expression,
    Item,
    Items,
    Key,
    Operation,
    parts_of,
)

_UNDO = {"*": truediv, "/": mul, "//": mul, "+": sub, "-": add}
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}


class MockConstraint(NamedTuple):
    key: str
    # None is any index.
    fields: tuple[str | None, ...]
    test: str
    # JSON data, or {"key": name} for the value of another key, or of anything else.
    other: Any = None


def constraints_for_outcome(
    test: Expression, outcome: bool
) -> Iterator[MockConstraint]:
    negation = "" if outcome else "not "
    match test:
        case Operation("not", (operand,)):
            yield from constraints_for_outcome(operand, not outcome)
        case Operation("and" | "or", operands):
            for operand in operands:
                yield from constraints_for_outcome(operand, outcome)
        case Operation("not in", operands):
            yield from constraints_for_outcome(Operation("in", operands), not outcome)
        case Operation("in", (left, Items(items))):
            values = [item.value for item in items if isinstance(item, Constant)]
            yield from constraints_on(left, f"{negation}in", values)
        case Operation("in", (Constant(value), whole)) | Call(
            "startswith" | "endswith", (Constant(value),), whole
        ) if whole:
            yield from constraints_on(whole, f"{negation}has", value)
        case Operation(operator, (left, right)) if operator in _MIRRORED:
            operator = operator if outcome else OPPOSITES[operator]
            yield from _comparing(left, operator, right)
            yield from _comparing(right, _MIRRORED[operator], left)
        case _:
            yield from constraints_on(test, f"{negation}true")


def type_constraints(meaning: Expression) -> Iterator[MockConstraint]:
    """What a condition, once it has been given its meaning, would fail without."""
    match meaning:
        case Call("as_number", (operand, _)):
            yield from constraints_on(operand, "number")
        case Call("compare", (left, Constant(operator), right, *_)):
            for side in (left, right) if operator not in ("==", "!=") else ():
                yield from constraints_on(side, "number")
        case Item(base, Constant(int() as index)):
            yield from constraints_on(
                base, "len>=", index + 1 if index >= 0 else -index
            )
    for part in parts_of(meaning):
        yield from type_constraints(part)


def constraints_on(
    subject: Expression, test: str, other: Any = None
) -> Iterator[MockConstraint]:
    """Nothing, unless the subject is a key or a part of one."""
    fields: list[str | None] = []
    while isinstance(subject, Item | Call):
        if isinstance(subject, Item):
            name = subject.index.value if isinstance(subject.index, Constant) else None
            subject, fields = (
                subject.base,
                [name if isinstance(name, str) else None, *fields],
            )
        elif subject.function == "len":
            if test not in _MIRRORED:
                return
            subject, test = subject.arguments[0], f"len{test}"
        else:
            subject = subject.base or subject.arguments[0]
    if isinstance(subject, Key):
        yield MockConstraint(subject.name, tuple(fields), test, other)


def _comparing(
    subject: Expression, operator: str, other: Expression
) -> Iterator[MockConstraint]:
    match other:
        case Constant(value):
            yield from _solving(subject, operator, value)
        case Operation("-", (Constant(int() | float() as value),)):
            yield from _solving(subject, operator, -value)
        case _:
            name = other.name if isinstance(other, Key) else ""
            yield from _solving(subject, operator, {"key": name})


def _solving(
    subject: Expression, operator: str, other: Any
) -> Iterator[MockConstraint]:
    """Undoes simple arithmetic. Of a sum, each term is asked to do it all."""
    if not isinstance(subject, Operation):
        yield from constraints_on(subject, operator, other)
        return
    is_number = isinstance(other, int | float)
    match subject.operator, subject.operands:
        case ("*" | "/" | "//" | "+" | "-") as sign, (
            term,
            Constant(int() | float() as n),
        ) if n:
            undone = _UNDO[sign](other, n) if is_number else other
            yield from _solving(term, operator, undone)
        case "-", (*added, taken):
            for term in added:
                yield from _solving(term, operator, {"key": ""})
            yield from _solving(taken, _MIRRORED[operator], {"key": ""})
        case "+" | "*" | "/", terms:
            for term in terms:
                yield from _solving(term, operator, other)
