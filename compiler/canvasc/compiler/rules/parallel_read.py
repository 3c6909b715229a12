"""A node reads a key that another node writes at the same time.

This is a race: the value that it reads would depend on timing. That holds for optional
reads too, and for a key that already had a value before the two began.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..dataflow.read_status import ReadStatus
from ..diagnostics import Code, Diagnostic, Label, code_span
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for _, read, point, racing_write in analysis.findings(ReadStatus.CONCURRENT):
        assert (
            point.node
            and racing_write
            and racing_write.point
            and racing_write.point.node
        )
        reader, writer = point.node.title, racing_write.point.node.title
        yield Diagnostic(
            Code.PARALLEL_READ,
            f"{reader} reads {code_span(read.key)} while {writer} may be writing it",
            read.location,
            f"run {reader} after the parallel branches have joined, or in one sequence with {writer}",
            label="read here",
            related=(
                Label(racing_write.location, "written here, in a parallel branch"),
            ),
        )


RULE = Rule(
    Code.PARALLEL_READ,
    __doc__,
    example=make_canvas(
        make_node("main", "parallel", "draft", "review"),
        make_llm("draft", "Draft.", outputKey="text"),
        make_llm("review", "Review {text}."),
    ),
    fix=("parallel", "sequential"),
    check=check,
)
