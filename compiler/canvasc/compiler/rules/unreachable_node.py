"""A node comes after one that always exits, so it never runs."""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import regions_in
from ..diagnostics import Code, Diagnostic, Label
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if not (analysis.flow and analysis.flow.unreachable):
        return
    reachable = {point.node for point in analysis.flow.graph.points}
    for region, before in analysis.flow.unreachable:
        nodes = [inner.node for inner in regions_in(region) if inner.node]
        # An `end` after branches that all exit only closes the drawing.
        dead = [node for node in nodes if node not in reachable and node.type != "end"]
        if not dead or reachable.intersection(nodes):
            continue
        related: tuple[Label, ...] = ()
        if before.node:
            related = (Label(before.node.location, "no run goes on from here"),)
        yield Diagnostic(
            Code.UNREACHABLE_NODE,
            f"{dead[0].title} never runs",
            dead[0].location,
            "remove it, or give the exit before it a `when`",
            related=related,
            severity="warning",
        )


RULE = Rule(
    Code.UNREACHABLE_NODE,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "stop", "reply"),
        make_node("stop", "exit", scope="workflow"),
        make_llm("reply", "Be brief."),
    ),
    fix=('"scope": "workflow"', '"when": "user_input == \'bye\'"'),
    check=check,
    severity="warning",
)
