"""Chooses the nodes that do a tool's work. What an export does not hold is left as open work."""

import inspect
import json
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ...result import Json
from ...steps.builtin import current_time, page_text, page_text_arguments
from ...steps.file import Step
from ..converter import ERROR_OUTPUTS, Converter
from ..fields import as_object, as_text
from ..helpers import times
from ..helpers.tool_results import json_objects
from ..request_texts import request_text, url_template
from ..values import Output, type_named
from .arguments import Argument, expression_for, pieces_of, secrets_in
from .open_work import open_function
from .servers import configured_servers, registered_server
from .uses import Given, ToolUse, uses_in
from .workflows import Subflow, subflow_for

_TIME_TOOLS: dict[str, Callable[..., str]] = {
    "current_time": current_time,
    "localtime_to_timestamp": times.localtime_to_timestamp,
    "timestamp_to_localtime": times.timestamp_to_localtime,
    "timezone_conversion": times.timezone_conversion,
    "weekday": times.weekday,
}
_PAGE_READERS = (
    ("webscraper", "webscraper"),
    ("jina", "jina_reader"),
    ("firecrawl", "scrape"),
)
# With one of these settings, a reader gives something other than the page's text.
_READER_MODES = ("generate_summary", "summary", "schema", "prompt", "target_selector")
_BROWSER = "Mozilla/5.0 (Windows NT 10.0; Win64; x64)"
_USUAL_TYPES = {"text": "string", "json": "array[object]", "files": "array[file]"}
_NOTHING = {
    "json": Output("", "array[object]", formula="[{'data': []}]"),
    "files": Output("", "array[file]", formula="[]"),
}


class Drawn(NamedTuple):
    """This is a node that is still to be drawn. An empty label stands for the tool's own."""

    type: str
    config: Json
    label: str = ""


class Call:
    """A call stands for one use of a tool. `read` has the outputs that other nodes name."""

    def __init__(self, converter: Converter, use: ToolUse, read: set[str]) -> None:
        self.converter, self.use, self.read = converter, use, read
        # An agent's tool gives its result to the model, and so has no key.
        self.key = converter.new_key() if converter.node.type == "tool" else ""

    def outputs(self) -> dict[str, Output]:
        return {"text": Output(self.key, "string"), **_NOTHING}

    def nodes(self, arguments: dict[str, Argument]) -> list[Drawn]:
        raise NotImplementedError

    def _expressions(self, arguments: dict[str, Argument]) -> Json:
        use = self.use
        return {
            name: expression_for(
                self.converter, it, use.schemas.get(name, {}), name in use.required
            )
            for name, it in arguments.items()
        }

    def _named_outputs(self, *path: str) -> dict[str, Output]:
        return {
            name: Output(
                self.key, _output_type(self.use, name), (*path, name), nullable=True
            )
            for name in sorted(self.read - _USUAL_TYPES.keys())
        }


def call_for(converter: Converter, use: ToolUse) -> Call:
    read = converter.names_read() if converter.node.type == "tool" else set()
    if use.kind == "mcp":
        server = registered_server(converter, use.provider_label)
        return _ServerCall(converter, use, read, server)
    if use.kind == "workflow" and (subflow := subflow_for(converter, use)):
        return _WorkflowCall(converter, use, read, subflow)
    if use.plugin == "time" and use.name in _TIME_TOOLS:
        return _TimeCall(converter, use, read)
    fields = _fields_in(use.given.get("arguments", Given("{}")))
    is_server_call = use.identity == ("mcp_sse", "mcp_sse_call_tool")
    if is_server_call and _is_fixed(use, "tool_name") and fields is not None:
        server = configured_servers(converter, use.given.get("servers_config"))[0]
        name = use.given["tool_name"].value
        inner = replace(use, name=name, schemas={}, required=set(), given=fields)
        return _ServerCall(converter, inner, read, server)
    is_plain = read <= {"text"} and not any(
        use.given[name].value not in (0, "0", "false")
        for name in _READER_MODES
        if name in use.given
    )
    if use.identity in _PAGE_READERS and is_plain:
        return _PageCall(converter, use, read)
    return _OpenCall(converter, use, read)


def _is_fixed(use: ToolUse, name: str) -> bool:
    value = use.given.get(name, Given(None)).value
    return isinstance(value, str) and "{{#" not in value


