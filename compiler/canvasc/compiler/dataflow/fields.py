"""Parses each node's fields once, however many regions the node runs in.

The annotations of a config class say which fields are templates, expressions, keys or
references to Python. Only models and routers need anything more.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from ..canvas.model import Canvas, LocatedName, Node
from ..cfg.topology import Topology
from ..diagnostics import Code, Diagnostic, JsonPath, Location, Report
from ..ir.schemas import Schema
from ..nodes.containers import MapConfig
from ..nodes.control_flow import ConditionConfig
from ..nodes.field_types import Language, Mark, TemplateObject
from ..nodes.llm import LlmConfig
from ..nodes.spec import given_fields
from ..nodes.teams import RoleplayConfig, WorkforceConfig
from ..syntax.conditions import Condition, parse_condition
from ..syntax.output_schemas import RepeatedParts, parse_schema
from ..syntax.reads import Read
from ..syntax.refs import Ref, parse_ref
from ..syntax.templates import Template
from ..syntax.tools import Tool, tools_of
from ..user_code.modules import Module, UserCode, UserCodeError
from ..user_code.result_types import result_type
from ..user_code.symbols import check_symbol, may_return_end
from ..user_code.tool_effects import Wait, effects_of
from .parameters import Parameters, parse_parameters
from .template_fields import TemplateParser

# A key with one of these prefixes outlives the session, and other workflows may write it.
SHARED_PREFIXES = ("user:", "app:")
# Every canvas has these keys, which hold the text and the attachments of the message.
MESSAGE_KEYS = ("user_input", "user_files")


@dataclass(slots=True)
class NodeFields:
    """These are a node's fields after parsing, with the keys that it reads and writes."""

    # It is the node's own `outputKey`, or else the one on its edges.
    output_key: LocatedName | None
    writes: list[LocatedName]
    error_key: LocatedName | None = None
    # A map binds each element to this key.
    item: LocatedName | None = None
    # It binds the element's position to this one.
    index: LocatedName | None = None
    # It passes these keys from each element to the next, and then out.
    carried: tuple[str, ...] = ()
    # A node that is a tool is given these.
    parameters: Parameters | None = None
    # A team leaves its transcript or its subtasks in this key.
    record_key: LocatedName | None = None
    # These are the reads of its templates, and those that it declares.
    reads: list[Read] = field(default_factory=list)
    # This has each parsed field by its name in the file. A Template, a Condition or a Ref
    # stands in the place of each string.
    parsed: dict[str, Any] = field(default_factory=dict)
    # These list the same objects by kind. A nested one has a name like `inputs.topic`.
    templates: dict[str, Template] = field(default_factory=dict)
    conditions: dict[str, Condition] = field(default_factory=dict)
    expressions: dict[str, Condition] = field(default_factory=dict)
    # This is a model's `outputSchema`.
    schema: Schema | None = None
    # This is what a function with `arguments` returns, if its annotation lists the fields.
    result: Schema | None = None
    # This is the Python that a step or a router runs.
    ref: Ref | None = None
    tools: Sequence[Tool] = ()
    # This has a model's Python by its role: "tool", or a kind of callback.
    functions: dict[str, list[Ref]] = field(default_factory=dict)
    # It is true if its router may end the workflow.
    may_end: bool = False
    # It is true if a tool's result, which need not be text, may be the model's reply.
    may_reply_with_data: bool = False
    # These are the tools and callbacks that make the run wait for a person.
    waits: list[tuple[JsonPath, Wait]] = field(default_factory=list)

    @property
    def all_writes(self) -> list[LocatedName]:
        return [*self.writes, *filter(None, [self.error_key]), *self.local_keys]

    @property
    def local_keys(self) -> list[LocatedName]:
        """Returns the keys that are set only inside the node."""
        keys = [key for key, _ in self.parameters.keys] if self.parameters else []
        return [*filter(None, [self.item, self.index]), *keys]

    @property
    def assignments(self) -> dict[str, Any]:
        """Returns the values of its `set`, if it has one."""
        assigned: dict[str, Any] = self.parsed.get("set", {})
        return assigned

    @property
    def assigned_expressions(self) -> dict[str, Condition]:
        """Returns the values of its `assign`, if it has one."""
        assigned: dict[str, Condition] = self.parsed.get("assign", {})
        return assigned

    @property
    def keys_given(self) -> tuple[str, ...] | None:
        """Returns the keys that its function needs, or None if it gets the whole state."""
        arguments = self.parsed.get("arguments")
        if arguments is None:
            return tuple(dict.fromkeys(read.key for read in self.reads)) or None
        reads = (read for argument in arguments.values() for read in argument.reads)
        return tuple(dict.fromkeys(read.key for read in reads))

    def is_output_key(self, key: str) -> bool:
        return self.output_key is not None and self.output_key.name == key


