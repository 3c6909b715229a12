"""A hub in the flow graph: a loop in which some nodes may be passed over."""

from collections.abc import Callable

from ..cfg.hub_members import HubMembers, members_of
from ..cfg.regions import Group, Region, regions_in
from .points import Points
from .reaching_definitions import Point
from .types import WrittenValues


class Hubs:
    def __init__(self, points: Points, values: WrittenValues) -> None:
        self._points, self._values = points, values
        self._open: list[HubMembers] = []

    def add(
        self, hub: Group, at: Point, rounds: Callable[[Group, Point], Point | None]
    ) -> Point | None:
        assert hub.node
        points, node, contents = self._points, hub.node, self._points.contents[hub.node]
        opening = points.flow.points[hub, ()] = points.point(
            [at], node=node, reads=contents.reads
        )
        self._open.append(members_of(hub))
        end = rounds(hub, opening)
        self._open.pop()
        if not end:
            return None
        points.may_fail(end, node)
        end = points.point([end], node=node)
        for key in contents.writes:
            points.write(end, key, self._values.of(node, key.name))
        output = contents.expressions.get("output")
        return points.test(hub, node, output, end) if output else end

    def way_round(self, region: Region, at: Point) -> Point | None:
        """None for one that is sure to have spoken by the time it is first passed over."""
        roster = self._open[-1] if self._open else None
        if not roster or region not in roster.ids or region in roster.in_first_round:
            return None
        node = next(inner.node for inner in regions_in(region) if inner.node)
        return self._points.point([at], node=node, note="is not in the hub")
