"""Giving a condition its meaning, now that it is known where each key comes from.

`verdict == 'yes'` is plain equality for an input, and a loose match for a model's
reply. The shim's readers are called only where such text can turn up.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, assert_never

from ..diagnostics import Location, code_span
from ..ir.expressions import (
    COMPARISONS,
    Call,
    Constant,
    Expression,
    HasKey,
    Item,
    Items,
    Key,
    Operation,
)
from ..ir.schemas import ANYTHING, NULL, TEXT, Collection, Scalar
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

_LOOSE = {"model", "person"}
_TEXT = {"exact", *_LOOSE}
_STRUCTURED = {"object", "array"}
_NUMBER, _BOOLEAN = [Value(Scalar("number"))], [Value(Scalar("boolean"))]


class Misuse(NamedTuple):
    message: str
    location: Location
    hint: str


class TypedCondition(NamedTuple):
    expression: Expression
    values: list[Value]
    misuses: list[Misuse]
    # Literal text, and what it is compared with.
    matches: list[tuple[Constant, list[Value]]]


class _Typed(NamedTuple):
    expression: Expression
    values: list[Value]
    # The two sides of a `+` that may yet turn out to add numbers.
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
    interpreter = _Interpreter(condition, values_of)
    expression = condition.expression or Constant(None)
    typed = interpreter.read(expression, condition.role == "test")
    if condition.role == "switch":
        interpreter.check_is_plain(typed)
    return TypedCondition(
        typed.expression, typed.values, interpreter.misuses, interpreter.matches
    )


class _Interpreter:
    def __init__(
        self, condition: Condition, values_of: Callable[[str], list[Value]]
    ) -> None:
        self._condition, self._values_of = condition, values_of
        self.misuses: list[Misuse] = []
        self.matches: list[tuple[Constant, list[Value]]] = []

    def read(self, expression: Expression, is_test: bool = False) -> _Typed:
        if isinstance(expression, Operation) and expression.operator in ("and", "or"):
            parts = [self.read(operand, is_test) for operand in expression.operands]
            values = [value for part in parts for value in part.values]
            if expression.operator == "or" and not parts[-1].may_be_null:
                values = list(map(without_null, values))
            return _rebuilt(expression, parts, values)
        typed = self._read(expression)
        if is_test and _is_literal_text(expression):
            message = f"{code_span(self._text(expression))} alone tests nothing"
            self._refuse(
                message, expression, "compare a key with it, or write `x in ['a', 'b']`"
            )
        if is_test and "model" in (kinds := typed.kinds) and "any" not in kinds:
            text = self._text(expression)
            message = f'{code_span(text)} is text, and even "false" is true'
            hint = f"compare it, as in `{text} == 'yes'`, or use a boolean in `outputSchema`"
            if isinstance(expression, Key) and expression.default:
                hint += f". To see whether it is set: `{expression.name!r} in state`"
            self._refuse(message, expression, hint)
        return typed

    def check_is_plain(self, typed: _Typed) -> None:
        if typed.kinds and typed.kinds <= _STRUCTURED:
            text = code_span(self._text(typed.expression))
            message = f"{text} is an object or a list, so it equals no text or number"
            self._refuse(message, typed.expression, "name one of its fields or items")

    def _read(self, expression: Expression) -> _Typed:
        match expression:
            case Constant(value):
                return _Typed(expression, [literal_value(value)])
            case Key(name, default):
                if not default and UNSET in self._values_of(name):
                    default = Constant(None)
                if not default:
                    return _Typed(expression, self._values_of(name))
                fallback = self.read(default)
                stored = (value for value in self._values_of(name) if value != UNSET)
                values = [*stored, *fallback.values]
                return _Typed(replace(expression, default=fallback.expression), values)
            case HasKey():
                return _Typed(expression, _BOOLEAN)
            case Item():
                return self._item(expression)
            case Items(items):
                parts = [self.read(item) for item in items]
                values = [
                    Value(Collection("array", schema), voice)
                    for part in parts or [_Typed(expression, [Value(ANYTHING)])]
                    for schema, voice in part.values
                ]
                items = tuple(part.expression for part in parts)
                return _Typed(replace(expression, items=items), values)
            case Call():
                return self._call(expression)
            case Operation("not", (operand,)):
                return _rebuilt(expression, [self.read(operand, True)], _BOOLEAN)
            case Operation(operator) if operator in COMPARISONS:
                return _Typed(self._comparison(expression), _BOOLEAN)
            case Operation():
                return self._arithmetic(expression)
            case _:
                assert_never(expression)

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

    def _call(self, call: Call) -> _Typed:
        read = self.read if call.function == "str" else self._operand
        parts = [read(argument) for argument in call.arguments]
        arguments = tuple(part.expression for part in parts)
        subject = read(call.base) if call.base else parts[0]
        takes = {"len": _TEXT | _STRUCTURED}.get(call.function, _TEXT)
        if call.function in ("int", "float"):
            arguments, takes = (
                (self._as_number(subject),),
                _TEXT | {"number", "boolean"},
            )
        if call.function != "str" and not subject.kinds & {"any", *takes}:
            text = code_span(self._text(subject.expression))
            kind = " or ".join(sorted(subject.kinds)) or "null"
            message = (
                f"`{call.function}` cannot be used on {text}, whose type is {kind}"
            )
            self._refuse(message, call, "give it text")
        for part in parts if call.base else ():
            if not part.kinds & {"any", "array", *_TEXT}:
                self._refuse(
                    f"`{call.function}` takes text", part.expression, "put it in quotes"
                )
        if call.function in ("len", "int", "float"):
            values = _NUMBER
        elif call.function.endswith("with"):
            values = _BOOLEAN
        else:
            values = [Value(TEXT, value.voice) for value in subject.values]
        base = subject.expression if call.base else None
        return _Typed(replace(call, arguments=arguments, base=base), values)

    def _arithmetic(self, operation: Operation) -> _Typed:
        parts = [self._operand(operand) for operand in operation.operands]
        is_sum = operation.operator == "+" and len(parts) == 2
        if is_sum and not any(map(_is_number, parts)):
            # It joins text or lists, unless what is around it needs a number.
            joined = _rebuilt(operation, parts, [v for p in parts for v in p.values])
            return joined._replace(terms=tuple(parts))
        for part in parts:
            if _is_literal_text(part.expression) or part.kinds <= _STRUCTURED:
                message = f"{code_span(self._text(part.expression))} is not a number"
                self._refuse(message, part.expression, "to join text, use `str(...)`")
        operands = tuple(map(self._as_number, parts))
        return _Typed(replace(operation, operands=operands), _NUMBER)

    def _comparison(self, comparison: Operation) -> Expression:
        operator = comparison.operator
        left, right = map(self.read, comparison.operands)
        if operator in ("in", "not in"):
            return self._membership(comparison, left, self._not_none(right))
        if operator in ("<", "<=", ">", ">="):
            left, right = self._not_none(left), self._not_none(right)
        plain = _rebuilt(comparison, [left, right], []).expression
        if right.expression == Constant(None):
            spelt = {"==": "is", "!=": "is not"}.get(operator, operator)
            return Operation(spelt, (left.expression, right.expression))
        for one, other in ((left, right), (right, left)):
            if isinstance(one.expression, Constant) and one.kinds:
                self.check_is_plain(other)
        if _is_number(left) or _is_number(right):
            sides = self._as_number(left), self._as_number(right)
            return replace(comparison, operands=sides)
        kinds = left.kinds | right.kinds
        # `flag == 'true'` would never hold otherwise.
        is_loose = bool(kinds & _LOOSE) or kinds == {"boolean", "exact"}
        if operator in ("==", "!="):
            self._note_match(left.expression, right.values)
            self._note_match(right.expression, left.values)
            if not is_loose:
                return plain
            if not kinds & {"number", "any"} or _is_literal_text(right.expression):
                same = Call("same_text", (left.expression, right.expression))
                return same if operator == "==" else Operation("not", (same,))
        elif not kinds & {"any", *_TEXT}:
            return plain
        names = Items(tuple(Constant(self._text(e)) for e in comparison.operands))
        arguments = (left.expression, Constant(operator), right.expression, names)
        return Call("compare", (*arguments, *[Constant(True)] * is_loose))

    def _membership(self, test: Operation, left: _Typed, right: _Typed) -> Expression:
        plain = _rebuilt(test, [left, right], []).expression
        if right.kinds <= {"number", "boolean"}:
            message = f"nothing can be in {code_span(self._text(right.expression))}"
            self._refuse(
                message, right.expression, "`in` needs text, a list or an object"
            )
        if right.kinds <= _TEXT:
            return _rebuilt(test, [self._not_none(left), right], []).expression
        items = kinds_of(field_values(right.values, None)) - {"null"}
        is_listed = not right.kinds <= _TEXT | {"object"}
        if is_listed and items == {"number"}:
            return replace(test, operands=(self._as_number(left), right.expression))
        if isinstance(right.expression, Items):
            for item in right.expression.items:
                self._note_match(item, left.values)
        is_loose = is_listed and bool((left.kinds | items) & _LOOSE)
        sides = left.expression, right.expression
        if left.may_be_null and right.kinds & {"any", *_TEXT}:
            name = Constant(self._text(left.expression))
            found = Call("is_in", (*sides, name, Constant(is_loose)))
        elif is_loose:
            found = Call("among", sides)
        else:
            return plain
        return found if test.operator == "in" else Operation("not", (found,))

    def _operand(self, expression: Expression) -> _Typed:
        return self._not_none(self.read(expression))

    def _not_none(self, typed: _Typed) -> _Typed:
        """Where Python cannot use None, its own error would not say which key was None."""
        expression = typed.expression
        if not typed.may_be_null or isinstance(expression, Constant):
            return typed
        name = Constant(self._text(expression))
        checked = Call("not_none", (expression, name), span=expression.span)
        return _Typed(checked, list(map(without_null, typed.values)))

    def _as_number(self, typed: _Typed) -> Expression:
        expression = typed.expression
        if typed.terms and isinstance(expression, Operation):
            return replace(
                expression, operands=tuple(map(self._as_number, typed.terms))
            )
        if not typed.kinds & {"any", *_TEXT}:
            return expression
        name = Constant(self._text(expression))
        return Call("as_number", (expression, name), span=expression.span)

    def _note_match(self, literal: Expression, values: list[Value]) -> None:
        if isinstance(literal, Constant) and isinstance(literal.value, str):
            self.matches.append((literal, values))

    def _text(self, expression: Expression) -> str:
        if isinstance(expression, Key) and not expression.default:
            return expression.name
        return self._condition.text[slice(*expression.span)]

    def _refuse(self, message: str, expression: Expression, hint: str) -> None:
        self.misuses.append(
            Misuse(message, Location(self._condition.path, expression.span), hint)
        )


def _rebuilt(operation: Operation, parts: list[_Typed], values: list[Value]) -> _Typed:
    operands = tuple(part.expression for part in parts)
    return _Typed(replace(operation, operands=operands), list(dict.fromkeys(values)))


def _is_number(typed: _Typed) -> bool:
    return typed.kinds == {"number"}


def _is_literal_text(expression: Expression) -> bool:
    return isinstance(expression, Constant) and isinstance(expression.value, str)