def reads_in(parsed: Any) -> Iterator[Read]:
    """Yields the reads of every template in a parsed value."""
    if isinstance(parsed, Template):
        yield from parsed.reads
    elif isinstance(parsed, dict | list):
        items = parsed.values() if isinstance(parsed, dict) else parsed
        for item in items:
            yield from reads_in(item)


class _Parser(NamedTuple):
    # These are all the keys that the canvas writes or is given.
    keys: set[str]
    user_code: UserCode
    # This is the canvas's folder, relative to that of the canvas that is being built.
    folder: str
    repeated: RepeatedParts
    templates: TemplateParser
    report: Report

    def fill(self, node: Node, fields: NodeFields) -> None:
        for spec, value in given_fields(node.config):
            if value is None:
                continue
            if spec.language not in (None, Language.BRANCHING):
                parsed = self._parse(value, node, (spec.name,), spec.language, fields)
                fields.parsed[spec.name] = parsed
            elif spec.python_ref and not fields.ref:
                role = node.spec.python_role or spec.python_ref.role
                fields.ref, module = self._load(value, node.field(spec.name), role)
                if module and fields.ref and role == "plain":
                    fields.result = result_type(module, fields.ref)
                fields.parsed[spec.name] = fields.ref
            elif Mark.READS in spec.marks:
                fields.reads += self._declared_reads(value, node.field(spec.name))
        if isinstance(node.config, LlmConfig):
            self._model_call(node, node.config, fields)
        elif isinstance(node.config, ConditionConfig) and node.config.router:
            self._router(node, node.config, fields)

    def _parse(
        self,
        value: Any,
        node: Node,
        steps: JsonPath,
        language: Language | None,
        fields: NodeFields,
    ) -> Any:
        """Parses each string in the value that `steps` lead to from the config."""
        if isinstance(value, dict):
            return {
                key: self._parse(item, node, (*steps, key), language, fields)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [
                self._parse(item, node, (*steps, index), language, fields)
                for index, item in enumerate(value)
            ]
        if not isinstance(value, str | TemplateObject):
            return value
        path, name = node.field(*steps), ".".join(map(str, steps))
        if isinstance(value, TemplateObject) and self.templates.is_data(value, path):
            return self._parse({value.form: value.text}, node, steps, language, fields)
        if language is Language.TEMPLATE or isinstance(value, TemplateObject):
            template = self.templates.parse(value, path)
            fields.templates[name] = template
            fields.reads += template.reads
            return template
        if language is Language.CONDITION:
            fields.conditions[name] = parse_condition(value, path, self.report)
            return fields.conditions[name]
        fields.expressions[name] = parse_condition(value, path, self.report, "value")
        return fields.expressions[name]

    def _model_call(self, node: Node, config: LlmConfig, fields: NodeFields) -> None:
        for index, message in enumerate(config.messages):
            steps = "messages", index, "content"
            self._parse(message.content, node, steps, Language.TEMPLATE, fields)
        if config.output_schema:
            path = node.field("outputSchema")
            fields.schema = parse_schema(
                config.output_schema, path, self.repeated, self.report
            )
        fields.tools = tools_of(node)
        refs = [
            ("tool", tool.name, tool.path)
            for tool in fields.tools
            if tool.kind == "function"
        ]
        for kind, texts in config.callbacks or ():
            path = node.field("callbacks", to_camel(kind))
            for index, text in enumerate(texts):
                refs.append((kind, text, (*path, index)))
        if config.instruction_from:
            path = node.field("instructionFrom")
            refs.append(("instruction", config.instruction_from, path))
        if config.confirm:
            fields.waits.append((node.field("confirm"), Wait("needs approval")))
        if config.long_running:
            fields.waits.append((node.field("longRunning"), Wait("is long-running")))
        fields.may_reply_with_data = bool(config.return_direct)
        for role, text, path in refs:
            ref, module = self._load(text, path, role)
            if ref:
                fields.functions.setdefault(role, []).append(ref)
                effects = effects_of(ref, module, self.user_code.modules())
                fields.may_reply_with_data |= effects.may_give_reply
                if effects.wait:
                    fields.waits.append((path, effects.wait))

    def _router(self, node: Node, config: ConditionConfig, fields: NodeFields) -> None:
        fields.ref, module = self._load(config.router, node.field("router"), "router")
        if module and fields.ref:
            fields.may_end = may_return_end(module, fields.ref)
        else:
            # The source of an installed module is not read, so it may return anything.
            fields.may_end = bool(fields.ref)

    def _declared_reads(self, names: tuple[str, ...], path: JsonPath) -> list[Read]:
        reads = []
        for index, written in enumerate(names):
            name = written.removesuffix("?")
            key, *inner = [name] if name in self.keys else name.split(".")
            location = Location((*path, index))
            is_optional = name != written
            reads.append(Read(key, location, tuple(inner), is_optional, f"{name}?"))
        return reads

    def _load(
        self, text: str, path: JsonPath, role: str
    ) -> tuple[Ref | None, Module | None]:
        return load_ref(text, path, role, self.user_code, self.folder, self.report)


def load_ref(
    text: str,
    path: JsonPath,
    role: str,
    user_code: UserCode,
    folder: str,
    report: Report,
) -> tuple[Ref | None, Module | None]:
    """Returns the REF if it can be used, and its module if it names a file."""
    ref = parse_ref(text, path, report)
    if not (ref and ref.is_file):
        return ref, None
    ref = ref._replace(source=posixpath.normpath(posixpath.join(folder, ref.source)))
    try:
        module = user_code.load(ref.source, folder)
        check_symbol(module, ref, role)
    except UserCodeError as fault:
        message, hint = fault.args
        report.append(Diagnostic(Code.INVALID_REF, message, Location(path), hint))
        return None, None
    return ref, module


def parse_fields(
    canvas: Canvas, topology: Topology, user_code: UserCode, folder: str, report: Report
) -> dict[Node, NodeFields]:
    """Returns the parsed fields of every node.

    All writes are found first, because how a template is parsed depends on the keys.
    """
    found = {node: _with_writes(node, topology) for node in topology.nodes.values()}
    repeated = RepeatedParts()
    for node, fields in found.items():
        fields.parameters = parse_parameters(node, repeated, report)
    keys = {key.name for fields in found.values() for key in fields.all_writes}
    keys.update(canvas.inputs, MESSAGE_KEYS)
    templates = TemplateParser(keys, user_code.templates, folder, report)
    parser = _Parser(keys, user_code, folder, repeated, templates, report)
    for node, fields in found.items():
        if node.type != "unknown":
            parser.fill(node, fields)
    return found


def read_scripts(
    canvas: Canvas, user_code: UserCode, folder: str, report: Report
) -> dict[str, str]:
    """Returns where each Python file in an MCP server's `args` is copied to."""
    copies: dict[str, str] = {}
    for name, server in canvas.servers.items():
        for index, text in enumerate(server.args):
            path = posixpath.normpath(posixpath.join(folder, text))
            looks_like_script = re.fullmatch(r"[\w.][\w./ -]*\.py", text)
            if not (looks_like_script and user_code.exists(path)):
                continue
            try:
                copies[text] = user_code.add_script(path)
            except UserCodeError as fault:
                message, hint = fault.args
                location = Location(("mcpServers", name, "args", index))
                report.append(Diagnostic(Code.INVALID_REF, message, location, hint))
    return copies


def output_keys(node: Node, topology: Topology) -> list[LocatedName]:
    """Returns every `outputKey` that is given for the node: its own, then its edges'."""
    keys = [
        LocatedName(edge.output_key, (*edge.path, "data", "outputKey"))
        for edge in topology.outgoing(node)
        if edge.output_key
    ]
    if own := getattr(node.config, "output_key", ""):
        keys.insert(0, LocatedName(own, node.field("outputKey")))
    return keys


def _with_writes(node: Node, topology: Topology) -> NodeFields:
    config, fields = node.config, NodeFields(None, [])
    if node.spec.has_output_key:
        fields.output_key = next(iter(output_keys(node, topology)), None)
    if isinstance(config, RoleplayConfig):
        fields.record_key = _record_key(
            node, fields, config.transcript_key, "transcript"
        )
    elif isinstance(config, WorkforceConfig):
        fields.record_key = _record_key(node, fields, config.subtasks_key, "subtasks")
    elif isinstance(config, MapConfig):
        fields.item = LocatedName(config.item, node.field("as"))
        fields.carried = config.carry
        if config.index:
            fields.index = LocatedName(config.index, node.field("index"))
    if config.error_key:
        fields.error_key = LocatedName(config.error_key, node.field("errorKey"))
    unique: dict[str, LocatedName] = {}
    for key in filter(None, [*_listed_writes(node), fields.output_key]):
        unique.setdefault(key.name, key)
    fields.writes = [*unique.values(), *filter(None, [fields.record_key])]
    return fields


def _listed_writes(node: Node) -> Iterator[LocatedName]:
    for spec, value in given_fields(node.config):
        if Mark.WRITES not in spec.marks:
            continue
        if isinstance(value, str):
            yield LocatedName(value, node.field(spec.name))
        elif isinstance(value, dict):
            yield from (LocatedName(key, node.field(spec.name, key)) for key in value)
        else:
            for index, key in enumerate(value):
                yield LocatedName(key, node.field(spec.name, index))


def _record_key(node: Node, fields: NodeFields, given: str, kind: str) -> LocatedName:
    stem = fields.output_key.name if fields.output_key else node.id
    return LocatedName(given or f"{stem}_{kind}", node.field(f"{kind}Key"))
