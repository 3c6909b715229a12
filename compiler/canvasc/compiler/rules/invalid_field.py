"""A field has a value that it cannot have.

It may be of the wrong type, out of range, or at odds with another field. A node with
`isActive: false` is refused rather than skipped, since skipping it would change what
the nodes after it read.
"""

import json
from collections.abc import Iterator

from ...shim.core.inputs import has_type
from ...shim.core.loose import as_case
from ..analysis import Analysis
from ..canvas.model import Canvas, Node
from ..diagnostics import Code, Diagnostic, JsonPath, Location, code_span
from ..limits import MAX_EXPRESSION_LENGTH
from ..nodes.control_flow import ConditionConfig
from ..nodes.custom import CustomConfig
from ..nodes.hub import HubConfig
from ..nodes.human import HumanConfig
from .rule import Rule, canvas, llm, node

_GOES_WITH = {"agentClass": ["args"], "adkNode": ["args", "nodeName", "routeKey"]}
_AGENT_FIELDS = ("name", "parent_agent")


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    yield from _defaults(analysis.canvas)
    yield from _requirements(analysis.canvas)
    for one, contents in analysis.fields.items():
        config = one.config
        if not config.is_active:
            hint = "remove the node from the canvas, or switch it on"
            yield _fault(f"{one.title} is switched off", one.field("isActive"), hint)
        if isinstance(config, ConditionConfig) and config.reads and not config.router:
            message = "`reads` is for a `router`"
            yield _fault(message, one.field("reads"), "remove it")
        if isinstance(config, HumanConfig):
            seen: dict[str, int] = {}
            for index, choice in enumerate(config.choices):
                if (
                    not choice.strip()
                    or seen.setdefault(as_case(choice), index) < index
                ):
                    message = f"no answer could be told to mean the choice {code_span(choice)}"
                    yield _fault(
                        message,
                        one.field("choices", index),
                        "make each differ by more than case or punctuation",
                    )
        if (
            isinstance(config, HubConfig)
            and config.max_iterations
            and not config.rounds
        ):
            message = "`maxIterations` has no effect on a hub"
            yield _fault(
                message, one.field("maxIterations"), "write `rounds`"
            )._replace(severity="warning")
        if one.type == "workforce":
            yield from _workers(one, analysis)
        if one.type == "custom" and isinstance(config, CustomConfig):
            yield from _custom(one, config)
            for key in contents.writes if config.assignments else ():
                if key.name not in contents.assignments:
                    message = f"{one.title} does not set {code_span(key.name)}"
                    yield _fault(message, key.path, "a `set` node writes only its keys")


def _workers(workforce: Node, analysis: Analysis) -> Iterator[Diagnostic]:
    for worker, _ in analysis.topology.children(workforce):
        contents = analysis.fields[worker]
        if key := contents.error_key:
            message = (
                f"the failure of the worker {worker.title} would pass for a result"
            )
            yield _fault(
                message, key.path, "remove `errorKey`: the workforce tries again"
            )
        if "input" in contents.templates and all(
            read.key != "user_input" for read in contents.reads
        ):
            message = (
                f"the worker {worker.title} is shown its `input`, and not its subtask"
            )
            hint = "put `{user_input}` in it, which for a worker is the subtask"
            yield _fault(message, worker.field("input"), hint)


def _defaults(canvas: Canvas) -> Iterator[Diagnostic]:
    for key, spec in canvas.inputs.items():
        if (
            spec.type
            and spec.default is not None
            and not has_type(spec.default, spec.type)
        ):
            shown = code_span(json.dumps(spec.default, ensure_ascii=False))
            message = f"the default {shown} is not of type {spec.type}"
            yield _fault(message, ("inputs", key, "default"), "change it, or the type")


def _requirements(canvas: Canvas) -> Iterator[Diagnostic]:
    for index, line in enumerate(canvas.settings.requirements):
        if not _is_requirement(line.strip()):
            message = f"{code_span(line)} is not a requirement"
            hint = "write one package, such as `httpx` or `pandas>=2.2`"
            yield _fault(message, ("requirements", index), hint)


def _is_requirement(line: str) -> bool:
    # Imported here because it is slow to import, and few canvases need it.
    from packaging.requirements import InvalidRequirement, Requirement

    if len(line) > MAX_EXPRESSION_LENGTH:
        return False
    try:
        Requirement(line)
    except InvalidRequirement:
        return False
    return line.isprintable() and not line.endswith("\\")


def _custom(one: Node, config: CustomConfig) -> Iterator[Diagnostic]:
    given = {
        "function": config.function,
        "agentClass": config.agent_class,
        "adkNode": config.adk_node,
        "set": config.assignments,
        "args": config.args,
        "nodeName": config.node_name,
        "routeKey": config.route_key,
    }
    kind, *others = [name for name, value in given.items() if value] or ["args"]
    for name in others:
        if name not in _GOES_WITH.get(kind, ()):
            message = f"a custom node with `{kind}` cannot have `{name}` too"
            yield _fault(message, one.field(name), "keep one, or use two nodes")
    for name in _AGENT_FIELDS:
        if name in (config.args or ()):
            hint = "remove it: the canvas gives the agent its name and its place"
            yield _fault(f"`args` cannot set `{name}`", one.field("args", name), hint)


def _fault(message: str, path: JsonPath, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_FIELD, message, Location(path), hint)


RULE = Rule(
    Code.INVALID_FIELD,
    __doc__,
    example=canvas(
        node("again", "loop", "polish", maxIterations=0), llm("polish", "Polish.")
    ),
    fix=('"maxIterations": 0', '"maxIterations": 2'),
    check=check,
)
