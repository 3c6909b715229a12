"""Which children of a loop only judge its work, so that their replies are not output."""

from ..analysis import Analysis
from ..canvas.model import Node
from ..structure.outline import Break, Choice, Group, Leaf, Place, places_in
from ..syntax.conditions import Condition


def judges_of(loop: Group, analysis: Analysis) -> list[int]:
    """The positions of the children that write a key which decides when to stop."""
    assert loop.node
    tests = list(analysis.contents[loop.node].conditions.values())
    for child in loop.children:
        tests += _exit_tests(child, analysis)
    tested = {read.key for test in tests for read in test.reads}
    speakers = {
        index: nodes
        for index, child in enumerate(loop.children if tested else ())
        if (nodes := _speakers(child, analysis))
    }
    judges = [
        index
        for index, nodes in speakers.items()
        if any(key.name in tested for n in nodes for key in analysis.contents[n].writes)
    ]
    # Something has to be the output: if all are tested, the last one is the judge.
    return judges if len(judges) < len(speakers) else judges[1:][-1:]


def _exit_tests(place: Place, analysis: Analysis) -> list[Condition]:
    """The conditions of an `exit`, or of a choice with a branch that is one."""
    if isinstance(place, Leaf):
        return list(analysis.contents[place.node].conditions.values())
    if isinstance(place, Choice) and any(map(_is_exit, place.children)):
        tests = [place.branching.subject, *(branch.test for branch, _ in place.arms)]
        return [test for test in tests if test]
    return []


def _is_exit(place: Place) -> bool:
    return isinstance(place, Break) or (
        isinstance(place, Leaf) and place.node.type in ("exit", "end")
    )


def _speakers(place: Place, analysis: Analysis) -> list[Node]:
    leaves = (inner.node for inner in places_in(place) if isinstance(inner, Leaf))
    return [
        node for node in leaves if node.type == "llm" or analysis.contents[node].ref
    ]
