"""Laying out a free graph: JoinNodes where its paths meet, and exits that wait for them.

A JoinNode waits for ever for a path that was not taken. So where paths may or may not
arrive, a choice also tells the joins beyond its other routes that those were skipped.
"""

from collections import defaultdict
from collections.abc import Callable

from ..cfg.joins import Joins
from ..cfg.path_conditions import ALWAYS
from ..cfg.regions import Exit, Graph, Jump, Vertex
from ..cfg.routes import EXITED, Route, RouteGroup, targets_of
from .graph_builder import GraphBuilder, Port

Exits = dict[Exit, list[Port]]
# Lays out a vertex after these ports. Gives the ports of each route, and its exits.
Lay = Callable[[Vertex, list[Port]], tuple[list[list[Port]], Exits]]
# One path into a join.
_Slot = tuple[Route, Vertex | None]
# Beyond so many routes of one choice, or choices in a row, signals go through shared gates.
_MOST_SIGNALS = 16


class HeldExits:
    """Exits that are only marked, until the paths beside them have reached their join."""

    def __init__(self, builder: GraphBuilder, name: str) -> None:
        self._builder, self._name = builder, name
        self._marks: dict[Exit, str] = {}

    def hold(self, exits: Exits) -> list[Port]:
        ports = []
        for kind, leaving in exits.items():
            if leaving:
                wanted = f"{self._name} {_route_for(kind)}"
                mark = self._marks.setdefault(kind, self._builder.names(wanted).agent)
                marks = {mark: _route_for(kind)}
                ports += self._builder.then(
                    "Mark", f"note {_route_for(kind)}", leaving, marks=marks
                )
        return ports

    def release(self, joined: list[Port], exits: Exits) -> list[Port]:
        if not (self._marks and joined):
            return joined
        kinds = sorted(self._marks, key=_urgency)
        marks = [self._marks[kind] for kind in kinds]
        gate = self._builder.gate(
            "FollowMark", f"after {self._name}", joined, marks=marks
        )
        for kind in kinds:
            exits.setdefault(kind, []).append(Port(gate, _route_for(kind)))
        return [Port(gate, "on")]


def _urgency(kind: Exit) -> int:
    return ["failure", "workflow", "loop"].index(kind) if isinstance(kind, str) else 3


def _route_for(kind: Exit) -> str:
    if not isinstance(kind, Jump):
        return {"loop": "leave loop", "workflow": "end workflow"}.get(kind, "failed")
    return (
        f"round {kind.entry + 1}"
        if kind.route == Jump.AGAIN
        else f"way out {kind.route + 1}"
    )


