"""An `output_schema` in Python as JSON Schema, with a list of what that leaves out."""

from typing import Any

from google.genai.types import Schema
from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, to_jsonable_python

from .objects import LOST, Unnamed


def schema_of(value: Any) -> dict[str, Any] | Unnamed:
    if isinstance(value, dict):
        return value
    if isinstance(value, Schema):
        return value.json_schema.model_dump(
            mode="json", exclude_none=True, by_alias=True
        )
    generator = _Generator()
    try:
        schema = generator.generate(TypeAdapter(value).core_schema)
    except PydanticUserError:
        return Unnamed("a class that has no JSON Schema")
    return schema | {LOST: generator.lost}


class _Generator(GenerateJsonSchema):
    def __init__(self) -> None:
        super().__init__()
        self.lost: list[str] = []

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model, result = schema["cls"], super().model_schema(schema)
        checks = model.__pydantic_decorators__
        if checks.field_validators or checks.model_validators:
            self.lost.append(f"the validators of `{model.__name__}`")
        for name, field in model.model_fields.items():
            if not (factory := field.default_factory):
                continue
            written = result.get("properties", {}).get(field.alias or name)
            if written is not None and _is_constant(factory):
                written["default"] = to_jsonable_python(factory())
            else:
                self.lost.append(f"the `default_factory` of `{name}`")
        return result


def _is_constant(factory: Any) -> bool:
    """An empty collection, or a function that uses no name, as `lambda: ["a"]`."""
    code = getattr(factory, "__code__", None)
    if code:
        return not (code.co_names or code.co_freevars or code.co_argcount)
    return factory in (list, dict, set, tuple, str, int, float, bool)
