"""Reading ADK's objects, once a project has been imported."""

from collections.abc import Callable
from typing import Any

from google.adk import tools as adk_tools
from google.adk.agents import (
    LlmAgent,
)
from google.adk.apps import App
from google.adk.models import BaseLlm
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import START, BaseNode, FunctionNode, Workflow

from ...compiler.ir.tools import BUILTINS
from ...run.adk_compat import (
    function_of,
    keywords_given_to,
    may_ask_confirmation,
    mcp_settings_of,
)
from ...shim.adk_compat.workflow import node_of_parallel_worker
from ...shim.nodes.adk_node import node_in
from ..result import CannotImport
from .objects import AdkObject, Code, Link, Unnamed
from .python_fields import STOCK, as_data, as_plain, given, is_made_by_fields
from .python_loader import PythonProject
from .python_schemas import schema_of

# The settings of a FunctionNode that its function can be named without.
_NOT_BINDING = {"retry_config", "timeout"}
_AGENT_TOOL_DEFAULTS = {
    "skip_summarization": False,
    "include_plugins": True,
    "propagate_grounding_metadata": False,
}


class PythonReader:
    def __init__(self, project: PythonProject) -> None:
        self._project = project
        self._found: dict[int, AdkObject] = {}
        self._top = project.root()
        self._root = self._top.root_agent if isinstance(self._top, App) else self._top

    def root(self) -> AdkObject:
        root = self._root
        if not isinstance(root, BaseNode):
            raise CannotImport(
                f"{self._project.place}: it is a {type(root).__name__}, and no agent",
                "",
            )
        found = self._node(root)
        if isinstance(self._top, App):
            settings = (name for name in given(self._top) if name != "root_agent")
            found.fields |= {f"app.{name}": True for name in settings}
        return found

    def _node(self, node: BaseNode) -> AdkObject:
        if id(node) in self._found:
            return self._found[id(node)]
        kind = type(node).__name__ if type(node) in STOCK else "custom"
        place, places = self._project.places_of(node.name)
        found = self._found[id(node)] = AdkObject(kind, node.name, place, {}, places)
        fields, code_of = given(node), self._project.code_of
        own = code_of(function_of(node) or type(node))
        found.sources = (
            [own]
            if isinstance(own, Code) and kind in ("custom", "FunctionNode")
            else []
        )
        if isinstance(node, FunctionNode):
            # These come from the function's own signature and docstring.
            for name in ("input_schema", "output_schema", "description"):
                fields.pop(name, None)
        if isinstance(code := code_of(node), Code):
            found.code = code
        elif kind == "FunctionNode" and found.sources and fields.keys() <= _NOT_BINDING:
            found.code = found.sources[0]
        elif node_in(self._root, node.name) is node and isinstance(
            top := code_of(self._top), Code
        ):
            name = top.name + ".root_agent" * isinstance(self._top, App)
            found.code, found.inner_name = top._replace(name=name), node.name
        if kind == "FunctionNode" and found.code:
            fields = {
                k: v
                for k, v in fields.items()
                if k in (*_NOT_BINDING, "require_confirmation", "auth_config")
            }
        elif kind == "custom":
            found.fields["class"] = (
                own
                if is_made_by_fields(node)
                else Unnamed("a class that sets itself up")
            )
        if worker := node_of_parallel_worker(node):
            fields["worker"] = worker
        found.fields |= {
            name: self._value(name, value, node, found)
            for name, value in fields.items()
        }
        return found

    def _value(self, name: str, value: Any, node: BaseNode, owner: AdkObject) -> Any:
        place = owner.place_of(name)
        if name == "sub_agents":
            return [self._node(child) for child in value]
        if isinstance(value, BaseNode):
            return self._node(value)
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
            return schema_of(value)
        if isinstance(value, BaseLlm) or name in (
            "generate_content_config",
            "retry_config",
        ):
            fields = given(value) | keywords_given_to(value)
            fields |= {"model": value.model} if isinstance(value, BaseLlm) else {}
            return AdkObject(type(value).__name__, owner.name, place, fields)
        return as_data(value)

    def _links(self, workflow: Workflow) -> list[Link]:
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
            settings = {
                name: value
                for name, default in _AGENT_TOOL_DEFAULTS.items()
                if (value := getattr(tool, name, default)) != default
            }
            return AdkObject(
                "AgentTool",
                tool.name,
                place,
                {"agent": self._node(tool.agent), **settings},
            )
        if type(tool).__name__ in ("McpToolset", "MCPToolset"):
            settings = mcp_settings_of(tool)
            connection = settings.pop("connection_params")
            key = (
                "sse_connection_params"
                if type(connection).__name__.startswith("Sse")
                else "connection_params"
            )
            return AdkObject(
                "McpToolset",
                "McpToolset",
                place,
                {key: as_plain(connection), **settings},
            )
        code = self._project.code_of(tool)
        if not isinstance(tool, FunctionTool):
            return code
        func = self._project.code_of(tool.func)
        if may_ask_confirmation(tool) and isinstance(code, Unnamed):
            # Its bare function would act unasked.
            return Unnamed(
                f"`{tool.name}`, which asks to be confirmed. Use a `human` node"
            )
        if may_ask_confirmation(tool) or tool.is_long_running:
            named = code if isinstance(code, Code) else func
            return AdkObject(
                "LongRunningFunctionTool", tool.name, place, {"func": named}
            )
        bare = FunctionTool(tool.func)
        is_bare = type(tool) is FunctionTool and (tool.name, tool.description) == (
            bare.name,
            bare.description,
        )
        return (
            func
            if is_bare and not (isinstance(func, Unnamed) and isinstance(code, Code))
            else code
        )


def _is_builtin(tool: Any, name: str) -> bool:
    own: Callable[..., Any] = getattr(adk_tools, name)
    return getattr(tool, "func", tool) is own or tool is own
