"""Finds every place where a canvas spells a key, a node's id, a server or a knowledge base.

The annotations of the configs say which fields hold what, so a new type of node needs no
change here. All that the file has is searched, even what an error keeps from running.
"""

import posixpath
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ..analysis import Analysis
from ..canvas.model import Node
from ..dataflow.fields import MESSAGE_KEYS
from ..dataflow.knowledge import bases_named_by
from ..dataflow.template_fields import TemplateParser
from ..diagnostics import JsonPath, Location
from ..nodes.config import ContainerConfig
from ..nodes.field_types import JsonModel, Language, Mark, TemplateObject
from ..nodes.llm import LlmConfig
from ..nodes.mcp import McpConfig
from ..nodes.spec import FieldSpec, fields_of, given_fields
from ..syntax.tools import Tool, find_tool, parse_tool, tools_of
from .reads import Spelling, keys_in_expression, keys_in_jinja, keys_in_template
from .scenarios import Part

Kind = Literal["key", "node", "server", "knowledge"]

_KIND_OF_TOOL: dict[str, Kind] = {
    "agent": "node",
    "mcp": "server",
    "knowledge": "knowledge",
}


class Mention(NamedTuple):
    kind: Kind
    name: str
    # Its span, if it has one, is exactly the name.
    location: Location
    # This is the node that it is in, or the source of the edge that it is in.
    node: Node | None = None
    # It is true where a key is written or bound, and where anything else is declared.
    defines: bool = False
    # It is true for a name in code that has no quotes around it.
    is_bare: bool = False

    @property
    def path(self) -> JsonPath:
        return self.location.path or ()


def mentions_in(analysis: Analysis) -> list[Mention]:
    finder = _Finder(analysis)
    mentions = [*finder.in_settings(), *finder.in_edges()]
    for node in analysis.canvas.nodes:
        mentions += finder.in_node(node)
    return list(dict.fromkeys(mentions))


