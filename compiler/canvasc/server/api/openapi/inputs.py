"""Describes a workflow's inputs in JSON Schema."""

from typing import Any

from ....service.hosting import InputView, WorkflowView
from .schemas import FILE


def inputs_schema(workflow: WorkflowView) -> dict[str, Any]:
    """Returns a schema that stands alone, with no `$ref` in it."""
    inputs = workflow.inputs
    return {
        "type": "object",
        "description": "A conversation keeps them, so only its first run needs them.",
        "properties": {key: _schema_of(declared) for key, declared in inputs.items()},
        "required": [key for key, declared in inputs.items() if declared.required],
        "additionalProperties": False,
    }


def _schema_of(declared: InputView) -> dict[str, Any]:
    schema: dict[str, Any] = {}
    if declared.type == "file":
        schema = dict(FILE)
    elif declared.type == "files":
        schema = {"type": "array", "items": FILE}
    elif declared.type:
        schema = {"type": declared.type}
    if declared.enum:
        schema["enum"] = list(declared.enum)
    if declared.max_length:
        schema["maxLength"] = declared.max_length
    if not declared.required:
        schema = _or_null(schema)
    if declared.default is not None:
        schema["default"] = declared.default
    if declared.description:
        schema["description"] = declared.description
    return schema


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    if "anyOf" in schema:
        schema["anyOf"] = [*schema["anyOf"], {"type": "null"}]
    if schema.get("type", "null") != "null":
        schema["type"] = [schema["type"], "null"]
    if None not in schema.get("enum", [None]):
        schema["enum"].append(None)
    return schema
