"""Names the pydantic classes of an `outputSchema`, and their attributes."""

from collections.abc import Iterator

from ..ir.module import SchemaClass
from ..ir.names import PythonName
from ..ir.schemas import Collection, Either, Property, Record, Schema
from ..reserved import ATTRIBUTES, KEYWORDS
from .names import Namer, Scope, identifier, snake_case


def schema_classes(
    schema: Schema, owner: str, namer: Namer, kind: str = "output"
) -> tuple[SchemaClass, ...]:
    """Returns the classes, each after those that it uses. A list is wrapped in one."""
    list_wrapper = None
    if isinstance(schema, Collection):
        items = Property(schema, required=True, description="", default=None)
        schema = list_wrapper = Record("", "", {"items": items}, "ignore")
    records = dict.fromkeys(_records(schema, set()))
    return tuple(
        SchemaClass(
            namer.class_name(record.title, f"{owner} {kind}"),
            record,
            _attributes(record),
            is_list=record is list_wrapper,
        )
        for record in records
    )


def _records(schema: Schema, seen: set[Record]) -> Iterator[Record]:
    match schema:
        case Record() if schema not in seen:
            seen.add(schema)
            for field in schema.properties.values():
                yield from _records(field.schema, seen)
            yield schema
        case Collection(item=item):
            yield from _records(item, seen)
        case Either(options):
            for option in options:
                yield from _records(option, seen)


def _attributes(record: Record) -> dict[str, PythonName]:
    scope = Scope(ATTRIBUTES | KEYWORDS, "_")
    wanted = {name: _attribute(name) for name in record.properties}
    # Names that need no alias go first, so that no other field takes them.
    order = sorted(wanted, key=lambda name: wanted[name] != name)
    claimed = {name: PythonName(scope.claim(wanted[name])) for name in order}
    return {name: claimed[name] for name in wanted}


def _attribute(name: str) -> str:
    """Returns a name that never starts with a capital, as classes do, or with pydantic's `model_`."""
    attribute = identifier(name, "field", start="field_")
    if attribute[0].isupper():
        attribute = snake_case(attribute)
    return f"field_{attribute}" if attribute.startswith("model_") else attribute
