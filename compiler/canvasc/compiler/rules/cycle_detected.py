"""Something contains itself, or plain edges lead back to an earlier node.

Such a workflow would never end. A cycle must pass through a `loop` edge or a branch. No
container, model's `subAgents`, `agent:` tool or subflow can lead back to itself.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import EdgeConflict
from ..cfg.topology import CYCLE_NODES_SHOWN
from ..diagnostics import Code, Diagnostic, Label, Location
from .rule import Rule, make_canvas, make_edge, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for nodes, closed_by in analysis.topology.cycles:
        titles = [node.title for node in [*nodes[-CYCLE_NODES_SHOWN:], nodes[0]]]
        if len(nodes) > CYCLE_NODES_SHOWN:
            titles = [nodes[0].title, "...", *titles]
        yield Diagnostic(
            Code.CYCLE_DETECTED,
            f"{nodes[0].title} contains itself: {' -> '.join(titles)}",
            Location(closed_by.path),
            "remove this one. To repeat nodes, put them in a `loop` container",
            label="closes the cycle",
            related=(Label(nodes[0].location, "the cycle starts here"),),
        )
    for edge, conflict in analysis.edge_conflicts.items():
        if conflict is EdgeConflict.GOES_BACK:
            yield Diagnostic(
                Code.CYCLE_DETECTED,
                f"{edge.title} goes back, against the order in which they run",
                edge.location,
                "remove it, or to repeat the nodes give it the type `loop`",
                label="closes the cycle",
                related=analysis.listing_of(edge.target),
            )


RULE = Rule(
    Code.CYCLE_DETECTED,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "draft", "review"),
        make_llm("draft", "Draft."),
        make_llm("review", "Review."),
        edges=[make_edge("review", "draft")],
    ),
    fix=("sequential", "loop"),
    check=check,
)
