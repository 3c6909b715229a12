"""Writes an expression as Python, in which the variable `state` holds the state."""

from typing import assert_never

from ..ir.expressions import (
    BUILTINS,
    COMPARISONS,
    Constant,
    Expression,
    FunctionCall,
    HasKey,
    Item,
    Items,
    Key,
    Operation,
)
from .imports import Imports
from .literals import data, string

# These are Python's precedences. An operator with a higher number binds more tightly.
_BINDING = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys("+-", 5),
    **dict.fromkeys(["*", "/", "//", "%"], 6),
    "**": 8,
}
_COMPARISON, _SIGN, _ATOM = 4, 7, 9


def python_for(expression: Expression, imports: Imports, binding: int = 0) -> str:
    """Returns the code, in brackets if it binds less tightly than `binding`."""
    text, own = _written(expression, imports)
    return f"({text})" if own < binding else text


def _written(expression: Expression, imports: Imports) -> tuple[str, int]:
    """Returns the code, and how tightly it binds."""

    def each(parts: tuple[Expression, ...]) -> str:
        return ", ".join(python_for(part, imports) for part in parts)

    match expression:
        case Constant(value):
            return data(value), _SIGN if isinstance(value, int | float) else _ATOM
        case Key(name, None):
            return f"state[{string(name)}]", _ATOM
        case Key(name, default):
            given = (default,) if default and default != Constant(None) else ()
            return f"state.get({each((Constant(name), *given))})", _ATOM
        case HasKey(name):
            return f"{string(name)} in state", _COMPARISON
        case Item(base, index, optional):
            owner, key = python_for(base, imports, _ATOM), each((index,))
            return f"{owner}.get({key})" if optional else f"{owner}[{key}]", _ATOM
        case Items(items):
            return f"[{each(items)}]", _ATOM
        case FunctionCall(function, arguments, None):
            name = function if function in BUILTINS else imports(function)
            return f"{name}({each(arguments)})", _ATOM
        case FunctionCall(method, arguments, base):
            assert base
            # Python takes several prefixes as a tuple, and not as a list.
            match arguments:
                case (Items((only,)), *_):
                    given_text = f"({each((only,))},)"
                case (Items(prefixes), *_) if prefixes:
                    given_text = f"({each(prefixes)})"
                case _:
                    given_text = each(arguments)
            return f"{python_for(base, imports, _ATOM)}.{method}({given_text})", _ATOM
        case Operation():
            return _operation(expression, imports)
        case _:
            assert_never(expression)


def _operation(operation: Operation, imports: Imports) -> tuple[str, int]:
    operator, own = operation.operator, _BINDING[operation.operator]
    match operator, operation.operands:
        case "not", (HasKey(name),):
            return f"{string(name)} not in state", _COMPARISON
        case "not", (operand,):
            return f"not {python_for(operand, imports, _SIGN)}", own
        case _, (operand,):
            return f"{operator}{python_for(operand, imports, _SIGN)}", _SIGN
        case "**", (base, exponent):
            power = python_for(exponent, imports)
            return f"{python_for(base, imports, _ATOM)} ** {power}", own
    first, *rest = operation.operands
    # Without brackets, a comparison of comparisons would be a chain.
    texts = [python_for(first, imports, own + 1 if own == _COMPARISON else own)]
    texts += [python_for(operand, imports, own + 1) for operand in rest]
    return f" {operator} ".join(texts), own
