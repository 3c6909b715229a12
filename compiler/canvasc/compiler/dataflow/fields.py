"""What each node's fields say, parsed once however many places it runs in."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from ..canvas.configs import (
    BroadcastConfig,
    ConditionConfig,
    CustomConfig,
    ExitConfig,
    HubConfig,
    HumanConfig,
    KeyedConfig,
    LlmConfig,
    LoopConfig,
    MapConfig,
    RoleplayConfig,
    SubflowConfig,
    TeamConfig,
    WorkforceConfig,
)
from ..canvas.model import Canvas, Mention, Node
from ..cfg.wiring import Wiring
from ..diagnostics import Code, Diagnostic, JsonPath, Report, Spot
from ..ir.schemas import Schema
from ..syntax.conditions import Condition, parse_condition
from ..syntax.output_schemas import RepeatedParts, parse_schema
from ..syntax.reads import Read
from ..syntax.refs import Ref, parse_ref
from ..syntax.templates import Template, parse_template
from ..syntax.tools import Tool, tools_of
from ..user_code.modules import Module, UnusableFile, UserCode
from ..user_code.symbols import check_symbol, may_return_end
from ..user_code.tool_effects import Wait, effects_of


@dataclass(slots=True)
class NodeFields:
    # The node's own, or else the one on its edges.
    output_key: Mention | None
    writes: list[Mention]
    error_key: Mention | None = None
    # The key that a map binds each element to.
    item: Mention | None = None
    # Where a team leaves its transcript or its subtasks.
    record_key: Mention | None = None
    reads: list[Read] = field(default_factory=list)
    # A model's, or the question for a person.
    instruction: Template | None = None
    message: Template | None = None
    # A team's or a hub's, by field.
    templates: dict[str, Template] = field(default_factory=dict)
    schema: Schema | None = None
    # `set`, with a Template for each string.
    assignments: dict[str, Any] = field(default_factory=dict)
    # The keys that each of those reads.
    sources: dict[str, list[Read]] = field(default_factory=dict)
    # By field: `while`, `until` or `when`.
    conditions: dict[str, Condition] = field(default_factory=dict)
    # A map's `over`, its or a hub's `output`, or a subflow's inputs.
    expressions: dict[str, Condition] = field(default_factory=dict)
    ref: Ref | None = None
    tools: Sequence[Tool] = ()
    # A model's Python, by what it is used as: "tool", or a kind of callback.
    functions: dict[str, list[Ref]] = field(default_factory=dict)
    # Whether its router may end the workflow.
    may_end: bool = False
    # Whether a tool's result, which need not be text, may be a model's reply.
    may_reply_with_data: bool = False
    # Where it names a tool or a callback that makes the run wait for a person.
    waits: list[tuple[JsonPath, Wait]] = field(default_factory=list)

    @property
    def all_writes(self) -> list[Mention]:
        return [*self.writes, *filter(None, [self.error_key, self.item])]


class _Parser(NamedTuple):
    keys: set[str]
    user_code: UserCode
    # The canvas's, from that of the canvas that is being built.
    folder: str
    repeated: RepeatedParts
    report: Report

    def fill(self, node: Node, contents: NodeFields) -> None:
        match config := node.config:
            case LlmConfig():
                self._model_call(node, config, contents)
            case LoopConfig():
                tests = {"while": config.repeat_while, "until": config.until}
                contents.conditions = self._conditions(node, tests)
            case ExitConfig():
                contents.conditions = self._conditions(node, {"when": config.when})
            case ConditionConfig() if config.router:
                contents.reads = self._declared_reads(node, config.reads)
                contents.ref, module = self._load(
                    config.router, node.field("router"), "function"
                )
                if module and contents.ref:
                    contents.may_end = may_return_end(module, contents.ref)
                else:
                    contents.may_end = bool(contents.ref)
            case CustomConfig() if node.type == "custom":
                self._custom(node, config, contents)
            case MapConfig():
                contents.expressions = self._values(
                    node, over=config.over, output=config.output
                )
            case HubConfig():
                contents.conditions = self._conditions(node, {"until": config.until})
                contents.expressions = self._values(node, output=config.output)
                self._templates(node, {"announcement": config.announcement}, contents)
            case BroadcastConfig():
                self._templates(node, {"message": config.message}, contents)
            case TeamConfig():
                self._templates(node, config.templates(), contents)
            case SubflowConfig():
                contents.expressions = {
                    key: parse_condition(
                        text, node.field("inputs", key), self.report, "value"
                    )
                    for key, text in sorted((config.inputs or {}).items())
                }
            case HumanConfig() if config.prompt:
                at = node.field("prompt")
                contents.instruction = self._template(config.prompt, at, contents.reads)

    def _model_call(self, node: Node, config: LlmConfig, contents: NodeFields) -> None:
        if config.instruction:
            at = node.field("instruction")
            contents.instruction = self._template(
                config.instruction, at, contents.reads
            )
        if config.input:
            at = node.field("input")
            contents.message = self._template(config.input, at, contents.reads)
        if config.output_schema:
            at = node.field("outputSchema")
            contents.schema = parse_schema(
                config.output_schema, at, self.repeated, self.report
            )
        contents.tools = tools_of(node)
        wanted = [
            ("tool", t.name, t.path) for t in contents.tools if t.kind == "function"
        ]
        for kind, texts in config.callbacks or ():
            at = node.field("callbacks", to_camel(kind))
            wanted += ((kind, text, (*at, index)) for index, text in enumerate(texts))
        if config.confirm:
            contents.waits.append((node.field("confirm"), Wait("needs approval")))
        for role, text, at in wanted:
            ref, module = self._load(text, at, role)
            if ref:
                contents.functions.setdefault(role, []).append(ref)
                effects = effects_of(ref, module, self.user_code.modules())
                contents.may_reply_with_data |= effects.may_give_reply
                if effects.wait:
                    contents.waits.append((at, effects.wait))

    def _custom(self, node: Node, config: CustomConfig, contents: NodeFields) -> None:
        contents.reads = self._declared_reads(node, config.reads)
        if config.function:
            contents.ref, _ = self._load(
                config.function, node.field("function"), "function"
            )
        elif config.agent_class:
            contents.ref, _ = self._load(
                config.agent_class, node.field("agentClass"), "class"
            )
        elif config.adk_node:
            contents.ref, _ = self._load(config.adk_node, node.field("adkNode"), "node")
        for key, value in (config.assignments or {}).items():
            reads = contents.sources[key] = []
            contents.assignments[key] = self._data(value, node.field("set", key), reads)
            contents.reads += reads

    def _data(self, value: Any, path: JsonPath, reads: list[Read]) -> Any:
        if isinstance(value, str):
            return self._template(value, path, reads)
        if isinstance(value, dict):
            return {k: self._data(v, (*path, k), reads) for k, v in value.items()}
        if isinstance(value, list):
            return [self._data(v, (*path, i), reads) for i, v in enumerate(value)]
        return value

    def _template(self, text: str, path: JsonPath, reads: list[Read]) -> Template:
        template = parse_template(text, path, self.keys, self.report)
        reads += template.reads
        return template

    def _templates(
        self, node: Node, texts: dict[str, str], contents: NodeFields
    ) -> None:
        contents.templates = {
            name: self._template(text, node.field(name), contents.reads)
            for name, text in texts.items()
            if text
        }

    def _values(self, node: Node, **texts: str) -> dict[str, Condition]:
        return {
            name: parse_condition(text, node.field(name), self.report, "value")
            for name, text in texts.items()
            if text
        }

    def _conditions(self, node: Node, texts: dict[str, str]) -> dict[str, Condition]:
        return {
            name: parse_condition(text, node.field(name), self.report)
            for name, text in texts.items()
            if text
        }

    def _declared_reads(self, node: Node, names: tuple[str, ...] | None) -> list[Read]:
        reads = []
        for index, written in enumerate(names or ()):
            name = written.removesuffix("?")
            key, *fields = [name] if name in self.keys else name.split(".")
            spot = Spot(node.field("reads", index))
            reads.append(Read(key, spot, tuple(fields), name != written, f"{name}?"))
        return reads

    def _load(
        self, text: str, path: JsonPath, role: str
    ) -> tuple[Ref | None, Module | None]:
        """The REF if it can be used, and its file if it names one."""
        ref = parse_ref(text, path, self.report)
        if not (ref and ref.is_file):
            return ref, None
        ref = ref._replace(
            source=posixpath.normpath(posixpath.join(self.folder, ref.source))
        )
        try:
            module = self.user_code.load(ref.source, self.folder)
            check_symbol(module, ref, role)
        except UnusableFile as fault:
            message, hint = fault.args
            self.report.append(Diagnostic(Code.INVALID_REF, message, Spot(path), hint))
            return None, None
        return ref, module


def read_contents(
    canvas: Canvas, wiring: Wiring, user_code: UserCode, folder: str, report: Report
) -> dict[Node, NodeFields]:
    found = {node: _with_writes(node, wiring) for node in wiring.nodes.values()}
    for node, contents in found.items():
        if node.config.error_key:
            contents.error_key = Mention(node.config.error_key, node.field("errorKey"))
        if isinstance(node.config, MapConfig):
            contents.item = Mention(node.config.item, node.field("as"))
    keys = {key.name for contents in found.values() for key in contents.all_writes}
    parser = _Parser(
        {*keys, *canvas.inputs, "user_input"},
        user_code,
        folder,
        RepeatedParts(),
        report,
    )
    for node, contents in found.items():
        parser.fill(node, contents)
    return found


def read_scripts(
    canvas: Canvas, user_code: UserCode, folder: str, report: Report
) -> dict[str, str]:
    """The servers' arguments that name a Python file beside the canvas, with their copies."""
    copies: dict[str, str] = {}
    for name, server in canvas.servers.items():
        for index, text in enumerate(server.args):
            path = posixpath.normpath(posixpath.join(folder, text))
            is_local = re.fullmatch(r"[\w.][\w./ -]*\.py", text) and user_code.exists(
                path
            )
            try:
                copies |= {text: user_code.add_script(path)} if is_local else {}
            except UnusableFile as fault:
                spot = Spot(("mcpServers", name, "args", index))
                report.append(
                    Diagnostic(Code.INVALID_REF, fault.args[0], spot, fault.args[1])
                )
    return copies


