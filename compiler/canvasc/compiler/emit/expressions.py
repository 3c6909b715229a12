"""Writes an expression as Python, in which the variable `state` holds the state."""

from typing import assert_never

from ..ir.expressions import (
    BUILTINS,
    COMPARISONS,
    Comprehension,
    Conditional,
    Constant,
    Deferred,
    Expression,
    FunctionCall,
    HasKey,
    Item,
    Items,
    Key,
    LoopVariable,
    Object,
    Operation,
    Slice,
)
from ..reserved import SHIM_ALIAS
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
_CONDITIONAL, _COMPARISON, _SIGN, _ATOM = 0, 4, 7, 9
# A test inside a conditional or a comprehension has to bind at least this tightly.
TEST = _BINDING["or"]
# The code of an expression uses these names, so a comprehension must not hide them.
_IN_USE = {"state", SHIM_ALIAS, *BUILTINS}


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
        case Item(base_name=name) if name:
            return _call(_checked_read(expression), imports), _ATOM
        case Item(base, index, optional):
            owner, key = python_for(base, imports, _ATOM), each((index,))
            return f"{owner}.get({key})" if optional else f"{owner}[{key}]", _ATOM
        case Items(items):
            return f"[{each(items)}]", _ATOM
        case FunctionCall():
            return _call(expression, imports), _ATOM
        case Object(entries):
            pairs = (f"{each((name,))}: {each((item,))}" for name, item in entries)
            return f"{{{', '.join(pairs)}}}", _ATOM
        case Slice():
            return _slice(expression, imports), _ATOM
        case Conditional(test, then, otherwise):
            head = " if ".join(python_for(part, imports, TEST) for part in (then, test))
            return f"{head} else {python_for(otherwise, imports)}", _CONDITIONAL
        case LoopVariable(name):
            return _variable(name), _ATOM
        case Comprehension(is_generator=is_generator):
            code = _comprehension(expression, imports)
            return f"({code})" if is_generator else f"[{code}]", _ATOM
        case Deferred(body):
            return f"lambda: {python_for(body, imports)}", _CONDITIONAL
        case Operation():
            return _operation(expression, imports)
        case _:
            assert_never(expression)


def _checked_read(item: Item) -> FunctionCall:
    """Makes one call of a whole chain of checked reads, such as `.rows[0].name`."""
    indexes = [item.index]
    while isinstance(item.base, Item) and item.base.base_name:
        item = item.base
        indexes.insert(0, item.index)
    return FunctionCall("read_part", (item.base, Constant(item.base_name), *indexes))


def _call(call: FunctionCall, imports: Imports) -> str:
    arguments = [python_for(argument, imports) for argument in call.arguments]
    arguments += (
        f"{name}={python_for(value, imports)}" for name, value in call.keywords
    )
    match call.function, call.arguments:
        case "startswith" | "endswith", (Items(prefixes),) if prefixes:
            # Python takes several prefixes as a tuple, and not as a list.
            texts = ", ".join(python_for(prefix, imports) for prefix in prefixes)
            arguments = [f"({texts},)" if len(prefixes) == 1 else f"({texts})"]
        case "required", (Key(key),):
            arguments = ["state", string(key)]
        case _, (Comprehension(is_generator=True) as only,) if not call.keywords:
            arguments = [_comprehension(only, imports)]
    if call.base:
        name = f"{python_for(call.base, imports, _ATOM)}.{call.function}"
    else:
        name = call.function if call.function in BUILTINS else imports(call.function)
    return f"{name}({', '.join(arguments)})"


def _slice(part: Slice, imports: Imports) -> str:
    start, stop, step = (
        python_for(bound, imports, TEST) if bound else "" for bound in part.bounds
    )
    bounds = f"{start}:{stop}:{step}" if step else f"{start}:{stop}"
    return f"{python_for(part.base, imports, _ATOM)}[{bounds}]"


def _comprehension(whole: Comprehension, imports: Imports) -> str:
    """Returns the code without its brackets."""
    texts = [python_for(whole.element, imports)]
    for names, items, tests in whole.clauses:
        variables = ", ".join(map(_variable, names))
        texts.append(f"for {variables} in {python_for(items, imports, TEST)}")
        texts += (f"if {python_for(test, imports, TEST)}" for test in tests)
    return " ".join(texts)


def _variable(name: str) -> str:
    """Renames `state` to `state_`, and so also `state_` to `state__`."""
    return f"{name}_" if name.rstrip("_") in _IN_USE else name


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
