"""A `human` node, or a tool that asks for a person, is where the run cannot wait.

On ADK, a `map`'s elements, a subflow, a workforce and a node that is used as a tool each run in a
session of their own, which is gone when the run pauses. Ask before or after it: a `map`
can prepare all items for one question, and a `loop` can ask one in each round. Nothing runs
while a person thinks, so a `human` node has no `retry`, `timeout` or `errorKey` either.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import Leaf, Region, catches_failures, isolated_leaves
from ..diagnostics import Code, Diagnostic, Label, Location
from .rule import Rule, canvas, node

_WHY = "it runs in a session of its own, which ADK cannot pause"


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    humans = [one for one in analysis.fields if one.spec.effect == "person"]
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
    for inner, title, owner in _kept_apart(analysis.regions if waiting else []):
        if inner in waiting:
            location, subject = waiting[inner]
            yield Diagnostic(
                Code.CANNOT_WAIT,
                f"{subject} cannot wait inside {title}: {_WHY}",
                location,
                "ask before or after it, or ask in a `loop`",
                related=(Label(owner.location, "it runs in here"),),
            )


def _kept_apart(places: list[Region]) -> Iterator[tuple[Node, str, Node]]:
    """Each node that runs in a session of its own, with the title and the node of that."""
    sealed = dict(isolated_leaves(places))
    for leaf, around in sealed.items():
        yield leaf.node, around.title, around.owner
    for place in places:
        for helper in place.agent_tools if isinstance(place, Leaf) else ():
            if isinstance(helper, Leaf) and helper not in sealed:
                yield helper.node, f"the tool {helper.node.title}", helper.node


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
