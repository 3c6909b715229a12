"""Expressions over the state, in the subset of Python that conditions are written in."""

from __future__ import annotations

from dataclasses import dataclass, field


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


Expression = Constant | Key | HasKey | Item | Items | Operation | FunctionCall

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
BUILTINS = ("len", "int", "float", "str")


def parts_of(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Key(default=default) if default:
            return (default,)
        case Item(base, index):
            return base, index
        case Items(parts) | Operation(_, parts):
            return parts
        case FunctionCall(_, arguments, base):
            return (base, *arguments) if base else arguments
    return ()


def opposite_of(test: Expression) -> Expression:
    if isinstance(test, Operation) and test.operator in OPPOSITES:
        return Operation(OPPOSITES[test.operator], test.operands)
    return Operation("not", (test,))
