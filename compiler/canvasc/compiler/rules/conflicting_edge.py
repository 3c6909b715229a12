"""An edge says something else than the nodes do.

An edge may restate the order of a container, but it cannot order the children of a
`parallel`, jump over or into the middle of other nodes, or go on from an `end`. Its
`outputKey` must agree with its source's.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import EdgeConflict
from ..dataflow.fields import output_keys
from ..diagnostics import Code, Diagnostic, Label, Location, code_span
from .rule import Rule, canvas, edge, llm, node

_CLASHES = {
    EdgeConflict.JOINS_PARALLEL: (
        "orders two nodes that run in parallel",
        "remove the edge, or put the two in a `sequential` container",
    ),
    EdgeConflict.JUMPS: (
        "jumps to a node whose place is already given",
        "if the target is part of a branch, take it out of its container's `children`",
    ),
    EdgeConflict.CLOSES_NO_CYCLE: (
        "is a loop edge, but does not go back",
        "point it at a node that leads to its source, or make it a plain edge",
    ),
    EdgeConflict.COUNTS_BRANCH: (
        "has `maxIterations`, but is a branch, which does not count its rounds",
        'give it `"type": "loop"` and a `data.condition`, or use the canvas\'s `maxVisits`',
    ),
    EdgeConflict.FOLLOWS_END: (
        "can never be followed, as its source always exits",
        "remove the edge, or start it at an earlier node",
    ),
}


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for one, clash in analysis.edge_conflicts.items():
        if clash in _CLASHES:
            what, hint = _CLASHES[clash]
            others = analysis.listing_of(one.target)
            message = f"{one.title} {what}"
            yield Diagnostic(
                Code.CONFLICTING_EDGE, message, one.location, hint, related=others
            )
    for source, contents in analysis.fields.items():
        if not ((first := contents.output_key) and analysis.topology.outgoing(source)):
            continue
        for key in output_keys(source, analysis.topology):
            if key.name != first.name:
                yield Diagnostic(
                    Code.CONFLICTING_EDGE,
                    f"{source.title} is given a second output key, {code_span(key.name)}",
                    Location(key.path),
                    "a node has one output key: make the two agree",
                    related=(
                        Label(
                            Location(first.path),
                            f"the first is {code_span(first.name)}",
                        ),
                    ),
                )


RULE = Rule(
    Code.CONFLICTING_EDGE,
    __doc__,
    example=canvas(
        node("main", "parallel", "draft", "polish"),
        llm("draft", "Draft."),
        llm("polish", "Polish."),
        edges=[edge("draft", "polish")],
    ),
    fix=("parallel", "sequential"),
    check=check,
)
