"""A `human` node, or a tool that asks for a person, is where the run cannot pause.

On ADK, a `map`'s elements, a subflow, a workforce and a node that is used as a tool
each run in a session of their own, which is lost when the run pauses. Ask before or
after it: a `map` can prepare all items for one question, and a `loop` can ask one in
each round. Nothing runs while the run waits for a person, so a `human` node cannot have
`retry`, `timeout` or `errorKey` either.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import Leaf, Region, catches_failures, isolated_leaves
from ..diagnostics import Code, Diagnostic, Label, Location
from .rule import Rule, make_canvas, make_node

_WHY = "it runs in a session of its own, which ADK cannot pause"


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    humans = [node for node in analysis.fields if node.spec.effect == "person"]
    for human in filter(catches_failures, humans):
        message = f"{human.title} waits for a person, and cannot time out or fail"
        hint = "remove its `retry`, `timeout` and `errorKey`"
        yield Diagnostic(Code.CANNOT_WAIT, message, Location(human.field()), hint)
    waiting = {human: Label(human.location, human.title) for human in humans}
    for model, (location, reason) in analysis.waiting_tools(is_certain=True).items():
        waiting[model] = Label(location, f"{reason}, and")
    if analysis.source.is_subflow:
        for location, subject in waiting.values():
            message = f"{subject} cannot wait inside a subflow: {_WHY}"
            hint = (
                "ask in the canvas that uses this one, and pass the answer as an input"
            )
            yield Diagnostic(Code.CANNOT_WAIT, message, location, hint)
    if not waiting:
        return
    for inner, title, owner in _nodes_in_own_session(analysis.regions):
        if inner in waiting:
            location, subject = waiting[inner]
            yield Diagnostic(
                Code.CANNOT_WAIT,
                f"{subject} cannot wait inside {title}: {_WHY}",
                location,
                "ask before or after it, or ask in a `loop`",
                related=(Label(owner.location, "it runs in here"),),
            )


def _nodes_in_own_session(regions: list[Region]) -> Iterator[tuple[Node, str, Node]]:
    """Yields each node in a separate session, with that session's title and owner."""
    scopes = dict(isolated_leaves(regions))
    for leaf, scope in scopes.items():
        yield leaf.node, scope.title, scope.owner
    for region in regions:
        if not isinstance(region, Leaf):
            continue
        for tool in region.agent_tools:
            if isinstance(tool, Leaf) and tool not in scopes:
                yield tool.node, f"the tool {tool.node.title}", tool.node


RULE = Rule(
    Code.CANNOT_WAIT,
    __doc__,
    example=make_canvas(
        make_node("each", "map", "ask", over="[1, 2]"),
        make_node("ask", "human", prompt="Go on?"),
    ),
    fix=(
        '"map", "data": {"children": ["ask"], "config": {"over": "[1, 2]"}}',
        '"loop", "data": {"children": ["ask"]}',
    ),
    check=check,
)
