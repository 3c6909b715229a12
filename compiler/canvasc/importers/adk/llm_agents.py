"""Converts an `LlmAgent` to an `llm` node, with its instruction, tools and sub-agents."""

import os
from collections.abc import Callable
from typing import Any

from pydantic.alias_generators import to_camel

from ...compiler.ir.tools import BUILTINS
from ...compiler.nodes.llm import Callbacks
from ...compiler.syntax.templates import literal
from ..builder import CanvasBuilder
from ..result import Json
from . import models
from .conversion import Ancestry, Conversion, FieldReader
from .objects import LOST_PARTS, AdkObject, CodeRef, Unsupported
from .state_keys import as_template, with_optional

# A canvas says what these tools of ADK's do with `subAgents` or a `human` node.
_CONTROL_TOOLS = ("transfer_to_agent", "get_user_choice", "request_input")
# An McpToolset has its connection in one of these fields.
_MCP_CONNECTIONS = (
    "connection_params",
    "stdio_server_params",
    "stdio_connection_params",
    "streamable_http_connection_params",
)
_MCP_SETTINGS = {
    "command": str,
    "args": list,
    "env": dict,
    "url": str,
    "headers": dict,
    "timeout": int | float,
}


class LlmConverter:
    """Works out one `llm` node's config, and adds the agents that are its tools or sub-agents."""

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
        # These are the Python tools and callbacks that the model has.
        self._code: list[CodeRef] = []
        # These are the nodes that run as its tools, with all that is inside them.
        self._tool_node_ids: list[str] = []

    def config(self) -> Json:
        agent, ancestry = self._agent, self._ancestry
        endpoint = models.take_endpoint(agent, self._builder) or dict(ancestry.model)
        global_instruction = ancestry.global_instruction
        # ADK reads a global instruction only from the root.
        if not ancestry.kinds:
            global_instruction = agent.take("global_instruction", str, "")
        inherited = Ancestry(
            tuple(endpoint.items()), global_instruction, (*ancestry.kinds, "LlmAgent")
        )
        before_agent = agent.remaining.get("before_agent_callback", ())
        config: Json = {
            "instruction": self._instruction(global_instruction),
            "modelConfig": endpoint | models.take_sampling(agent),
            "context": self._context(),
            "outputKey": agent.take("output_key", str),
            "outputSchema": _take_output_schema(agent, self._builder),
            "tools": self._tools(),
            "subAgents": self._sub_agents(inherited),
            "callbacks": self._callbacks(),
        }
        keys = self._conversion.analyse_code(self._code, agent)
        config["outputs"] = [key for key in keys if key != config["outputKey"]]
        self._make_early_reads_optional(
            [code for code in before_agent if isinstance(code, CodeRef)], config
        )
        return config

    def _make_early_reads_optional(
        self, callbacks: list[CodeRef], config: Json
    ) -> None:
        """Lets the model and its agent tools read what its `before_agent_callback` writes.

        A canvas counts a node's `outputs` as written only after its model is first called, so
        it would refuse a required read of them.
        """
        conversion = self._conversion
        readers = [(self._agent, config)]
        for id_ in self._tool_node_ids:
            if id_ in conversion.agents:
                readers.append(
                    (conversion.agents[id_], self._builder.nodes[id_].config)
                )
        for key in conversion.analyse_code(callbacks, self._agent):
            for reader, reader_config in readers:
                instruction = reader_config.get("instruction", "")
                optional = with_optional(instruction, key)
                if optional != instruction:
                    reader_config["instruction"] = optional
                    reader.note_differs(
                        "instruction",
                        f"`{{{key}}}` comes from a `before_agent_callback`, and is now optional: if that leaves it unset it is empty, where ADK fails",
                    )

    def _instruction(self, global_instruction: str) -> str:
        agent = self._agent
        static = agent.take("static_instruction", str, "")
        if static:
            agent.note_differs(
                "static_instruction",
                "`instruction` follows `static_instruction` in the system prompt, and is no user's message",
            )
        own = agent.take("instruction", str, "")
        parts = [as_template(global_instruction), literal(static), as_template(own)]
        text = "\n\n".join(part for part in parts if part)
        if not text and "instruction" not in agent.remaining:
            agent.note_differs(
                "instruction",
                "it has no instruction, so one is made from its description or its name",
            )
        return self._builder.clean_prose(text, agent.origin("instruction"))

    def _context(self) -> str | None:
        """Returns `previous` for a model that ADK would not show the whole conversation."""
        agent, is_in_workflow = self._agent, self._ancestry.is_in_workflow
        contents = agent.take("include_contents", str)
        # The mode `task` has no equivalent, so it remains, and is reported.
        mode = (
            None if agent.remaining.get("mode") == "task" else agent.take("mode", str)
        )
        if contents == "none":
            if not is_in_workflow:
                agent.note_differs(
                    "include_contents",
                    "`context: previous` shows it all outputs directly before it, where ADK shows the last message",
                )
            return "previous"
        if is_in_workflow and mode != "chat" and contents != "default":
            return "previous"
        return None

    def _tools(self) -> list[str]:
        tools = self._agent.take("tools", list, [])
        return [entry for tool in tools for entry in self._tool_entries(tool)]

    def _tool_entries(self, tool: AdkObject | CodeRef | Unsupported) -> list[str]:
        """Returns the entries of `tools` for one of ADK's tools, which may be none or several."""
        if isinstance(tool, Unsupported):
            self._agent.note_lost("tools", f"the tool {tool.description}")
            return []
        if isinstance(tool, CodeRef):
            return self._function_entries(tool)
        reader = self._agent.part(tool)
        if tool.kind == "McpToolset":
            return _mcp_entries(reader, self._builder)
        agent, function = reader.take("agent", AdkObject), reader.take("func")
        if reader.take("skip_summarization"):
            reader.note_differs(
                "skip_summarization",
                "its model is called again with the tool's result, as a canvas has no `skip_summarization`",
            )
        reader.report_remaining()
        if agent:
            return [self._agent_tool_entry(agent, reader)]
        reader.note_differs(
            "",
            "a tool cannot pause the run, to be confirmed or to finish later. Use a `human` node",
        )
        return self._tool_entries(
            function or Unsupported(f"`{tool.kind}`, which names nothing")
        )

    def _agent_tool_entry(self, agent: AdkObject, tool: FieldReader) -> str:
        if agent.kind != "LlmAgent":
            tool.note_differs(
                "",
                f"the tool `{agent.name}` runs on a copy of the state, so the keys that it writes are lost",
            )
        count_before = len(self._builder.nodes)
        id_ = self._convert_agent(agent, Ancestry(kinds=("AgentTool",)))
        self._builder.add_edge(self._id, id_)
        self._tool_node_ids += [id_, *list(self._builder.nodes)[count_before:]]
        return f"agent:{id_}"

    def _function_entries(self, tool: CodeRef) -> list[str]:
        if tool.source == "google.adk.tools" and tool.name in BUILTINS:
            if tool.name == "exit_loop" and not self._check_exit_loop():
                return []
            return [tool.name]
        if str(tool.source).startswith("google.adk.") and tool.name in _CONTROL_TOOLS:
            self._agent.note_lost(
                "tools", f"the tool `{tool.name}`. Use `subAgents` or a `human` node"
            )
            return []
        self._code.append(tool)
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

    def _sub_agents(self, inherited: Ancestry) -> list[str]:
        agent = self._agent
        children = agent.take("sub_agents", list, [])
        # An imported sub-agent transfers to neither, whatever these two say.
        agent.take("disallow_transfer_to_parent")
        agent.take("disallow_transfer_to_peers")
        if children:
            agent.note_differs(
                "sub_agents",
                "a sub-agent cannot hand back or to its peers, and each turn starts at the root, where ADK stays with the sub-agent",
            )
        ids = [self._convert_agent(child, inherited) for child in children]
        for id_ in ids:
            self._builder.add_edge(self._id, id_)
        return ids

    def _callbacks(self) -> Json:
        callbacks = {}
        for kind in Callbacks.model_fields:
            if codes := self._agent.take_callbacks(f"{kind}_callback"):
                self._code += codes
                callbacks[to_camel(kind)] = [
                    self._conversion.reference_to(code) for code in codes
                ]
        return callbacks


