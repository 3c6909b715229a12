"""`rootAgentId` does not name a node.

The root is where each turn starts. It is given by id, not by label.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location, code_span
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    root_id = analysis.canvas.settings.root_agent_id
    if root_id and root_id not in analysis.topology.nodes:
        message = f"the root {code_span(root_id)} is not a node of this canvas"
        hint = analysis.hint_for_id(root_id)
        yield Diagnostic(Code.MISSING_ROOT, message, Location(("rootAgentId",)), hint)


RULE = Rule(
    Code.MISSING_ROOT,
    __doc__,
    example=make_canvas(make_llm("reply", "Be brief."), rootAgentId="replay"),
    fix=("replay", "reply"),
    check=check,
)
