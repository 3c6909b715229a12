"""It is not clear which branch a condition node takes, or its choice changes nothing.

A condition node has one form: `condition`, `switch`, `router`, or a `data.condition` on
its edges. Each case leads to one node, and at most one branch is the default. If every
branch leads to what would run next anyway, the node was probably meant to guard it.

The warning is for a branch that seems to leave its loop, and does not: a node that only
a branch leads to runs as part of that branch, inside the loop.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import REPEATING
from ..cfg.regions import Choice, Graph, Group, Leaf, exit_scope
from ..diagnostics import Code, Diagnostic
from .rule import Rule, make_canvas, make_edge, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    graphs = [region for region in analysis.regions if isinstance(region, Graph)]
    in_graphs = {child for graph in graphs for child in graph.children}
    for region in analysis.regions:
        if isinstance(region, Group) and region.kind in REPEATING and region.children:
            yield from _check_apparent_loop_exit(region, analysis)
        if not isinstance(region, Choice) or region.children or region in in_graphs:
            continue
        drawn = [branch for branch, _ in region.arms if branch.target]
        is_reported = any(branch.edge in analysis.edge_conflicts for branch in drawn)
        if region.branching.form == "tests" and drawn and not is_reported:
            target = drawn[0].target
            assert target
            yield Diagnostic(
                Code.INVALID_BRANCH,
                f"{target.title} runs no matter what {region.node.title} decides",
                drawn[0].location,
                "for it to run on this branch only, remove every other edge to it, and take it out of its container's `children`",
                related=analysis.listing_of(target.id),
                node_id=region.node.id,
            )


def _check_apparent_loop_exit(loop: Group, analysis: Analysis) -> Iterator[Diagnostic]:
    """Warns if one branch goes back to the loop's start, and another only seems to exit."""
    choice = loop.children[-1]
    if not (loop.node and isinstance(choice, Choice)):
        return
    first = analysis.topology.children(loop.node)[0].node
    if all(edge.target != first.id for edge in analysis.topology.outgoing(choice.node)):
        return
    for branch, body in choice.arms:
        if not (isinstance(body, Leaf) and branch.edge):
            continue
        node = body.node
        if analysis.topology.outgoing(node) or exit_scope(body):
            continue
        if node.parent and node.parent.name == loop.node.id:
            continue
        yield Diagnostic(
            Code.INVALID_BRANCH,
            f"{node.title} runs inside {loop.node.title}, and the loop then goes on",
            branch.location,
            f"to leave the loop, draw an edge from {loop.node.title} to it too; "
            f"to stay, draw one from it to {first.title}",
            severity="warning",
        )


RULE = Rule(
    Code.INVALID_BRANCH,
    __doc__,
    example=make_canvas(
        make_node("long", "condition", condition="len(user_input) > 500"),
        make_llm("shorten", "Summarise."),
        edges=[make_edge("long", "shorten")],
    ),
    fix=('"target": "shorten"', '"target": "shorten", "sourceHandle": "true"'),
    check=check,
    severity="error or warning",
)
