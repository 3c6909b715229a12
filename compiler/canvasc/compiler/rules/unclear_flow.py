"""Edges draw a shape that has no one clear meaning.

Parallel paths cannot enter a cycle at different nodes, and one path cannot leave a cycle
while another beside it goes round. To a graph a container is one node, so an edge cannot
lead into the middle of one, nor out of the middle to a node that has its place elsewhere.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import EdgeConflict
from ..diagnostics import Code, Diagnostic
from .rule import Rule, canvas, edge, llm, node

_SHAPES = {
    EdgeConflict.ENTERS_CYCLE: (
        "jumps into a cycle that a parallel path enters at another node",
        "let the paths meet before the cycle, at its first node",
    ),
    EdgeConflict.LEAVES_ROUND: (
        "leaves a cycle while a parallel path in it may go round again",
        "let the paths meet inside the cycle, and decide there whether to leave",
    ),
    EdgeConflict.CROSSES_CONTAINER: (
        "crosses the border of a container or of a branch",
        "draw it from or to the container itself, or take its nodes out of the container",
    ),
}


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for one, clash in analysis.edge_conflicts.items():
        if clash in _SHAPES:
            what, hint = _SHAPES[clash]
            others = analysis.listing_of(one.target)
            yield Diagnostic(
                Code.UNCLEAR_FLOW,
                f"{one.title} {what}",
                one.location,
                hint,
                related=others,
            )


RULE = Rule(
    Code.UNCLEAR_FLOW,
    __doc__,
    example=canvas(
        node("start", "start"),
        llm("look", "Look it up."),
        llm("draft", "Draft."),
        llm("review", "Review."),
        edges=[
            edge("start", "draft"),
            edge("start", "look"),
            edge("look", "review"),
            edge("draft", "review"),
            edge("review", "draft", type="loop"),
        ],
    ),
    fix=('"look", "target": "review"', '"look", "target": "draft"'),
    check=check,
)
