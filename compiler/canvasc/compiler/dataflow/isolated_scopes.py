"""A place that runs on a copy of the state, such as a map's body, in the flow graph."""

from collections.abc import Callable

from ..cfg.regions import IsolatedScope, Region
from ..ir.schemas import ANYTHING
from ..syntax.conditions import Condition
from .coercion import coerce
from .points import Points
from .reaching_definitions import Point
from .types import Value, WrittenValues, field_values


def add_sealed(
    region: IsolatedScope,
    at: Point,
    points: Points,
    values: WrittenValues,
    sequence: Callable[[list[Region], Point], Point | None],
) -> Point:
    """Nothing leads on from inside it, so what is written there reaches nothing else."""
    node = region.node
    contents = points.contents[node] if node else None
    expressions = contents.expressions if contents else {}
    if over := expressions.get("over"):
        at = points.test(region, node, over, at)
    points.may_fail(at, node)
    first, bound = len(points.flow.graph.points), values.bound
    with points.sealed():
        start = points.point([at], node=node, reads=contents.reads if contents else [])
        points.flow.points[region, ()] = start
        if contents and contents.item:
            element = _element_of(over, values)
            values.bound = bound | {contents.item.name: element}
            points.write(start, contents.item, element)
        end = sequence(region.children, start)
        last = points.merge([end, *points.exits["workflow"], *points.exits["loop"]])
        if last and (output := expressions.get("output")):
            points.test(region, node, output, last)
    values.bound = bound
    points.flow.scope_points[region] = points.flow.graph.points[first:]
    done = points.point([at], node=node)
    for key in contents.writes if contents else ():
        points.write(done, key, values.of(region.owner, key.name))
    return done


def _element_of(over: Condition | None, values: WrittenValues) -> Value:
    """By all writes of the list, as it is not known yet which of them reach the map."""
    lists = coerce(over, values.anywhere).values if over else []
    elements = field_values(lists, None)
    if len(elements) == 1:
        return elements[0]
    return Value(
        ANYTHING, next((v.voice for v in elements if v.voice != "exact"), "exact")
    )
