"""An object has a field that is not part of the format.

This is an error if the field looks like a typo of a real one, or is nested at the wrong
level, since the setting would be lost. Otherwise it is a warning. The fields that React
Flow and other editors save for their own use are ignored silently.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for edge in analysis.topology.edges:
        source = analysis.topology.nodes[edge.source]
        if edge.output_key and not source.spec.has_output_key:
            message = (
                f"`outputKey` has no effect on an edge from a `{source.type}` node"
            )
            location = Location((*edge.path, "data", "outputKey"), on_name=True)
            hint = "remove it: such a node has no output to store"
            yield Diagnostic(
                Code.UNKNOWN_FIELD, message, location, hint, severity="warning"
            )


RULE = Rule(
    Code.UNKNOWN_FIELD,
    __doc__,
    example=make_canvas(make_llm("reply", "Be brief.", outputKye="answer")),
    fix=("outputKye", "outputKey"),
    check=check,
    severity="error or warning",
)
