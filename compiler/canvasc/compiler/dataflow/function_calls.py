"""Types the calls in an expression, and inserts the conversions that their arguments need.

A call stays Python's own wherever the types allow. `sum(prices)` is just that for a list
of numbers, and becomes `sum(as_numbers(prices))` only if its items may be text.
"""

from collections.abc import Callable
from dataclasses import replace

from ..diagnostics import code_span
from ..ir.expressions import (
    Comprehension,
    Constant,
    Deferred,
    Expression,
    FunctionCall,
    Item,
    Items,
    Key,
    LoopVariable,
    list_argument,
    split_items,
)
from ..ir.schemas import ANYTHING, TEXT
from .derived_types import elements_of, list_of, loosest_voice
from .operands import (
    BOOLEAN,
    LOOSE_KINDS,
    NUMBER,
    STRUCTURED_KINDS,
    TEXT_KINDS,
    Coercer,
    Typed,
    described,
)
from .types import Value, kinds_of, without_null

# The arguments of these methods are text up to this position, and then a count.
_COUNT_POSITIONS = {"split": 1, "replace": 2}


def coerce_call(coercer: Coercer, call: FunctionCall) -> Typed:
    return _RULES.get(call.function, _text_method)(coercer, call)


def _subject(
    coercer: Coercer, call: FunctionCall, accepted: set[str], hint: str = "give it text"
) -> Typed:
    """Coerces what a function or a method works on, which has to be of these kinds."""
    subject = coercer.operand(call.base or call.arguments[0])
    if not subject.kinds & {"any", *accepted}:
        text = code_span(coercer.text(subject.expression))
        kind = " or ".join(sorted(subject.kinds)) or "null"
        message = f"`{call.function}` cannot be used on {text}, whose type is {kind}"
        coercer.misuse(message, call, hint)
    return subject


def _as_text(values: list[Value]) -> list[Value]:
    return [Value(TEXT, value.voice) for value in values]


def _name_of(coercer: Coercer, expression: Expression) -> Constant:
    """Returns the argument by which a failure names a part of the expression."""
    return Constant(coercer.text(expression))


# Functions of one value


def _len(coercer: Coercer, call: FunctionCall) -> Typed:
    subject = _subject(coercer, call, TEXT_KINDS | STRUCTURED_KINDS)
    return Typed(replace(call, arguments=(subject.expression,)), NUMBER)


def _str(coercer: Coercer, call: FunctionCall) -> Typed:
    subject = coercer.visit(call.arguments[0])
    return Typed(
        replace(call, arguments=(subject.expression,)), _as_text(subject.values)
    )


def _numeric(coercer: Coercer, call: FunctionCall) -> Typed:
    subject = _subject(
        coercer, call, TEXT_KINDS | {"number", "boolean"}, "give it a number"
    )
    arguments = coercer.as_number(subject), *map(coercer.number, call.arguments[1:])
    return Typed(replace(call, arguments=arguments), NUMBER)


def _from_json(coercer: Coercer, call: FunctionCall) -> Typed:
    text = _subject(coercer, call, TEXT_KINDS)
    arguments = text.expression, _name_of(coercer, call.arguments[0])
    values = [Value(ANYTHING, loosest_voice(text.values))]
    return Typed(replace(call, arguments=arguments), values)


def _exact(coercer: Coercer, call: FunctionCall) -> Typed:
    """It changes only how the value is compared, so it leaves no code behind."""
    subject = coercer.visit(call.arguments[0])
    return Typed(subject.expression, [Value(value.schema) for value in subject.values])


def _required(coercer: Coercer, call: FunctionCall) -> Typed:
    return Typed(call, coercer.visit(call.arguments[0]).values)


def _first(coercer: Coercer, call: FunctionCall) -> Typed:
    arguments: list[Expression] = []
    values: list[Value] = []
    for written in call.arguments:
        typed = coercer.visit(written)
        start, _ = split_items(written)
        candidate = _looked_up(typed.expression)
        may_fail = not isinstance(start, Key | LoopVariable | Constant)
        if arguments and may_fail and candidate != Items(()):
            candidate = Deferred(candidate)
        arguments.append(candidate)
        values = [*map(without_null, values), *typed.values]
    return Typed(replace(call, arguments=tuple(arguments)), list(dict.fromkeys(values)))


def _looked_up(coerced: Expression) -> Expression:
    """Makes a key, a field or an item that is not there give None, and not an error."""
    indexes: list[Expression] = []
    while isinstance(coerced, Item):
        indexes.insert(0, coerced.index)
        coerced = coerced.base
        if isinstance(coerced, FunctionCall) and coerced.function == "not_none":
            coerced = coerced.arguments[0]
    if isinstance(coerced, Key) and not coerced.default:
        coerced = replace(coerced, default=Constant(None))
    return FunctionCall("lookup", (coerced, *indexes)) if indexes else coerced


# Methods of text


def _text_method(coercer: Coercer, call: FunctionCall) -> Typed:
    subject = _subject(coercer, call, TEXT_KINDS)
    count_at = _COUNT_POSITIONS.get(call.function, len(call.arguments))
    is_test = call.function in ("startswith", "endswith")
    accepted = {"any", "array", *TEXT_KINDS} if is_test else {"any", *TEXT_KINDS}
    texts = [coercer.operand(argument) for argument in call.arguments[:count_at]]
    for text in texts:
        splits_at_space = call.function == "split" and text.expression == Constant(None)
        if not (text.kinds & accepted or splits_at_space):
            message = f"`{call.function}` takes text"
            coercer.misuse(message, text.expression, "put it in quotes")
    counts = map(coercer.number, call.arguments[count_at:])
    rebuilt = replace(
        call,
        base=subject.expression,
        arguments=(*(text.expression for text in texts), *counts),
        keywords=tuple((name, coercer.number(value)) for name, value in call.keywords),
    )
    if is_test:
        return Typed(rebuilt, BOOLEAN)
    values = _as_text(subject.values)
    return Typed(rebuilt, list_of(values) if call.function == "split" else values)


