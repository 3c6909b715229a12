"""A key is read on a path on which nothing has written it.

The path may take another branch, be a loop's first round, leave by an exit, or skip a
`while` loop; the message shows it. A key that every branch writes is fine. To allow a
key to be unset, write `{key?}` in a template and `state.get('key')` in a condition, or
test `'key' in state` first.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..dataflow.read_status import ReadStatus, path_without
from ..diagnostics import Code, Diagnostic, Label, code_span
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for _, read, point, write in analysis.findings(ReadStatus.MAYBE_UNSET):
        assert analysis.flow and write
        path = path_without(read.needed, point, analysis.flow.graph)
        if read.key in analysis.canvas.settings.persist:
            path += ", in the first turn"
        yield Diagnostic(
            Code.MAYBE_UNSET_KEY,
            f"{code_span(read.key)} is not set on the path {path}",
            read.location,
            f"write it on that path too, or read it as {code_span(read.as_optional)}",
            label="read here",
            related=(Label(write.location, "written here, but not on that path"),),
        )
    for _, read, _, write in analysis.findings(ReadStatus.MAYBE_NO_FIELD):
        assert write
        field = code_span(".".join(filter(None, read.fields)))
        yield Diagnostic(
            Code.MAYBE_UNSET_KEY,
            f"{code_span(read.key)} has {field} on some paths only",
            read.location,
            "give every node that writes the key this field in its `outputSchema`",
            label="read here",
            related=(Label(write.location, "written here without it"),),
        )


RULE = Rule(
    Code.MAYBE_UNSET_KEY,
    __doc__,
    example=make_canvas(
        make_node("again", "loop", "draft", "review"),
        make_llm("draft", "Draft. Feedback: {notes}"),
        make_llm("review", "Review.", outputKey="notes"),
    ),
    fix=("{notes}", "{notes?}"),
    check=check,
)
