"""Reading ADK's objects, once a project has been imported."""

import json
from collections.abc import Callable
from typing import Any

from google.adk import tools as adk_tools
from google.adk.agents import (
    BaseAgent,
    LlmAgent,
    LoopAgent,
    ParallelAgent,
    SequentialAgent,
)
from google.adk.apps import App
from google.adk.models import BaseLlm
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import START, BaseNode, FunctionNode, JoinNode, Workflow
from google.genai.types import Schema
from pydantic import BaseModel, PydanticUserError, TypeAdapter

from ..ir.tools import BUILTINS
from .found import CannotImport, Code, Found, Link, Unnamed
from .python_project import PythonProject

_STOCK = (
    LlmAgent,
    SequentialAgent,
    ParallelAgent,
    LoopAgent,
    Workflow,
    JoinNode,
    FunctionNode,
)
# ADK sets these by itself.
_INTERNAL = {
    "name",
    "parent_agent",
    "graph",
    "rerun_on_resume",
    "wait_for_output",
    "llm_client",
}
_MCP_SETTINGS = (
    "tool_filter",
    "tool_name_prefix",
    "_auth_scheme",
    "_auth_credential",
    "_require_confirmation",
    "_header_provider",
    "_use_mcp_resources",
    "_sampling_callback",
    "_elicitation_callback",
)


class PythonReader:
    def __init__(self, project: PythonProject) -> None:
        self._project = project
        self._found: dict[int, Found] = {}
        # A Workflow's graph has copies of the agents that it was given.
        self._originals: dict[str, Any] = {}

    def root(self) -> Found:
        root, extras = self._project.root(), {}
        if isinstance(root, App):
            extras = {
                f"app.{name}": True for name in _given(root) if name != "root_agent"
            }
            root = root.root_agent
        if not isinstance(root, BaseNode):
            raise CannotImport(
                f"{self._project.place}: it is a {type(root).__name__}, and no agent",
                "",
            )
        found = self._node(root)
        found.fields |= extras
        return found

    def _node(self, node: BaseNode) -> Found:
        if id(node) in self._found:
            return self._found[id(node)]
        kind = type(node).__name__ if type(node) in _STOCK else "custom"
        place, places = self._project.places_of(node.name)
        found = self._found[id(node)] = Found(kind, node.name, place, {}, places)
        fields = _given(node)
        named = (
            self._project.code_of(one)
            for one in (
                self._originals.get(node.name, node),
                getattr(node, "_func", node),
            )
        )
        found.code = next((code for code in named if isinstance(code, Code)), None)
        if isinstance(node, FunctionNode):
            # These come from the function's own signature and docstring.
            fields = {
                k: v
                for k, v in fields.items()
                if k not in ("input_schema", "output_schema", "description")
            }
        elif kind == "custom":
            found.fields["class"] = self._project.code_of(type(node))
        found.fields |= {
            name: self._value(name, value, node, found)
            for name, value in fields.items()
        }
        return found

    def _value(self, name: str, value: Any, node: BaseNode, owner: Found) -> Any:
        place = owner.place_of(name)
        if name == "sub_agents":
            return [self._node(child) for child in value]
        if name == "edges" and isinstance(node, Workflow):
            return self._links(node)
        if name == "tools" and isinstance(node, LlmAgent):
            return [self._tool(tool, place) for tool in value]
        if name.endswith("_callback"):
            return [
                self._project.code_of(one)
                for one in (value if isinstance(value, list) else [value])
            ]
        if name == "output_schema":
            return _schema(value)
        if isinstance(value, BaseLlm) or name in (
            "generate_content_config",
            "retry_config",
        ):
            fields = _given(value) | getattr(value, "_additional_args", {})
            fields |= {"model": value.model} if isinstance(value, BaseLlm) else {}
            return Found(type(value).__name__, owner.name, place, fields)
        return _as_data(value)

    def _links(self, workflow: Workflow) -> list[Link]:
        waiting: list[Any] = list(workflow.edges)
        for item in waiting:
            if isinstance(item, BaseNode):
                self._originals[item.name] = item
            elif isinstance(item, tuple | list | dict):
                waiting += item.values() if isinstance(item, dict) else item
            elif hasattr(item, "from_node"):
                waiting += [item.from_node, item.to_node]
        return [
            Link(
                None
                if edge.from_node.name == START.name
                else self._node(edge.from_node),
                self._node(edge.to_node),
                tuple(edge.route)
                if isinstance(edge.route, list)
                else (edge.route,) * (edge.route is not None),
            )
            for edge in (workflow.graph.edges if workflow.graph else ())
        ]

    def _tool(self, tool: Any, place: str) -> Any:
        if builtin := next(
            (name for name in BUILTINS if _is_builtin(tool, name)), None
        ):
            return Code("google.adk.tools", builtin)
        if type(tool) is AgentTool:
            return Found(
                "AgentTool",
                tool.name,
                place,
                {
                    "agent": self._node(tool.agent),
                    "skip_summarization": tool.skip_summarization,
                },
            )
        if type(tool).__name__ in ("McpToolset", "MCPToolset"):
            settings = {
                name.lstrip("_"): value
                for name in _MCP_SETTINGS
                if (value := getattr(tool, name, None))
            }
            connection = tool._connection_params
            key = (
                "sse_connection_params"
                if type(connection).__name__.startswith("Sse")
                else "connection_params"
            )
            return Found(
                "McpToolset",
                "McpToolset",
                place,
                {key: _as_plain(connection), **settings},
            )
        is_plain = type(tool) is FunctionTool and not tool._require_confirmation
        code = self._project.code_of(tool.func if is_plain else tool)
        if not is_plain and isinstance(tool, FunctionTool):
            func = code if isinstance(code, Code) else self._project.code_of(tool.func)
            is_kept = tool.is_long_running or isinstance(code, Code)
            # Without its confirmation, a tool would act unasked.
            return (
                Found("LongRunningFunctionTool", tool.name, place, {"func": func})
                if is_kept
                else code
            )
        return code


def _is_builtin(tool: Any, name: str) -> bool:
    own: Callable[..., Any] = getattr(adk_tools, name)
    return getattr(tool, "func", tool) is own or tool is own


def _given(model: BaseModel) -> dict[str, Any]:
    """Its fields that are not as they would be by default. A class of one's own has its own."""
    stock = next((c for c in (*_STOCK, BaseAgent) if isinstance(model, c)), type(model))
    fields = type(model).model_fields
    return {
        name: value
        for name, value in model
        if name not in _INTERNAL
        and (
            name in model.model_fields_set or name not in fields or type(model) is stock
        )
        and (
            name not in fields
            or value
            != fields[name].get_default(call_default_factory=True, validated_data={})
        )
        and value is not None
    }


def _as_plain(model: Any) -> Any:
    return (
        {name: _as_plain(value) for name, value in _given(model).items()}
        if isinstance(model, BaseModel)
        else model
    )


def _as_data(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        return Unnamed("a function" if callable(value) else f"a {type(value).__name__}")


def _schema(value: Any) -> Any:
    if isinstance(value, Schema):
        return value.json_schema.model_dump(
            mode="json", exclude_none=True, by_alias=True
        )
    try:
        schema = value if isinstance(value, dict) else TypeAdapter(value).json_schema()
    except PydanticUserError:
        return Unnamed("a class that has no JSON Schema")
    checks = getattr(value, "__pydantic_decorators__", None)
    has_validators = checks and (checks.field_validators or checks.model_validators)
    return schema | {"validators": True} if has_validators else schema
