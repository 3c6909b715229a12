"""Which children of a loop only judge its work, so that their replies are not output."""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import REPEATING, Node
from ..cfg.regions import Break, Choice, Group, IsolatedScope, Leaf, Region, regions_in
from ..syntax.conditions import Condition


def judges_of(loop: Group, analysis: Analysis) -> list[int]:
    """The positions of the children that write a key which decides when to stop."""
    assert loop.node
    tests = list(analysis.fields[loop.node].conditions.values())
    for child in loop.children:
        for place in _in_this_loop(child):
            tests += _exit_tests(place, analysis)
    return judges_among(loop.children, tests, analysis)


def judges_among(
    children: list[Region], tests: list[Condition], analysis: Analysis
) -> list[int]:
    tested = {read.key for test in tests for read in test.reads}
    speakers = {
        index: nodes
        for index, child in enumerate(children if tested else ())
        if (nodes := _speakers(child, analysis))
    }
    judges = [
        index
        for index, nodes in speakers.items()
        if any(key.name in tested for n in nodes for key in analysis.fields[n].writes)
    ]
    # Something has to be the output: if all are tested, it is the first one's.
    return judges if len(judges) < len(speakers) else judges[1:]


def _exit_tests(place: Region, analysis: Analysis) -> Iterator[Condition]:
    """The conditions of each `exit` in here, and of each choice that leads to one."""
    if isinstance(place, Leaf):
        yield from analysis.fields[place.node].conditions.values()
    elif isinstance(place, Choice) and leaves_loop(place):
        yield from filter(
            None, [place.branching.subject, *(b.test for b, _ in place.arms)]
        )


def leaves_loop(place: Region) -> bool:
    return any(map(_is_exit, _in_this_loop(place)))


def _in_this_loop(place: Region) -> Iterator[Region]:
    yield place
    if isinstance(place, Choice) or (
        isinstance(place, Group)
        and place.kind not in REPEATING
        and not isinstance(place, IsolatedScope)
    ):
        for child in place.children:
            yield from _in_this_loop(child)


def _is_exit(place: Region) -> bool:
    return isinstance(place, Break) or (
        isinstance(place, Leaf) and place.node.type in ("exit", "end")
    )


def _speakers(place: Region, analysis: Analysis) -> list[Node]:
    nodes = (
        p.node for p in regions_in(place) if isinstance(p, Leaf | Group) and p.node
    )
    return [node for node in nodes if node.spec.output]
