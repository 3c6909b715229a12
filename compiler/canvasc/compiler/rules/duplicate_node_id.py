"""Two nodes have the same id.

Children, edges and the root name nodes by id, so each must be unique. Labels need not
be. To share one node between two containers, list its id in both.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Label, code_span
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.canvas.nodes:
        if (first := analysis.topology.nodes[node.id]) is not node:
            yield Diagnostic(
                Code.DUPLICATE_NODE_ID,
                f"two nodes have the id {code_span(node.id)}",
                node.location,
                "give this one an id of its own",
                label="used again",
                related=(Label(first.location, "first used here"),),
            )


_DUPLICATE = ',\n  {"id": "reply", "type": "noop", "data": {}}'

RULE = Rule(
    Code.DUPLICATE_NODE_ID,
    __doc__,
    example=make_canvas(make_llm("reply", "Be brief."), make_node("reply", "noop")),
    fix=(_DUPLICATE, ""),
    check=check,
)
