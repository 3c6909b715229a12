"""Derives constraints on mock replies from the conditions, so that a mock run can finish.

A mock's made-up reply would seldom end a loop or match a case. So each model is given a
list of constraints, with the most important first, and its mock meets as many as it can.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..analysis import Analysis
from ..cfg.regions import (
    Break,
    Choice,
    Graph,
    Jump,
    Leaf,
    Region,
    Repeat,
    Vertex,
    regions_in,
)
from ..dataflow.mock_constraints import (
    MockConstraint,
    constraints_for_outcome,
    constraints_on,
    type_constraints,
)
from ..dataflow.reaching_definitions import Point
from ..nodes.llm import LlmConfig
from ..nodes.teams import RoleplayConfig
from ..syntax.conditions import Condition
from ..syntax.templates import Interpolation, Template
from .loop_output import leaves_loop
from .team import part_id

# A constraint keeps the run from failing, or makes a loop end, or only picks a branch.
_NEEDED, _ENDS_LOOP, _PREFERRED = range(3)
_MOST = 20
# This value passes for text and for a number.
_SAMPLE = "1"

# A team's output is the reply of this part.
_LAST_PARTS = {"roleplay": "assistant", "workforce": "composer"}

_Wanted = tuple[int, Condition, Iterator[MockConstraint]]


def lower_mock_constraints(analysis: Analysis) -> dict[str, list[Any]]:
    """Returns a list of `[fields, test, other side]` for each node that calls a model."""
    if not (analysis.flow and analysis.typed_conditions):
        return dict(_of_teams(analysis))
    ranked = [
        (_NEEDED, constraint, point)
        for point, typed in analysis.typed_conditions.items()
        for constraint in type_constraints(typed.expression)
    ]
    for region in analysis.regions:
        for rank, condition, constraints in _constraints_of(region, analysis):
            if point := analysis.flow.points.get((region, condition.path)):
                ranked += ((rank, constraint, point) for constraint in constraints)
    by_node: dict[str, dict[str, Any]] = defaultdict(dict)
    for _, constraint, point in sorted(ranked, key=lambda entry: entry[0]):
        for node, (_, *entry_fields) in _models_behind(constraint, point, analysis):
            if len(by_node[node]) < _MOST:
                by_node[node][repr(entry_fields)] = entry_fields
    by_id = {node: list(by_node[node].values()) for node in sorted(by_node)}
    return by_id | dict(_of_teams(analysis))


def _of_teams(analysis: Analysis) -> Iterator[tuple[str, list[Any]]]:
    """Yields what makes a role-play end soon, and a workforce's plan valid."""
    for node in analysis.fields:
        if isinstance(node.config, RoleplayConfig):
            yield part_id(node, "user"), [[[], "==", node.config.done_signal]]
        elif node.type == "workforce":
            yield (
                part_id(node, "planner"),
                [[["subtasks", None, "depends_on"], "len==", 0]],
            )


def lower_tool_outputs(analysis: Analysis) -> dict[str, dict[str, Any]]:
    """A mock calls no function, so it is told what to write in their place, by node."""
    promised = {
        node.id: node.config.outputs
        for node in analysis.fields
        if isinstance(node.config, LlmConfig) and node.config.outputs
    }
    samples: dict[str, Any] = {}
    for point in analysis.flow.graph.points if promised and analysis.flow else ():
        is_over = (
            point.condition
            and point.node
            and point.condition.path == point.node.field("over")
        )
        for read in point.reads:
            fields = (*read.fields, None) if is_over else read.fields
            samples[read.key] = _with_fields(samples.get(read.key), fields)
    return {
        id_: {key: samples.get(key, _SAMPLE) for key in keys}
        for id_, keys in sorted(promised.items())
    }


