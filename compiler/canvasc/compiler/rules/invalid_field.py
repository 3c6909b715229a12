"""A field has an invalid value.

It may be of the wrong type, out of range, or in conflict with another field. A node
with `isActive: false` is an error and is not skipped, since skipping it would change
what the nodes after it read.
"""

import json
from collections.abc import Iterator

from ...shim.core.inputs import has_type, is_among
from ...shim.core.loose import as_case
from ..analysis import Analysis
from ..canvas.document import InputSpec
from ..canvas.model import Canvas, Node
from ..diagnostics import Code, Diagnostic, Hint, JsonPath, Location, code_span
from ..ir.schemas import Record, Schema
from ..limits import MAX_EXPRESSION_LENGTH
from ..nodes.containers import MapConfig
from ..nodes.control_flow import ConditionConfig
from ..nodes.custom import CustomConfig
from ..nodes.hub import HubConfig
from ..nodes.human import HumanConfig
from ..nodes.llm import LlmConfig
from .rule import Rule, make_canvas, make_llm, make_node

# A custom node has one field that says what it runs. These may accompany that field.
_ALLOWED_WITH = {
    "function": ["arguments"],
    "agentClass": ["args"],
    "adkNode": ["args", "nodeName", "routeKey", "questionKey", "context", "visible"],
}
_NOT_WITH_ARGUMENTS = {
    "reads": "the arguments say what is read",
    "outputs": "what the function returns fills `outputKey`",
}
_RESERVED_ARGS = ("name", "parent_agent")
_RETRIED_AT_ONCE = ("sequential", "parallel", "loop", "hub")


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for key, spec in analysis.canvas.inputs.items():
        yield from _check_input(key, spec)
    yield from _check_requirements(analysis.canvas)
    for node in analysis.fields:
        config = node.config
        if not config.is_active:
            hint = "remove the node from the canvas, or switch it on"
            yield _error(f"{node.title} is switched off", node.field("isActive"), hint)
        if isinstance(config, ConditionConfig) and config.reads and not config.router:
            yield _error("`reads` is for a `router`", node.field("reads"), "remove it")
        if isinstance(config, HumanConfig):
            yield from _check_choices(node, config)
        if isinstance(config, LlmConfig):
            yield from _check_defaults(node, config, analysis.fields[node].schema)
        if isinstance(config, MapConfig):
            yield from _check_carry(node, config)
        if config.retry_delay is not None and node.type in _RETRIED_AT_ONCE:
            message = (
                f"a `{node.type}` is tried again at once, so it has no `retryDelay`"
            )
            hint = "give the node that fails its own `retry` and `retryDelay`"
            yield _error(message, node.field("retryDelay"), hint)
        if isinstance(config, HubConfig):
            yield from _check_rounds(node, config)
        if node.type == "workforce":
            yield from _check_workers(node, analysis)
        if node.type == "custom" and isinstance(config, CustomConfig):
            yield from _check_custom(node, config)
            if config.assignments or config.assign:
                yield from _check_assigned_keys(node, analysis)


def _check_choices(human: Node, config: HumanConfig) -> Iterator[Diagnostic]:
    """Answers are matched loosely, so choices must differ after they are normalised."""
    seen: set[str] = set()
    for index, choice in enumerate(config.choices):
        if choice.strip() and as_case(choice) not in seen:
            seen.add(as_case(choice))
            continue
        message = f"the choice {code_span(choice)} is empty, or duplicates another"
        hint = "make each differ by more than case or punctuation"
        yield _error(message, human.field("choices", index), hint)


def _check_defaults(
    node: Node, config: LlmConfig, schema: Schema | None
) -> Iterator[Diagnostic]:
    if not config.output_defaults:
        if config.invalid_key:
            message = "`invalidKey` needs `outputDefaults`"
            hint = "add them, or use `errorKey` to catch any failure"
            yield _error(message, node.field("invalidKey"), hint)
        return
    if config.output_schema and not schema:
        # The schema's own fault has been reported.
        return
    known = schema.properties if isinstance(schema, Record) else {}
    for name in config.output_defaults:
        if name not in known:
            message = f"the `outputSchema` has no field {code_span(name)}"
            hint = "add it there, or remove this default"
            yield _error(message, node.field("outputDefaults", name), hint)


def _check_carry(node: Node, config: MapConfig) -> Iterator[Diagnostic]:
    is_given = "max_concurrency" in config.model_fields_set
    if config.carry and is_given and config.max_concurrency > 1:
        message = "a map with `carry` runs one element at a time"
        yield _error(message, node.field("maxConcurrency"), "remove it")


def _check_rounds(hub: Node, config: HubConfig) -> Iterator[Diagnostic]:
    if config.max_iterations and not config.rounds:
        message = "`maxIterations` has no effect on a hub"
        diagnostic = _error(message, hub.field("maxIterations"), "write `rounds`")
        yield diagnostic._replace(severity="warning")


def _check_assigned_keys(node: Node, analysis: Analysis) -> Iterator[Diagnostic]:
    fields = analysis.fields[node]
    for key in fields.writes:
        if key.name not in fields.assignments | fields.assigned_expressions:
            message = f"{node.title} does not set {code_span(key.name)}"
            yield _error(
                message, key.path, "the node writes only the keys that it sets"
            )


