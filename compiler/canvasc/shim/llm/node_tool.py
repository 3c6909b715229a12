"""A node that has `parameters` is a tool whose arguments are keys inside it.

ADK's AgentTool runs the node in a session of its own. The arguments are put into that
session alone, so the caller's keys of the same names are neither changed nor seen.
"""

import json
from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext
from google.adk.events import Event
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import FunctionDeclaration
from pydantic import BaseModel, Field, ValidationError

from ..adk_compat.tools import SelfDeclaredTool
from ..core.events import Events, notes_on
from ..core.state import writing
from ..core.transcript import reply_value
from .validation import faults_in, with_plain_numbers


class NodeTool(SelfDeclaredTool, AgentTool):
    """The model calls the agent with the fields of `parameters`, and gets its result."""

    def __init__(
        self, agent: BaseAgent, parameters: type[BaseModel], name: str = ""
    ) -> None:
        AgentTool.__init__(self, agent)
        self.name, self.parameters = name or agent.name, parameters
        self._schema = self.canvasc_identity = _plain_schema(parameters)

    def declaration(self) -> FunctionDeclaration:
        # A provider's adapter may change the schema that it is given.
        schema = json.loads(json.dumps(self._schema))
        about = schema.pop("description", "")
        return FunctionDeclaration(
            name=self.name,
            description=self.description or about,
            parameters_json_schema=schema,
        )

    def refusal_of(self, args: dict[str, Any]) -> dict[str, str] | None:
        """Returns what the model is told of arguments that do not fit, if they do not."""
        try:
            self._keys_from(args)
        except ValidationError as error:
            faults = faults_in(error, "arguments")
            return {
                "error": f"`{self.name}` was not run, as its arguments are wrong: "
                f"{faults}. Correct them, and call it again."
            }
        return None

    async def run_async(self, *, args: dict[str, Any], tool_context: Context) -> Any:
        if refusal := self.refusal_of(args):
            return refusal
        keys = self._keys_from(args)
        given = {key: value for key, value in keys.items() if value is not None}
        request = {"request": json.dumps(given, ensure_ascii=False)}
        call = _Call(name=f"{self.name}_call", node=self.agent, keys=keys)
        text = await AgentTool(call).run_async(args=request, tool_context=tool_context)
        return call.results[-1] if call.results else text

    def _keys_from(self, args: dict[str, Any]) -> dict[str, Any]:
        """Returns a value for each parameter. One that is left out has its default or null."""
        declared, required = (
            self._schema["properties"],
            self._schema.get("required", ()),
        )
        # Some models write null for each parameter that they have no use for.
        given = {k: v for k, v in args.items() if v is not None or k in required}
        text = with_plain_numbers(json.dumps(given))
        checked = self.parameters.model_validate_json(text, strict=True)
        values = json.loads(with_plain_numbers(checked.model_dump_json(by_alias=True)))
        return {key: values[key] for key in declared}


def named(tool: AgentTool, name: str) -> AgentTool:
    """Gives a tool its node's `toolName`, as no two agents can have the same name."""
    tool.name = name
    return tool


class _Call(BaseAgent):
    """Runs the node for one call, and keeps its result, of which AgentTool has only the text."""

    node: BaseAgent
    keys: dict[str, Any]
    results: list[Any] = Field(default_factory=list)

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        ctx.session.state.update(writing(self.keys))
        async with aclosing(self.node.run_async(ctx)) as events:
            async for event in events:
                if notes_on(event).keys() & {"output", "json_key"}:
                    self.results.append(reply_value(event))
                self._keep_inside(event, ctx)
                yield event

    def _keep_inside(self, event: Event, ctx: InvocationContext) -> None:
        """AgentTool passes each write on to the caller. Only a model's, and `exports`, may go."""
        delta = event.actions.state_delta
        is_model = hasattr(self.node, "canvasc_options")
        own_output = getattr(self.node, "output_key", None)
        exports = getattr(self.node, "exports", ())
        local: Sequence[str] = [key for key in delta if key not in exports]
        if is_model:
            local = [key for key in local if key in self.keys and key != own_output]
        ctx.session.state.update({key: delta.pop(key) for key in local})


def _plain_schema(parameters: type[BaseModel]) -> dict[str, Any]:
    """Returns the JSON Schema much as the canvas has it, which is what any provider takes."""
    whole = parameters.model_json_schema()
    definitions = whole.pop("$defs", {})

    def plain(schema: Any, is_optional: bool = False) -> Any:
        if not isinstance(schema, dict):
            return schema
        schema = dict(schema)
        if is_optional:
            schema = _without_null(schema)
        if reference := schema.pop("$ref", None):
            schema = definitions[reference.rpartition("/")[2]] | schema
        schema.pop("title", None)
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        for keyword in schema.keys() & {"items", "additionalProperties"}:
            schema[keyword] = plain(schema[keyword])
        if "anyOf" in schema:
            schema["anyOf"] = [plain(option) for option in schema["anyOf"]]
        if "properties" in schema:
            schema["properties"] = {
                name: plain(field, name not in schema.get("required", ()))
                for name, field in schema["properties"].items()
            }
        return schema

    return dict(plain(whole))


def _without_null(field: dict[str, Any]) -> dict[str, Any]:
    """pydantic writes a field that may be left out as one that may be null."""
    if field.get("default") is None:
        field.pop("default", None)
    options = [
        option for option in field.pop("anyOf", ()) if option != {"type": "null"}
    ]
    if len(options) == 1:
        return dict(options[0] | field)
    return field | {"anyOf": options} if options else field
