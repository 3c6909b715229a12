"""Says which types can be files, and what a `document` node makes of each."""

from collections.abc import Iterable

from ..ir.schemas import (
    ANYTHING,
    SERVICE_DATA,
    TEXT,
    Collection,
    Either,
    Record,
    Schema,
    options_of,
)
from .types import Value

_TEXTS = Collection("array", TEXT)


def may_hold_files(values: Iterable[Value]) -> bool:
    """Returns whether any of the types can be a file, or a list of files."""
    return any(_may_be_file(s) or _may_list_files(s) for s in _options(values))


def text_of_files(values: Iterable[Value]) -> Value:
    """Returns the type of a `document` node's result, given that of its `file`."""
    options = _options(values)
    may_be_one = any(map(_may_be_file, options))
    may_be_many = any(map(_may_list_files, options))
    if may_be_one == may_be_many:
        return Value(Either((TEXT, _TEXTS)))
    return Value(TEXT if may_be_one else _TEXTS)


def _options(values: Iterable[Value]) -> list[Schema]:
    return [option for value in values for option in options_of(value.schema)]


def _may_be_file(schema: Schema) -> bool:
    return any(
        isinstance(option, Record) or option.type in ("any", "object")
        for option in options_of(schema)
    )


def _may_list_files(schema: Schema) -> bool:
    if isinstance(schema, Collection) and schema.type == "array":
        return _may_be_file(schema.item)
    return schema in (ANYTHING, SERVICE_DATA)
