"""Has the typed parts of an expression, and the conversions that can be put around one.

`coercion` and `function_calls` both build on these.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

from ..diagnostics import Code, Location, code_span
from ..ir.expressions import (
    Comprehension,
    Constant,
    Expression,
    FunctionCall,
    Item,
    Key,
    Operation,
    field_name,
)
from ..ir.schemas import SERVICE_DATA, Scalar, options_of
from ..syntax.conditions import Condition
from .types import Value, kinds_of, without_null

# These are sets of the names that `kinds_of` gives.
LOOSE_KINDS = {"model", "person"}
TEXT_KINDS = {"exact", *LOOSE_KINDS}
STRUCTURED_KINDS = {"object", "array"}
NUMBER, BOOLEAN = [Value(Scalar("number"))], [Value(Scalar("boolean"))]


class Misuse(NamedTuple):
    """This is a type error in a condition, which a rule reports."""

    message: str
    location: Location
    hint: str
    code: Code = Code.INVALID_CONDITION


class Typed(NamedTuple):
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

    @property
    def is_from_service(self) -> bool:
        return any(SERVICE_DATA in options_of(value.schema) for value in self.values)

    @property
    def is_parsed_body(self) -> bool:
        """Says whether this is a response's `json`, which is null for any other body."""
        read = self.expression
        is_json = isinstance(read, Item) and field_name(read.index) == "json"
        return is_json and self.is_from_service

    @property
    def is_number(self) -> bool:
        return self.kinds == {"number"}


class Coercer(ABC):
    """A coercer visits the parts of one condition, and collects their misuses."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self.misuses: list[Misuse] = []

    @abstractmethod
    def visit(self, expression: Expression, is_test: bool = False) -> Typed:
        """Coerces an expression. It is a test if only its truth is used."""

    @abstractmethod
    def comprehension(
        self, whole: Comprehension, is_test: bool = False
    ) -> tuple[Comprehension, Typed]:
        """Returns the coerced comprehension, and its element."""

    def iterable(self, expression: Expression) -> Typed:
        """Coerces an expression whose items are gone through."""
        typed = self.operand(expression)
        if not typed.kinds & {"any", "exact", "person", *STRUCTURED_KINDS}:
            text, hint = self.text(expression), "give it a list"
            if "model" in typed.kinds:
                hint = f"write `from_json({text})` or `{text}.split(',')`"
            message = f"{code_span(text)} is {described(typed.kinds)}, and not a list"
            self.misuse(message, expression, hint)
        return typed

    def number(self, expression: Expression) -> Expression:
        """Coerces an expression that has to be a number."""
        return self.checked_number(self.operand(expression))

    def checked_number(self, typed: Typed) -> Expression:
        if is_literal_text(typed.expression) or typed.kinds <= STRUCTURED_KINDS:
            message = f"{code_span(self.text(typed.expression))} is not a number"
            self.misuse(message, typed.expression, "give it a number")
        return self.as_number(typed)

    def operand(self, expression: Expression) -> Typed:
        return self.not_none(self.visit(expression))

    def not_none(self, typed: Typed) -> Typed:
        """Adds a check for None, as Python's own error would not name the key."""
        expression = typed.expression
        may_be_null = typed.may_be_null or typed.is_parsed_body
        if not may_be_null or isinstance(expression, Constant):
            return typed
        name = Constant(self.text(expression))
        checked = FunctionCall("not_none", (expression, name), span=expression.span)
        return Typed(checked, list(map(without_null, typed.values)))

    def as_number(self, typed: Typed) -> Expression:
        """Returns the expression, inside a conversion to a number if it may be text."""
        expression = typed.expression
        if typed.terms and isinstance(expression, Operation):
            return replace(expression, operands=tuple(map(self.as_number, typed.terms)))
        if not typed.kinds & {"any", *TEXT_KINDS}:
            return expression
        name = Constant(self.text(expression))
        return FunctionCall("as_number", (expression, name), span=expression.span)

    def text(self, expression: Expression) -> str:
        """Returns the expression as the user wrote it, for a message."""
        if isinstance(expression, Key) and not expression.default:
            return expression.name
        return self._condition.text[slice(*expression.span)]

    def misuse(
        self,
        message: str,
        expression: Expression,
        hint: str,
        code: Code = Code.INVALID_CONDITION,
    ) -> None:
        location = Location(self._condition.path, expression.span)
        self.misuses.append(Misuse(message, location, hint, code))


def is_literal_text(expression: Expression) -> bool:
    return isinstance(expression, Constant) and isinstance(expression.value, str)


def described(kinds: set[str]) -> str:
    """Names the types for a message, as in "a number or text"."""
    names = {"array": "a list", "object": "an object"} | dict.fromkeys(
        TEXT_KINDS, "text"
    )
    return (
        " or ".join(sorted({names.get(kind, f"a {kind}") for kind in kinds})) or "null"
    )
