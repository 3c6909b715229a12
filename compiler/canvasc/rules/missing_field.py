"""A required field is missing.

A canvas needs `name`, `rootAgentId` and `nodes`; a node needs `id` and `type`; an edge
needs `source` and `target`. A `custom` node needs `function`, `agentClass` or `set`; a
`map` needs `over`, a `human` its `prompt`, and a `subflow` its `canvas` and that one's inputs.
`null`, `""` and `[]` count as missing.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.configs import CustomConfig
from ..diagnostics import Code, Diagnostic, Spot, code_span, listed
from .rule import Rule, canvas, llm

_NEEDED = {"map": "over", "subflow": "canvas", "human": "prompt"}


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.contents:
        config = node.config
        if (name := _NEEDED.get(node.type)) and not getattr(config, name):
            message = f"the {node.type} node {node.title} has no `{name}`"
            yield Diagnostic(
                Code.MISSING_FIELD,
                message,
                Spot(node.field(name)),
                f"give `{name}` a value",
            )
        if subflow := analysis.source.subflows.get(node):
            given = analysis.contents[node].expressions
            if missing := [key for key in subflow.required_inputs if key not in given]:
                message = f"{code_span(subflow.source.path)} needs {listed(missing)}"
                hint = f'give each in `inputs`, as in `"{missing[0]}": "an_expression"`'
                yield Diagnostic(
                    Code.MISSING_FIELD, message, Spot(node.field("inputs")), hint
                )
        if not (node.type == "custom" and isinstance(config, CustomConfig)):
            continue
        if not (config.function or config.agent_class or config.assignments):
            message = f"the custom node {node.title} has nothing to run"
            hint = "give it a `function`, an `agentClass` or `set`, or make it a `noop`"
            yield Diagnostic(Code.MISSING_FIELD, message, node.spot, hint)


RULE = Rule(
    Code.MISSING_FIELD,
    __doc__,
    example=canvas(llm("reply", "Be brief."), name=""),
    fix=('"name": ""', '"name": "Replier"'),
    check=check,
)
