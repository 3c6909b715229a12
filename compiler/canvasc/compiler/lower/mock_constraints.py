"""Gathering the wishes of a canvas's conditions, the most pressing first."""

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

# Lest the run fail; so that it ends; and for the rest.
_NEEDED, _ENDS_LOOP, _WELCOME = range(3)
_MOST = 20
# It passes for text and for a number.
_SAMPLE = "1"

_LAST_PARTS = {"roleplay": "assistant", "workforce": "composer"}

_Wanted = tuple[int, Condition, Iterator[MockConstraint]]


def lower_wishes(analysis: Analysis) -> dict[str, list[Any]]:
    """For each node that calls a model: `[fields, test, other side]`."""
    if not (analysis.flow and analysis.typed_conditions):
        return dict(_of_teams(analysis))
    ranked = [
        (_NEEDED, wish, point)
        for point, meaning in analysis.typed_conditions.items()
        for wish in type_constraints(meaning.expression)
    ]
    for place in analysis.regions:
        for rank, condition, wishes in _wishes_of(place, analysis):
            if point := analysis.flow.points.get((place, condition.path)):
                ranked += ((rank, wish, point) for wish in wishes)
    by_node: dict[str, dict[str, Any]] = defaultdict(dict)
    for _, wish, point in sorted(ranked, key=lambda entry: entry[0]):
        for node, (_, *granted) in _askable(wish, point, analysis):
            if len(by_node[node]) < _MOST:
                by_node[node][repr(granted)] = granted
    granted_by = {node: list(by_node[node].values()) for node in sorted(by_node)}
    return granted_by | dict(_of_teams(analysis))


def _of_teams(analysis: Analysis) -> Iterator[tuple[str, list[Any]]]:
    """That a role-play ends soon, and that a plan can be carried out."""
    for node in analysis.fields:
        if isinstance(node.config, RoleplayConfig):
            yield part_id(node, "user"), [[[], "==", node.config.done_signal]]
        elif node.type == "workforce":
            yield (
                part_id(node, "planner"),
                [[["subtasks", None, "depends_on"], "len==", 0]],
            )


def lower_tool_outputs(analysis: Analysis) -> dict[str, dict[str, Any]]:
    """A mock calls no tool, so it is told what to write in their place, by node."""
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
    if not fields:
        return sample or _SAMPLE
    if fields[0] is None:
        return [
            _with_fields(sample[0] if isinstance(sample, list) else None, fields[1:])
        ]
    known = sample if isinstance(sample, dict) else {}
    return known | {fields[0]: _with_fields(known.get(fields[0]), fields[1:])}


def _askable(
    wish: MockConstraint, at: Point, analysis: Analysis, copies: int = 2
) -> Iterator[tuple[str, MockConstraint]]:
    """The models whose reply can be the key's value here, through a `set` or two."""
    assert analysis.flow
    bits = at.before
    for _ in range(_MOST):
        if not (write := analysis.flow.graph.first_definition(wish.key, bits)):
            return
        bits &= ~analysis.flow.graph.bit_of(wish.key, bits)
        if not (write.point and (node := write.point.node)):
            continue
        if node.spec.effect in ("model", "external"):
            yield node.id, wish
        elif node.type in _LAST_PARTS and not wish.fields:
            yield part_id(node, _LAST_PARTS[node.type]), wish
        match analysis.fields[node].assignments.get(wish.key):
            case Template(parts=("", Interpolation(read=read), "")) if read and copies:
                copied = wish._replace(key=read.key, fields=read.fields)
                yield from _askable(copied, write.point, analysis, copies - 1)


def _wishes_of(place: Region, analysis: Analysis) -> Iterator[_Wanted]:
    if isinstance(place, Choice):
        yield from _wishes_of_choice(place, _exiting_arms(place))
    elif isinstance(place, Repeat) and place.test and place.test.expression:
        yield (
            _ENDS_LOOP,
            place.test,
            constraints_for_outcome(place.test.expression, False),
        )
    elif isinstance(place, Graph):
        for vertex in place.vertices:
            if isinstance(vertex.region, Choice) and (routes := _ways_out(vertex)):
                yield from _wishes_of_choice(vertex.region, routes)
    elif place.node:
        # An exit that leaves no loop would only cut the rehearsal short.
        goes_on = isinstance(place, Leaf) and not place.in_loop
        for field, test in analysis.fields[place.node].conditions.items():
            assert test.expression
            wishes = constraints_for_outcome(
                test.expression, field != "while" and not goes_on
            )
            yield _WELCOME if goes_on else _ENDS_LOOP, test, wishes


def _ways_out(vertex: Vertex) -> list[int]:
    """In a cycle: the routes that leave it, or end without going round."""
    return [
        index
        for index, route in enumerate(vertex.routes)
        if any(
            isinstance(t.region, Jump) and t.region.route != Jump.AGAIN for t in route
        )
    ] or [index for index, route in enumerate(vertex.routes) if not route]


def _exiting_arms(choice: Choice) -> list[int]:
    inside = regions_in(choice)
    in_loop = any(
        isinstance(p, Break) or (isinstance(p, Leaf) and p.in_loop) for p in inside
    )
    bodies = enumerate(body for _, body in choice.arms)
    return [index for index, body in bodies if in_loop and body and leaves_loop(body)]


def _wishes_of_choice(choice: Choice, exits: list[int]) -> Iterator[_Wanted]:
    rank, taken = (_ENDS_LOOP, exits[0]) if exits else (_WELCOME, 0)
    if (subject := choice.branching.subject) and subject.expression:
        cases = [branch.label.name for branch, _ in choice.arms if branch.label]
        if len(cases) == len(choice.arms):
            yield _NEEDED, subject, constraints_on(subject.expression, "in", cases)
        test, other = ("==", cases[taken]) if cases[taken:] else ("not in", cases)
        yield rank, subject, constraints_on(subject.expression, test, other)
    for index, (branch, _) in enumerate(choice.arms[: taken + 1]):
        if branch.test and branch.test.expression:
            yield (
                rank,
                branch.test,
                constraints_for_outcome(branch.test.expression, index == taken),
            )