def _with_fields(sample: Any, fields: Sequence[str | None]) -> Any:
    """Returns the sample with this path of fields added. None stands for a list's element."""
    if not fields:
        return sample or _SAMPLE
    if fields[0] is None:
        return [
            _with_fields(sample[0] if isinstance(sample, list) else None, fields[1:])
        ]
    known = sample if isinstance(sample, dict) else {}
    return known | {fields[0]: _with_fields(known.get(fields[0]), fields[1:])}


def _models_behind(
    constraint: MockConstraint, at: Point, analysis: Analysis, copies: int = 2
) -> Iterator[tuple[str, MockConstraint]]:
    """Yields the models whose reply can be the key's value here, through a `set` or two."""
    assert analysis.flow
    bits = at.before
    for _ in range(_MOST):
        if not (write := analysis.flow.graph.first_definition(constraint.key, bits)):
            return
        bits &= ~analysis.flow.graph.bit_of(constraint.key, bits)
        if not (write.point and (node := write.point.node)):
            continue
        if node.spec.effect in ("model", "external"):
            yield node.id, constraint
        elif node.type in _LAST_PARTS and not constraint.fields:
            yield part_id(node, _LAST_PARTS[node.type]), constraint
        match analysis.fields[node].assignments.get(constraint.key):
            case Template(parts=("", Interpolation(read=read), "")) if read and copies:
                copied = constraint._replace(key=read.key, fields=read.fields)
                yield from _models_behind(copied, write.point, analysis, copies - 1)


def _constraints_of(region: Region, analysis: Analysis) -> Iterator[_Wanted]:
    if isinstance(region, Choice):
        yield from _constraints_of_choice(region, _exiting_arms(region))
    elif isinstance(region, Repeat) and region.test and region.test.expression:
        yield (
            _ENDS_LOOP,
            region.test,
            constraints_for_outcome(region.test.expression, False),
        )
    elif isinstance(region, Graph):
        for vertex in region.vertices:
            if isinstance(vertex.region, Choice) and (
                routes := _exiting_routes(vertex)
            ):
                yield from _constraints_of_choice(vertex.region, routes)
    elif region.node:
        # An exit that leaves no loop would only cut the mock run short.
        goes_on = isinstance(region, Leaf) and not region.in_loop
        for field, test in analysis.fields[region.node].conditions.items():
            assert test.expression
            constraints = constraints_for_outcome(
                test.expression, field != "while" and not goes_on
            )
            yield _PREFERRED if goes_on else _ENDS_LOOP, test, constraints


def _exiting_routes(vertex: Vertex) -> list[int]:
    """Returns the routes that leave the vertex's cycle, or else those that end in it."""
    return [
        index
        for index, route in enumerate(vertex.routes)
        if any(
            isinstance(target.region, Jump) and target.region.route != Jump.AGAIN
            for target in route
        )
    ] or [index for index, route in enumerate(vertex.routes) if not route]


def _exiting_arms(choice: Choice) -> list[int]:
    inside = regions_in(choice)
    in_loop = any(
        isinstance(inner, Break) or (isinstance(inner, Leaf) and inner.in_loop)
        for inner in inside
    )
    bodies = enumerate(body for _, body in choice.arms)
    return [index for index, body in bodies if in_loop and body and leaves_loop(body)]


def _constraints_of_choice(choice: Choice, exits: list[int]) -> Iterator[_Wanted]:
    rank, taken = (_ENDS_LOOP, exits[0]) if exits else (_PREFERRED, 0)
    if (subject := choice.branching.subject) and subject.expression:
        cases = [branch.label.name for branch, _ in choice.arms if branch.label]
        if len(cases) == len(choice.arms):
            yield _NEEDED, subject, constraints_on(subject.expression, "in", cases)
        test, other = ("==", cases[taken]) if taken < len(cases) else ("not in", cases)
        yield rank, subject, constraints_on(subject.expression, test, other)
    for index, (branch, _) in enumerate(choice.arms[: taken + 1]):
        if branch.test and branch.test.expression:
            yield (
                rank,
                branch.test,
                constraints_for_outcome(branch.test.expression, index == taken),
            )
