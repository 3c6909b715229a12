"""A node leaves a loop, but is not in one.

This is about the `exit_loop` tool and an `exit` with `scope: loop`. A shared node must
be in a loop in each of its places.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Spot
from ..structure.outline import Leaf, exit_scope
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for leaf in analysis.places:
        if isinstance(leaf, Leaf) and not leaf.in_loop and exit_scope(leaf) == "loop":
            spot = Spot(
                leaf.node.field("tools" if leaf.node.type == "llm" else "scope")
            )
            message = f"{leaf.node.title} has no loop to leave"
            hint = "put it in a `loop`, or use an `exit` node with `scope: workflow`"
            yield Diagnostic(Code.INVALID_EXIT, message, spot, hint)


RULE = Rule(
    Code.INVALID_EXIT,
    __doc__,
    example=canvas(
        node("main", "sequential", "polish"),
        llm("polish", "Polish, or call exit_loop.", tools=["exit_loop"]),
    ),
    fix=("sequential", "loop"),
    check=check,
)
