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
    FROM_JSON,
    MockConstraint,
    constraints_for_outcome,
    constraints_on,
    type_constraints,
)
from ..dataflow.mock_shapes import (
    shape_constraints,
    template_constraints,
)
from ..dataflow.reaching_definitions import Point
from ..dataflow.types import kinds_of
from ..ir.expressions import Constant, Item
from ..nodes.llm import LlmConfig
from ..nodes.teams import RoleplayConfig
from ..syntax.conditions import Condition
from .loop_output import leaves_loop
from .mock_sources import CanvasUse
from .team import part_id

# A constraint keeps the run from failing, makes a loop end, picks a branch, or gives a
# value of no declared type its shape.
_NEEDED, _ENDS_LOOP, _PREFERRED, _SHAPE = range(4)
# A model has at most so many constraints, and an external node so many.
_MOST, _MOST_FOR_RESULT = 20, 500
# This value passes for text and for a number.
_SAMPLE = "1"

_Wanted = tuple[int, Condition, Iterator[MockConstraint]]


def lower_mock_constraints(analysis: Analysis) -> dict[str, list[Any]]:
    """Returns a list of `[fields, test, other side]` for each node that has a mock.

    Values pass between canvases, so the main canvas has the constraints of its subflows too.
    """
    if analysis.source.is_subflow:
        return {}
    canvases = list(CanvasUse(analysis).with_subflows())
    has_made_up_data = any(
        node.spec.effect == "external" or node.type == "retrieve"
        for canvas in canvases
        for node in canvas.analysis.fields
    )
    ranked = [
        (rank, source)
        for canvas in canvases
        for rank, constraint, point in _ranked(canvas.analysis, has_made_up_data)
        for source in canvas.sources_of(constraint, point)
    ]
    by_node: dict[str, dict[str, Any]] = defaultdict(dict)
    for rank, source in sorted(ranked, key=lambda entry: entry[0]):
        node, mock_id, (_, fields, test, other) = source
        most = _MOST_FOR_RESULT
        if node.spec.effect == "external":
            # A request succeeds, even if the first branch is the one for a failure.
            is_wanted = not (rank == _PREFERRED and fields == ("status",))
        elif node.type == "retrieve":
            # A search is real, so it only matters how many passages are read, and
            # whether a branch is there for finding none.
            if rank in (_PREFERRED, _ENDS_LOOP):
                test, other = "tested", None
            is_wanted = not fields and test in ("len>=", "tested")
        else:
            # A model's reply has the shape of its schema, unless `from_json` reads it.
            is_wanted = rank != _SHAPE or FROM_JSON in fields
            most = _MOST_FOR_RESULT if FROM_JSON in fields else _MOST
        if is_wanted and len(by_node[mock_id]) < most:
            by_node[mock_id][repr((fields, test, other))] = [fields, test, other]
    by_id = {node: list(by_node[node].values()) for node in sorted(by_node)}
    for canvas in reversed(canvases):
        by_id.update(_of_teams(canvas.analysis))
    return by_id


def _ranked(
    analysis: Analysis, has_made_up_data: bool
) -> list[tuple[int, MockConstraint, Point]]:
    """Returns what one canvas asks of its keys, with the points at which it reads them."""
    if not analysis.flow:
        return []
    ranked = [
        (_NEEDED, constraint, point)
        for point, typed in analysis.typed_conditions.items()
        for constraint in type_constraints(typed.expression)
    ]
    for region in analysis.regions if analysis.typed_conditions else ():
        for rank, condition, constraints in _constraints_of(region, analysis):
            if point := analysis.flow.points.get((region, condition.path)):
                ranked += ((rank, constraint, point) for constraint in constraints)
    parses_json = any(FROM_JSON in constraint.fields for _, constraint, _ in ranked)
    for point in analysis.flow.graph.points if has_made_up_data or parses_json else ():
        ranked += ((_SHAPE, shape, point) for shape in _shapes_at(point, analysis))
    return ranked


def _shapes_at(point: Point, analysis: Analysis) -> Iterator[MockConstraint]:
    """Yields what the templates and the expression of a point take their values for."""
    assert analysis.flow
    graph = analysis.flow.graph

    def type_of_key(key: str) -> str | None:
        kinds = kinds_of(graph.values(key, point.before))
        if known := kinds & {"array", "number"}:
            return min(known)
        return "string" if kinds and "any" not in kinds else None

    for read in point.reads:
        yield MockConstraint(read.key, read.fields, "type")
    if point.condition and (expression := point.condition.expression):
        if point.node and point.condition.path == point.node.field("over"):
            expression = Item(expression, Constant(0))
        yield from shape_constraints(expression, type_of_key)
    elif point.node and point.reads:
        for template in analysis.fields[point.node].templates.values():
            yield from template_constraints(template)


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
