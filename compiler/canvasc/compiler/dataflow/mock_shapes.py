"""Works out the shape of a value that has no declared type, from what is done with it.

Nothing says what a web service answers. But `sum(row.price for row in reply.json.rows)`
shows that `rows` is a list of objects with a number in `price`, and `--mock` makes up such
a value. A shape is a set of constraints with the test "type", which are only heuristics.
"""

from collections.abc import Callable, Iterator
from typing import Any

from ..ir.expressions import (
    Comprehension,
    Constant,
    Expression,
    FunctionCall,
    Item,
    Items,
    Key,
    Operation,
    Slice,
    list_argument,
    parts_of,
)
from ..syntax.conditions import Condition
from ..syntax.templates import Fields, Interpolation, Template
from .mock_constraints import (
    FROM_JSON,
    MockConstraint,
    constraints_for_outcome,
    constraints_on,
    without_variables,
)

# It returns the JSON type of a key, if that is known.
TypeOfKey = Callable[[str], str | None]
# This is an expression, the fields that lead into its value, and the type that is there.
_Operand = tuple[Expression, Fields, str | None]

_ORDERINGS = ("<", "<=", ">", ">=")
_TEXT_FUNCTIONS = ("str", "lower", "upper", "strip", "join", "replace")
_TYPES_OF_CONSTANTS = {str: "string", int: "number", float: "number", bool: "boolean"}


def shape_constraints(
    expression: Expression, type_of_key: TypeOfKey
) -> Iterator[MockConstraint]:
    """Yields the fields that the expression reads, and the types that it takes them for."""
    if isinstance(expression, Comprehension):
        expression = without_variables(expression)
        for test in (test for clause in expression.clauses for test in clause.tests):
            yield from constraints_for_outcome(test, True)
    for operand, fields, type_ in _operands_of(expression, type_of_key):
        yield from constraints_on(operand, "type", type_, fields)
    for part in parts_of(expression):
        yield from shape_constraints(part, type_of_key)


def template_constraints(template: Template) -> Iterator[MockConstraint]:
    """Yields what a template asks of its values, beyond having the fields that it reads."""
    yield from (MockConstraint(*use) for use in template.jinja_uses)
    for part in template.parts:
        if isinstance(part, Interpolation) and part.read:
            for depth, index in enumerate(part.placeholder.fields):
                if isinstance(index, int):
                    length = index + 1 if index >= 0 else -index
                    fields = part.read.fields[:depth]
                    yield MockConstraint(part.read.key, fields, "len>=", length)


def constraints_through(
    value: Any, constraint: MockConstraint
) -> Iterator[MockConstraint]:
    """Moves a constraint on a key to the keys that it is given this parsed value from."""
    fields = constraint.fields
    match value:
        case Condition(expression=expression) if expression:
            yield from constraints_on(
                expression, constraint.test, constraint.other, fields
            )
        case Template(parts=("", Interpolation(read=read), "")) if read:
            # A placeholder writes an object or a list as JSON, which `from_json` reads back.
            if fields[:1] == (FROM_JSON,) and len(fields) > 1:
                fields = fields[1:]
            yield constraint._replace(key=read.key, fields=(*read.fields, *fields))
        case dict() if fields:
            inner = constraint._replace(fields=fields[1:])
            yield from constraints_through(value.get(fields[0]), inner)
        case list() if fields:
            for item in value:
                yield from constraints_through(
                    item, constraint._replace(fields=fields[1:])
                )


def _operands_of(expression: Expression, type_of_key: TypeOfKey) -> Iterator[_Operand]:
    """Yields what the expression asks of its own operands."""
    match expression:
        case Item():
            yield expression, (), None
        case Slice(base) | FunctionCall("len", (base,)):
            yield base, (), "sized"
        case Comprehension(_, clauses):
            yield from ((clause.items, (), "array") for clause in clauses)
        case Operation("in" | "not in", (_, whole)):
            yield whole, (), "sized"
        case Operation("-" | "*" | "/" | "//" | "%" | "**", operands):
            yield from ((operand, (), "number") for operand in operands)
        case Operation(operator, operands) if operator in (
            "+",
            "==",
            "!=",
            *_ORDERINGS,
        ):
            # A literal decides, as text that `set` has copied is compared like a number.
            literals_first = sorted(operands, key=lambda o: not isinstance(o, Constant))
            types = (_type_of(operand, type_of_key) for operand in literals_first)
            usual = None if operator in ("==", "!=") else "number"
            type_ = next(filter(None, types), usual)
            yield from ((operand, (), type_) for operand in operands)
        case FunctionCall(function) if items := list_argument(expression):
            is_numeric = function in ("sum", "min", "max")
            yield items, (None,), "number" if is_numeric else None
        case FunctionCall("int" | "float" | "round" | "min" | "max", arguments):
            yield from ((argument, (), "number") for argument in arguments)
        case FunctionCall(_, _, base) if base:
            yield base, (), "string"


def _type_of(expression: Expression, type_of_key: TypeOfKey) -> str | None:
    match expression:
        case Constant(value):
            return _TYPES_OF_CONSTANTS.get(type(value))
        case Items() | Comprehension():
            return "array"
        case FunctionCall(function) if function in _TEXT_FUNCTIONS:
            return "string"
        case Key(name, None):
            return type_of_key(name)
        case Key(name, default) if default:
            return type_of_key(name) or _type_of(default, type_of_key)
        case Operation("+", terms) | FunctionCall("first", terms):
            return next(filter(None, (_type_of(t, type_of_key) for t in terms)), None)
    return None
