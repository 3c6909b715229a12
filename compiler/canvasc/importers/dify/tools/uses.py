"""Reads a use of a tool, which a tool node, an agent node and an agent app each save differently."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...result import Json
from ..app import Node
from ..fields import as_flag, as_list, as_object, as_objects, as_text

# These are the types of JSON Schema for the types of a tool's parameters. The rest are text.
_TYPES = {
    "number": "number",
    "integer": "number",
    "boolean": "boolean",
    "checkbox": "boolean",
    "object": "object",
    "array": "array",
    "file": "object",
    "files": "array",
    "system-files": "array",
    "model-selector": "object",
    "app-selector": "object",
    "any": "",
}


class Given(NamedTuple):
    """This is a parameter's value as the file has it: a selector, a template or a constant."""

    value: Any
    is_selector: bool = False


@dataclass
class ToolUse:
    """One node's or one agent's use of a tool."""

    # This is `builtin` for a plugin, or `api`, `workflow` or `mcp`.
    kind: str
    provider: str
    provider_label: str
    name: str
    label: str
    description: str
    output_schema: Json
    # Only newer exports declare the parameters. These are their JSON Schemas.
    schemas: dict[str, Json] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    given: dict[str, Given] = field(default_factory=dict)
    # An agent's model chooses the values of these parameters.
    chosen: list[str] = field(default_factory=list)

    @property
    def plugin(self) -> str:
        """Returns the provider's own name, which an old export has without its author."""
        return self.provider.rpartition("/")[2]

    @property
    def identity(self) -> tuple[str, str]:
        return self.plugin, self.name


def uses_in(node: Node) -> Iterator[ToolUse]:
    """Yields the tool of a tool node, or each enabled tool of an agent."""
    if node.type == "tool":
        use = _declared(node.data, as_objects(node.data.get("paramSchemas")))
        for values in ("tool_configurations", "tool_parameters"):
            use.given |= _given_in(node.data.get(values))
        yield use
    elif node.type == "agent":
        tools = as_object(as_object(node.data.get("agent_parameters")).get("tools"))
        for entry in as_objects(tools.get("value")):
            if as_flag(entry.get("enabled"), default=True):
                yield _agent_tool(entry)


def given_of(written: Any) -> Given:
    """Unwraps a value, which each version of Dify has put into one more object."""
    while isinstance(written, dict) and "value" in written:
        if written.get("type") == "variable":
            return Given(written["value"], is_selector=True)
        if not written.keys() <= {"value", "type", "auto"}:
            break
        written = written["value"]
    return Given(written)


def _given_in(values: Any) -> dict[str, Given]:
    given = {str(name): given_of(value) for name, value in as_object(values).items()}
    return {
        name: it for name, it in given.items() if it.value not in (None, "", [], {})
    }


def _declared(data: Json, parameters: list[Json]) -> ToolUse:
    provider = as_text(data.get("provider_id") or data.get("provider_name"))
    name = as_text(data.get("tool_name")).strip() or "tool"
    own_words = as_object(data.get("extra")).get("description")
    use = ToolUse(
        kind=as_text(data.get("provider_type") or data.get("type")),
        provider=provider,
        provider_label=as_text(
            data.get("provider_show_name") or data.get("provider_name")
        )
        or provider,
        name=name,
        label=_in_english(data.get("tool_label")) or name,
        description=_in_english(own_words or data.get("tool_description")),
        output_schema=as_object(as_object(data.get("output_schema")).get("properties")),
    )
    for parameter in parameters:
        if name := as_text(parameter.get("name")):
            use.schemas[name] = _schema_of(parameter)
            if as_flag(parameter.get("required")):
                use.required.add(name)
    return use


def _agent_tool(entry: Json) -> ToolUse:
    declared = as_objects(entry.get("schemas"))
    use = _declared(entry, declared)
    use.given = _given_in(entry.get("settings"))
    # An agent app has one list, in which the model's parameters are the empty ones.
    written = as_object(entry.get("parameters") or entry.get("tool_parameters"))
    fixed = {
        name: value
        for name, value in written.items()
        if not (isinstance(value, dict) and as_flag(value.get("auto")))
    }
    use.given |= _given_in(fixed)
    names = [as_text(it.get("name")) for it in declared if it.get("form") == "llm"]
    names = names if declared else list(map(str, written))
    use.chosen = [
        name for name in dict.fromkeys(names) if name and name not in use.given
    ]
    return use


def _schema_of(parameter: Json) -> Json:
    kind = _TYPES.get(as_text(parameter.get("type")), "string")
    schema: Json = {"type": kind} if kind else {}
    if kind == "array":
        items = as_object(as_object(parameter.get("input_schema")).get("items"))
        item_kind = _TYPES.get(as_text(items.get("type")), "string")
        schema["items"] = {"type": item_kind} if items and item_kind else {}
    options = [as_object(it).get("value") for it in as_list(parameter.get("options"))]
    if kind == "string" and options and parameter.get("form") == "llm":
        schema["enum"] = list(dict.fromkeys(map(as_text, options)))
    about = parameter.get("llm_description") or parameter.get("human_description")
    if description := _in_english(about):
        schema["description"] = description
    return schema


def _in_english(written: Any) -> str:
    """Reads a text that may be given in several languages."""
    if isinstance(written, dict):
        written = written.get("en_US") or next(iter(written.values()), "")
    return as_text(written).strip()
