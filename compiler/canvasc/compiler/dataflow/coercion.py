"""Types a condition, and inserts the conversions that its operands need.

What a comparison means depends on where its keys come from. `verdict == 'yes'` is plain
equality if `verdict` is an input. If it is a model's reply, which may be "Yes.", it
becomes `same_text(verdict, 'yes')`. Likewise `score > 3` becomes `as_number(score) > 3`
only if `score` may be text. The generated code therefore calls the shim's conversions
only where they can matter. An operation that could never work is recorded as a misuse.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, assert_never

from ..diagnostics import Code, closest, code_span, did_you_mean, listed
from ..ir.expressions import (
    COMPARISONS,
    Comprehension,
    Conditional,
    Constant,
    Deferred,
    Expression,
    ForClause,
    FunctionCall,
    HasKey,
    Item,
    Items,
    Key,
    LoopVariable,
    Object,
    Operation,
    Slice,
    field_name,
    is_exact,
    split_items,
)
from ..ir.schemas import NULL, Record, options_of
from ..syntax.conditions import Condition
from .derived_types import elements_of, list_of, object_of, part_of
from .function_calls import coerce_call
from .operands import (
    BOOLEAN,
    LOOSE_KINDS,
    NUMBER,
    STRUCTURED_KINDS,
    TEXT_KINDS,
    Coercer,
    Misuse,
    Typed,
    described,
    is_literal_text,
)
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


class TypedCondition(NamedTuple):
    """This is a condition after coercion, with the types of its result."""

    expression: Expression
    values: list[Value]
    misuses: list[Misuse]
    # Each is a literal text, with the types of what it is compared with.
    matches: list[tuple[Constant, list[Value]]]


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


class _Coercer(Coercer):
    def __init__(
        self, condition: Condition, values_of: Callable[[str], list[Value]]
    ) -> None:
        super().__init__(condition)
        self._values_of = values_of
        # These are the types of the variables of the comprehensions around a part.
        self._variables: dict[str, list[Value]] = {}
        self.matches: list[tuple[Constant, list[Value]]] = []

    def visit(self, expression: Expression, is_test: bool = False) -> Typed:
        if isinstance(expression, Conditional):
            return self._conditional(expression, is_test)
        if isinstance(expression, Operation) and expression.operator in ("and", "or"):
            parts = [self.visit(operand, is_test) for operand in expression.operands]
            values = [value for part in parts for value in part.values]
            if expression.operator == "or" and not parts[-1].may_be_null:
                values = list(map(without_null, values))
            return _with_operands(expression, parts, values)
        typed = self._coerce(expression)
        if is_test and is_literal_text(expression):
            message = f"{code_span(self.text(expression))} alone tests nothing"
            hint = "compare a key with it, or write `x in ['a', 'b']`"
            self.misuse(message, expression, hint)
        if is_test and "model" in typed.kinds and "any" not in typed.kinds:
            text = self.text(expression)
            message = f'{code_span(text)} is text, and even "false" is true'
            hint = f"compare it, as in `{text} == 'yes'`, or use a boolean in `outputSchema`"
            if isinstance(expression, Key) and expression.default:
                hint += f". To see whether it is set: `{expression.name!r} in state`"
            self.misuse(message, expression, hint)
        return typed

    def comprehension(
        self, whole: Comprehension, is_test: bool = False
    ) -> tuple[Comprehension, Typed]:
        outer, clauses = self._variables, []
        for names, written, tests in whole.clauses:
            items = self.iterable(written)
            values = elements_of(items.values)
            if len(names) > 1:
                values = elements_of(values)
            self._variables = self._variables | dict.fromkeys(names, values)
            coerced = tuple(map(self._filter, tests))
            clauses.append(ForClause(names, items.expression, coerced))
        element = self.visit(whole.element, is_test)
        self._variables = outer
        rebuilt = replace(whole, element=element.expression, clauses=tuple(clauses))
        return rebuilt, element

    def _filter(self, test: Expression) -> Expression:
        match test:
            case LoopVariable() | FunctionCall("strip", (), LoopVariable()):
                # `if line.strip()` drops the empty items, and asks nothing of a model.
                return self.visit(test).expression
            case Operation("is not" | "!=", (LoopVariable(name), Constant(None))):
                coerced = self.visit(test).expression
                self._variables[name] = list(map(without_null, self._variables[name]))
                return coerced
        return self.visit(test, is_test=True).expression

    def _conditional(self, whole: Conditional, is_test: bool) -> Typed:
        test = self.visit(whole.test, is_test=True)
        then, otherwise = (
            self.visit(whole.then, is_test),
            self.visit(whole.otherwise, is_test),
        )
        parts = test.expression, then.expression, otherwise.expression
        values = list(dict.fromkeys(then.values + otherwise.values))
        return Typed(Conditional(*parts, span=whole.span), values)

    def check_is_scalar(self, typed: Typed) -> None:
        if typed.kinds and typed.kinds <= STRUCTURED_KINDS:
            text = code_span(self.text(typed.expression))
            message = f"{text} is an object or a list, so it equals no text or number"
            self.misuse(message, typed.expression, "name one of its fields or items")

    def _coerce(self, expression: Expression) -> Typed:
        match expression:
            case Constant(value):
                return Typed(expression, [literal_value(value)])
            case Key():
                return self._key(expression)
            case HasKey():
                return Typed(expression, BOOLEAN)
            case Item():
                return self._item(expression)
            case Items():
                return self._list(expression)
            case FunctionCall():
                return coerce_call(self, expression)
            case Object():
                return self._object(expression)
            case Slice():
                return self._slice(expression)
            case LoopVariable(name):
                return Typed(expression, self._variables[name])
            case Comprehension():
                whole, element = self.comprehension(expression)
                return Typed(whole, list_of(element.values))
            case Conditional() | Deferred():
                raise AssertionError(f"internal error: {expression} is not an operand")
            case Operation("not", (operand,)):
                return _with_operands(
                    expression, [self.visit(operand, is_test=True)], BOOLEAN
                )
            case Operation(operator) if operator in COMPARISONS:
                return Typed(self._comparison(expression), BOOLEAN)
            case Operation():
                return self._arithmetic(expression)
            case _:
                assert_never(expression)

    def _key(self, key: Key) -> Typed:
        stored = self._values_of(key.name)
        if not key.default and UNSET not in stored:
            return Typed(key, stored)
        # A key that may safely be unset is read with the default None.
        default = self.visit(key.default or Constant(None))
        values = [value for value in stored if value != UNSET] + default.values
        return Typed(replace(key, default=default.expression), values)

    def _list(self, literal: Items) -> Typed:
        parts = [self.visit(item) for item in literal.items]
        elements = [value for part in parts for value in part.values]
        if not parts:
            elements = [UNKNOWN]
        items = tuple(part.expression for part in parts)
        return Typed(replace(literal, items=items), list_of(elements))

    def _object(self, literal: Object) -> Typed:
        entries = []
        fields: dict[str | None, list[Value]] = {}
        for written, value in literal.entries:
            name, item = self.operand(written), self.visit(value)
            if not name.kinds & {"any", *TEXT_KINDS}:
                message = f"a field's name is text, and not {described(name.kinds)}"
                self.misuse(message, written, "put it in quotes, or use `str(...)`")
            entries.append((name.expression, item.expression))
            fields.setdefault(field_name(written), []).extend(item.values)
        return Typed(replace(literal, entries=tuple(entries)), [object_of(fields)])

    def _slice(self, part: Slice) -> Typed:
        base = self.operand(part.base)
        if not base.kinds & {"any", "array", *TEXT_KINDS}:
            text = code_span(self.text(part.base))
            message = f"{text} is {described(base.kinds)}, so it has no slices"
            self.misuse(message, part, "slice text or a list")
        bounds = tuple(self._bound(bound) for bound in part.bounds)
        rebuilt = replace(part, base=base.expression, bounds=bounds)
        return Typed(rebuilt, part_of(base.values))

    def _bound(self, bound: Expression | None) -> Expression | None:
        """As in Python, a slice's bound that is None counts as left out."""
        if bound is None or bound == Constant(None):
            return None
        return self.checked_number(self.visit(bound))

    def _item(self, item: Item) -> Typed:
        base = self.visit(item.base)
        # A checked read reports a response's null `json` by itself.
        if base.may_be_null:
            base = self.not_none(base)
        index = self.operand(item.index)
        name = field_name(item.index)
        self._check_field(item, base)
        optional = name is not None and may_lack(base.values, name)
        position = index.expression
        if base.kinds == {"array"}:
            position = self.as_number(index)
        is_checked = base.is_from_service and not optional
        base_name = self.text(item.base) if is_checked else ""
        rebuilt = Item(base.expression, position, optional, base_name, span=item.span)
        values = field_values(base.values, name) or [UNKNOWN]
        return Typed(rebuilt, [*values, Value(NULL)] if optional else values)

    def _check_field(self, item: Item, base: Typed) -> None:
        """Reports a field that a computed value lacks. The key check covers a key's own."""
        name = field_name(item.index)
        if not name or not base.kinds or field_values(base.values, name):
            return
        if isinstance(split_items(item)[0], Key):
            return
        options = [
            option for value in base.values for option in options_of(value.schema)
        ]
        records = [option for option in options if isinstance(option, Record)]
        names = list(dict.fromkeys(n for record in records for n in record.properties))
        hint = f"it is {described(base.kinds)}"
        if names:
            hint = did_you_mean(closest(name, names), f"its fields are {listed(names)}")
        message = f"{code_span(self.text(item.base))} has no field {code_span(name)}"
        self.misuse(message, item, hint, Code.UNKNOWN_KEY)

    def _arithmetic(self, operation: Operation) -> Typed:
        parts = [self.operand(operand) for operand in operation.operands]
        is_sum = operation.operator == "+" and len(parts) == 2
        if is_sum and not any(part.is_number for part in parts):
            # It joins text or lists, unless `as_number` is later applied to the sum.
            values = [value for part in parts for value in part.values]
            joined = _with_operands(operation, parts, values)
            return joined._replace(terms=tuple(parts))
        for part in parts:
            if is_literal_text(part.expression) or part.kinds <= STRUCTURED_KINDS:
                message = f"{code_span(self.text(part.expression))} is not a number"
                self.misuse(message, part.expression, "to join text, use `str(...)`")
        operands = tuple(map(self.as_number, parts))
        return Typed(replace(operation, operands=operands), NUMBER)

    def _comparison(self, comparison: Operation) -> Expression:
        operator = comparison.operator
        left, right = map(self.visit, comparison.operands)
        if operator in ("in", "not in"):
            return self._membership(comparison, left, self.not_none(right))
        if operator in ("<", "<=", ">", ">="):
            left, right = self.not_none(left), self.not_none(right)
        plain = _with_operands(comparison, [left, right], []).expression
        if right.expression == Constant(None):
            identity = {"==": "is", "!=": "is not"}.get(operator, operator)
            return Operation(identity, (left.expression, right.expression))
        for side, other in ((left, right), (right, left)):
            if isinstance(side.expression, Constant) and side.kinds:
                self.check_is_scalar(other)
        if left.is_number or right.is_number:
            sides = self.as_number(left), self.as_number(right)
            return replace(comparison, operands=sides)
        if any(map(is_exact, comparison.operands)):
            return plain
        kinds = left.kinds | right.kinds
        # A boolean is compared with text loosely, or `flag == 'true'` would never hold.
        is_loose = bool(kinds & LOOSE_KINDS) or kinds == {"boolean", "exact"}
        if operator in ("==", "!="):
            self._note_match(left.expression, right.values)
            self._note_match(right.expression, left.values)
            if not is_loose:
                return plain
            if not kinds & {"number", "any"} or is_literal_text(right.expression):
                same = FunctionCall("same_text", (left.expression, right.expression))
                return same if operator == "==" else Operation("not", (same,))
        elif not kinds & {"any", *TEXT_KINDS}:
            return plain
        # Only a run can tell whether these are numbers or text. Errors show the names.
        names = Items(tuple(Constant(self.text(side)) for side in comparison.operands))
        arguments = [left.expression, Constant(operator), right.expression, names]
        if is_loose:
            arguments.append(Constant(True))
        return FunctionCall("compare", tuple(arguments))

    def _membership(self, test: Operation, left: Typed, right: Typed) -> Expression:
        plain = _with_operands(test, [left, right], []).expression
        if right.kinds <= {"number", "boolean"}:
            message = f"nothing can be in {code_span(self.text(right.expression))}"
            self.misuse(
                message, right.expression, "`in` needs text, a list or an object"
            )
        if right.kinds <= TEXT_KINDS:
            return _with_operands(test, [self.not_none(left), right], []).expression
        items = kinds_of(field_values(right.values, None)) - {"null"}
        may_be_list = not right.kinds <= TEXT_KINDS | {"object"}
        if may_be_list and items == {"number"}:
            return replace(test, operands=(self.as_number(left), right.expression))
        is_literal = any(map(is_exact, test.operands))
        if isinstance(right.expression, Items) and not is_literal:
            for item in right.expression.items:
                self._note_match(item, left.values)
        is_loose = may_be_list and bool((left.kinds | items) & LOOSE_KINDS)
        is_loose = is_loose and not is_literal
        sides = left.expression, right.expression
        if left.may_be_null and right.kinds & {"any", *TEXT_KINDS}:
            name = Constant(self.text(left.expression))
            found = FunctionCall("is_in", (*sides, name, Constant(is_loose)))
        elif is_loose:
            found = FunctionCall("among", sides)
        else:
            return plain
        return found if test.operator == "in" else Operation("not", (found,))

    def _note_match(self, literal: Expression, values: list[Value]) -> None:
        if isinstance(literal, Constant) and isinstance(literal.value, str):
            self.matches.append((literal, values))


def _with_operands(
    operation: Operation, parts: list[Typed], values: list[Value]
) -> Typed:
    operands = tuple(part.expression for part in parts)
    return Typed(replace(operation, operands=operands), list(dict.fromkeys(values)))
