"""Adds the typed function that stands for a tool whose code an export does not hold."""

from typing import Any

from ...result import Json
from ...steps.file import Parameter, Step
from ..converter import Converter
from ..values import item_type
from .arguments import pieces_of, secrets_in
from .uses import Given, ToolUse

_FILE = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "mimeType": {"type": "string"},
        "size": {"type": "integer"},
        "sha256": {"type": "string"},
    },
}


def open_function(
    converter: Converter, uses: list[ToolUse], returned: dict[str, str], to_do: str
) -> Step:
    """Adds the function for these uses of one tool. `returned` has Dify's type of each output."""
    parameters, secrets = [], []
    for name in dict.fromkeys(
        name for use in uses for name in (*use.chosen, *use.given)
    ):
        given = [use.given[name] for use in uses if name in use.given]
        if (
            given == given[:1] * len(uses)
            and given
            and _is_one_secret(converter, given[0])
        ):
            secrets.append(f"`{name}` from {secrets_in(converter, given[0])[0]}")
            continue
        secrets += [
            f"`${{{v}}}` in `{name}` from {v}"
            for it in given
            for v in secrets_in(converter, it)
        ]
        schema = next((use.schemas[name] for use in uses if name in use.schemas), None)
        is_always_there = all(
            name in use.given or name in use.chosen and name in use.required
            for use in uses
        )
        parameters.append(
            Parameter(name, schema or _schema_from(given), is_always_there)
        )
    if secrets:
        to_do += f". Read the environment for {', '.join(dict.fromkeys(secrets))}"
    if "array[file]" in returned.values():
        to_do += ". Add the parameter `save_file` to make its files"
    properties = {name: _schema_of(type_) for name, type_ in returned.items()}
    description = next(
        (use.description for use in uses if use.description), uses[0].label
    )
    return converter.steps.open_work(
        uses[0].name,
        to_do,
        parameters,
        {"type": "object", "properties": properties},
        description,
    )


def _is_one_secret(converter: Converter, given: Given) -> bool:
    """Says whether the argument is a secret and nothing else, which the function reads itself."""
    names = secrets_in(converter, given)
    if len(names) != 1:
        return False
    pieces = pieces_of(converter, given)
    return len(pieces) == 1 and (
        not isinstance(pieces[0], str) or pieces[0] == f"${{{names[0]}}}"
    )


def _schema_from(given: list[Given]) -> Json:
    """An old export does not declare a parameter, so its values have to tell its type."""
    kinds: dict[Any, str] = {
        str: "string",
        bool: "boolean",
        int: "number",
        float: "number",
    }
    found = {
        "" if it.is_selector else kinds.get(type(it.value), "") for it in given
    } or {"string"}
    return {"type": found.pop()} if len(found) == 1 and "" not in found else {}


def _schema_of(type_: str) -> Json:
    if type_.startswith("array["):
        return {"type": "array", "items": _schema_of(item_type(type_))}
    return {"any": {}, "file": _FILE}.get(type_, {"type": type_})
