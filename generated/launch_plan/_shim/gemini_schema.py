"""Gemini's two ways to be given a schema. ADK uses the one that expresses less."""

from typing import Any

from google.genai.types import GenerateContentConfig
from pydantic import BaseModel

_BEYOND_OPENAPI = {
    "additionalProperties",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "multipleOf",
}


def send_as_json_schema_if_needed(config: GenerateContentConfig) -> None:
    """Otherwise the client, or the server, would refuse the request."""
    model = config.response_schema
    if isinstance(model, type) and issubclass(model, BaseModel):
        schema = model.model_json_schema()
        if not _fits_openapi(schema):
            config.response_schema, config.response_json_schema = None, schema


def _fits_openapi(schema: dict[str, Any]) -> bool:
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        *schema.get("anyOf", []),
        *([schema["items"]] if "items" in schema else []),
    ]
    return (
        bool(schema.keys() & {"type", "anyOf", "$ref"})
        and not schema.keys() & _BEYOND_OPENAPI
        and all(isinstance(choice, str) for choice in choices)
        and all(map(_fits_openapi, inner))
    )
