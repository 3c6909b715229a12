"""A `human` node is where the run cannot wait for it.

On ADK, a `map`'s elements, a subflow, a workforce and a node that is used as a tool each run in a
session of their own, which is gone when the run pauses. Ask before or after it: a `map`
can prepare all items for one question, and a `loop` can ask one in each round. Nothing runs
while a person thinks, so the node has no `retry`, `timeout` or `errorKey` either.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Label, Spot
from ..structure.outline import catches, sealed_leaves
from .rule import Rule, canvas, node

_WHY = "it runs in a session of its own, which ADK cannot pause"


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    humans = [one for one in analysis.contents if one.type == "human"]
    for human in filter(catches, humans):
        message = f"{human.title} waits for a person, and cannot time out or fail"
        hint = "remove its `retry`, `timeout` and `errorKey`"
        yield Diagnostic(Code.CANNOT_WAIT, message, Spot(human.field()), hint)
    for human in humans if analysis.source.is_subflow else ():
        message = f"{human.title} cannot wait inside a subflow: {_WHY}"
        hint = "ask in the canvas that uses this one, and pass the answer as an input"
        yield Diagnostic(Code.CANNOT_WAIT, message, human.spot, hint)
    for leaf, sealed in sealed_leaves(analysis.places if humans else ()):
        if leaf.node.type == "human":
            yield Diagnostic(
                Code.CANNOT_WAIT,
                f"{leaf.node.title} cannot wait inside {sealed.title}: {_WHY}",
                leaf.node.spot,
                "ask before or after it, or ask in a `loop`",
                others=(Label(sealed.owner.spot, "it runs in here"),),
            )


RULE = Rule(
    Code.CANNOT_WAIT,
    __doc__,
    example=canvas(
        node("each", "map", "ask", over="[1, 2]"), node("ask", "human", prompt="Go on?")
    ),
    fix=(
        '"map", "data": {"children": ["ask"], "config": {"over": "[1, 2]"}}',
        '"loop", "data": {"children": ["ask"]}',
    ),
    check=check,
)
