"""Reads JSON Schemas, for the modules that adapt them to a provider."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


def json_schema_of(model: object) -> Schema | None:
    """Gives the schema of a pydantic class. It is shared, and must not be changed."""
    if isinstance(model, type) and issubclass(model, BaseModel):
        return _json_schema(model)
    return None


def schemas_in(schema: Any) -> Iterator[Schema]:
    """Yields a schema, and each schema within it."""
    if not isinstance(schema, dict):
        return
    yield schema
    inner = [schema.get("items"), schema.get("additionalProperties")]
    for keyword in ("properties", "$defs", "definitions"):
        inner += (schema.get(keyword) or {}).values()
    for keyword in ("anyOf", "oneOf", "allOf"):
        inner += schema.get(keyword) or []
    for one in inner:
        yield from schemas_in(one)


@lru_cache(maxsize=1024)
def _json_schema(model: type[BaseModel]) -> Schema:
    return model.model_json_schema()
