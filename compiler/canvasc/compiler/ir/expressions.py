"""Expressions over the state: the subset of Python that conditions are written in."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class _Expression:
    # Where it is in the text that it was parsed from.
    span: tuple[int, int] = field(default=(0, 0), compare=False, kw_only=True)


@dataclass(frozen=True)
class Constant(_Expression):
    value: str | int | float | bool | None


@dataclass(frozen=True)
class Key(_Expression):
    """`state[name]`, or with a default `state.get(name, default)`."""

    name: str
    default: Expression | None = None


@dataclass(frozen=True)
class HasKey(_Expression):
    name: str


@dataclass(frozen=True)
class Item(_Expression):
    """`base[index]`; if it is optional, `base.get(index)`."""

    base: Expression
    index: Expression
    optional: bool = False


@dataclass(frozen=True)
class Items(_Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Operation(_Expression):
    """A Python operator with one operand, with two, or for `and` and `or` with more."""

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Call(_Expression):
    """A builtin or one of the shim's readers of loose text; or a method of `base`."""

    function: str
    arguments: tuple[Expression, ...]
    base: Expression | None = None


Expression = Constant | Key | HasKey | Item | Items | Operation | Call

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not")
OPPOSITES = {
    one: other
    for pair in (
        ("==", "!="),
        ("<", ">="),
        (">", "<="),
        ("in", "not in"),
        ("is", "is not"),
    )
    for one, other in (pair, pair[::-1])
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
        case Call(_, arguments, base):
            return (base, *arguments) if base else arguments
    return ()


def opposite_of(test: Expression) -> Expression:
    if isinstance(test, Operation) and test.operator in OPPOSITES:
        return Operation(OPPOSITES[test.operator], test.operands)
    return Operation("not", (test,))
