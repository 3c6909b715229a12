"""Adds the program points of choices and loop edges.

Each branch starts at a point that records the outcome of its test. That is how a read on
the true branch of `'draft' in state` is known to be safe, and how a message can say by
which branches a run gets to a read.
"""

from ..cfg.branch_ids import tests_are_exhaustive
from ..cfg.branches import Branch, Branching
from ..cfg.regions import Choice, Repeat
from ..diagnostics import code_span
from ..ir.expressions import Constant, Expression, Items, Operation
from .point_builder import PointBuilder
from .reaching_definitions import Point


def add_choice(builder: PointBuilder, choice: Choice, at: Point) -> list[Point | None]:
    """Returns the point at which each arm starts.

    A condition node that has an `errorKey` has one more, for an error in its own test.
    """
    node, branching, start = choice.node, choice.branching, at
    if branching.subject:
        at = builder.evaluate(choice, node, branching.subject, at)
    elif branching.form == "router" and node.type == "condition":
        at = builder.point([at], node=node, reads=builder.fields[node].reads)
        if builder.fields[node].may_end:
            builder.exits["workflow"].append(builder.point([at], node=node, note="END"))
    entries: list[Point | None] = []
    for branch, _ in choice.arms:
        if branch.test:
            test = builder.evaluate(choice, node, branch.test, at)
            text = code_span(branch.test.text)
            entries.append(builder.outcome(test, True, f"{text} is true"))
            at = builder.outcome(test, False, f"{text} is false")
        elif branching.form != "tests":
            note = f"takes {_case_name(branch, branching)}"
            assumes = _assumption(branch, branching)
            entries.append(builder.point([at], node=node, note=note, assumes=assumes))
        elif not branch.target and tests_are_exhaustive(branching.branches):
            entries.append(None)
        else:
            entries.append(at)
    if node.type == "condition" and node.config.error_key:
        failure = builder.point([start], node=node, note="fails")
        failure = builder.set_error_key(node, failure, unwritten=())
        entries = [entry and builder.clear_error_key(node, entry) for entry in entries]
        return [*entries, failure]
    builder.may_fail(start, node)
    return entries or [at]


def add_loop_edge(
    builder: PointBuilder, repeat: Repeat, at: Point
) -> list[Point | None]:
    """Returns the point from which a run goes back, and the one from which it goes on."""
    back = onward = at
    if repeat.test:
        test = builder.evaluate(repeat, repeat.source, repeat.test, at)
        back = builder.outcome(test, True)
        # After the last of a limited number of rounds, the test may still be true.
        onward = test if repeat.rounds else builder.outcome(test, False)
    return [None if repeat.rounds == 1 else back, onward]


def _case_name(branch: Branch, branching: Branching) -> str:
    if branch.label:
        return code_span(branch.label.name)
    if branching.form == "switch":
        return "default"
    return branch.target.title if branch.target else ""


def _assumption(branch: Branch, branching: Branching) -> tuple[Expression, bool] | None:
    """Returns a test and its outcome that hold on this branch of a switch.

    The subject equals the branch's case or, on the default branch, none of the cases.
    """
    subject = branching.subject.expression if branching.subject else None
    if not subject or branching.form != "switch":
        return None
    compared = [branch] if branch.label else branching.branches
    cases = Items(tuple(Constant(case.label.name) for case in compared if case.label))
    return Operation("in", (subject, cases)), bool(branch.label)
