"""Two nodes that can run at the same time write the same key.

Whichever finished last would win. Nodes that run one after the other, or on different
branches of a choice, may share a key.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Label, code_span
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if not analysis.flow:
        return
    graph = analysis.flow.graph
    for point in graph.points:
        for key in point.written if point.thread.concurrent_writes else ():
            rival = graph.first_definition(key, point.thread.concurrent_writes)
            if not (rival and rival.point and rival.point.number < point.number):
                continue
            own = graph.first_definition(key, point.defines)
            first, second = rival.point.node, point.node
            assert own and first and second
            message = f"{first.title} and {second.title} both write {code_span(key)}"
            hint = "give each its own key, or run them one after the other"
            others: tuple[Label, ...] = (
                Label(rival.location, f"written by {first.title}"),
            )
            if first is second:
                message = f"{first.title} writes {code_span(key)} from two places"
                hint, others = "use a copy of the node, with a key of its own", ()
            yield Diagnostic(
                Code.DUPLICATE_OUTPUT_KEY,
                f"{message} at the same time",
                own.location,
                hint,
                label=f"written by {second.title}",
                related=others,
            )


RULE = Rule(
    Code.DUPLICATE_OUTPUT_KEY,
    __doc__,
    example=canvas(
        node("both", "parallel", "pros", "cons"),
        llm("pros", "List pros.", outputKey="points"),
        llm("cons", "List cons.", outputKey="points"),
    ),
    fix=('cons.", "outputKey": "points', 'cons.", "outputKey": "objections'),
    check=check,
)
