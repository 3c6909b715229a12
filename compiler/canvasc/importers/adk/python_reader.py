"""Describes the live ADK objects of an imported project as `AdkObject`s."""

from typing import Any

from google.adk import tools as adk_tools
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm, FallbackModel
from google.adk.planners import BuiltInPlanner
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.google_search_agent_tool import create_google_search_agent
from google.adk.tools.google_search_tool import GoogleSearchTool
from google.adk.tools.long_running_tool import LongRunningFunctionTool
from google.adk.workflow import START, BaseNode, FunctionNode, Workflow

from ...compiler.ir.tools import BUILTINS
from ...run.adk_compat import (
    confirmation_of,
    function_of,
    keywords_given_to,
    mcp_settings_of,
    transfer_targets_of,
)
from ...shim.adk_compat.workflow import node_of_parallel_worker
from ...shim.nodes.adk_node import node_in
from ..result import CannotImport
from .objects import AdkEdge, AdkObject, CodeRef, Unsupported, as_list, as_routes
from .python_fields import (
    ADK_CLASSES,
    as_dict,
    as_json,
    as_json_schema,
    can_be_rebuilt,
    given_fields,
)
from .python_loader import PythonProject

# Any node of a canvas can have these settings, so a FunctionNode with no others can be
# replaced by its bare function.
_CANVAS_SETTINGS = {"retry_config", "timeout"}
# A FunctionNode that is run as it is keeps its own settings, except for these.
_SETTINGS_TO_CONVERT = {*_CANVAS_SETTINGS, "require_confirmation", "auth_config"}
_AGENT_TOOL_DEFAULTS = {
    "skip_summarization": False,
    "include_plugins": True,
    "propagate_grounding_metadata": False,
}

_MODE_TOOLS = ("_SingleTurnAgentTool", "_TaskAgentTool", "FinishTaskTool")

_Tool = AdkObject | CodeRef | Unsupported


