"""Converts an `LlmAgent`'s tools to an `llm` node's `tools`, and to the fields that list some."""

import os
from collections import defaultdict
from collections.abc import Callable

from ...compiler.ir.tools import BUILTINS
from ..canvas.builder import CanvasBuilder
from ..result import Json
from .conversion import Ancestry, Conversion, FieldReader
from .objects import AdkObject, CodeRef, Unsupported

# An McpToolset has its connection in one of these fields.
_MCP_CONNECTIONS = (
    "connection_params",
    "stdio_server_params",
    "stdio_connection_params",
    "streamable_http_connection_params",
    "sse_connection_params",
)
_MCP_SETTINGS = {
    "type": str,
    "command": str,
    "args": list,
    "env": dict,
    "url": str,
    "headers": dict,
    "timeout": int | float,
}


class ToolConverter:
    """Collects the tools of one model, and adds the nodes of those that are agents."""

    def __init__(
        self,
        agent: FieldReader,
        id_: str,
        ancestry: Ancestry,
        conversion: Conversion,
        convert_agent: Callable[[AdkObject, Ancestry], str],
    ) -> None:
        self._agent = agent
        self._id = id_
        self._ancestry = ancestry
        self._conversion = conversion
        self._builder = conversion.builder
        self._convert_agent = convert_agent
        # This has `tools`, `confirm`, `longRunning` and `returnDirect`.
        self.config: dict[str, list[str]] = defaultdict(list)
        # These are the tools that are written in Python.
        self.code: list[CodeRef] = []
        # These keys are written by containers that are tools.
        self.keys: list[str] = []

    def add(self, tool: AdkObject | CodeRef | Unsupported) -> list[str]:
        """Adds one of ADK's tools, and returns its entries, which may be none or several."""
        if isinstance(tool, Unsupported):
            self._agent.note_lost("tools", f"the tool {tool.description}")
            return []
        if isinstance(tool, CodeRef):
            entries = self._function_entries(tool)
            self.config["tools"] += entries
            return entries
        reader = self._agent.part(tool)
        confirmation = reader.take("require_confirmation")
        is_final = reader.take("skip_summarization")
        entries = self._add_wrapped(reader)
        if confirmation:
            self.config["confirm"] += entries
        if callable(confirmation):
            reader.note_differs(
                "",
                "a function decided which calls of a tool need approval, and now all do. To keep it, give the tool a name in its module, and name that",
            )
        if is_final:
            self.config["returnDirect"] += entries
        if tool.kind == "LongRunningFunctionTool":
            self.config["longRunning"] += entries
        return entries

    def _add_wrapped(self, tool: FieldReader) -> list[str]:
        """Adds the server, the agent or the function that an object of ADK's makes a tool of."""
        if tool.source.kind == "McpToolset":
            entries = _mcp_entries(tool, self._builder)
            self.config["tools"] += entries
            return entries
        agent, function = tool.take("agent", AdkObject), tool.take("func")
        tool.report_remaining()
        if agent:
            return [self.add_agent(agent, Ancestry())]
        return self.add(
            function or Unsupported(f"`{tool.source.kind}`, which names nothing")
        )

    def add_agent(self, agent: AdkObject, inherited: Ancestry) -> str:
        """Adds an agent as a tool, and returns its entry."""
        id_ = self._convert_agent(
            agent, inherited._replace(kinds=("AgentTool",), can_keep_conversation=False)
        )
        self._builder.add_edge(self._id, id_)
        node = self._builder.nodes[id_]
        if node.type != "llm" or node.config["subAgents"]:
            # Such a tool runs on a copy of the state, and gives back what `outputs` lists.
            self.keys += self._keys_written_inside(id_)
        self.config["tools"].append(f"agent:{id_}")
        return f"agent:{id_}"

    def _keys_written_inside(self, id_: str) -> list[str]:
        keys, ids = [], [id_]
        for inner in ids:
            node = self._builder.nodes[inner]
            keys += [node.config.get("outputKey"), *node.config.get("outputs", ())]
            ids += [*node.children, *node.config.get("subAgents", ())]
            tools = node.config.get("tools", ())
            used = (t.removeprefix("agent:") for t in tools if t.startswith("agent:"))
            ids += [other for other in used if other not in ids]
        return [key for key in keys if key and key not in self._conversion.added_keys]

    def _function_entries(self, tool: CodeRef) -> list[str]:
        if tool.source == "google.adk.tools" and tool.name in BUILTINS:
            if tool.name == "exit_loop" and not self._check_exit_loop():
                return []
            return [tool.name]
        if not str(tool.source).startswith("google.adk."):
            self.code.append(tool)
        elif tool.name == "transfer_to_agent":
            # A model is given this tool if it has any agent to hand off to.
            return []
        return [self._conversion.reference_to(tool)]

    def _check_exit_loop(self) -> bool:
        """Notes how `exit_loop` differs here, and returns whether there is a loop to leave."""
        agent, kinds = self._agent, self._ancestry.kinds
        if "LoopAgent" not in kinds:
            agent.note_lost("tools", "`exit_loop`, as it is in no loop")
            return False
        if kinds.count("LoopAgent") > 1:
            agent.note_differs(
                "tools",
                "its nested `exit_loop` leaves only the innermost loop, where ADK leaves them all",
            )
        innermost = max(i for i, kind in enumerate(kinds) if kind == "LoopAgent")
        if "SequentialAgent" in kinds[innermost:]:
            agent.note_differs(
                "tools",
                "`exit_loop` skips the rest of its sequence, which ADK would still run",
            )
        if kinds[-1] == "ParallelAgent":
            agent.note_differs(
                "tools",
                "the branches beside its `exit_loop` run to their end, where ADK cancels them",
            )
        return True


def _mcp_entries(toolset: FieldReader, builder: CanvasBuilder) -> list[str]:
    """Adds an McpToolset's server to the canvas, and returns its entries of `tools`."""
    connection = _take_mcp_connection(toolset)
    if not (connection.get("command") or connection.get("url")):
        toolset.note_lost("", "an MCP server with neither a command nor a URL")
        return []
    toolset.remaining |= connection
    tool_names = toolset.take("tool_filter", list, [])
    server = {}
    for field, type_ in _MCP_SETTINGS.items():
        if value := toolset.take(field, type_):
            server[field] = value
    toolset.report_remaining()
    env = server.get("env")
    if env and os.environ.keys() <= env.keys():
        toolset.note_lost(
            "env",
            "the whole environment, as a server's `env`. List the variables that it needs",
        )
        server["env"] = {k: v for k, v in env.items() if os.environ.get(k) != v}
    name = builder.add_mcp_server(server, toolset.origin)
    return [f"mcp:{name}/{tool}" for tool in tool_names] or [f"mcp:{name}"]


def _take_mcp_connection(toolset: FieldReader) -> Json:
    """Returns the settings of the connection, with those of its `server_params` among them."""
    for field in _MCP_CONNECTIONS:
        if connection := toolset.take(field, dict):
            settings = {**connection, **(connection.get("server_params") or {})}
            settings.pop("server_params", None)
            if field == "sse_connection_params":
                settings["type"] = "sse"
            return {k: v for k, v in settings.items() if v is not None}
    return {}
