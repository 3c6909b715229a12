"""A node reads a key that another node writes at the same time.

What it saw would depend on timing. This holds for optional reads too, and for a key
that already had a value before the two began.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..dataflow.read_status import ReadStatus
from ..diagnostics import Code, Diagnostic, Label, code_span
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for _, read, point, rival in analysis.findings(ReadStatus.CONCURRENT):
        assert point.node and rival and rival.point and rival.point.node
        reader, writer = point.node.title, rival.point.node.title
        yield Diagnostic(
            Code.PARALLEL_READ,
            f"{reader} reads {code_span(read.key)} while {writer} may be writing it",
            read.location,
            f"run {reader} after the `parallel` container, or in one sequence with {writer}",
            label="read here",
            related=(Label(rival.location, "written here, in a parallel branch"),),
        )


RULE = Rule(
    Code.PARALLEL_READ,
    __doc__,
    example=canvas(
        node("main", "parallel", "draft", "review"),
        llm("draft", "Draft.", outputKey="text"),
        llm("review", "Review {text}."),
    ),
    fix=("parallel", "sequential"),
    check=check,
)
