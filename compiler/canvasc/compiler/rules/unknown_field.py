"""An object has a field that the format does not give it.

This is an error if the field is close to a real one or is in the wrong place, since the
setting would be lost. Otherwise it is a warning. What React Flow and other editors save
for their own use is ignored without a word.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location
from .rule import Rule, canvas, llm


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
    example=canvas(llm("reply", "Be brief.", outputKye="answer")),
    fix=("outputKye", "outputKey"),
    check=check,
    severity="error or warning",
)
