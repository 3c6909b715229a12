"""What each node's fields say, parsed once however many places it runs in."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .canvas.configs import (
    ConditionConfig,
    CustomConfig,
    ExitConfig,
    LlmConfig,
    LoopConfig,
)
from .canvas.model import Canvas, Mention, Node
from .diagnostics import Code, Diagnostic, JsonPath, Report, Spot
from .ir.schemas import Schema
from .structure.wiring import Wiring
from .syntax.conditions import Condition, parse_condition
from .syntax.output_schemas import parse_schema
from .syntax.reads import Read
from .syntax.refs import Ref, parse_ref
from .syntax.templates import Template, parse_template
from .user_code.modules import Module, UnusableFile, UserCode
from .user_code.symbols import check_symbol, may_return_end


@dataclass(slots=True)
class Contents:
    # The node's own, or else the one on its edges.
    output_key: Mention | None
    writes: list[Mention]
    error_key: Mention | None = None
    reads: list[Read] = field(default_factory=list)
    instruction: Template | None = None
    message: Template | None = None
    schema: Schema | None = None
    # `set`, with a Template for each string.
    assignments: dict[str, Any] = field(default_factory=dict)
    # The keys that each of those reads.
    sources: dict[str, list[Read]] = field(default_factory=dict)
    # By field: `while`, `until` or `when`.
    conditions: dict[str, Condition] = field(default_factory=dict)
    ref: Ref | None = None
    # Whether its router may end the workflow.
    may_end: bool = False

    @property
    def all_writes(self) -> list[Mention]:
        return [*self.writes, self.error_key] if self.error_key else self.writes


class _Parser(NamedTuple):
    keys: set[str]
    user_code: UserCode
    report: Report

    def fill(self, node: Node, contents: Contents) -> None:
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
                module = self._load(node, "router", config.router, contents)
                if module and contents.ref:
                    contents.may_end = may_return_end(module, contents.ref)
                else:
                    contents.may_end = bool(contents.ref)
            case CustomConfig() if node.type == "custom":
                self._custom(node, config, contents)

    def _model_call(self, node: Node, config: LlmConfig, contents: Contents) -> None:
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
            contents.schema = parse_schema(config.output_schema, at, self.report)

    def _custom(self, node: Node, config: CustomConfig, contents: Contents) -> None:
        contents.reads = self._declared_reads(node, config.reads)
        if config.function:
            self._load(node, "function", config.function, contents)
        elif config.agent_class:
            self._load(node, "agentClass", config.agent_class, contents)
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
        self, node: Node, name: str, text: str, contents: Contents
    ) -> Module | None:
        """Sets `contents.ref`, and gives its file if it names one that can be used."""
        contents.ref = ref = parse_ref(text, node.field(name), self.report)
        if not (ref and ref.is_file):
            return None
        role: Literal["class", "function"] = (
            "class" if name == "agentClass" else "function"
        )
        try:
            module = self.user_code.load(ref.source)
            check_symbol(module, ref, role)
        except UnusableFile as fault:
            message, hint = fault.args
            self.report.append(
                Diagnostic(Code.INVALID_REF, message, Spot(ref.path), hint)
            )
            contents.ref = None
            return None
        return module


def read_contents(
    canvas: Canvas, wiring: Wiring, user_code: UserCode, report: Report
) -> dict[Node, Contents]:
    found = {node: _with_writes(node, wiring) for node in wiring.nodes.values()}
    for node, contents in found.items():
        if node.config.error_key:
            contents.error_key = Mention(node.config.error_key, node.field("errorKey"))
    keys = {key.name for contents in found.values() for key in contents.all_writes}
    parser = _Parser({*keys, *canvas.inputs, "user_input"}, user_code, report)
    for node, contents in found.items():
        parser.fill(node, contents)
    return found


def output_keys(node: Node, wiring: Wiring) -> list[Mention]:
    """Every `outputKey` that is given for the node: its own, then its edges'."""
    keys = [
        Mention(edge.output_key, (*edge.path, "data", "outputKey"))
        for edge in wiring.outgoing(node)
        if edge.output_key
    ]
    if isinstance(node.config, LlmConfig | CustomConfig) and node.config.output_key:
        keys.insert(0, Mention(node.config.output_key, node.field("outputKey")))
    return keys


def _with_writes(node: Node, wiring: Wiring) -> Contents:
    config = node.config
    if not isinstance(config, LlmConfig | CustomConfig):
        return Contents(None, [])
    writes = output_keys(node, wiring)[:1]
    output_key = writes[0] if writes else None
    if isinstance(config, CustomConfig):
        assigned = [Mention(k, node.field("set", k)) for k in config.assignments or ()]
        listed = [
            Mention(k, node.field("outputs", i)) for i, k in enumerate(config.outputs)
        ]
        unique: dict[str, Mention] = {}
        for key in [*assigned, *listed, *writes]:
            unique.setdefault(key.name, key)
        writes = list(unique.values())
    return Contents(output_key, writes)
