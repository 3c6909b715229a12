"""A container has no children, so it does nothing."""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import CONTAINERS
from ..diagnostics import Code, Diagnostic, Hint
from .rule import Rule, make_canvas, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.fields:
        # A workforce without children cannot run at all, which is MISSING_FIELD.
        if node.type not in CONTAINERS or node.type == "workforce":
            continue
        if not (node.children or analysis.topology.children(node)):
            message = f"the {node.type} container {node.title} has no children"
            hint = Hint(
                "list them in `data.children`, or make it a `noop` until it has some",
                in_forms="drag nodes into it",
            )
            yield Diagnostic(
                Code.EMPTY_CONTAINER, message, node.location, hint, severity="warning"
            )


RULE = Rule(
    Code.EMPTY_CONTAINER,
    __doc__,
    example=make_canvas(make_node("later", "sequential")),
    fix=("sequential", "noop"),
    check=check,
    severity="warning",
)