class _Finder:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._canvas = analysis, analysis.canvas
        self._keys = {*analysis.written, *analysis.canvas.inputs, *MESSAGE_KEYS}
        source = analysis.source
        self._templates = TemplateParser(
            self._keys, source.user_code.templates, posixpath.dirname(source.path), []
        )

    def in_settings(self) -> Iterator[Mention]:
        canvas = self._canvas
        yield from self._in_fields(canvas.settings, (), None)
        for index, key in enumerate(canvas.settings.persist):
            yield Mention("key", key, Location(("persist", index)))
        declared: list[tuple[Kind, str, dict[str, Any]]] = [
            ("key", "inputs", canvas.inputs),
            ("server", "mcpServers", canvas.servers),
            ("knowledge", "knowledge", canvas.knowledge),
        ]
        for kind, field, entries in declared:
            for name in entries:
                location = Location((field, name), on_name=True)
                yield Mention(kind, name, location, defines=True)

    def in_edges(self) -> Iterator[Mention]:
        for edge in self._canvas.edges:
            node = self._analysis.topology.nodes.get(edge.source)
            yield Mention("node", edge.source, Location((*edge.path, "source")))
            yield Mention("node", edge.target, Location((*edge.path, "target")))
            if edge.output_key:
                location = Location((*edge.path, "data", "outputKey"))
                yield Mention("key", edge.output_key, location, node, defines=True)
            if edge.condition:
                location = Location((*edge.path, "data", "condition"))
                yield from _at(keys_in_expression(edge.condition), location, node)

    def in_node(self, node: Node) -> Iterator[Mention]:
        config = node.config
        yield Mention("node", node.id, node.location, node, defines=True)
        for id_, path in filter(None, [*node.children, node.parent]):
            yield Mention("node", id_, Location(path), node)
        if isinstance(config, ContainerConfig):
            for index, id_ in enumerate(config.sub_agents):
                yield Mention(
                    "node", id_, Location(node.field("subAgents", index)), node
                )
        yield from self._in_fields(config, node.field(), node)
        yield from self._definitions(node)
        yield from self._in_invalid_lists(node)
        for name, path in bases_named_by(node):
            if "tools" not in path:
                yield Mention("knowledge", name, Location(path), node)
        if isinstance(config, McpConfig):
            yield Mention("server", config.server, Location(node.field("server")), node)
        if isinstance(config, LlmConfig):
            yield from _in_model_call(node, config)

    def _definitions(self, node: Node) -> Iterator[Mention]:
        """Yields the keys that the node gives a value, in the fields that have no mark."""
        if key := getattr(node.config, "output_key", ""):
            yield Mention("key", key, Location(node.field("outputKey")), node, True)
        if not (fields := self._analysis.fields.get(node)):
            return
        for key, path in filter(
            None, [fields.error_key, fields.record_key, fields.item, fields.index]
        ):
            yield Mention("key", key, Location(path), node, defines=True)
        if not (fields.parameters and node.config.parameters):
            return
        for (key, path), _ in fields.parameters.keys:
            yield Mention("key", key, Location(path, on_name=True), node, defines=True)
        required = node.config.parameters.get("required")
        for path, key in texts_in(required, node.field("parameters", "required")):
            yield Mention("key", str(key), Location(path), node)

    def _in_invalid_lists(self, node: Node) -> Iterator[Mention]:
        """A list of keys with an empty row is left out of the config, so its JSON is read."""
        written = Part(self._canvas.settings.nodes[int(node.path[1])])
        for spec in fields_of(type(node.config)).values():
            is_of_keys = spec.marks & {Mark.READS, Mark.WRITES}
            if is_of_keys and spec.attribute not in node.config.model_fields_set:
                for index, item in enumerate(
                    written.at(("data", "config", spec.name)).items()
                ):
                    if item.value and isinstance(item.value, str):
                        path = node.field(spec.name, index)
                        yield from self._in_text(item.value, path, spec, node)

    def _in_fields(
        self, part: JsonModel, at: JsonPath, node: Node | None
    ) -> Iterator[Mention]:
        for spec, value in given_fields(part):
            path = (*at, spec.name)
            if Mark.WRITES in spec.marks and isinstance(value, dict):
                for key in value:
                    location = Location((*path, key), on_name=True)
                    yield Mention("key", key, location, node, defines=True)
            if spec.language or spec.marks or spec.names_nodes:
                for inner, text in texts_in(value, path):
                    yield from self._in_text(text, inner, spec, node)
            elif node and isinstance(value, tuple):
                for index, item in enumerate(value):
                    if isinstance(item, JsonModel):
                        yield from self._in_fields(item, (*path, index), node)

    def _in_text(
        self,
        text: str | TemplateObject,
        path: JsonPath,
        spec: FieldSpec,
        node: Node | None,
    ) -> Iterator[Mention]:
        location = Location(path)
        if isinstance(text, TemplateObject) or spec.language is Language.TEMPLATE:
            yield from self._in_template(text, path, node)
        elif spec.language:
            yield from _at(keys_in_expression(text), location, node)
        elif spec.names_nodes:
            yield Mention("node", text, location, node)
        elif Mark.WRITES in spec.marks:
            yield Mention("key", text, location, node, defines=True)
        elif Mark.READS in spec.marks:
            name = text.removesuffix("?")
            key = name if name in self._keys else name.partition(".")[0]
            yield Mention("key", key, Location(path, (0, len(key))), node)

    def _in_template(
        self, value: str | TemplateObject, path: JsonPath, node: Node | None
    ) -> Iterator[Mention]:
        if isinstance(value, TemplateObject) and self._templates.is_data(value, path):
            path, value = (*path, value.form), value.text
        template = self._templates.parse(value, path)
        find = keys_in_jinja if template.is_jinja else keys_in_template
        return _at(find(template.text, self._keys), template.location, node)


def _at(
    spellings: Iterator[Spelling], whole: Location, node: Node | None
) -> Iterator[Mention]:
    for key, start, is_bare in spellings:
        location = whole._replace(span=(start, start + len(key)))
        yield Mention("key", key, location, node, is_bare=is_bare)


def texts_in(
    value: Any, path: JsonPath
) -> Iterator[tuple[JsonPath, str | TemplateObject]]:
    if isinstance(value, str | TemplateObject):
        yield path, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from texts_in(item, (*path, name))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from texts_in(item, (*path, index))


def _in_model_call(node: Node, config: LlmConfig) -> Iterator[Mention]:
    """Yields what a model's lists of tools name, and whose replies its messages have."""
    for index, text in enumerate(config.tools):
        yield from _in_tool(parse_tool(text, node.field("tools", index)), text, node)
    choices = {
        "confirm": config.confirm,
        "longRunning": config.long_running,
        "returnDirect": config.return_direct,
    }
    for field, texts in choices.items():
        for index, text in enumerate(texts):
            if tool := find_tool(text, tools_of(node)):
                tool = tool._replace(path=node.field(field, index))
                yield from _in_tool(tool, text, node)
    for index, message in enumerate(config.messages):
        for id_ in message.replies:
            path = node.field("messages", index, "replies", id_)
            yield Mention("node", id_, Location(path, on_name=True), node)


def _in_tool(tool: Tool, text: str, node: Node) -> Iterator[Mention]:
    """`text` is the tool in full, as in `mcp:docs/read`, or only its short name."""
    if tool.kind not in _KIND_OF_TOOL or (tool.kind == "mcp" and ":" not in text):
        return
    start = text.find(tool.name, text.find(":") + 1)
    if start >= 0:
        location = Location(tool.path, (start, start + len(tool.name)))
        yield Mention(_KIND_OF_TOOL[tool.kind], tool.name, location, node)
