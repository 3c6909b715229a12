"""The target `agents` is requested, and cannot express the canvas.

Free graphs, `map`, `subflow`, `human`, `roleplay`, `hub` and `workforce` nodes,
`retry`, `timeout`, `errorKey`, a tool that is more than one model, and a tool that
waits for a person need the target `workflow`. It is chosen automatically if no target
is named.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if analysis.wanted_target != "agents":
        return
    for location, reason in analysis.needs_workflow:
        message = f"the target `agents` cannot express this canvas: {reason}"
        yield Diagnostic(
            Code.WRONG_TARGET, message, location, "use the target `workflow`"
        )


RULE = Rule(
    Code.WRONG_TARGET,
    __doc__,
    example=make_canvas(make_llm("reply", "Be brief.", retry=2), target="agents"),
    fix=('"agents"', '"workflow"'),
    check=check,
)
