"""Derives the JSON Schema of the canvas format, which editors use to complete and check."""

from typing import Any

from pydantic.json_schema import models_json_schema

from ..nodes.field_types import JsonModel
from ..nodes.registry import SPECS
from .document import (
    Document,
    EdgeEntry,
    InputSpec,
    KnowledgeSpec,
    McpServer,
    NodeEntry,
)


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
    _, schema = models_json_schema([(m, "validation") for m in dict.fromkeys(models)])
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
        fields[name] = {
            "type": "object",
            "additionalProperties": _ref(entry),
            "description": fields[name]["description"],
        }
    node = definitions["NodeEntry"]
    node["properties"]["type"]["enum"] = list(SPECS)
    node["allOf"] = [
        {
            "if": {"properties": {"type": {"const": spec.type}}},
            "then": {
                "description": spec.description,
                "x-group": spec.group,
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
        "$defs": definitions,
    }


def _ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}
