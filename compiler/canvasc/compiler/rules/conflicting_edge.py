"""An edge contradicts the nodes that it connects.

An edge may restate the order of a container, but it cannot order the children of a
`parallel`, jump over or into the middle of other nodes, or start at an `end`. Its
`outputKey` must agree with its source's.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import EdgeConflict
from ..dataflow.fields import output_keys
from ..diagnostics import Code, Diagnostic, Hint, Label, Location, code_span
from .rule import Rule, make_canvas, make_edge, make_llm, make_node

_MESSAGES = {
    EdgeConflict.JOINS_PARALLEL: (
        "orders two nodes that run in parallel",
        "remove the edge, or put the two in a `sequential` container",
    ),
    EdgeConflict.JUMPS: (
        "jumps to a node whose position in the flow is already fixed",
        "if the target is part of a branch, take it out of its container's `children`",
    ),
    EdgeConflict.CLOSES_NO_CYCLE: (
        "is a loop edge, but does not go back",
        "point it at a node that leads to its source, or make it a plain edge",
    ),
    EdgeConflict.COUNTS_BRANCH: (
        "has `maxIterations`, but is a branch, which does not count its rounds",
        Hint(
            'give it `"type": "loop"` and a `data.condition`, or use the canvas\'s `maxVisits`',
            in_forms="make it a loop edge with a `data.condition`, or use the canvas's `maxVisits`",
        ),
    ),
    EdgeConflict.FOLLOWS_END: (
        "can never be followed, as its source always exits",
        "remove the edge, or start it at an earlier node",
    ),
}


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    yield from _check_order(analysis)
    yield from _check_output_keys(analysis)


def _check_order(analysis: Analysis) -> Iterator[Diagnostic]:
    for edge, conflict in analysis.edge_conflicts.items():
        if conflict in _MESSAGES:
            problem, hint = _MESSAGES[conflict]
            yield Diagnostic(
                Code.CONFLICTING_EDGE,
                f"{edge.title} {problem}",
                edge.location,
                hint,
                related=analysis.listing_of(edge.target),
            )


def _check_output_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    for source, fields in analysis.fields.items():
        first = fields.output_key
        if not (first and analysis.topology.outgoing(source)):
            continue
        for key in output_keys(source, analysis.topology):
            if key.name == first.name:
                continue
            label = Label(Location(first.path), f"the first is {code_span(first.name)}")
            yield Diagnostic(
                Code.CONFLICTING_EDGE,
                f"{source.title} is given a second output key, {code_span(key.name)}",
                Location(key.path),
                "a node has one output key: make the two agree",
                related=(label,),
            )


RULE = Rule(
    Code.CONFLICTING_EDGE,
    __doc__,
    example=make_canvas(
        make_node("main", "parallel", "draft", "polish"),
        make_llm("draft", "Draft."),
        make_llm("polish", "Polish."),
        edges=[make_edge("draft", "polish")],
    ),
    fix=("parallel", "sequential"),
    check=check,
)
