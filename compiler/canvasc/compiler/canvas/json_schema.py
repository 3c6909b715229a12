"""The format as a JSON Schema, for editors to complete and check a canvas with."""

from typing import Any

from pydantic.json_schema import models_json_schema

from .base import Part
from .configs import CONFIGS
from .document import Document, EdgeEntry, InputSpec, McpServer, NodeEntry

_PURPOSES = {
    "llm": "Calls a model.",
    "sequential": "Runs its children one after another.",
    "parallel": "Runs its children at the same time.",
    "loop": "Runs its children in rounds.",
    "condition": "Takes one of its branches.",
    "custom": "Runs your Python, or sets keys.",
    "noop": "Does nothing: a placeholder.",
    "start": "Marks where a graph begins.",
    "end": "Ends its path, or inside a container the workflow.",
    "exit": "Leaves a loop or the workflow.",
    "map": "Runs its children for each element of a list.",
    "subflow": "Runs another canvas.",
    "human": "Waits for a person's answer.",
    "roleplay": "One model directs another until a task is done.",
    "hub": "A group chat, in which its children speak in turn.",
    "broadcast": "Says something to all who are in the hub.",
    "membership": "Adds participants to the hub, or removes them.",
    "workforce": "Shares out a task among its children.",
}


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
    for name, entry in (("inputs", "InputSpec"), ("mcpServers", "McpServer")):
        fields[name] = {
            "type": "object",
            "additionalProperties": _ref(entry),
            "description": fields[name]["description"],
        }
    node = definitions["NodeEntry"]
    node["properties"]["type"]["enum"] = list(CONFIGS)
    node["allOf"] = [
        {
            "if": {"properties": {"type": {"const": type_}}},
            "then": {
                "description": _PURPOSES[type_],
                "properties": {
                    "data": {"properties": {"config": _ref(model.__name__)}}
                },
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
