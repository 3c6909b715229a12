"""Two nodes have the same id.

Children, edges and the root name nodes by id, so each must be unique. Labels need not
be. To run one node in two places, list its id in both.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Label, code_span
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for one in analysis.canvas.nodes:
        if (first := analysis.topology.nodes[one.id]) is not one:
            yield Diagnostic(
                Code.DUPLICATE_NODE_ID,
                f"two nodes have the id {code_span(one.id)}",
                one.location,
                "give this one an id of its own",
                label="used again",
                related=(Label(first.location, "first used here"),),
            )


_SPARE = ',\n  {"id": "reply", "type": "noop", "data": {}}'

RULE = Rule(
    Code.DUPLICATE_NODE_ID,
    __doc__,
    example=canvas(llm("reply", "Be brief."), node("reply", "noop")),
    fix=(_SPARE, ""),
    check=check,
)
