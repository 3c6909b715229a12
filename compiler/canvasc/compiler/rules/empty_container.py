"""A container has no children, so it does nothing."""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import CONTAINERS
from ..diagnostics import Code, Diagnostic
from .rule import Rule, canvas, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for one in analysis.fields:
        # A workforce cannot run at all without them, which is MISSING_FIELD.
        if (
            one.type in CONTAINERS
            and one.type != "workforce"
            and not (one.children or analysis.topology.children(one))
        ):
            message = f"the {one.type} container {one.title} has no children"
            hint = "list them in `data.children`, or make it a `noop` until it has some"
            yield Diagnostic(
                Code.EMPTY_CONTAINER, message, one.location, hint, severity="warning"
            )


RULE = Rule(
    Code.EMPTY_CONTAINER,
    __doc__,
    example=canvas(node("later", "sequential")),
    fix=("sequential", "noop"),
    check=check,
    severity="warning",
)
