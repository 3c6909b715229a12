"""Converts an Agent's tools and knowledge, and the Tool and Retriever nodes."""

import json
from typing import Any

from ...compiler.lower.names import Scope, identifier, snake_case
from ...shim.core.secret_detection import is_secret
from ..reading.fields import as_list, as_object, as_text
from ..result import Json
from ..steps.builtin import current_time
from ..steps.file import Parameter
from . import helpers
from .conversion import Text
from .export import Node, decoded, is_on, pairs, rows
from .requests import Requests
from .rich_text import as_markdown
from .texts import constant, sole_value

_HELPERS: dict[str, Any] = {
    "currentDateTime": current_time,
    "calculator": helpers.calculator,
}
_REQUESTS = ("requestsGet", "requestsPost", "requestsPut", "requestsDelete")
_GOOGLES_OWN = {"googleSearch": "google_search", "urlContext": "url_context"}
_TEXT = {"type": "string"}


class Tools(Requests):
    def add_to_agent(self, node: Node) -> None:
        tools: list[str] = []
        confirm: list[str] = []
        for row in rows(node.setting("Tools")):
            if name := as_text(row.get("agentSelectedTool")):
                settings = as_object(row.get("agentSelectedToolConfig"))
                references = self._for_agent(node, name, settings)
                tools += references
                if is_on(row.get("agentSelectedToolRequiresHumanInput")):
                    confirm += references
        for vendor in ("OpenAI", "Gemini", "Anthropic"):
            # The editor keeps the choices for a provider that is no longer selected.
            is_selected = vendor.replace("Gemini", "Google") in as_text(
                node.setting("Model")
            )
            for name in (
                _chosen(node.setting(f"ToolsBuiltIn{vendor}")) if is_selected else ()
            ):
                tools.append(_GOOGLES_OWN.get(name) or self._to_write(node, name, {}))
        for row in rows(node.setting("KnowledgeDocumentStores")):
            name = self._store(
                node, row.get("documentStore"), row.get("docStoreDescription")
            )
            tools.append(f"knowledge:{name}")
        for row in rows(node.setting("KnowledgeVSEmbeddings")):
            name = self._store(
                node, row.get("knowledgeName"), row.get("knowledgeDescription")
            )
            tools.append(f"knowledge:{name}")
        config = {
            "tools": list(dict.fromkeys(tools)),
            "confirm": list(dict.fromkeys(confirm)),
        }
        self.conversion.define(node, "llm", config)

    def retriever(self, node: Node) -> None:
        stores = rows(node.setting("KnowledgeDocumentStores")) or [{}]
        names = list(
            dict.fromkeys(self._store(node, row.get("documentStore")) for row in stores)
        )
        if len(names) > 1:
            text = "all of its stores are searched. Flowise keeps only the last one's passages"
            self.conversion.note("differs", node, text)
        query = (
            self.variables.read(node, node.setting("Query")) or self.variables.request
        )
        key = self.builder.new_key(f"{node.label} passages")
        config = {
            "from": names,
            "query": self.texts.template(node, query),
            "outputKey": key,
        }
        self.conversion.define(node, "retrieve", config)
        template = f"{{{{ {key} | map(attribute='content') | join('\\n') }}}}"
        if node.inputs.get("outputFormat") == "textWithMetadata":
            template = f"{{{{ {key} | json(indent=2) }}}}"
        self.conversion.chains[node].result = self.conversion.add_after(
            node, f"{node.label}: text", "template", {"template": {"jinja": template}}
        )

    def tool_node(self, node: Node) -> None:
        field = (
            "selectedTool"
            if node.inputs.get("selectedTool")
            else "toolAgentflowSelectedTool"
        )
        name, settings = (
            as_text(node.inputs.get(field)),
            as_object(node.inputs.get(f"{field}Config")),
        )
        given = pairs(node.setting("InputArgs"), "inputArgName", "inputArgValue")
        if name in _REQUESTS and (request := self.tool_request(node, name, settings)):
            request["query"] = as_object(self.json_data(node, given.get("queryParams")))
            if (body := self.json_data(node, given.get("body"))) is not None:
                request["json"] = (
                    as_object(request.get("json")) | body
                    if isinstance(body, dict)
                    else body
                )
            self._with_text_result(node, "http", request)
            return
        texts = {key: self._argument(node, key, value) for key, value in given.items()}
        arguments = {key: self._as_data(node, text) for key, text in texts.items()}
        actions = _actions_of(settings)
        if len(actions) == 1 and (server := self._server(node, name, settings)):
            config = {"server": server, "tool": actions[0], "arguments": arguments}
            self._with_text_result(node, "mcp", config)
        elif name in _HELPERS:
            arguments = (
                {"input": arguments.get("input", "''")} if name == "calculator" else {}
            )
            function = self.steps.helper(_HELPERS[name])
            self.conversion.define(
                node, "custom", {"function": function, "arguments": arguments}
            )
        else:
            parameters = [
                Parameter(key, _schema_of(text)) for key, text in texts.items()
            ]
            returns = self.variables.expected_result(node)
            step = self.steps.open_work(
                node.label, _to_do(name, settings), parameters, returns
            )
            self.conversion.define(node, "custom", step.config(arguments))

    def _with_text_result(self, node: Node, type_: str, config: Json) -> None:
        key = self.builder.new_key(f"{node.label} response")
        self.conversion.define(node, type_, config | {"outputKey": key})
        self.conversion.chains[node].result = self.conversion.add_after(
            node, f"{node.label}: text", "template", {"template": f"{{{key}.text}}"}
        )

    def _argument(self, node: Node, name: str, written: Any) -> Text:
        text = as_markdown(as_text(written))
        if "{{" not in text and is_secret(name, text):
            variable = self.variables.variable_for(node, name, text)
            note = "an argument held a secret, and now has only its variable's name. Read that in the tool"
            self.conversion.note("to do", node, note)
            return [f"${{{variable}}}"]
        return self.variables.read(node, written, name)

    def _as_data(self, node: Node, text: Text) -> Any:
        """Flowise parses an argument that is a JSON list or object, and leaves the rest as text."""
        if (value := sole_value(text)) and value.type in ("array", "object", "any"):
            return value.expression
        if isinstance(data := decoded(constant(text)), list | dict):
            return f"from_json({json.dumps(data, ensure_ascii=False)!r})"
        return self.texts.expression(node, text)

    def _for_agent(self, node: Node, name: str, settings: Json) -> list[str]:
        if name in _HELPERS:
            return [self.steps.helper(_HELPERS[name])]
        if name in _REQUESTS:
            label = as_text(settings.get(f"{name}Name"))
            label = self.variables.cleaned(node, label) or snake_case(name)
            if id_ := self.tool(node, name, settings, label):
                return [f"agent:{id_}"]
        if name == "webScraperTool":
            return [f"agent:{self.page_reader(node)}"]
        if server := self._server(node, name, settings):
            actions = _actions_of(settings)
            return [f"mcp:{server}/{action}" for action in actions] or [f"mcp:{server}"]
        return [self._to_write(node, name, settings)]

    def _to_write(self, node: Node, name: str, settings: Json) -> str:
        """Adds a tool whose code the export lacks, once for all the agents that have it."""
        title, description = (
            next(
                (
                    as_text(settings.get(f))
                    for f in (field, name + field.title())
                    if settings.get(f)
                ),
                "",
            )
            for field in ("name", "description")
        )
        title = self.variables.cleaned(node, title) or name
        to_do = _to_do(name, settings)
        identity = f"tool {title} {to_do} {as_text(settings.get('selectedTool'))}"
        if identity not in self.conversion.shared:
            description = self.variables.cleaned(node, description) or f"Uses {title}."
            step = self.steps.open_work(
                title, to_do, [Parameter("input", _TEXT)], _TEXT, description
            )
            self.conversion.shared[identity] = step.reference
        return str(self.conversion.shared[identity])

    def _server(self, node: Node, name: str, settings: Json) -> str:
        """Adds the server of a Custom MCP tool, and returns "" for any other tool."""
        written = settings.get("mcpServerConfig")
        text = as_markdown(written) if isinstance(written, str) else json.dumps(written)
        if name != "customMCP":
            return ""
        # The text is parsed first, since JSON has escapes for `$` and `{`.
        text = json.dumps(decoded(text), ensure_ascii=False)
        text = self.builder.with_own_variables(text, node.origin())
        given = as_object(decoded(self.variables.with_environment(text)))
        if url := as_text(given.get("url")):
            server: Json = {"url": url, "headers": as_object(given.get("headers"))}
            if url.partition("?")[0].rstrip("/").endswith("/sse"):
                server["type"] = "sse"
        elif command := as_text(given.get("command")):
            arguments = as_list(given.get("args"))
            server = {
                "command": command,
                "args": arguments,
                "env": as_object(given.get("env")),
            }
        else:
            return ""
        server = {field: value for field, value in server.items() if value}
        return self.builder.add_mcp_server(server, node.origin)

    def _store(self, node: Node, written: Any, description: Any = "") -> str:
        """Adds an empty knowledge base for a store, which is written as `ID:NAME`."""
        bases = self.builder.settings.setdefault("knowledge", {})
        identity = f"store {as_text(written)}"
        if identity not in self.conversion.shared:
            title = self.variables.cleaned(node, as_text(written).split(":", 1)[-1])
            wanted = snake_case(identifier(title, "documents", start="store_"))
            name = Scope(frozenset(), "", taken_elsewhere=bases).claim(wanted)
            self.steps.knowledge_base(name)
            self.conversion.shared[identity] = name
        name = str(self.conversion.shared[identity])
        if text := as_text(description).strip():
            bases[name].setdefault("description", self.variables.cleaned(node, text))
        return name


def _chosen(value: Any) -> list[str]:
    """Reads an input with several options, which is saved as a list or as its JSON."""
    return [text for item in as_list(decoded(value)) if (text := as_text(item))]


def _actions_of(settings: Json) -> list[str]:
    fields = (field for field in settings if field.lower().endswith("actions"))
    return [action for field in fields for action in _chosen(settings[field])]


def _to_do(name: str, settings: Json) -> str:
    if not name:
        return "choose a tool, since the export names none"
    actions = ", ".join(_actions_of(settings))
    return f"do what Flowise's tool {name} did" + (f": {actions}" if actions else "")


def _schema_of(text: Text) -> Json:
    if (value := sole_value(text)) and value.type in ("array", "object", "any"):
        return {} if value.type == "any" else {"type": value.type}
    return {} if isinstance(decoded(constant(text)), list | dict) else _TEXT
