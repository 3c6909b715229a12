"""It is not clear which branch a choice takes, or the choice changes nothing.

A condition node has one form: `condition`, `switch`, `router`, or a `data.condition` on
its edges. Each case leads to one node, and at most one branch takes the rest. If every
branch leads to what would run next anyway, the node was probably meant to guard it.

The warning is for a branch that seems to leave its loop, and does not: a node that only
a branch leads to runs in that branch's place.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import REPEATING
from ..cfg.regions import Choice, Graph, Group, Leaf, exit_scope
from ..diagnostics import Code, Diagnostic
from .rule import Rule, canvas, edge, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    in_graphs = {
        c for p in analysis.regions if isinstance(p, Graph) for c in p.children
    }
    for place in analysis.regions:
        if isinstance(place, Group) and place.kind in REPEATING and place.children:
            yield from _stays_in_loop(place, analysis)
        if not isinstance(place, Choice) or place.children or place in in_graphs:
            continue
        drawn = [branch for branch, _ in place.arms if branch.target]
        is_reported = any(branch.edge in analysis.edge_conflicts for branch in drawn)
        if place.branching.form == "tests" and drawn and not is_reported:
            target = drawn[0].target
            assert target
            yield Diagnostic(
                Code.INVALID_BRANCH,
                f"{target.title} runs whatever {place.node.title} decides",
                drawn[0].location,
                "for it to run on this branch only, let nothing else lead to it",
                related=analysis.listing_of(target.id),
                node_id=place.node.id,
            )


def _stays_in_loop(loop: Group, analysis: Analysis) -> Iterator[Diagnostic]:
    """One branch is drawn back to the loop's start, so the other looks like the way out."""
    choice = loop.children[-1]
    if not (loop.node and isinstance(choice, Choice)):
        return
    first = analysis.topology.children(loop.node)[0].node
    if all(edge.target != first.id for edge in analysis.topology.outgoing(choice.node)):
        return
    for branch, body in choice.arms:
        is_open = isinstance(body, Leaf) and not analysis.topology.outgoing(body.node)
        if isinstance(body, Leaf) and is_open and branch.edge and not exit_scope(body):
            node = body.node
            if not (node.parent and node.parent.name == loop.node.id):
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
    example=canvas(
        node("long", "condition", condition="len(user_input) > 500"),
        llm("shorten", "Summarise."),
        edges=[edge("long", "shorten")],
    ),
    fix=('"target": "shorten"', '"target": "shorten", "sourceHandle": "true"'),
    check=check,
    severity="error or warning",
)
