"""Works out the types of the lists, objects and slices that an expression makes."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from ..ir.schemas import (
    ANYTHING,
    NULL,
    TEXT,
    Collection,
    Either,
    Property,
    Record,
    Scalar,
    Schema,
    options_of,
)
from ..nodes.spec import Voice
from .types import UNKNOWN, UNSET, LiteralRecord, Value, without_null

# A type with more parts than this counts as unknown, so that a chain of nodes stays cheap.
_MAX_PARTS = 32


def list_of(elements: Iterable[Value]) -> list[Value]:
    return [Value(Collection("array", schema), voice) for schema, voice in elements]


def elements_of(values: Iterable[Value]) -> list[Value]:
    """Returns the types that a `for` gets: a list's items, or an object's field names."""
    found = []
    for schema, voice in values:
        for option in options_of(schema):
            match option:
                case Collection("array", item):
                    found.append(Value(item, voice))
                case Scalar("any"):
                    found.append(Value(option, voice))
                case Record() | Collection() | Scalar("string"):
                    found.append(Value(TEXT, voice))
    return list(dict.fromkeys(found)) or [UNKNOWN]


def part_of(values: Iterable[Value]) -> list[Value]:
    """Returns the types of a slice. A part of an enum's value is free text."""
    found = []
    for schema, voice in values:
        for option in options_of(schema):
            is_text = isinstance(option, Scalar) and option.type == "string"
            found.append(Value(TEXT if is_text else option, voice))
    return list(dict.fromkeys(found))


def object_of(fields: Mapping[str | None, list[Value]]) -> Value:
    """Returns the type of an object literal. The name None stands for computed ones."""
    whole = merged([value for values in fields.values() for value in values])
    if None in fields:
        return Value(Collection("object", whole.schema), whole.voice)
    if not fields:
        return Value(Collection("object", ANYTHING))
    pairs = tuple((name, merged(values)) for name, values in fields.items())
    return Value(_record(pairs), whole.voice)


@lru_cache(maxsize=1 << 12)
def _record(fields: tuple[tuple[str, Value], ...]) -> LiteralRecord:
    """Records are compared by identity, so the cache makes equal literals one type."""
    properties = {
        name: Property(value.schema, True, "", None) for name, value in fields
    }
    voices = {name: value.voice for name, value in fields}
    return LiteralRecord("", "", properties, "forbid", voices)


def merged(values: list[Value]) -> Value:
    """Returns one type that covers all of these. Its text is loose if any of theirs is."""
    options = dict.fromkeys(
        NULL if option == UNSET.schema else option
        for value in values
        for option in options_of(value.schema)
    )
    schema: Schema = (
        next(iter(options)) if len(options) == 1 else Either(tuple(options))
    )
    if _size_of(schema) > _MAX_PARTS:
        schema = ANYTHING
    return Value(schema, loosest_voice(values))


def loosest_voice(values: Iterable[Value]) -> Voice:
    voices = {value.voice for value in values if _may_have_text(value)}
    if "model" in voices:
        return "model"
    return "person" if "person" in voices else "exact"


def _may_have_text(value: Value) -> bool:
    return any(
        not isinstance(option, Scalar) or option.type in ("string", "any")
        for option in options_of(without_null(value).schema)
    )


def _size_of(schema: Schema) -> int:
    match schema:
        case Either(options):
            return sum(map(_size_of, options))
        case Collection(item=item):
            return 1 + _size_of(item)
    return 1
