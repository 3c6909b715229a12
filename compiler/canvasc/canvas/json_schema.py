"""The format as a JSON Schema, for editors to complete and check a canvas with."""

from typing import Any

from pydantic.json_schema import models_json_schema

from .base import Part
from .configs import CONFIGS
from .document import Document, EdgeEntry, InputSpec, McpServer, NodeEntry


def json_schema() -> dict[str, Any]:
    models: list[type[Part]] = [
        Document,
        NodeEntry,
        EdgeEntry,
        InputSpec,
        McpServer,
        *CONFIGS.values(),
    ]
    _, schema = models_json_schema([(m, "validation") for m in dict.fromkeys(models)])
    definitions = schema["$defs"]
    document = definitions.pop("Document")
    fields = document["properties"]
    fields["nodes"]["items"] = _ref("NodeEntry")
    fields["edges"]["items"] = _ref("EdgeEntry")
    fields["inputs"] = {"type": "object", "additionalProperties": _ref("InputSpec")}
    fields["mcpServers"] = {"type": "object", "additionalProperties": _ref("McpServer")}
    node = definitions["NodeEntry"]
    node["properties"]["type"]["enum"] = list(CONFIGS)
    node["allOf"] = [
        {
            "if": {"properties": {"type": {"const": type_}}},
            "then": {
                "properties": {"data": {"properties": {"config": _ref(model.__name__)}}}
            },
        }
        for type_, model in CONFIGS.items()
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **document,
        "title": "WorkflowCanvas",
        "$defs": definitions,
    }


def _ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}
