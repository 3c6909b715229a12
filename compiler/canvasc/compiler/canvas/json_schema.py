"""Derives the JSON Schema of the canvas format, which editors use to complete and check."""

import re
from typing import Any

from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from ..nodes.field_types import JsonModel
from ..nodes.form_hints import SECTIONS
from ..nodes.registry import SPECS
from .document import (
    Document,
    EdgeEntry,
    InputSpec,
    KnowledgeSpec,
    McpServer,
    NodeEntry,
)

_ACRONYM = re.compile(r"\b(adk|api|json|mcp|url)\b", re.IGNORECASE)


class _WithTitles(GenerateJsonSchema):
    """Gives every field a title for people, such as "Base URL" for `baseUrl`."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return True

    def get_title_from_name(self, name: str) -> str:
        words = to_snake(name).replace("_", " ").capitalize()
        return _ACRONYM.sub(lambda match: match[0].upper(), words)


def json_schema() -> dict[str, Any]:
    models: list[type[JsonModel]] = [
        Document,
        NodeEntry,
        EdgeEntry,
        InputSpec,
        McpServer,
        KnowledgeSpec,
        *(spec.config for spec in SPECS.values()),
    ]
    _, schema = models_json_schema(
        [(m, "validation") for m in dict.fromkeys(models)], schema_generator=_WithTitles
    )
    definitions = schema["$defs"]
    document = definitions.pop("Document")
    fields = document["properties"]
    fields["nodes"]["items"] = _ref("NodeEntry")
    fields["edges"]["items"] = _ref("EdgeEntry")
    entries = {
        "inputs": "InputSpec",
        "mcpServers": "McpServer",
        "knowledge": "KnowledgeSpec",
    }
    for name, entry in entries.items():
        del fields[name]["anyOf"], fields[name]["default"]
        fields[name] |= {"type": "object", "additionalProperties": _ref(entry)}
    node = definitions["NodeEntry"]
    node["properties"]["type"]["enum"] = list(SPECS)
    node["allOf"] = [
        {
            "if": {"properties": {"type": {"const": spec.type}}},
            "then": {
                "description": spec.description,
                "x-group": spec.group,
                "x-key-fields": spec.key_fields,
                "properties": {
                    "data": {"properties": {"config": _ref(spec.config.__name__)}}
                },
            },
        }
        for spec in SPECS.values()
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **document,
        "title": "WorkflowCanvas",
        "x-sections": list(SECTIONS),
        "$defs": definitions,
    }


def _ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}
