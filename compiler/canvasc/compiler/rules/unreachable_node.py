"""A node comes after one that always exits, so it never runs."""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import regions_in
from ..diagnostics import Code, Diagnostic, Label
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if not (analysis.flow and analysis.flow.unreachable):
        return
    runs = {point.node for point in analysis.flow.graph.points}
    for place, before in analysis.flow.unreachable:
        nodes = [p.node for p in regions_in(place) if p.node]
        # An `end` after branches that all end is only how the drawing is closed.
        dead = [one for one in nodes if one not in runs and one.type != "end"]
        blocker = before.node
        if dead and (not nodes[1:] or not runs.intersection(nodes)):
            yield Diagnostic(
                Code.UNREACHABLE_NODE,
                f"{dead[0].title} never runs",
                dead[0].location,
                "remove it, or give the exit before it a `when`",
                related=(Label(blocker.location, "no run goes on from here"),)
                if blocker
                else (),
                severity="warning",
            )


RULE = Rule(
    Code.UNREACHABLE_NODE,
    __doc__,
    example=canvas(
        node("main", "sequential", "stop", "reply"),
        node("stop", "exit", scope="workflow"),
        llm("reply", "Be brief."),
    ),
    fix=('"scope": "workflow"', '"when": "user_input == \'bye\'"'),
    check=check,
    severity="warning",
)
