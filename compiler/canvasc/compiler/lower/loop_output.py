"""Finds a loop's evaluators: the children whose replies only decide when it stops.

A loop's output is its last reply, but a critic's score is not what the user asked for. So
the shim is told to pass over the evaluators.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import REPEATING, Node
from ..cfg.regions import Break, Choice, Group, IsolatedScope, Leaf, Region, regions_in
from ..syntax.conditions import Condition


def evaluators_of(loop: Group, analysis: Analysis) -> list[int]:
    """Returns the indices of the children that write a key which decides when to stop."""
    assert loop.node
    tests = list(analysis.fields[loop.node].conditions.values())
    for child in loop.children:
        for region in _in_this_loop(child):
            tests += _exit_tests(region, analysis)
    return evaluators_among(loop.children, tests, analysis)


def evaluators_among(
    children: list[Region], tests: list[Condition], analysis: Analysis
) -> list[int]:
    """Returns the indices of the children that speak, and write a key that is tested."""
    tested = {read.key for test in tests for read in test.reads}
    if not tested:
        return []
    speaker_count, evaluators = 0, []
    for index, child in enumerate(children):
        if not (nodes := _speakers(child)):
            continue
        speaker_count += 1
        writes = (key for node in nodes for key in analysis.fields[node].writes)
        if any(key.name in tested for key in writes):
            evaluators.append(index)
    # Something has to be the output. If all are tested, it is the first one's reply.
    return evaluators if len(evaluators) < speaker_count else evaluators[1:]


def _exit_tests(region: Region, analysis: Analysis) -> Iterator[Condition]:
    """Yields the conditions of an `exit`, or of a choice that leads to one."""
    if isinstance(region, Leaf):
        yield from analysis.fields[region.node].conditions.values()
    elif isinstance(region, Choice) and leaves_loop(region):
        if region.branching.subject:
            yield region.branching.subject
        yield from (branch.test for branch, _ in region.arms if branch.test)


def leaves_loop(region: Region) -> bool:
    return any(map(_is_exit, _in_this_loop(region)))


def _in_this_loop(region: Region) -> Iterator[Region]:
    yield region
    if isinstance(region, Choice) or (
        isinstance(region, Group)
        and region.kind not in REPEATING
        and not isinstance(region, IsolatedScope)
    ):
        for child in region.children:
            yield from _in_this_loop(child)


def _is_exit(region: Region) -> bool:
    return isinstance(region, Break) or (
        isinstance(region, Leaf) and region.node.type in ("exit", "end")
    )


def _speakers(region: Region) -> list[Node]:
    return [
        inner.node
        for inner in regions_in(region)
        if isinstance(inner, Leaf | Group) and inner.node and inner.node.spec.output
    ]
