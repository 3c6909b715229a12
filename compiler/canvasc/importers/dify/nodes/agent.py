"""Converts an agent node to a model with tools.

Each tool is a node with `parameters`. So the model sees only those that it is to choose, and
a failure goes back to it as in Dify, through the node's `errorKey`.
"""

import re
from typing import Any

from ...canvas.builder import RESERVED_KEYS
from ...result import Json
from ...steps.file import keywords_for
from ..converter import Exits
from ..fields import as_list, as_number, as_object, as_text
from ..models import model_config
from ..texts import EMPTY, Piece
from ..tools.arguments import Argument, pieces_of
from ..tools.calls import Drawn, call_for
from ..tools.servers import configured_servers, registered_server
from ..tools.uses import ToolUse, given_of, uses_in
from ..values import Output, Value, type_named
from .knowledge import knowledge_bases
from .llm import attachments, history_of
from .unknown import Unknown

# These strategies, and the plugins that add MCP to them, are a model that calls tools.
_TOOL_LOOP = re.compile(r"(?i)function.?call|react")
_USUAL_ITERATIONS = 3


class Agent(Unknown):
    def outputs(self) -> dict[str, Output]:
        written = as_object(self.data.get("agent_parameters"))
        self._given = {str(name): given_of(value) for name, value in written.items()}
        self._strategy = as_text(self.data.get("agent_strategy_name"))
        if not _TOOL_LOOP.search(self._strategy):
            outputs = super().outputs()
            self._types |= {"text": "string"}
            return outputs | {"text": Output(self._key, "string", ("text",))}
        self._key = self.new_key()
        return {
            "text": Output(self._key, "string"),
            "files": Output("", "array[file]", formula="[]"),
            "json": Output("", "array[object]", formula="[]"),
            "usage": Output("", "object", nullable=True, formula="None"),
        }

    def draw(self) -> Exits | None:
        if not _TOOL_LOOP.search(self._strategy):
            plugin = as_text(self.data.get("agent_strategy_provider_name"))
            to_do = f"do what the agent strategy `{self._strategy}` of `{plugin}` does"
            given = {
                n: it for n, it in self._given.items() if it.value and n != "tools"
            }
            return self.draw_open_work(to_do, given, self._key, self._types)
        if "react" in self._strategy.lower():
            self.note(
                "differs", "its model calls tools by function calling, and not by ReAct"
            )
        for name in filter(self.is_read, ("files", "json", "usage")):
            self.note("not carried over", f"its output `{name}` is empty")
        tools = self._tools()
        iterations = as_number(self._value("maximum_iterations")) or _USUAL_ITERATIONS
        files = [it for it in self._pieces("files") if isinstance(it, Value)]
        config = {
            "modelConfig": model_config(
                self.builder, self.node.origin("model"), self._value("model")
            ),
            "messages": self._messages(),
            "history": history_of(self.data.get("memory")) or None,
            "attach": [file.or_null for file in files] + attachments(self),
            "tools": tools,
            # Dify's last iteration has no tools.
            "maxToolRounds": max(int(iterations) - 1, 1) if tools else None,
            "outputKey": self._key,
        }
        self.add("llm", config)
        return None

    def _value(self, name: str) -> Any:
        return self._given[name].value if name in self._given else None

    def _pieces(self, name: str) -> list[Piece]:
        return pieces_of(self, self._given[name]) if self._value(name) else []

    def _messages(self) -> list[Json]:
        instruction = self._pieces("instruction")
        if context := self._pieces("context"):
            instruction += ["\n\n<context>\n", *context, "\n</context>"]
        messages = []
        for role, pieces in (("system", instruction), ("user", self._pieces("query"))):
            if content := self.template_of(pieces):
                name = "" if role == "system" else role
                messages.append(
                    {"role": role, "content": self.in_file_if_long(content, name)}
                )
        if not messages:
            self.note("to do", "it has no instruction and no query")
        return messages or [{"role": "user", "content": EMPTY}]

    def _tools(self) -> list[str]:
        tools = []
        for name, given in self._given.items():
            if re.match(r"mcp_(server|url|config)", name) and given.value:
                tools += [f"mcp:{server}" for server in configured_servers(self, given)]
        for use in uses_in(self.node):
            if use.kind == "mcp":
                tools.append(
                    f"mcp:{registered_server(self, use.provider_label)}/{use.name}"
                )
                if use.given:
                    self.note(
                        "differs", "the model chooses all the arguments of an MCP tool"
                    )
            elif use.plugin == "mcp_sse":
                # This plugin's two tools list and call the tools of a server.
                servers = configured_servers(self, use.given.get("servers_config"))
                tools += [f"mcp:{server}" for server in servers]
            else:
                tools.append(f"agent:{self._tool_node(use)}")
        if datasets := as_list(self.data.get("dataset_ids")):
            tools += [f"knowledge:{name}" for name in knowledge_bases(self, datasets)]
        return list(dict.fromkeys(tools))

    def _tool_node(self, use: ToolUse) -> str:
        """Returns the id of the tool's node, which agents share if their settings are constants."""
        made, written = self.context.shared, repr(use)
        reads_state = "{{#" in written or any(
            it.is_selector for it in use.given.values()
        )
        key = ("tool node", written, self.node.id if reads_state else "")
        if key not in made:
            call = call_for(self, use)
            parameters, chosen = _parameters_of(use)
            settings = {
                "description": use.description or use.label,
                "parameters": parameters,
                "errorKey": self.builder.new_key(f"{use.name} error"),
            }
            made[key] = self._add_tool(
                use.name, call.nodes({**use.given, **chosen}), settings
            )
        return str(made[key])

    def _add_tool(self, name: str, nodes: list[Drawn], settings: Json) -> str:
        add = self.builder.add_node
        if len(nodes) == 1:
            return add(name, nodes[0].type, settings | nodes[0].config).id
        children = [add(it.label or "Result", it.type, it.config).id for it in nodes]
        return add(name, "sequential", settings, children=children).id


def _parameters_of(use: ToolUse) -> tuple[Json, dict[str, Argument]]:
    """Returns the schema of what the model chooses, and the key of each inside the tool."""
    properties, required = {}, []
    chosen: dict[str, Argument] = {}
    for name, word in keywords_for(use.chosen).items():
        key = f"{word}_value" if word in RESERVED_KEYS else word
        schema = use.schemas.get(name, {"type": "string"})
        if schema.get("type") == "object":
            schema = schema | {"additionalProperties": True}
        properties[key] = schema
        if name in use.required:
            required.append(key)
        type_ = type_named(schema.get("type"))
        chosen[name] = Value((), Output(key, type_), type_, name not in use.required)
    parameters: Json = {"type": "object", "properties": properties}
    return parameters | ({"required": required} if required else {}), chosen
