"""Writes an `outputSchema` as pydantic classes."""

from collections.abc import Iterator, Mapping
from typing import assert_never

from ..ir.module import SchemaClass
from ..ir.schemas import (
    Bounds,
    Collection,
    Either,
    Property,
    Record,
    Scalar,
    Schema,
    is_nullable,
    options_of,
)
from .imports import Imports
from .layout import statement
from .literals import data, docstring, string

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}


class SchemaWriter:
    """Writes the classes of one module, each of them once."""

    def __init__(self, imports: Imports) -> None:
        self._imports = imports
        self._names: dict[Record, str] = {}

    def new_classes(self, classes: tuple[SchemaClass, ...]) -> Iterator[str]:
        """Yields the classes that the module lacks. A node may run in several places."""
        for name, record, attributes, is_list in classes:
            if record in self._names:
                continue
            self._names[record] = name
            fields = tuple(
                self._field(attributes[key], key, field)
                for key, field in record.properties.items()
            )
            description = record.description.strip()
            yield statement(
                "schema.py",
                name=name,
                base=self._imports("ListReply" if is_list else "BaseModel"),
                docstring=docstring(description) if description else "",
                config=self._config(record, attributes),
                fields=fields,
            )

    def _config(self, record: Record, attributes: Mapping[str, str]) -> str:
        settings = [] if record.extra == "ignore" else [f"extra={string(record.extra)}"]
        if any(key != attribute for key, attribute in attributes.items()):
            settings.append("serialize_by_alias=True")
        # pydantic's own engine refuses patterns that JSON Schema allows.
        if any(_has_pattern(field.schema) for field in record.properties.values()):
            settings.append('regex_engine="python-re"')
        if not settings:
            return ""
        return f"{self._imports('ConfigDict')}({', '.join(settings)})"

    def _field(self, attribute: str, key: str, field: Property) -> str:
        schema, keywords = field.schema, []
        if isinstance(schema, Scalar | Collection):
            annotation, bounds = self._bare(schema), schema.bounds
        else:
            annotation, bounds = self._annotation(schema), ()
        if not field.required:
            keywords.append(f"default={data(field.default)}")
            if not is_nullable(schema):
                annotation += " | None"
        if key != attribute:
            keywords.append(f"alias={string(key)}")
        keywords += _keywords(bounds)
        if field.description:
            keywords.append(f"description={string(field.description)}")
        if not keywords:
            return f"{attribute}: {annotation}"
        if len(keywords) == 1 and not field.required:
            return f"{attribute}: {annotation} = {data(field.default)}"
        value = f"{self._imports('Field')}({', '.join(keywords)})"
        return f"{attribute}: {annotation} = {value}"

    def _annotation(self, schema: Schema) -> str:
        match schema:
            case Record():
                return self._names[schema]
            case Either(options):
                return " | ".join(map(self._annotation, options))
            case Scalar() | Collection():
                if not schema.bounds:
                    return self._bare(schema)
                limits = (
                    f"{self._imports('Field')}({', '.join(_keywords(schema.bounds))})"
                )
                return f"{self._imports('Annotated')}[{self._bare(schema)}, {limits}]"
            case _:
                assert_never(schema)

    def _bare(self, schema: Scalar | Collection) -> str:
        if isinstance(schema, Collection):
            item = self._annotation(schema.item)
            return f"list[{item}]" if schema.type == "array" else f"dict[str, {item}]"
        if schema.choices:
            return self._imports("Literal") + data(schema.choices)
        if schema.type == "any":
            return self._imports("Any")
        return _TYPES.get(schema.type, "None")


def _keywords(bounds: Bounds) -> list[str]:
    return [f"{name}={data(value)}" for name, value in bounds]


def _has_pattern(schema: Schema) -> bool:
    for option in options_of(schema):
        if isinstance(option, Collection) and _has_pattern(option.item):
            return True
        if isinstance(option, Scalar) and "pattern" in dict(option.bounds):
            return True
    return False
