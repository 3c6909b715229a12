"""A required field is missing.

A canvas needs `name`, `rootAgentId` and `nodes`; a node needs `id` and `type`; an edge
needs `source` and `target`. A `custom` node needs `function`, `agentClass`, `adkNode`,
`set`, `assign` or `unset`; a `map` needs `over`, a `human` its `prompt`, and a `subflow` its `canvas` and
that canvas's inputs. A `roleplay` needs both roles, a `workforce` a worker, a
`broadcast` its `message`, and a `membership` node `add` or `remove`. `null`, `""` and
`[]` count as missing.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Hint, Location, code_span, listed
from ..nodes.custom import CUSTOM
from ..nodes.field_types import Mark
from ..nodes.hub import MembershipConfig
from ..nodes.spec import fields_of
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.fields:
        config = node.config
        for name, field in fields_of(type(config)).items():
            if Mark.REQUIRED in field.marks and not getattr(config, field.attribute):
                message = f"the {node.type} node {node.title} has no `{name}`"
                hint = f"give `{name}` a value"
                yield _error(message, Location(node.field(name)), hint)
        if isinstance(config, MembershipConfig) and not (config.add or config.remove):
            message = f"the membership node {node.title} names no participant"
            yield _error(message, node.location, "give it `add` or `remove`")
        if node.type == "workforce" and not (
            node.children or analysis.topology.children(node)
        ):
            message = f"the workforce {node.title} has no workers"
            yield Diagnostic(
                Code.MISSING_FIELD,
                message,
                node.location,
                Hint("list them in `data.children`", in_forms="drag nodes into it"),
            )
        if subflow := analysis.source.subflows.get(node):
            given = analysis.fields[node].parsed.get("inputs", {})
            if missing := [key for key in subflow.required_inputs if key not in given]:
                message = f"{code_span(subflow.source.path)} needs {listed(missing)}"
                hint = f'give each in `inputs`, as in `"{missing[0]}": "an_expression"`'
                yield _error(message, Location(node.field("inputs")), hint)
        # A custom node that has something to run follows the spec of that form.
        if node.spec is CUSTOM:
            message = f"the custom node {node.title} has nothing to run"
            hint = "give it a `function`, an `agentClass`, `set` or `assign`, or make it a `noop`"
            yield _error(message, node.location, hint)


def _error(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(Code.MISSING_FIELD, message, location, hint)


RULE = Rule(
    Code.MISSING_FIELD,
    __doc__,
    example=make_canvas(make_llm("reply", "Be brief."), name=""),
    fix=('"name": ""', '"name": "Replier"'),
    check=check,
)
