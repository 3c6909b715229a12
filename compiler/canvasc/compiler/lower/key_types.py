"""Tells the lowering of a template what its keys may hold, and what they may lack."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import IsolatedScope, regions_in
from ..dataflow.reaching_definitions import Point
from ..dataflow.read_status import values_at
from ..dataflow.types import UNKNOWN, Value


class FieldOrigins:
    """Follows a key back to the schemas of the models whose objects it may hold."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    def optional_fields(self, keys: Iterable[str]) -> set[str]:
        """Returns the names of the fields that those schemas let a model leave out."""
        names: set[str] = set()
        seen: set[str | Node] = set()
        waiting: list[str | Node] = list(keys)
        while waiting:
            if (origin := waiting.pop()) not in seen:
                seen.add(origin)
                waiting += self._sources.get(origin, ())
                if isinstance(origin, Node):
                    names |= self.analysis.optional_fields[origin]
        return names

    @cached_property
    def _sources(self) -> dict[str | Node, list[str | Node]]:
        """A key comes from its writers. A node passes on keys, or what its body gives."""
        sources: dict[str | Node, list[str | Node]] = defaultdict(list)
        for node, fields in self.analysis.fields.items():
            for key in fields.all_writes:
                sources[key.name].append(node)
            if node.type in ("custom", "map", "subflow"):
                sources[node] += (read.key for read in fields.reads)
                for expression in fields.expressions.values():
                    sources[node] += (read.key for read in expression.reads)
        for scope in self.analysis.regions:
            if isinstance(scope, IsolatedScope) and scope.node:
                sources[scope.node] += (r.node for r in regions_in(scope) if r.node)
        return sources


class KeyTypes(NamedTuple):
    """These are the types of the keys at a point, which is None if no run gets there."""

    origins: FieldOrigins
    point: Point | None

    def __call__(self, key: str) -> list[Value]:
        flow = self.origins.analysis.flow
        if not (flow and self.point):
            return [UNKNOWN]
        return values_at(self.point, key, flow.graph)

    def may_be_left_out(self, key: str) -> bool:
        return self.origins.analysis.may_be_left_out(key, self.point)
