"""Converts the project's own agents and functions to `custom` nodes with an `adkNode`.

The node refers to a class and gives its `args` where that is sure to make the same agent, so
that the settings can be edited on the canvas. Otherwise it refers to the object itself.
"""

from collections.abc import Iterator
from typing import Any

from ..result import Json
from ..secrets.patterns import (
    as_wanted,
    has_unset_variable,
    replace_in_data,
    variable_name,
)
from .conversion import Conversion, FieldReader
from .objects import AdkEdge, AdkObject, CodeRef, as_list

# These fields are no arguments of the class: any node can have the first two, and the
# fields that start with `app.` belong to the App around the root.
_NOT_ARGUMENTS = ("retry_config", "timeout", "app.")


def custom_config(
    agent: FieldReader, conversion: Conversion, is_in_workflow: bool
) -> Json | None:
    """Returns the node's config, or None if neither the object nor its class can be named."""
    code = agent.source.code
    has_class = isinstance(agent.remaining.get("class"), CodeRef)
    if has_class and (not code or _has_only_plain_arguments(agent)):
        config = {
            "adkNode": conversion.reference_to(agent.take("class")),
            "args": _take_arguments(agent, conversion),
        }
    elif code:
        config = _config_for_object(agent, code, conversion)
    else:
        return None
    works = []
    if is_in_workflow and _ends_on_question(agent.source, conversion):
        works.append("RequestInput")
        config["questionKey"] = conversion.add_key(f"{agent.source.name}_question")
    return config | {"outputs": _keys_written_by(agent, conversion, works)}


def _ends_on_question(source: AdkObject, conversion: Conversion) -> bool:
    """Tells whether a node may ask for input, and has the answer as its output.

    One that reads `resume_inputs` or calls `run_node` is run again with the answer,
    which a canvas cannot do.
    """
    if not source.implementation:
        return False
    uses = conversion.effects_of(source.implementation).uses
    return "RequestInput" in uses and not uses.keys() & {"resume_inputs", "run_node"}


def code_run_by(source: AdkObject) -> list[CodeRef]:
    """Returns the functions and classes that an object, and all that is inside it, run."""
    return [value for _, value in _values_in(source) if isinstance(value, CodeRef)]


def _config_for_object(
    agent: FieldReader, code: CodeRef, conversion: Conversion
) -> Json:
    source = agent.source
    if source.inner_name:
        agent.note_differs(
            "",
            f"it has no name in a module, so it is looked up in `{code.name}`, which must stay",
        )
    if source.kind != "FunctionNode":
        has_parts = any(isinstance(value, AdkObject) for _, value in _values_in(source))
        if has_parts or source.kind == "LlmAgent":
            agent.note_differs(
                "",
                "it is run as it is, so what is inside it is neither drawn nor checked",
            )
        # The object keeps its own fields, so none of them is lost.
        for field in _arguments_of(agent):
            agent.take(field)
    return {"adkNode": conversion.reference_to(code), "nodeName": source.inner_name}


def _keys_written_by(
    agent: FieldReader, conversion: Conversion, works: list[str]
) -> list[str]:
    """Returns the keys that the agent is seen to write, and notes where more may be hidden."""
    codes = code_run_by(agent.source)
    keys = conversion.analyse_code(codes, agent, works)
    for code in codes:
        is_adk = str(code.source).startswith("google.adk.")
        if not (conversion.effects[code].has_source or is_adk):
            agent.note_differs(
                "",
                "its source is not there to read, so list the keys that it writes in `outputs`",
            )
    if not codes and agent.source.kind == "FunctionNode":
        agent.note_differs(
            "",
            "its function has no name in a module, so list the keys that it writes in `outputs`",
        )
    for field, value in _values_in(agent.source):
        if field == "output_key" and isinstance(value, str):
            keys.append(value)
    return list(dict.fromkeys(keys))


def _values_in(root: AdkObject) -> Iterator[tuple[str, Any]]:
    """Yields each field's name and values, for an object and for every object inside it."""
    objects = [root]
    for source in objects:
        yield "", source.implementation
        for field, values in source.fields.items():
            for value in as_list(values):
                if isinstance(value, AdkEdge):
                    value = value.target
                if isinstance(value, AdkObject) and value not in objects:
                    objects.append(value)
                yield field, value


def _arguments_of(agent: FieldReader) -> Json:
    return {
        field: value
        for field, value in agent.remaining.items()
        if not field.startswith(_NOT_ARGUMENTS)
    }


def _has_only_plain_arguments(agent: FieldReader) -> bool:
    """Tells whether all the arguments are JSON data that holds no secret."""
    arguments = _arguments_of(agent)
    del arguments["class"]
    return (
        _is_json(arguments)
        and arguments == replace_in_data(arguments, "", "", as_wanted)
        and not has_unset_variable(str(arguments))
    )


def _take_arguments(agent: FieldReader, conversion: Conversion) -> Json:
    arguments = {}
    for field, value in _arguments_of(agent).items():
        if not _is_json(value):
            continue
        wanted = variable_name(agent.source.name, field)
        namer = conversion.builder.vault.namer(agent.origin(field))
        arguments[field] = replace_in_data(agent.take(field), field, wanted, namer)
        if arguments[field] != value or has_unset_variable(str(value)):
            agent.note_lost(
                field,
                f"the secret in `{field}`. `args` read no variable, so have the class read it from the environment",
            )
    return arguments


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_json, value.values()))
    if isinstance(value, list):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)
