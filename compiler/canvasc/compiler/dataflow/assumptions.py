"""Decides whether a test can have an outcome, given the value of one key or field.

Whatever else the test reads is unknown, and then either outcome is possible.
"""

import operator
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from ...shim.core.loose import as_case
from ..ir.expressions import (
    Call,
    Constant,
    Expression,
    HasKey,
    Item,
    Items,
    Key,
    Operation,
)

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": lambda left, right: as_case(left) == as_case(right),
    "!=": lambda left, right: as_case(left) != as_case(right),
    "in": lambda left, right: _has(right, left),
    "not in": lambda left, right: not _has(right, left),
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


class Unset(Enum):
    """Stands in for the value of a key that has none."""

    KEY = auto()


class Variable(NamedTuple):
    """A key, or with `indexes` a field or an item of one."""

    key: str
    indexes: tuple[Expression, ...] = ()


class _Unknown(Exception):
    pass


def variable_in(expression: Expression) -> Variable | None:
    """The variable that the expression is, if it is no more than one."""
    indexes: list[Expression] = []
    while isinstance(expression, Item):
        indexes.insert(0, expression.index)
        expression = expression.base
    if isinstance(expression, Key):
        return Variable(expression.name, tuple(indexes))
    return None


def can_be(outcome: bool, test: Expression, variable: Variable, value: Any) -> bool:
    """Whether the test can have this outcome while the variable has this value."""
    match test:
        case Operation("not", (operand,)):
            return can_be(not outcome, operand, variable, value)
        case Operation("and" | "or" as word, operands):
            each = (can_be(outcome, one, variable, value) for one in operands)
            return all(each) if outcome == (word == "and") else any(each)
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
        case Call(function, arguments, None):
            return _BUILTINS[function](*each(arguments))
        case Call(method, arguments, base) if base:
            return getattr(_evaluate(base, variable, value), method)(*each(arguments))
    raise _Unknown


def _has(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return as_case(part) in map(as_case, whole)
    return part in whole