def _fields_in(arguments: Given) -> dict[str, Given] | None:
    """Reads arguments that are written as JSON text, if values stand only in its own strings."""
    try:
        fields = json.loads(as_text(arguments.value), strict=False)
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict):
        return None
    nested = [value for value in fields.values() if not isinstance(value, str)]
    if "{{#" in json.dumps([nested, list(fields)]):
        return None
    return {name: Given(value) for name, value in fields.items()}


def _output_type(use: ToolUse, name: str) -> str:
    declared = as_object(use.output_schema.get(name)).get("type")
    return _USUAL_TYPES.get(name) or type_named(declared)


class _TimeCall(Call):
    def __init__(self, converter: Converter, use: ToolUse, read: set[str]) -> None:
        super().__init__(converter, use, read)
        self._function = _TIME_TOOLS[use.name]
        self._parameters = inspect.signature(self._function).parameters
        for name, parameter in self._parameters.items():
            kind = "number" if parameter.annotation is float else "string"
            use.schemas[name] = use.schemas.get(name, {}) | {"type": kind}
            use.schemas[name].pop("enum", None)
            use.required.discard(name)
            if parameter.default is parameter.empty:
                use.required.add(name)
        use.description = use.description or inspect.getdoc(self._function) or ""
        use.chosen = sorted(use.required - use.given.keys())

    def nodes(self, arguments: dict[str, Argument]) -> list[Drawn]:
        steps = self.converter.steps
        # Windows has no database of time zones.
        steps.require("tzdata")
        given = self._expressions(
            {n: it for n, it in arguments.items() if n in self._parameters}
        )
        for name in sorted(self.use.required - given.keys()):
            self.converter.note("to do", f"its argument `{name}` is not set")
            given[name] = None
        config = {
            "function": steps.helper(self._function),
            "arguments": given,
            "outputKey": self.key,
        }
        return [Drawn("custom", config)]


class _PageCall(Call):
    def __init__(self, converter: Converter, use: ToolUse, read: set[str]) -> None:
        super().__init__(converter, use, read)
        use.schemas["url"] = {"type": "string", "description": "The page's whole URL."}
        use.required.add("url")
        use.description = use.description or "Fetches a web page, and returns its text."
        use.chosen = [] if "url" in use.given else ["url"]

    def nodes(self, arguments: dict[str, Argument]) -> list[Drawn]:
        converter = self.converter
        text = "the page is fetched directly, with no browser, and its text is taken out by canvasc"
        converter.note("differs", text)
        page, document = converter.new_key("page"), converter.new_key("document")
        agent = pieces_of(converter, arguments.get("user_agent", Given(_BROWSER)))
        request = {
            "url": url_template(
                converter, pieces_of(converter, arguments.get("url", Given("")))
            ),
            "headers": {"User-Agent": request_text(converter, agent)},
            "acceptAnyStatus": True,
            "outputKey": page,
        }
        reading = page_text_arguments(page, document)
        media_type = reading["content_type"]
        pdf = {
            "file": f"first({page}.file, None) if 'pdf' in {media_type} else None",
            "outputKey": document,
        }
        step = {
            "function": converter.steps.helper(page_text),
            "arguments": reading,
            "outputKey": self.key,
        }
        return [
            Drawn("http", request, "Fetch the page"),
            Drawn("document", pdf, "Read a PDF"),
            Drawn("custom", step),
        ]


class _ServerCall(Call):
    def __init__(
        self, converter: Converter, use: ToolUse, read: set[str], server: str
    ) -> None:
        super().__init__(converter, use, read)
        self._server = server

    def outputs(self) -> dict[str, Output]:
        self._objects = self.converter.new_key("json") if "json" in self.read else ""
        return {
            "text": Output(self.key, "string", ("text",)),
            "json": Output(self._objects, "array[object]"),
            "files": _NOTHING["files"],
        } | self._named_outputs("json")

    def nodes(self, arguments: dict[str, Argument]) -> list[Drawn]:
        converter, use = self.converter, self.use
        if "files" in self.read:
            converter.note("not carried over", "files from an MCP tool")
        for argument in arguments.values():
            if isinstance(argument, Given) and secrets_in(converter, argument):
                text = "an argument has a secret, which stays `${...}`. Give it to the server in `headers`"
                converter.note("to do", text)
        given = self._expressions(arguments)
        config = {
            "server": self._server,
            "tool": use.name,
            "arguments": given,
            "outputKey": self.key,
        }
        nodes = [Drawn("mcp", config)]
        if "json" in self.read:
            step = {
                "function": converter.steps.helper(json_objects),
                "arguments": {"text": f"{self.key}.text"},
                "outputKey": self._objects,
            }
            nodes.append(Drawn("custom", step, f"{converter.node.title} as JSON"))
        return nodes