def _mcp_entries(toolset: FieldReader, builder: CanvasBuilder) -> list[str]:
    """Adds an McpToolset's server to the canvas, and returns its entries of `tools`."""
    connection = _take_mcp_connection(toolset)
    if not (connection.get("command") or connection.get("url")):
        toolset.note_lost(
            "", "an MCP server that speaks neither stdio nor streamable HTTP"
        )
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
            return {k: v for k, v in settings.items() if v is not None}
    return {}


def _take_output_schema(agent: FieldReader, builder: CanvasBuilder) -> Json | None:
    """Returns the `outputSchema` without its secrets, and notes what a canvas does not keep."""
    schema = dict(agent.take("output_schema", dict, {}))
    if not schema:
        return None
    if str(schema.get("type", "object")).lower() not in ("object", "array"):
        agent.note_lost(
            "output_schema",
            "its `output_schema`, as a canvas takes only an object's or a list's. Wrap it in one",
        )
        return None
    for part in schema.pop(LOST_PARTS, ()):
        agent.note_lost("output_schema", f"{part} in its `output_schema`")

    def clean(value: Any, field: str) -> Any:
        if isinstance(value, list):
            return [clean(item, field) for item in value]
        if isinstance(value, str):
            return builder.clean_prose(value, agent.origin("output_schema"))
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("format"), str):
            agent.note_lost(
                "output_schema",
                f"the format `{value['format']}` of `{field}`, which is neither asked for nor checked. Give it a `pattern`",
            )
        return {
            key: clean(item, field if key in ("items", "anyOf", "oneOf") else key)
            for key, item in value.items()
        }

    return {key: clean(value, key) for key, value in schema.items()}
