"""Two nodes that can run at the same time write the same key.

Whichever finished last would win. Nodes that run one after the other, or on different
branches of a choice, may share a key.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Label, code_span
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if not analysis.flow:
        return
    graph = analysis.flow.graph
    for point in graph.points:
        if not point.thread.concurrent_writes:
            continue
        for key in point.written:
            racing_write = graph.first_definition(key, point.thread.concurrent_writes)
            if not (racing_write and racing_write.point):
                continue
            # Each pair is reported once, at the later of its two writes.
            if racing_write.point.number >= point.number:
                continue
            write = graph.first_definition(key, point.defines)
            first, second = racing_write.point.node, point.node
            assert write and first and second
            message = f"{first.title} and {second.title} both write {code_span(key)}"
            hint = "give each its own key, or run them one after the other"
            related: tuple[Label, ...] = (
                Label(racing_write.location, f"written by {first.title}"),
            )
            if first is second:
                message = f"the shared node {first.title} writes {code_span(key)} twice"
                hint, related = "use a copy of the node, with a key of its own", ()
            yield Diagnostic(
                Code.DUPLICATE_OUTPUT_KEY,
                f"{message} at the same time",
                write.location,
                hint,
                label=f"written by {second.title}",
                related=related,
            )


RULE = Rule(
    Code.DUPLICATE_OUTPUT_KEY,
    __doc__,
    example=make_canvas(
        make_node("both", "parallel", "pros", "cons"),
        make_llm("pros", "List pros.", outputKey="points"),
        make_llm("cons", "List cons.", outputKey="points"),
    ),
    fix=('cons.", "outputKey": "points', 'cons.", "outputKey": "objections'),
    check=check,
)