class _WorkflowCall(Call):
    def __init__(
        self, converter: Converter, use: ToolUse, read: set[str], subflow: Subflow
    ) -> None:
        super().__init__(converter, use, read)
        self._subflow = subflow
        for name, spec in subflow.inputs.items():
            kind = {"file": "object", "files": "array"}.get(spec["type"], spec["type"])
            about = {
                field: spec[field] for field in ("description", "enum") if field in spec
            }
            use.schemas[name] = about | use.schemas.get(name, {}) | {"type": kind}
            use.required.discard(name)
            if spec.get("required", True) and "default" not in spec:
                use.required.add(name)
        use.chosen = [name for name in subflow.inputs if name not in use.given]

    def outputs(self) -> dict[str, Output]:
        self._text = self.converter.new_key("text") if "text" in self.read else ""
        return {
            "text": Output(self._text, "string"),
            "json": Output(self.key, "array[object]", formula="[{0}]"),
            "files": _NOTHING["files"],
        } | self._named_outputs()

    def nodes(self, arguments: dict[str, Argument]) -> list[Drawn]:
        converter, inputs = self.converter, self._subflow.inputs
        if "files" in self.read:
            text = (
                "its output `files` is empty. Read the workflow's output that has them"
            )
            converter.note("not carried over", text)
        given = self._expressions({n: it for n, it in arguments.items() if n in inputs})
        for name in sorted(self.use.required & inputs.keys() - given.keys()):
            converter.note("to do", f"its argument `{name}` is not set")
            given[name] = "''" if inputs[name]["type"] == "string" else None
        config = {"canvas": self._subflow.path, "inputs": given, "outputKey": self.key}
        nodes = [Drawn("subflow", config)]
        if "text" in self.read:
            template = {"template": f"{{{self.key}}}", "outputKey": self._text}
            nodes.append(Drawn("template", template, f"{converter.node.title} as text"))
        return nodes


class _OpenCall(Call):
    """This calls a function that the user has to write, which all uses of the tool share."""

    def outputs(self) -> dict[str, Output]:
        usual = {
            name: Output(self.key, type_, (name,))
            for name, type_ in _USUAL_TYPES.items()
        }
        return usual | self._named_outputs()

    def nodes(self, arguments: dict[str, Argument]) -> list[Drawn]:
        made, key = self.converter.context.shared, ("function", self.use.identity)
        if key not in made:
            made[key] = self._function()
        step: Step = made[key]
        passed = {n: it for n, it in arguments.items() if n in step.keywords}
        given = {
            step.keywords[name]: it for name, it in self._expressions(passed).items()
        }
        return [
            Drawn(
                "custom",
                {"function": step.reference, "arguments": given, "outputKey": self.key},
            )
        ]

    def _function(self) -> Step:
        context, tool = self.converter.context, self.use
        uses, returned = [], {"text": "string"}
        for node in context.schedule.nodes:
            for use in uses_in(node):
                if use.identity == tool.identity:
                    uses.append(use)
                    read = (
                        context.variables.names_read(node.id)
                        if node.type == "tool"
                        else []
                    )
                    read = [name for name in read if name not in ERROR_OUTPUTS]
                    returned |= {name: _output_type(use, name) for name in sorted(read)}
        return open_function(self.converter, uses or [tool], returned, _to_do(tool))


def _to_do(use: ToolUse) -> str:
    if use.kind == "workflow":
        return (
            f"export the workflow `{use.label}` from Dify, save it as {use.name}.yml "
            "beside the app's export, and import again"
        )
    source = "the OpenAPI tool" if use.kind == "api" else "Dify's tool"
    provider = use.provider_label if use.kind == "api" else use.provider
    return f"do what {source} `{use.name}` of `{provider}` does"