def _join(coercer: Coercer, call: FunctionCall) -> Typed:
    separator = _subject(coercer, call, TEXT_KINDS, "write `', '.join(xs)`")
    items = coercer.iterable(call.arguments[0])
    elements = elements_of(items.values)
    if separator.kinds & {"any", *TEXT_KINDS}:
        hint = "write `str(x) for x in ...`"
        _check_items(coercer, call, elements, TEXT_KINDS, hint)
    rebuilt = replace(call, base=separator.expression, arguments=(items.expression,))
    return Typed(rebuilt, [Value(TEXT, loosest_voice(separator.values + elements))])


# Functions of a list


def _check_items(
    coercer: Coercer,
    call: FunctionCall,
    elements: list[Value],
    accepted: set[str],
    hint: str = "name one of their fields, as in `[row.total for row in rows]`",
) -> None:
    kinds = kinds_of(elements) - {"null"}
    if kinds and not kinds & {"any", *accepted}:
        message = f"`{call.function}` cannot be used on items that are each {described(kinds)}"
        coercer.misuse(message, call, hint)


def _sum(coercer: Coercer, call: FunctionCall) -> Typed:
    written, *start = call.arguments
    items: Expression
    if isinstance(written, Comprehension):
        whole, element = coercer.comprehension(written)
        elements = element.values
        items = replace(whole, element=coercer.as_number(coercer.not_none(element)))
    else:
        typed = coercer.iterable(written)
        items, elements = typed.expression, elements_of(typed.values)
        if not kinds_of(elements) <= {"number", "boolean"}:
            items = FunctionCall("as_numbers", (items, _name_of(coercer, written)))
    _check_items(coercer, call, elements, TEXT_KINDS | {"number", "boolean"})
    return Typed(replace(call, arguments=(items, *map(coercer.number, start))), NUMBER)


def _any_or_all(coercer: Coercer, call: FunctionCall) -> Typed:
    (written,) = call.arguments
    items: Expression
    if isinstance(written, Comprehension):
        items, _ = coercer.comprehension(written, is_test=True)
    else:
        typed = coercer.iterable(written)
        items, kinds = typed.expression, kinds_of(elements_of(typed.values))
        if "model" in kinds and "any" not in kinds:
            text = coercer.text(written)
            message = f'{code_span(text)} has text in it, and even "false" is true'
            hint = f"compare each, as in `{call.function}(x == 'yes' for x in {text})`"
            coercer.misuse(message, written, hint)
    return Typed(replace(call, arguments=(items,)), BOOLEAN)


def _ordering(coercer: Coercer, call: FunctionCall) -> Typed:
    """Coerces `min`, `max` and `sorted`, under which a model's "10" comes after its "9"."""
    plain: tuple[Expression, ...]
    if written := list_argument(call):
        typed = coercer.iterable(written)
        items, elements = typed.expression, elements_of(typed.values)
        plain, name = (items,), _name_of(coercer, written)
    else:
        parts = [coercer.operand(argument) for argument in call.arguments]
        if any(part.is_number for part in parts):
            numbers = tuple(map(coercer.checked_number, parts))
            return Typed(replace(call, arguments=numbers), NUMBER)
        items = Items(tuple(part.expression for part in parts))
        elements = [value for part in parts for value in part.values]
        plain, name = items.items, _name_of(coercer, call)
    _check_items(coercer, call, elements, TEXT_KINDS | {"number", "boolean", "array"})
    options = {keyword: coercer.visit(value) for keyword, value in call.keywords}
    keywords = tuple((keyword, typed.expression) for keyword, typed in options.items())
    rebuilt, kinds = (
        replace(call, arguments=plain, keywords=keywords),
        kinds_of(elements),
    )
    is_loose = bool(kinds & LOOSE_KINDS)
    needs_reading = is_loose or "any" in kinds or len(kinds) > 1
    loosely = (("loose", Constant(True)),) if is_loose else ()
    if call.function == "sorted":
        if needs_reading:
            rebuilt = FunctionCall(
                "in_order",
                (items, name),
                keywords=(*loosely, *keywords),
                span=call.span,
            )
        return Typed(rebuilt, list_of(elements))
    if needs_reading:
        readable = FunctionCall("comparable", (items, name), keywords=loosely)
        rebuilt, elements = replace(rebuilt, arguments=(readable,)), elements + NUMBER
    defaults = [value for typed in options.values() for value in typed.values]
    return Typed(rebuilt, list(dict.fromkeys(elements + defaults)))


_RULES: dict[str, Callable[[Coercer, FunctionCall], Typed]] = {
    "len": _len,
    "str": _str,
    "int": _numeric,
    "float": _numeric,
    "round": _numeric,
    "from_json": _from_json,
    "exact": _exact,
    "first": _first,
    "required": _required,
    "join": _join,
    "sum": _sum,
    "any": _any_or_all,
    "all": _any_or_all,
    "min": _ordering,
    "max": _ordering,
    "sorted": _ordering,
}
