"""An edge starts or ends at something that is not a node.

Editors can leave such an edge behind when a node is deleted.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location, code_span
from .rule import Rule, make_canvas, make_edge, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for edge in analysis.canvas.edges:
        for end, id_ in (("source", edge.source), ("target", edge.target)):
            if id_ not in analysis.topology.nodes:
                message = f"the {end} {code_span(id_)} of this edge is not a node"
                location, hint = Location((*edge.path, end)), analysis.hint_for_id(id_)
                yield Diagnostic(Code.INVALID_EDGE, message, location, hint)


RULE = Rule(
    Code.INVALID_EDGE,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "draft", "polish"),
        make_llm("draft", "Draft."),
        make_llm("polish", "Polish."),
        edges=[make_edge("draft", "polsh")],
    ),
    fix=("polsh", "polish"),
    check=check,
)