def output_keys(node: Node, wiring: Wiring) -> list[Mention]:
    """Every `outputKey` that is given for the node: its own, then its edges'."""
    keys = [
        Mention(edge.output_key, (*edge.path, "data", "outputKey"))
        for edge in wiring.outgoing(node)
        if edge.output_key
    ]
    if isinstance(node.config, KeyedConfig) and node.config.output_key:
        keys.insert(0, Mention(node.config.output_key, node.field("outputKey")))
    return keys


def _with_writes(node: Node, wiring: Wiring) -> NodeFields:
    config = node.config
    if not isinstance(config, KeyedConfig):
        return NodeFields(None, [])
    writes = output_keys(node, wiring)[:1]
    output_key = writes[0] if writes else None
    if isinstance(config, LlmConfig | CustomConfig):
        values = config.assignments if isinstance(config, CustomConfig) else None
        assigned = [Mention(k, node.field("set", k)) for k in values or ()]
        listed = [
            Mention(k, node.field("outputs", i)) for i, k in enumerate(config.outputs)
        ]
        if isinstance(config, CustomConfig) and config.route_key:
            listed.append(Mention(config.route_key, node.field("routeKey")))
        unique: dict[str, Mention] = {}
        for key in [*assigned, *listed, *writes]:
            unique.setdefault(key.name, key)
        writes = list(unique.values())
    if isinstance(config, RoleplayConfig | WorkforceConfig):
        is_roleplay = isinstance(config, RoleplayConfig)
        kind = "transcript" if is_roleplay else "subtasks"
        name = (
            getattr(config, f"{kind}_key")
            or f"{output_key.name if output_key else node.id}_{kind}"
        )
        record = Mention(name, node.field(f"{kind}Key"))
        return NodeFields(output_key, [*writes, record], record_key=record)
    return NodeFields(output_key, writes)
