"""Declares the variables that belong to no node: `sys`, `env` and `conversation`."""

from .converter import Context
from .fields import as_text
from .values import Output, type_named


def declare_scopes(context: Context) -> None:
    variables, builder = context.variables, context.builder
    message = {
        "query": Output("user_input", "string"),
        "files": Output("user_files", "array[file]"),
    }
    variables.declare("sys", message)
    for scope, entries in (
        ("env", context.app.environment_variables),
        ("conversation", context.app.conversation_variables),
    ):
        for entry in entries:
            name = as_text(entry.get("name"))
            if entry.get("value_type") == "secret":
                secret = as_text(entry.get("value")).strip("${}") or name
                variables.declare(scope, {name: Output("", "string", secret=secret)})
                continue
            key = builder.new_key(name)
            builder.add_input(key, default=entry.get("value"))
            output = Output(key, type_named(entry.get("value_type")))
            variables.declare(scope, {name: output})
