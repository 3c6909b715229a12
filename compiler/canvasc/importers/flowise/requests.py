"""Converts the HTTP node and the Requests tools to `http` nodes."""

import re
from typing import Any

from ..reading.fields import as_object, as_text
from ..result import Json
from ..secrets.patterns import variable_name
from ..steps.builtin import page_text, page_text_arguments
from ..steps.file import keywords_for
from . import helpers
from .conversion import Text, Value
from .converter import Converter
from .export import Node, decoded, is_on, pairs
from .rich_text import as_markdown
from .schemas import field_schema, object_of
from .texts import joined, sole_value

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# A JSON text is split into its strings, and the variables between them.
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\{\{[^{}\n]*\}\}', re.DOTALL)
# This marks a variable that stood outside a string, and so keeps its type.
_BARE = "\ue000"
# This marks the `$` of a `${NAME}` that Flowise sends as text, and that must read no variable.
_DOLLAR = "\ue001"
_ENVIRONMENT = re.compile(r"(\$\{\w+\})")


class Requests(Converter):
    def http(self, node: Node) -> None:
        inputs = node.inputs
        if not (url := self.url(node, inputs.get("url"))):
            step = self.steps.open_work(
                node.label,
                "send the request, which has no URL in the export",
                returns=_RESPONSE,
            )
            self.conversion.define(node, "custom", step.config({}))
            return
        method = as_text(inputs.get("method")).upper()
        method = method if method in _METHODS else "GET"
        config: Json = {
            "method": "" if method == "GET" else method,
            "url": url,
            "query": self.fields(node, pairs(inputs.get("queryParams"))),
            "headers": self.fields(node, pairs(inputs.get("headers"))),
        }
        if node.has_credential:
            name = variable_name(node.label, "authorization")
            config["headers"]["Authorization"] = f"${{{name}}}"
            text = f"set `{name}` to its credential, as in `Bearer TOKEN`. For an API key, rename the header"
            self.conversion.note("secret", node, text)
        if method != "GET" and inputs.get("body"):
            self._add_body(node, config)
        if inputs.get("responseType") in ("base64", "arraybuffer"):
            text = "a binary response is a file, in the field `file` of the node's key"
            self.conversion.note("differs", node, text)
        self.conversion.define(node, "http", config)

    def url(self, node: Node, written: Any) -> str | Json:
        """Returns "" for a text that is no URL."""
        address = as_markdown(as_text(written)).strip()
        # The editor turns a pasted address into a link.
        address = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", address)
        if not re.match(r"https?://.|\{\{", address):
            return ""
        text = self._setting(node, "url", address)
        if isinstance(text[0], str) and text[0].startswith("{{"):
            return ""
        return self._template(node, text)

    def fields(self, node: Node, written: Json) -> Json:
        texts = {name: as_markdown(as_text(value)) for name, value in written.items()}
        return {
            name: self._template(node, self._setting(node, name, text))
            for name, text in texts.items()
            if text
        }

    def json_data(self, node: Node, written: Any) -> Any:
        """Returns JSON whose strings are templates, or None if the text is not JSON."""

        def quoted(token: re.Match[str]) -> str:
            if token[0].startswith('"'):
                return token[0].replace("\n", "\\n").replace("\t", "\\t")
            return '"' + _BARE + token[0].replace('"', "'") + '"'

        if isinstance(written, str):
            text = _JSON_TOKEN.sub(quoted, as_markdown(written).replace("\xa0", " "))
            written = decoded(text) or decoded(re.sub(r",(\s*[\]}])", r"\1", text))
        return self._with_templates(node, "body", written)

    def tool(self, node: Node, tool: str, settings: Json, label: str) -> str | None:
        """Adds a Requests tool as a node that a model calls, and returns that node's id."""
        if not (config := self.tool_request(node, tool, settings)):
            return None
        in_url = as_object(decoded(settings.get(f"{tool}QueryParamsSchema")))
        in_body = as_object(decoded(settings.get(f"{tool}BodySchema")))
        written = {name: as_object(spec) for name, spec in (in_url | in_body).items()}
        keys = keywords_for(list(written))
        optional = [
            name for name in written if not is_on(written[name].get("required"))
        ]
        fields = {
            keys[name]: field_schema({"type": "string"} | written[name])
            for name in written
        }
        in_path = [name for name in in_url if written[name].get("in") == "path"]
        reads = {name: f"{{{keys[name]}}}" for name in written}
        config["query"] = {name: reads[name] for name in in_url if name not in in_path}
        if in_body and isinstance(config.setdefault("json", {}), dict):
            config["json"] |= {name: reads[name] for name in in_body}
        elif tool in ("requestsPost", "requestsPut") and "json" not in config:
            fields["body"] = {"type": "object", "additionalProperties": True}
            config["json"] = "{body}"
        description = (
            as_text(settings.get(f"{tool}Description"))
            or f"Sends a {config['method']} request."
        )
        as_tool = self.variables.cleaned(
            node,
            {
                "description": description,
                "parameters": object_of(fields, [keys[name] for name in optional])
                if fields
                else None,
            },
        )
        config["acceptAnyStatus"] = True
        with_path = config | {
            "url": _with_path(config["url"], {n: reads[n] for n in in_path})
        }
        if not (unsure := [keys[name] for name in in_path if name in optional]):
            return self.builder.add_node(label, "http", as_tool | with_path).id
        # A part of a path cannot be empty, so the request has a form without it.
        test = " and ".join(f"{key} is not None" for key in unsure)
        choice = self.builder.add_node(
            label, "condition", as_tool | {"condition": test}
        )
        choice.children = [
            self.builder.add_node(f"{label}: {case}", "http", request).id
            for case, request in (("one", with_path), ("all", config))
        ]
        return choice.id

    def page_reader(self, node: Node) -> str:
        """Adds the Web Scraper as a node that models call, once, and returns that node's id."""
        conversion = self.conversion
        text = "its Web Scraper reads one page, and follows no links"
        conversion.note("differs", node, text)
        if "scraper" not in conversion.shared:
            page = self.builder.new_key("page")
            request = {"url": "{url}", "acceptAnyStatus": True, "outputKey": page}
            arguments = page_text_arguments(page)
            reading = {"function": self.steps.helper(page_text), "arguments": arguments}
            as_tool = {
                "description": "Returns the text of the web page at a URL.",
                "parameters": object_of({"url": {"type": "string"}}),
                "errorKey": self.builder.new_key("page error"),
            }
            tool = self.builder.add_node("Web Scraper", "sequential", as_tool)
            tool.children = [
                self.builder.add_node("Fetch the page", "http", request).id,
                self.builder.add_node("Read the page", "custom", reading).id,
            ]
            conversion.shared["scraper"] = tool.id
        return str(conversion.shared["scraper"])

    def tool_request(self, node: Node, tool: str, settings: Json) -> Json | None:
        """Returns the part of a Requests tool's request that is the same for each call."""
        if not (url := self.url(node, settings.get(f"{tool}Url"))):
            return None
        headers = decoded(as_markdown(as_text(settings.get(f"{tool}Headers"))))
        config: Json = {
            "method": tool.removeprefix("requests").upper(),
            "url": url,
            "headers": self.fields(node, as_object(headers)),
        }
        body = (
            settings.get(f"{tool}Body")
            or settings.get("requestPostBody")
            or settings.get("requestPutBody")
        )
        if data := self.json_data(node, body):
            config["json"] = data
        return config

    def _add_body(self, node: Node, config: Json) -> None:
        kind, body = node.inputs.get("bodyType"), node.inputs["body"]
        if kind in ("formData", "xWwwFormUrlencoded"):
            config["form"] = self.fields(node, pairs(body) or as_object(decoded(body)))
            if kind == "formData":
                config["headers"]["Content-Type"] = "multipart/form-data"
        elif kind == "json" and (data := self.json_data(node, body)) is not None:
            config["json"] = data
        elif kind in ("json", "raw"):
            text = self._setting(node, "body", as_markdown(as_text(body)))
            config["body"] = self._template(node, text)
            if kind == "json":
                config["headers"]["Content-Type"] = "application/json"

    def _with_templates(self, node: Node, name: str, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: self._with_templates(node, key, data[key]) for key in data}
        if isinstance(data, list):
            return [self._with_templates(node, name, item) for item in data]
        if not isinstance(data, str):
            return data
        text = self._setting(node, name, data.removeprefix(_BARE))
        if (value := sole_value(text)) and data.startswith(_BARE):
            if value.type in ("string", "any"):
                # Flowise pastes the text in, and so it is read as JSON.
                arguments = {"value": value.expression}
                text = [
                    Value(self.texts.result_of(node, helpers.as_data, arguments), "any")
                ]
        elif value and value.type != "string":
            text = [Value(self.texts.stored(node, text, "text"))]
        return self._template(node, text)

    def _setting(self, node: Node, name: str, text: str) -> Text:
        """Reads a part of a request, in which secrets and `$vars` are environment variables."""
        text = self.variables.with_environment(text.replace("${", _DOLLAR + "{"))
        text = self.steps.vault.clean_setting(name, text, node.origin(name))
        first, *others = text.split(_DOLLAR)
        pieces = self.variables.resolve(node, first)
        for rest in others:
            dollar = Value(self.texts.stored(node, ["$"], "dollar sign"))
            pieces = joined(pieces, [dollar], self.variables.resolve(node, rest))
        return pieces

    def _template(self, node: Node, text: Text) -> str | Json:
        """Keeps `${NAME}` out of Jinja, where it would be only text."""
        if isinstance(template := self.texts.template(node, text), str):
            return template
        pieces: Text = []
        for piece in text:
            for part in (
                _ENVIRONMENT.split(piece) if isinstance(piece, str) else [piece]
            ):
                if (
                    isinstance(part, str)
                    and "{" in part
                    and not _ENVIRONMENT.fullmatch(part)
                ):
                    part = Value(self.texts.stored(node, [part], "text"))
                pieces.append(part)
        return self.texts.template(node, joined(pieces))


_RESPONSE = object_of(
    {
        "status": {"type": "integer"},
        "headers": {"type": "object"},
        "text": {"type": "string"},
        "json": {},
    }
)


def _with_path(url: str | Json, reads: dict[str, str]) -> str | Json:
    """Puts each parameter where the URL has `:name`, or else at the end of its path."""
    if not isinstance(url, str):
        return url
    path, mark, query = url.partition("?")
    for name, read in reads.items():
        path, count = re.subn(rf":{re.escape(name)}\b", read, path)
        if not count:
            path = f"{path.rstrip('/')}/{read}"
    return path + mark + query
