"""It is not clear which branch a choice takes, or the choice changes nothing.

A condition node has one form: `condition`, `switch`, `router`, or a `data.condition` on
its edges. Each case leads to one node, and at most one branch takes the rest. If every
branch leads to what would run next anyway, the node was probably meant to guard it.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic
from ..structure.outline import Choice
from .rule import Rule, canvas, edge, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for place in analysis.places:
        if not isinstance(place, Choice) or place.children:
            continue
        drawn = [branch for branch, _ in place.arms if branch.target]
        is_reported = any(branch.edge in analysis.clashes for branch in drawn)
        if place.branching.form == "tests" and drawn and not is_reported:
            target = drawn[0].target
            assert target
            yield Diagnostic(
                Code.INVALID_BRANCH,
                f"{target.title} runs whatever {place.node.title} decides",
                drawn[0].spot,
                "for it to run on this branch only, let nothing else lead to it",
                others=analysis.listing_of(target.id),
                node_id=place.node.id,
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
)
