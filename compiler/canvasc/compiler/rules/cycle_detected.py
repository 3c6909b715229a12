"""Something contains itself, or plain edges lead back to an earlier node.

Such a workflow would never end. A cycle must pass through a `loop` edge or a branch. No
container, model's `subAgents`, `agent:` tool or subflow can lead back to itself.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import EdgeConflict
from ..cfg.topology import CYCLE_NODES_SHOWN
from ..diagnostics import Code, Diagnostic, Label, Location
from .rule import Rule, canvas, edge, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for nodes, closed_by in analysis.topology.cycles:
        titles = [one.title for one in [*nodes[-CYCLE_NODES_SHOWN:], nodes[0]]]
        start = [nodes[0].title, "..."] if nodes[CYCLE_NODES_SHOWN:] else []
        yield Diagnostic(
            Code.CYCLE_DETECTED,
            f"{nodes[0].title} contains itself: {' -> '.join(start + titles)}",
            Location(closed_by.path),
            "remove this one. To repeat nodes, put them in a `loop` container",
            label="closes the cycle",
            related=(Label(nodes[0].location, "the cycle starts here"),),
        )
    for one, clash in analysis.edge_conflicts.items():
        if clash is EdgeConflict.GOES_BACK:
            yield Diagnostic(
                Code.CYCLE_DETECTED,
                f"{one.title} goes back, against the order in which they run",
                one.location,
                "remove it, or to repeat the nodes give it the type `loop`",
                label="closes the cycle",
                related=analysis.listing_of(one.target),
            )


RULE = Rule(
    Code.CYCLE_DETECTED,
    __doc__,
    example=canvas(
        node("main", "sequential", "draft", "review"),
        llm("draft", "Draft."),
        llm("review", "Review."),
        edges=[edge("review", "draft")],
    ),
    fix=("sequential", "loop"),
    check=check,
)