class PythonReader:
    """Reads one project. A node that is used in several places becomes one `AdkObject`."""

    def __init__(self, project: PythonProject) -> None:
        self._project = project
        self._objects_by_id: dict[int, AdkObject] = {}
        # Holding on to the nodes keeps their ids from being used again.
        self._nodes: list[BaseNode] = []
        top = project.app_or_agent()
        self._app = top if isinstance(top, App) else None
        self._root = self._app.root_agent if self._app else top

    def read_root(self) -> AdkObject:
        if not isinstance(self._root, BaseNode):
            raise CannotImport(
                f"{self._project.place}: it is a {type(self._root).__name__}, and no agent"
            )
        root = self._node(self._root)
        if self._app:
            # As fields of the root, its settings each get a note. Any run can be resumed.
            for name in given_fields(self._app):
                if name not in ("root_agent", "resumability_config"):
                    root.fields[f"app.{name}"] = True
        return root

    def _node(self, node: BaseNode) -> AdkObject:
        if id(node) in self._objects_by_id:
            return self._objects_by_id[id(node)]
        kind = type(node).__name__ if type(node) in ADK_CLASSES else "custom"
        place, places = self._project.places_of(node.name)
        result = AdkObject(kind, node.name, place, places=places)
        self._objects_by_id[id(node)] = result
        self._nodes.append(node)

        implementation = self._project.code_of(function_of(node) or type(node))
        if kind in ("custom", "FunctionNode") and isinstance(implementation, CodeRef):
            result.implementation = implementation
        fields = given_fields(node)
        if isinstance(node, FunctionNode):
            # These come from the function's own signature and docstring.
            for name in ("input_schema", "output_schema", "description"):
                fields.pop(name, None)
        is_bare_function = kind == "FunctionNode" and fields.keys() <= _CANVAS_SETTINGS
        self._find_reference(node, result, is_bare_function)

        if kind == "FunctionNode" and result.code:
            fields = {k: v for k, v in fields.items() if k in _SETTINGS_TO_CONVERT}
        elif kind == "custom" and can_be_rebuilt(node):
            result.fields["class"] = implementation
        elif kind == "custom":
            result.fields["class"] = Unsupported("a class that sets itself up")
        if worker := node_of_parallel_worker(node):
            fields["worker"] = worker
        for name, value in fields.items():
            result.fields[name] = self._value(name, value, node, result.place_of(name))
        self._find_variables(result, node, ())
        return result

    def _find_variables(
        self, owner: AdkObject, node: BaseNode, keywords: tuple[str, ...]
    ) -> None:
        """Records which of the settings that a canvas can read from the environment came from it."""
        for field in ("model", "api_base", "base_url"):
            value = owner.fields.get(field)
            if isinstance(value, AdkObject):
                self._find_variables(value, node, (field,))
            elif value and (
                written := self._project.variable_of(
                    node.name, (*keywords, field), value
                )
            ):
                owner.variables[field] = written

    def _find_reference(
        self, node: BaseNode, result: AdkObject, is_bare_function: bool
    ) -> None:
        """Sets how a canvas can refer to the node: by its name, its function, or the root."""
        code = self._project.code_of(node)
        if isinstance(code, CodeRef):
            result.code = code
        elif is_bare_function and result.implementation:
            result.code = result.implementation
        elif node_in(self._root, node.name) is node:
            top = self._project.code_of(self._app or self._root)
            if isinstance(top, CodeRef):
                name = f"{top.name}.root_agent" if self._app else top.name
                result.code, result.inner_name = CodeRef(top.source, name), node.name

    def _value(self, name: str, value: Any, node: BaseNode, place: str) -> Any:
        """Describes the value of the node's field `name`."""
        if name == "sub_agents":
            return [self._node(child) for child in value]
        if isinstance(value, BaseNode):
            return self._node(value)
        if name == "edges" and isinstance(node, Workflow):
            return self._edges(node)
        if name == "tools" and isinstance(node, LlmAgent):
            # ADK has added a tool for each sub-agent or task with a `mode`.
            given = (tool for tool in value if type(tool).__name__ not in _MODE_TOOLS)
            return [self._tool(tool, node, place) for tool in given]
        if name == "instruction" and callable(value):
            return self._instruction_function(value, node)
        if type(value) is BuiltInPlanner:
            return {"thinking_config": value.thinking_config}
        if name.endswith("_callback"):
            return [self._project.code_of(callback) for callback in as_list(value)]
        if name in ("input_schema", "output_schema"):
            return as_json_schema(value)
        if isinstance(value, BaseLlm):
            return _model(value, node.name, place)
        if name in ("generate_content_config", "retry_config"):
            return AdkObject(
                type(value).__name__, node.name, place, given_fields(value)
            )
        return as_json(value)

    def _instruction_function(
        self, function: Any, node: BaseNode
    ) -> CodeRef | Unsupported:
        """Refers to the function by its name, or else as a field of its agent."""
        code, agent = self._project.code_of(function), self._project.code_of(node)
        if isinstance(code, Unsupported) and isinstance(agent, CodeRef):
            return CodeRef(agent.source, f"{agent.name}.instruction")
        return code

    def _edges(self, workflow: Workflow) -> list[AdkEdge]:
        if not workflow.graph:
            return []
        edges = []
        for edge in workflow.graph.edges:
            is_start = edge.from_node.name == START.name
            source = None if is_start else self._node(edge.from_node)
            target = self._node(edge.to_node)
            edges.append(AdkEdge(source, target, as_routes(edge.route)))
        return edges

    def _tool(self, tool: Any, agent: LlmAgent, place: str) -> _Tool:
        for name in (*BUILTINS, "request_input", "get_user_choice"):
            if _is_same_tool(tool, getattr(adk_tools, name)):
                return CodeRef("google.adk.tools", name)
        if type(tool) is GoogleSearchTool and tool.bypass_multi_tools_limit:
            if len(agent.tools) == 1 and not transfer_targets_of(agent):
                return CodeRef("google.adk.tools", "google_search")
            # Beside other tools, ADK has an agent of its own do the search.
            tool = AgentTool(create_google_search_agent(agent.canonical_model))
        if type(tool) is AgentTool:
            return self._agent_tool(tool, place)
        # The class is matched by name, as importing it needs the optional package `mcp`.
        if type(tool).__name__ in ("McpToolset", "MCPToolset"):
            return _mcp_toolset(tool, place)
        if isinstance(tool, FunctionTool):
            return self._function_tool(tool, place)
        return self._project.code_of(tool)

    def _agent_tool(self, tool: AgentTool, place: str) -> AdkObject:
        fields: dict[str, Any] = {"agent": self._node(tool.agent)}
        for name, default in _AGENT_TOOL_DEFAULTS.items():
            if getattr(tool, name, default) != default:
                fields[name] = getattr(tool, name)
        return AdkObject("AgentTool", tool.name, place, fields)

    def _function_tool(self, tool: FunctionTool, place: str) -> _Tool:
        """Refers to the tool's function if a canvas can say the rest, and else to the tool."""
        tool_code = self._project.code_of(tool)
        function_code = self._project.code_of(tool.func)
        confirmation, bare = confirmation_of(tool), FunctionTool(tool.func)
        is_plain = (
            type(tool) in (FunctionTool, LongRunningFunctionTool)
            and tool.name == bare.name
            and tool.description == bare.description
        )
        needs_tool = callable(confirmation) or isinstance(function_code, Unsupported)
        if not is_plain or (needs_tool and isinstance(tool_code, CodeRef)):
            return tool_code
        kind = "LongRunningFunctionTool" if tool.is_long_running else "FunctionTool"
        fields = {"func": function_code, "require_confirmation": confirmation}
        return AdkObject(kind, tool.name, place, fields)


def _is_same_tool(tool: Any, builtin: Any) -> bool:
    """Tells whether the tool is the built-in, or an object of its class with no setting."""
    if tool is builtin:
        return True
    if type(tool) is FunctionTool:
        return tool.func is builtin and not confirmation_of(tool)
    is_own_class = type(builtin) is not LongRunningFunctionTool
    if not (
        isinstance(tool, BaseTool) and type(tool) is type(builtin) and is_own_class
    ):
        return False
    return isinstance(tool, FunctionTool) or vars(tool) == vars(builtin)


def _model(model: BaseLlm, owner: str, place: str) -> AdkObject:
    fields = given_fields(model) | keywords_given_to(model) | {"model": model.model}
    if isinstance(model, FallbackModel):
        fields["models"] = [
            entry if isinstance(entry, str) else _model(entry, owner, place)
            for entry in model.models
        ]
    return AdkObject(type(model).__name__, owner, place, fields)


def _mcp_toolset(toolset: Any, place: str) -> AdkObject:
    settings = mcp_settings_of(toolset)
    connection = settings.pop("connection_params")
    is_sse = type(connection).__name__.startswith("Sse")
    field = "sse_connection_params" if is_sse else "connection_params"
    fields = {field: as_dict(connection), **settings}
    return AdkObject("McpToolset", "McpToolset", place, fields)
