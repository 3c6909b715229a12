"""Gives values to the variables that belong to no node: `sys`, `env` and `conversation`.

Nodes after the start set them. They are not inputs, as a caller could then change an
address to which a secret is sent, or a flag that a conversation has earned.
"""

import json
from contextlib import suppress
from typing import Any

from ...compiler.limits import MAX_EXPRESSION_LENGTH
from ..result import Json
from ..steps.builtin import run_details
from .converter import Context, Converter
from .fields import as_flag, as_list, as_number, as_object, as_text
from .values import Output, type_named

_RUN_DETAILS = {
    "user_id": "string",
    "conversation_id": "string",
    "workflow_run_id": "string",
    "timestamp": "number",
}


def declare_scopes(context: Context) -> None:
    """Declares the variables that any node names. The others get no key."""
    app, builder, variables = context.app, context.builder, context.variables
    system = {
        "query": Output("user_input", "string"),
        "files": Output("user_files", "array[file]"),
        # An export has neither id, so the canvas's name stands for both.
        "app_id": Output("", "string", formula=repr(builder.name)),
        "workflow_id": Output("", "string", formula=repr(builder.name)),
    }
    if variables.is_read("sys", "dialogue_count"):
        system["dialogue_count"] = Output(builder.new_key("dialogue count"), "number")
    if any(variables.is_read("sys", name) for name in _RUN_DETAILS):
        key = builder.new_key("run")
        for name, type_ in _RUN_DETAILS.items():
            system[name] = Output(key, type_, (name,))
    variables.declare("sys", system)
    may_assign_null = any(
        node.type == "assigner" and as_text(node.data.get("version")) != "2"
        for node in context.schedule.nodes
    )
    for scope, entries in _entries(context).items():
        for name, entry in entries.items():
            if entry.get("value_type") == "secret":
                secret = as_text(entry.get("value")).strip("${}") or name
                output = Output(
                    "", "string", formula=repr(f"${{{secret}}}"), secret=secret
                )
            else:
                nullable = scope == "conversation" and may_assign_null
                output = Output(
                    builder.new_key(name), _type_of(entry), nullable=nullable
                )
            variables.declare(scope, {name: output})
    if any(variables.is_read("sys", name) for name in ("app_id", "workflow_id")):
        text = "`sys.app_id` and `sys.workflow_id` are the canvas's name"
        builder.note("differs", app.origin(), text)


def draw_scopes(start: Converter, assigned: Json) -> None:
    """Draws the nodes that set the variables, and the keys in `assigned` with them."""
    context, kept = start.context, []
    assigned, long_values = dict(assigned), {}
    for scope, entries in _entries(context).items():
        for name, entry in entries.items():
            key = context.variables.outputs_of(scope)[name].key
            value = first_value(entry)
            if not key:
                continue
            written = repr(value)
            if len(written) > MAX_EXPRESSION_LENGTH // 2:
                # Unlike an expression, a value of `set` may have any length.
                written = context.builder.new_key(f"{key} at first")
                long_values[written] = _for_set(value, start)
            elif scope == "env" and not isinstance(value, str):
                written = value
            if scope == "conversation":
                written = f"state.get({key!r}, {written})"
                kept.append(key)
            assigned[key] = written
    system = context.variables.outputs_of("sys")
    if count := system.get("dialogue_count"):
        assigned[count.key] = f"state.get({count.key!r}, 0) + 1"
        kept.append(count.key)
    if kept:
        context.builder.settings.setdefault("persist", []).extend(kept)
    if long_values:
        start.add("custom", {"set": long_values}, "Long values")
    if assigned:
        start.add("custom", {"assign": assigned}, "Variables")
    if details := system.get("user_id"):
        config = {"adkNode": start.steps.helper(run_details), "outputKey": details.key}
        start.add("custom", config, "Run details")


def _for_set(value: Any, start: Converter) -> Any:
    """Escapes each text in the value, as `set` takes it for a template."""
    if isinstance(value, dict):
        return {name: _for_set(item, start) for name, item in value.items()}
    if isinstance(value, list):
        return [_for_set(item, start) for item in value]
    return start.template_of([value]) if isinstance(value, str) else value


def first_value(entry: Json) -> Any:
    """Returns the value with which a variable starts, as one of its declared type."""
    value, type_ = entry.get("value"), _type_of(entry)
    if type_ == "string":
        return as_text(value)
    if type_ == "number":
        return as_number(value) or 0
    if type_ == "boolean":
        return as_flag(value)
    if isinstance(value, str) and type_ != "any":
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if type_ == "object":
        return as_object(value)
    return as_list(value) if type_.startswith("array") else value


def _type_of(entry: Json) -> str:
    return type_named(entry.get("value_type"))


def _entries(context: Context) -> dict[str, dict[str, Json]]:
    """Returns the variables that any node names, by their scope and their name."""
    app = context.app
    scopes = {
        "env": app.environment_variables,
        "conversation": app.conversation_variables,
    }
    return {
        scope: {
            as_text(entry.get("name")): entry
            for entry in entries
            if context.variables.is_read(scope, as_text(entry.get("name")))
        }
        for scope, entries in scopes.items()
    }
