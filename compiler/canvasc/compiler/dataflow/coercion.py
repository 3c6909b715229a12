"""Types a condition, and inserts the conversions that its operands need.

What a comparison means depends on where its keys come from. `verdict == 'yes'` is plain
equality if `verdict` is an input. If it is a model's reply, which may be "Yes.", it
becomes `same_text(verdict, 'yes')`. Likewise `score > 3` becomes `as_number(score) > 3`
only if `score` may be text. The generated code therefore calls the shim's conversions
only where they can matter. An operation that could never work is recorded as a misuse.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, assert_never

from ..diagnostics import Location, code_span
from ..ir.expressions import (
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
from ..ir.schemas import NULL, TEXT, Collection, Scalar
from ..syntax.conditions import Condition
from .types import (
    UNKNOWN,
    UNSET,
    Value,
    field_values,
    kinds_of,
    literal_value,
    may_lack,
    without_null,
)

# These are sets of the names that `kinds_of` gives.
_LOOSE = {"model", "person"}
_TEXT = {"exact", *_LOOSE}
_STRUCTURED = {"object", "array"}
_NUMBER, _BOOLEAN = [Value(Scalar("number"))], [Value(Scalar("boolean"))]


class Misuse(NamedTuple):
    """This is a type error in a condition, which a rule reports."""

    message: str
    location: Location
    hint: str


class TypedCondition(NamedTuple):
    """This is a condition after coercion, with the types of its result."""

    expression: Expression
    values: list[Value]
    misuses: list[Misuse]
    # Each is a literal text, with the types of what it is compared with.
    matches: list[tuple[Constant, list[Value]]]


class _Typed(NamedTuple):
    """This is a part of a condition after coercion, with its types."""

    expression: Expression
    values: list[Value]
    # These are the operands of a `+` that joins text unless a number is asked of it.
    terms: tuple[Any, ...] = ()

    @property
    def kinds(self) -> set[str]:
        return kinds_of(self.values) - {"null"}

    @property
    def may_be_null(self) -> bool:
        return "null" in kinds_of(self.values)


def coerce(
    condition: Condition, values_of: Callable[[str], list[Value]]
) -> TypedCondition:
    """Coerces a condition. `values_of` gives the types that a key has where it is read."""
    coercer = _Coercer(condition, values_of)
    expression = condition.expression or Constant(None)
    typed = coercer.visit(expression, condition.role == "test")
    if condition.role == "switch":
        coercer.check_is_scalar(typed)
    return TypedCondition(
        typed.expression, typed.values, coercer.misuses, coercer.matches
    )


class _Coercer:
    def __init__(
        self, condition: Condition, values_of: Callable[[str], list[Value]]
    ) -> None:
        self._condition, self._values_of = condition, values_of
        self.misuses: list[Misuse] = []
        self.matches: list[tuple[Constant, list[Value]]] = []

    def visit(self, expression: Expression, is_test: bool = False) -> _Typed:
        """Coerces an expression. It is a test if only its truth is used."""
        if isinstance(expression, Operation) and expression.operator in ("and", "or"):
            parts = [self.visit(operand, is_test) for operand in expression.operands]
            values = [value for part in parts for value in part.values]
            if expression.operator == "or" and not parts[-1].may_be_null:
                values = list(map(without_null, values))
            return _with_operands(expression, parts, values)
        typed = self._coerce(expression)
        if is_test and _is_literal_text(expression):
            message = f"{code_span(self._text(expression))} alone tests nothing"
            hint = "compare a key with it, or write `x in ['a', 'b']`"
            self._misuse(message, expression, hint)
        if is_test and "model" in typed.kinds and "any" not in typed.kinds:
            text = self._text(expression)
            message = f'{code_span(text)} is text, and even "false" is true'
            hint = f"compare it, as in `{text} == 'yes'`, or use a boolean in `outputSchema`"
            if isinstance(expression, Key) and expression.default:
                hint += f". To see whether it is set: `{expression.name!r} in state`"
            self._misuse(message, expression, hint)
        return typed

    def check_is_scalar(self, typed: _Typed) -> None:
        if typed.kinds and typed.kinds <= _STRUCTURED:
            text = code_span(self._text(typed.expression))
            message = f"{text} is an object or a list, so it equals no text or number"
            self._misuse(message, typed.expression, "name one of its fields or items")

    def _coerce(self, expression: Expression) -> _Typed:
        match expression:
            case Constant(value):
                return _Typed(expression, [literal_value(value)])
            case Key():
                return self._key(expression)
            case HasKey():
                return _Typed(expression, _BOOLEAN)
            case Item():
                return self._item(expression)
            case Items():
                return self._list(expression)
            case FunctionCall():
                return self._call(expression)
            case Operation("not", (operand,)):
                return _with_operands(
                    expression, [self.visit(operand, is_test=True)], _BOOLEAN
                )
            case Operation(operator) if operator in COMPARISONS:
                return _Typed(self._comparison(expression), _BOOLEAN)
            case Operation():
                return self._arithmetic(expression)
            case _:
                assert_never(expression)

    def _key(self, key: Key) -> _Typed:
        stored = self._values_of(key.name)
        if not key.default and UNSET not in stored:
            return _Typed(key, stored)
        # A key that may safely be unset is read with the default None.
        default = self.visit(key.default or Constant(None))
        values = [value for value in stored if value != UNSET] + default.values
        return _Typed(replace(key, default=default.expression), values)

    def _list(self, literal: Items) -> _Typed:
        parts = [self.visit(item) for item in literal.items]
        elements = [value for part in parts for value in part.values]
        if not parts:
            elements = [UNKNOWN]
        values = [
            Value(Collection("array", schema), voice) for schema, voice in elements
        ]
        items = tuple(part.expression for part in parts)
        return _Typed(replace(literal, items=items), values)

    def _item(self, item: Item) -> _Typed:
        base, index = self._operand(item.base), self._operand(item.index)
        name = item.index.value if isinstance(item.index, Constant) else None
        name = name if isinstance(name, str) else None
        optional = name is not None and may_lack(base.values, name)
        position = index.expression
        if base.kinds == {"array"}:
            position = self._as_number(index)
        rebuilt = Item(base.expression, position, optional, span=item.span)
        values = field_values(base.values, name) or [UNKNOWN]
        return _Typed(rebuilt, [*values, Value(NULL)] if optional else values)

    def _call(self, call: FunctionCall) -> _Typed:
        # Only `str` accepts None.
        visit = self.visit if call.function == "str" else self._operand
        parts = [visit(argument) for argument in call.arguments]
        arguments = tuple(part.expression for part in parts)
        subject = visit(call.base) if call.base else parts[0]
        accepted = _TEXT
        if call.function == "len":
            accepted = _TEXT | _STRUCTURED
        elif call.function in ("int", "float"):
            accepted = _TEXT | {"number", "boolean"}
            arguments = (self._as_number(subject),)
        if call.function != "str" and not subject.kinds & {"any", *accepted}:
            text = code_span(self._text(subject.expression))
            kind = " or ".join(sorted(subject.kinds)) or "null"
            message = (
                f"`{call.function}` cannot be used on {text}, whose type is {kind}"
            )
            self._misuse(message, call, "give it text")
        if call.base:
            for part in parts:
                if not part.kinds & {"any", "array", *_TEXT}:
                    message = f"`{call.function}` takes text"
                    self._misuse(message, part.expression, "put it in quotes")
        if call.function in ("len", "int", "float"):
            values = _NUMBER
        elif call.function in ("startswith", "endswith"):
            values = _BOOLEAN
        else:
            values = [Value(TEXT, value.voice) for value in subject.values]
        base = subject.expression if call.base else None
        return _Typed(replace(call, arguments=arguments, base=base), values)

    def _arithmetic(self, operation: Operation) -> _Typed:
        parts = [self._operand(operand) for operand in operation.operands]
        is_sum = operation.operator == "+" and len(parts) == 2
        if is_sum and not any(map(_is_number, parts)):
            # It joins text or lists, unless `_as_number` is later applied to the sum.
            values = [value for part in parts for value in part.values]
            joined = _with_operands(operation, parts, values)
            return joined._replace(terms=tuple(parts))
        for part in parts:
            if _is_literal_text(part.expression) or part.kinds <= _STRUCTURED:
                message = f"{code_span(self._text(part.expression))} is not a number"
                self._misuse(message, part.expression, "to join text, use `str(...)`")
        operands = tuple(map(self._as_number, parts))
        return _Typed(replace(operation, operands=operands), _NUMBER)

    def _comparison(self, comparison: Operation) -> Expression:
        operator = comparison.operator
        left, right = map(self.visit, comparison.operands)
        if operator in ("in", "not in"):
            return self._membership(comparison, left, self._not_none(right))
        if operator in ("<", "<=", ">", ">="):
            left, right = self._not_none(left), self._not_none(right)
        plain = _with_operands(comparison, [left, right], []).expression
        if right.expression == Constant(None):
            identity = {"==": "is", "!=": "is not"}.get(operator, operator)
            return Operation(identity, (left.expression, right.expression))
        for side, other in ((left, right), (right, left)):
            if isinstance(side.expression, Constant) and side.kinds:
                self.check_is_scalar(other)
        if _is_number(left) or _is_number(right):
            sides = self._as_number(left), self._as_number(right)
            return replace(comparison, operands=sides)
        kinds = left.kinds | right.kinds
        # A boolean is compared with text loosely, or `flag == 'true'` would never hold.
        is_loose = bool(kinds & _LOOSE) or kinds == {"boolean", "exact"}
        if operator in ("==", "!="):
            self._note_match(left.expression, right.values)
            self._note_match(right.expression, left.values)
            if not is_loose:
                return plain
            if not kinds & {"number", "any"} or _is_literal_text(right.expression):
                same = FunctionCall("same_text", (left.expression, right.expression))
                return same if operator == "==" else Operation("not", (same,))
        elif not kinds & {"any", *_TEXT}:
            return plain
        # Only a run can tell whether these are numbers or text. Errors show the names.
        names = Items(tuple(Constant(self._text(side)) for side in comparison.operands))
        arguments = [left.expression, Constant(operator), right.expression, names]
        if is_loose:
            arguments.append(Constant(True))
        return FunctionCall("compare", tuple(arguments))

    def _membership(self, test: Operation, left: _Typed, right: _Typed) -> Expression:
        plain = _with_operands(test, [left, right], []).expression
        if right.kinds <= {"number", "boolean"}:
            message = f"nothing can be in {code_span(self._text(right.expression))}"
            self._misuse(
                message, right.expression, "`in` needs text, a list or an object"
            )
        if right.kinds <= _TEXT:
            return _with_operands(test, [self._not_none(left), right], []).expression
        items = kinds_of(field_values(right.values, None)) - {"null"}
        may_be_list = not right.kinds <= _TEXT | {"object"}
        if may_be_list and items == {"number"}:
            return replace(test, operands=(self._as_number(left), right.expression))
        if isinstance(right.expression, Items):
            for item in right.expression.items:
                self._note_match(item, left.values)
        is_loose = may_be_list and bool((left.kinds | items) & _LOOSE)
        sides = left.expression, right.expression
        if left.may_be_null and right.kinds & {"any", *_TEXT}:
            name = Constant(self._text(left.expression))
            found = FunctionCall("is_in", (*sides, name, Constant(is_loose)))
        elif is_loose:
            found = FunctionCall("among", sides)
        else:
            return plain
        return found if test.operator == "in" else Operation("not", (found,))

    def _operand(self, expression: Expression) -> _Typed:
        return self._not_none(self.visit(expression))

    def _not_none(self, typed: _Typed) -> _Typed:
        """Adds a check for None, as Python's own error would not name the key."""
        expression = typed.expression
        if not typed.may_be_null or isinstance(expression, Constant):
            return typed
        name = Constant(self._text(expression))
        checked = FunctionCall("not_none", (expression, name), span=expression.span)
        return _Typed(checked, list(map(without_null, typed.values)))

    def _as_number(self, typed: _Typed) -> Expression:
        """Returns the expression, inside a conversion to a number if it may be text."""
        expression = typed.expression
        if typed.terms and isinstance(expression, Operation):
            return replace(
                expression, operands=tuple(map(self._as_number, typed.terms))
            )
        if not typed.kinds & {"any", *_TEXT}:
            return expression
        name = Constant(self._text(expression))
        return FunctionCall("as_number", (expression, name), span=expression.span)

    def _note_match(self, literal: Expression, values: list[Value]) -> None:
        if isinstance(literal, Constant) and isinstance(literal.value, str):
            self.matches.append((literal, values))

    def _text(self, expression: Expression) -> str:
        """Returns the expression as the user wrote it, for a message."""
        if isinstance(expression, Key) and not expression.default:
            return expression.name
        return self._condition.text[slice(*expression.span)]

    def _misuse(self, message: str, expression: Expression, hint: str) -> None:
        self.misuses.append(
            Misuse(message, Location(self._condition.path, expression.span), hint)
        )


def _with_operands(
    operation: Operation, parts: list[_Typed], values: list[Value]
) -> _Typed:
    operands = tuple(part.expression for part in parts)
    return _Typed(replace(operation, operands=operands), list(dict.fromkeys(values)))


def _is_number(typed: _Typed) -> bool:
    return typed.kinds == {"number"}


def _is_literal_text(expression: Expression) -> bool:
    return isinstance(expression, Constant) and isinstance(expression.value, str)
