"""The edges form a shape whose meaning is ambiguous.

Parallel paths cannot enter a cycle at different nodes, and one path cannot leave a
cycle while a parallel one repeats it. In a graph a container counts as one node, so an
edge cannot lead into the middle of it, or from the middle of it to a node that belongs
elsewhere.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import EdgeConflict
from ..diagnostics import Code, Diagnostic
from .rule import Rule, make_canvas, make_edge, make_llm, make_node

_MESSAGES = {
    EdgeConflict.ENTERS_CYCLE: (
        "jumps into a cycle that a parallel path enters at another node",
        "join the paths before the cycle, at its first node",
    ),
    EdgeConflict.LEAVES_ROUND: (
        "leaves a cycle while a parallel path in it may repeat it",
        "join the paths inside the cycle, and decide there whether to leave",
    ),
    EdgeConflict.CROSSES_CONTAINER: (
        "crosses the border of a container or of a branch",
        "draw it from or to the container itself, or take its nodes out of the container",
    ),
}


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for edge, conflict in analysis.edge_conflicts.items():
        if conflict in _MESSAGES:
            problem, hint = _MESSAGES[conflict]
            related = analysis.listing_of(edge.target)
            yield Diagnostic(
                Code.UNCLEAR_FLOW,
                f"{edge.title} {problem}",
                edge.location,
                hint,
                related=related,
            )


RULE = Rule(
    Code.UNCLEAR_FLOW,
    __doc__,
    example=make_canvas(
        make_node("start", "start"),
        make_llm("look", "Look it up."),
        make_llm("draft", "Draft."),
        make_llm("review", "Review."),
        edges=[
            make_edge("start", "draft"),
            make_edge("start", "look"),
            make_edge("look", "review"),
            make_edge("draft", "review"),
            make_edge("review", "draft", type="loop"),
        ],
    ),
    fix=('"look", "target": "review"', '"look", "target": "draft"'),
    check=check,
)