def _check_workers(workforce: Node, analysis: Analysis) -> Iterator[Diagnostic]:
    for worker, _ in analysis.topology.children(workforce):
        fields = analysis.fields[worker]
        if fields.error_key:
            message = f"a failure of the worker {worker.title} would count as a result"
            hint = "remove `errorKey`: the workforce retries a subtask that fails"
            yield _error(message, fields.error_key.path, hint)
        reads_subtask = any(read.key == "user_input" for read in fields.reads)
        if "input" in fields.templates and not reads_subtask:
            message = (
                f"the worker {worker.title} is shown its `input`, and not its subtask"
            )
            hint = "put `{user_input}` in it, which for a worker is the subtask"
            yield _error(message, worker.field("input"), hint)


def _check_input(key: str, spec: InputSpec) -> Iterator[Diagnostic]:
    path = ("inputs", key)
    if spec.required and spec.is_optional:
        message = "an input that has a default is not required"
        yield _error(message, (*path, "required"), "remove this, or the default")
    if spec.is_file:
        if spec.default not in (None, []):
            hint = Hint(
                'write `"required": false` to let it be left out',
                in_forms="turn `required` off to let it be left out",
            )
            yield _error("a file cannot have a default", (*path, "default"), hint)
        if spec.enum:
            yield _error("a file cannot have an `enum`", (*path, "enum"), "remove it")
        return
    for index, choice in enumerate(spec.enum):
        if not isinstance(choice, str | int | float):
            message = f"{_shown(choice)} is not text, a number or a boolean"
            hint = Hint(
                'remove it; with `"required": false` the input may be left out',
                in_forms="remove it; with `required` off, the input may be left out",
            )
            yield _error(message, (*path, "enum", index), hint)
        elif spec.type and not has_type(choice, spec.type):
            message = f"{_shown(choice)} is not of type {spec.type}"
            yield _error(message, (*path, "enum", index), "change it, or the type")
    if spec.default is None:
        return
    if spec.type and not has_type(spec.default, spec.type):
        message = f"the default {_shown(spec.default)} is not of type {spec.type}"
        yield _error(message, (*path, "default"), "change it, or the type")
    elif spec.enum and not is_among(spec.default, spec.enum):
        message = f"the default {_shown(spec.default)} is not in the `enum`"
        yield _error(message, (*path, "default"), "change it, or add it there")


def _shown(value: object) -> str:
    return code_span(json.dumps(value, ensure_ascii=False))


def _check_requirements(canvas: Canvas) -> Iterator[Diagnostic]:
    for index, line in enumerate(canvas.settings.requirements):
        if not _is_requirement(line.strip()):
            message = f"{code_span(line)} is not a requirement"
            hint = "write one package, such as `httpx` or `pandas>=2.2`"
            yield _error(message, ("requirements", index), hint)


def _is_requirement(line: str) -> bool:
    # This is imported here because it is slow to import, and few canvases need it.
    from packaging.requirements import InvalidRequirement, Requirement

    if len(line) > MAX_EXPRESSION_LENGTH:
        return False
    try:
        Requirement(line)
    except InvalidRequirement:
        return False
    return line.isprintable() and not line.endswith("\\")


def _check_custom(node: Node, config: CustomConfig) -> Iterator[Diagnostic]:
    given = {
        "function": config.function,
        "agentClass": config.agent_class,
        "adkNode": config.adk_node,
        "set": config.assignments,
        "assign": config.assign,
        "unset": config.unset,
        "arguments": config.arguments is not None,
        "args": config.args,
        "nodeName": config.node_name,
        "routeKey": config.route_key,
        "questionKey": config.question_key,
        "context": config.context != "conversation",
        "visible": config.visible,
    }
    kind, *others = [name for name, value in given.items() if value] or ["args"]
    for name in others:
        if name not in _ALLOWED_WITH.get(kind, ()):
            message = f"a custom node with `{kind}` cannot have `{name}` too"
            yield _error(message, node.field(name), "keep one, or use two nodes")
    if kind == "arguments":
        yield _error("`arguments` needs a `function`", node.field(kind), "name one")
    if config.arguments is not None:
        for name, hint in _NOT_WITH_ARGUMENTS.items():
            if getattr(config, name):
                message = f"a custom node with `arguments` cannot have `{name}` too"
                yield _error(message, node.field(name), f"remove it: {hint}")
    for name in _RESERVED_ARGS:
        if name in (config.args or ()):
            hint = "remove it: the canvas gives the agent its name and its parent"
            yield _error(f"`args` cannot set `{name}`", node.field("args", name), hint)


def _error(message: str, path: JsonPath, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_FIELD, message, Location(path), hint)


RULE = Rule(
    Code.INVALID_FIELD,
    __doc__,
    example=make_canvas(
        make_node("again", "loop", "polish", maxIterations=0),
        make_llm("polish", "Polish."),
    ),
    fix=('"maxIterations": 0', '"maxIterations": 2'),
    check=check,
)
