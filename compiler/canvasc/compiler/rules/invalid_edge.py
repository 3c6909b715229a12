"""An edge starts or ends at something that is not a node.

Editors can leave such an edge behind when a node is deleted.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location, code_span
from .rule import Rule, canvas, edge, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for one in analysis.canvas.edges:
        for end, id_ in (("source", one.source), ("target", one.target)):
            if id_ not in analysis.topology.nodes:
                message = f"the {end} {code_span(id_)} of this edge is not a node"
                location, hint = Location((*one.path, end)), analysis.hint_for_id(id_)
                yield Diagnostic(Code.INVALID_EDGE, message, location, hint)


RULE = Rule(
    Code.INVALID_EDGE,
    __doc__,
    example=canvas(
        node("main", "sequential", "draft", "polish"),
        llm("draft", "Draft."),
        llm("polish", "Polish."),
        edges=[edge("draft", "polsh")],
    ),
    fix=("polsh", "polish"),
    check=check,
)