class GraphLayout:
    def __init__(self, graph: Graph, meetings: Joins, builder: GraphBuilder) -> None:
        self._graph, self._meetings, self._builder = graph, meetings.at, builder
        self._joins: set[Vertex | None] = set()
        self._exiting = set(self._meetings[None].incoming)
        self._counted = self._find_counted()
        self._taken: dict[Route, list[Port]] = defaultdict(list)
        self._skipped: dict[_Slot, list[Port]] = defaultdict(list)
        self._paths: dict[_Slot, str] = {}

    def lay_out(self, ports: list[Port], lay: Lay, exits: Exits) -> list[Port]:
        held = HeldExits(self._builder, "paths")
        for vertex in self._graph.vertices:
            with self._builder.standing_for(vertex.node):
                self._lay_vertex(vertex, ports, lay, exits, held)
        return held.release(self._arrival(None), exits)

    def _lay_vertex(
        self, vertex: Vertex, start: list[Port], lay: Lay, exits: Exits, held: HeldExits
    ) -> None:
        meeting = self._meetings[vertex]
        if not (arriving := self._arrival(vertex) if meeting.incoming else start):
            return
        with self._builder.in_company(meeting.is_concurrent):
            routes, own_exits = lay(vertex, arriving)
        self._taken.update((Route(vertex, n), some) for n, some in enumerate(routes))
        if meeting.is_concurrent or (vertex in self._counted and None in self._counted):
            self._taken[Route(vertex, EXITED)] = held.hold(own_exits)
        else:
            for kind, leaving in own_exits.items():
                exits.setdefault(kind, []).extend(leaving)
        if vertex in self._counted:
            self._tell_of_other_routes(self._inlets_of(vertex))

    def _find_counted(self) -> set[Vertex | None]:
        """The stretches that have an uncertain join, between points that all paths pass."""
        counted: set[Vertex | None] = set()
        stretch: list[Vertex | None] = []
        for vertex, meeting in self._meetings.items():
            stretch.append(vertex)
            if vertex is None or (
                meeting.condition == ALWAYS and not meeting.is_concurrent
            ):
                if any(self._meetings[one].is_uncertain for one in stretch[1:]):
                    counted.update(stretch)
                    self._joins |= {
                        one for one in stretch[1:] if self._meetings[one].incoming[1:]
                    }
                    self._add_relays(stretch)
                stretch = [vertex]
        return counted

    def _add_relays(self, stretch: list[Vertex | None]) -> None:
        """In a long row of choices, some become joins of one path, which pass signals on."""
        in_a_row: dict[Vertex | None, int] = {}
        for vertex in stretch[1:]:
            if vertex and vertex not in self._joins:
                (inlet,) = self._meetings[vertex].incoming
                count = in_a_row.get(inlet.source, 0)
                if count >= _MOST_SIGNALS and len(vertex.routes) > 1:
                    self._joins.add(vertex)
                else:
                    in_a_row[vertex] = count + 1 if len(vertex.routes) > 1 else count

    def _arrival(self, vertex: Vertex | None) -> list[Port]:
        meeting = self._meetings[vertex]
        name = vertex.node.label if vertex and vertex.node else "last"
        if vertex not in self._joins:
            return self._ports_of(meeting.groups[0][0], name) if meeting.groups else []
        slots = [(inlet, vertex) for inlet in meeting.incoming]
        paths = [self._taken[slot[0]] + self._skipped[slot] for slot in slots]
        joined = self._builder.join(name, [ports for ports in paths if ports])
        if not (vertex and joined) or meeting.condition == ALWAYS:
            return joined
        marks = [
            self._mark_of(slot)
            for slot, ports in zip(slots, paths, strict=True)
            if ports
        ]
        gate = self._builder.gate("JoinCheck", f"{name} reached", joined, paths=marks)
        inlets = self._inlets_of(vertex)
        self._tell([Port(gate, "skipped")], inlets, "skipped")
        self._tell([Port(gate, "exited")], inlets, "exited")
        return [Port(gate, "on")]

    def _ports_of(self, paths: Route | RouteGroup, name: str) -> list[Port]:
        if isinstance(paths, Route):
            return self._taken[paths]
        parts = [self._ports_of(part, name) for part in paths.parts]
        return (
            self._builder.join(name, parts)
            if paths.all_arrive
            else [p for s in parts for p in s]
        )

    def _tell_of_other_routes(self, inlets: list[Route]) -> None:
        """Whichever of a vertex's routes is taken signals that the others are not."""
        if len(inlets) <= _MOST_SIGNALS:
            for inlet in inlets if inlets[1:] else ():
                others = [other for other in inlets if other != inlet]
                why = "exited" if inlet.number == EXITED else "skipped"
                self._tell(self._taken[inlet], others, why)
            return
        if inlets[-1].number == EXITED:
            self._tell(self._taken[inlets[-1]], inlets[:-1], "exited")
            self._tell_through_gate(inlets[:-1], inlets[-1:])
            inlets = inlets[:-1]
        self._tell_by_halves(inlets)

    def _tell_by_halves(self, inlets: list[Route]) -> None:
        """Each half shares its signals to the other, or there would be n * n edges."""
        if middle := len(inlets) // 2:
            first, second = inlets[:middle], inlets[middle:]
            for own, others in ((first, second), (second, first)):
                self._tell_through_gate(own, others)
                self._tell_by_halves(own)

    def _tell_through_gate(self, senders: list[Route], untaken: list[Route]) -> None:
        ports = [port for inlet in senders for port in self._taken[inlet]]
        if len(ports) > 2:
            ports = self._builder.then("Gate", "skip others", ports)
        self._tell(ports, untaken, "skipped")

    def _tell(self, ports: list[Port], untaken: list[Route], why: str) -> None:
        """Sends word from `ports` to the first joins beyond these routes."""
        slots, waiting = [], untaken[::-1]
        while waiting:
            for target in targets_of(inlet := waiting.pop()):
                if target in self._joins:
                    slots.append((inlet, target))
                elif target in self._counted and target:
                    waiting += self._inlets_of(target)[::-1]
        gated = [s for s in slots if s[1] and self._meetings[s[1]].condition != ALWAYS]
        if gated:
            marks = {self._mark_of(slot): why for slot in gated}
            ports = self._builder.then("Mark", f"note {why}", ports, marks=marks)
        for slot in slots:
            self._skipped[slot] += ports

    def _inlets_of(self, vertex: Vertex) -> list[Route]:
        exited = Route(vertex, EXITED)
        inlets = [Route(vertex, number) for number in range(len(vertex.routes))]
        return inlets + [exited] * (exited in self._exiting)

    def _mark_of(self, slot: _Slot) -> str:
        if slot not in self._paths:
            source, target = (
                v.node.label if v and v.node else "" for v in (slot[0].source, slot[1])
            )
            self._paths[slot] = self._builder.names(f"{source} to {target} path").agent
        return self._paths[slot]
