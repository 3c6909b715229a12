"""A required field is missing.

A canvas needs `name`, `rootAgentId` and `nodes`; a node needs `id` and `type`; an edge
needs `source` and `target`. A `custom` node needs `function`, `agentClass` or `set`.
`null`, `""` and `[]` count as missing.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.configs import CustomConfig
from ..diagnostics import Code, Diagnostic
from .rule import Rule, canvas, llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.contents:
        config = node.config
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
