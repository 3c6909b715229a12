"""Expressions over the state, in the subset of Python that conditions are written in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class _Expression:
    # These are its offsets in the text that it was parsed from.
    span: tuple[int, int] = field(default=(0, 0), compare=False, kw_only=True)


@dataclass(frozen=True)
class Constant(_Expression):
    value: str | int | float | bool | None


@dataclass(frozen=True)
class Key(_Expression):
    """This is `state[name]`, or with a default `state.get(name, default)`."""

    name: str
    default: Expression | None = None


@dataclass(frozen=True)
class HasKey(_Expression):
    name: str


@dataclass(frozen=True)
class Item(_Expression):
    """This is `base[index]`, or if it is optional `base.get(index)`."""

    base: Expression
    index: Expression
    optional: bool = False
    # If the read is checked, this is the base as the canvas writes it, for the failure.
    base_name: str = ""


@dataclass(frozen=True)
class Items(_Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Operation(_Expression):
    """An operator has one operand or two. `and` and `or` may have more."""

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class FunctionCall(_Expression):
    """This calls a builtin or a function of the shim, or with `base` a method of that."""

    function: str
    arguments: tuple[Expression, ...]
    base: Expression | None = None
    keywords: tuple[tuple[str, Expression], ...] = ()


@dataclass(frozen=True)
class Object(_Expression):
    """This is an object literal. Each entry is a field's name and its value."""

    entries: tuple[tuple[Expression, Expression], ...]


@dataclass(frozen=True)
class Slice(_Expression):
    """This is `base[start:stop:step]`. A bound that is left out is None."""

    base: Expression
    bounds: tuple[Expression | None, ...]


@dataclass(frozen=True)
class Conditional(_Expression):
    """This is `then if test else otherwise`."""

    test: Expression
    then: Expression
    otherwise: Expression


@dataclass(frozen=True)
class LoopVariable(_Expression):
    """This reads a variable of a comprehension, which is no key of the state."""

    name: str


class ForClause(NamedTuple):
    """This is `for names in items if test`. Several names unpack each item."""

    names: tuple[str, ...]
    items: Expression
    tests: tuple[Expression, ...]


@dataclass(frozen=True)
class Comprehension(_Expression):
    element: Expression
    clauses: tuple[ForClause, ...]
    # A generator has no brackets of its own, and is only ever a function's argument.
    is_generator: bool = False


@dataclass(frozen=True)
class Deferred(_Expression):
    """This is `lambda: value`, for an argument that is evaluated only if it is needed."""

    value: Expression


Expression = (
    Constant
    | Key
    | HasKey
    | Item
    | Items
    | Operation
    | FunctionCall
    | Object
    | Slice
    | Conditional
    | LoopVariable
    | Comprehension
    | Deferred
)

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not")
OPPOSITES = {
    operator: opposite
    for pair in (
        ("==", "!="),
        ("<", ">="),
        (">", "<="),
        ("in", "not in"),
        ("is", "is not"),
    )
    for operator, opposite in (pair, pair[::-1])
}
# These functions take a list, or else for `min` and `max` several values.
AGGREGATES = ("min", "max", "sum", "sorted", "any", "all")
# Generated code calls Python's own functions of these names.
BUILTINS = ("len", "int", "float", "str", "round", *AGGREGATES)


def parts_of(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Key(default=default) if default:
            return (default,)
        case Item(base, index):
            return base, index
        case Items(parts) | Operation(_, parts):
            return parts
        case FunctionCall(_, arguments, base, keywords):
            values = (value for _, value in keywords)
            return tuple(filter(None, [base, *arguments, *values]))
        case Object(entries):
            return tuple(part for entry in entries for part in entry)
        case Slice(base, bounds):
            return base, *filter(None, bounds)
        case Conditional(test, then, otherwise):
            return test, then, otherwise
        case Comprehension(element, clauses):
            heads = (part for _, items, tests in clauses for part in (items, *tests))
            return *heads, element
        case Deferred(value):
            return (value,)
    return ()


def split_items(expression: Expression) -> tuple[Expression, tuple[Expression, ...]]:
    """Splits `a.b[0]` into `a` and its indexes. Any other expression has none."""
    indexes: list[Expression] = []
    while isinstance(expression, Item):
        indexes.insert(0, expression.index)
        expression = expression.base
    return expression, tuple(indexes)


def field_name(index: Expression) -> str | None:
    """Returns the field that an index names, or None if it is no literal text."""
    if isinstance(index, Constant) and isinstance(index.value, str):
        return index.value
    return None


def list_argument(call: FunctionCall) -> Expression | None:
    """Returns the argument whose items the function goes through, if there is one."""
    if call.function in ("min", "max") and len(call.arguments) > 1:
        return None
    return call.arguments[0] if call.function in (*AGGREGATES, "join") else None


def is_exact(expression: Expression) -> bool:
    """Says whether this is `exact(x)`, or a part or a method's result of that."""
    while isinstance(expression, Item | Slice | FunctionCall) and expression.base:
        expression = expression.base
    return isinstance(expression, FunctionCall) and expression.function == "exact"


def opposite_of(test: Expression) -> Expression:
    if isinstance(test, Operation) and test.operator in OPPOSITES:
        return Operation(OPPOSITES[test.operator], test.operands)
    return Operation("not", (test,))
