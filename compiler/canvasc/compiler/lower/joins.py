"""Lays out where a free graph's paths meet, and holds exits back until they have met.

ADK's JoinNode waits for ever for a path that was not taken. So where a path may or may not
arrive, a branch signals its skipped routes, so that a later join doesn't wait for them.
"""

from collections import defaultdict
from collections.abc import Callable

from ..cfg.joins import Joins
from ..cfg.path_conditions import ALWAYS
from ..cfg.regions import Exit, Graph, Jump, Vertex
from ..cfg.routes import EXITED, Route, RouteGroup, targets_of
from .graph_builder import GraphBuilder, Port

# This has the ports of the paths that leave early, by what they leave.
Exits = dict[Exit, list[Port]]
# Such a function lays out a vertex. It returns the ports of each route, and the exits.
LayVertex = Callable[[Vertex, list[Port]], tuple[list[list[Port]], Exits]]
# This is one path into a join. The vertex None is the end of the graph.
_JoinInput = tuple[Route, Vertex | None]
# Beyond so many routes of one choice, or choices in a row, signals go through shared gates.
_MOST_SIGNALS = 16
# Of several exits that are held, the first of these wins. A jump comes after them all.
_EXIT_ROUTES = {"failure": "failed", "workflow": "end workflow", "loop": "leave loop"}


class HeldExits:
    """An exit from a parallel path is only noted, until the other paths have finished."""

    def __init__(self, builder: GraphBuilder, name: str) -> None:
        self._builder, self._name = builder, name
        self._marks: dict[Exit, str] = {}

    def hold(self, exits: Exits) -> list[Port]:
        """Notes each exit in a gate. Returns the ports, which have to go to the join."""
        ports = []
        why = "A parallel path wants to leave, which is noted until the others have finished."
        for kind, leaving in exits.items():
            if not leaving:
                continue
            route = _route_for(kind)
            spare = self._builder.namer.spare(f"{self._name} {route}")
            marks = {self._marks.setdefault(kind, spare): route}
            ports += self._builder.through(
                "Mark", f"note {route}", why, leaving, marks=marks
            )
        return ports

    def release(self, joined: list[Port], exits: Exits) -> list[Port]:
        """Takes the noted exit after the join. Returns the ports for when there is none."""
        if not (self._marks and joined):
            return joined
        kinds = sorted(self._marks, key=_priority)
        marks = [self._marks[kind] for kind in kinds]
        why = "The parallel paths have finished, so an exit that one of them noted is taken."
        gate = self._builder.namer.undrawn(f"after {self._name}", why)
        self._builder.gate("FollowMark", gate, joined, marks=marks)
        for kind in kinds:
            exits.setdefault(kind, []).append(Port(gate, _route_for(kind)))
        return [Port(gate, "on")]


def _priority(kind: Exit) -> int:
    if isinstance(kind, Jump):
        return len(_EXIT_ROUTES)
    return list(_EXIT_ROUTES).index(kind)


def _route_for(kind: Exit) -> str:
    if not isinstance(kind, Jump):
        return _EXIT_ROUTES[kind]
    if kind.route == Jump.AGAIN:
        return f"round {kind.entry + 1}"
    return f"way out {kind.route + 1}"


class GraphLayout:
    """Lays out the vertices of one graph in order, each after the join that it needs."""

    def __init__(self, graph: Graph, joins: Joins, builder: GraphBuilder) -> None:
        self._graph, self._join_at, self._builder = graph, joins.at, builder
        self._routes_to_end = set(self._join_at[None].incoming)
        # Each of these vertices waits for a signal on every route that comes into it.
        self._waiting: set[Vertex | None] = set()
        # Each of these signals the routes that it does not take.
        self._signalling: set[Vertex | None] = set()
        self._find_signalling()
        self._taken: dict[Route, list[Port]] = defaultdict(list)
        self._skipped: dict[_JoinInput, list[Port]] = defaultdict(list)
        self._marks: dict[_JoinInput, str] = {}

    def lay_out(self, ports: list[Port], lay: LayVertex, exits: Exits) -> list[Port]:
        held = HeldExits(self._builder, "paths")
        for vertex in self._graph.vertices:
            with self._builder.namer.standing_for(vertex.node):
                self._lay_vertex(vertex, ports, lay, exits, held)
        return held.release(self._arrival(None), exits)

    def _lay_vertex(
        self,
        vertex: Vertex,
        start: list[Port],
        lay: LayVertex,
        exits: Exits,
        held: HeldExits,
    ) -> None:
        join = self._join_at[vertex]
        arriving = self._arrival(vertex) if join.incoming else start
        if not arriving:
            return
        with self._builder.concurrent(join.is_concurrent):
            routes, own_exits = lay(vertex, arriving)
        for number, ports in enumerate(routes):
            self._taken[Route(vertex, number)] = ports
        if join.is_concurrent or {vertex, None} <= self._signalling:
            self._taken[Route(vertex, EXITED)] = held.hold(own_exits)
        else:
            for kind, leaving in own_exits.items():
                exits.setdefault(kind, []).extend(leaving)
        if vertex in self._signalling:
            self._signal_other_routes(self._routes_of(vertex))

    def _find_signalling(self) -> None:
        """Cuts the graph at the vertices that every path passes, into stretches.

        Signals are needed only in a stretch with a join that a path may or may not reach.
        """
        stretch: list[Vertex | None] = []
        for vertex, join in self._join_at.items():
            stretch.append(vertex)
            if vertex and (join.condition != ALWAYS or join.is_concurrent):
                continue
            after_first = stretch[1:]
            if any(self._join_at[inner].is_uncertain for inner in after_first):
                self._signalling.update(stretch)
                for inner in after_first:
                    if len(self._join_at[inner].incoming) > 1:
                        self._waiting.add(inner)
                self._add_relays(after_first)
            stretch = [vertex]

    def _add_relays(self, vertices: list[Vertex | None]) -> None:
        """In a long row of choices, some become joins of one path, which pass signals on."""
        choices_in_a_row: dict[Vertex | None, int] = {}
        for vertex in vertices:
            if not vertex or vertex in self._waiting:
                continue
            (route,) = self._join_at[vertex].incoming
            count = choices_in_a_row.get(route.source, 0)
            is_choice = len(vertex.routes) > 1
            if is_choice and count >= _MOST_SIGNALS:
                self._waiting.add(vertex)
            else:
                choices_in_a_row[vertex] = count + 1 if is_choice else count

    def _arrival(self, vertex: Vertex | None) -> list[Port]:
        """Joins the paths that come into the vertex, and returns the ports that enter it."""
        join = self._join_at[vertex]
        name = vertex.node.label if vertex and vertex.node else "last"
        if vertex not in self._waiting:
            return self._ports_of(join.groups[0][0], name) if join.groups else []
        paths: dict[_JoinInput, list[Port]] = {}
        for route in join.incoming:
            if ports := self._taken[route] + self._skipped[route, vertex]:
                paths[route, vertex] = ports
        joined = self._builder.join(name, list(paths.values()))
        if not (vertex and joined) or join.condition == ALWAYS:
            return joined
        marks = [self._mark_of(path) for path in paths]
        why = "All the paths into the join may have been skipped, and then so is what follows."
        gate = self._builder.namer.undrawn(f"{name} reached", why)
        self._builder.gate("JoinCheck", gate, joined, paths=marks)
        routes = self._routes_of(vertex)
        self._signal([Port(gate, "skipped")], routes, "skipped")
        self._signal([Port(gate, "exited")], routes, "exited")
        return [Port(gate, "on")]

    def _ports_of(self, paths: Route | RouteGroup, name: str) -> list[Port]:
        if isinstance(paths, Route):
            return self._taken[paths]
        parts = [self._ports_of(part, name) for part in paths.parts]
        if paths.all_arrive:
            return self._builder.join(name, parts)
        return [port for ports in parts for port in ports]

    def _signal_other_routes(self, routes: list[Route]) -> None:
        """Whichever of a vertex's routes is taken signals that the others are not."""
        if len(routes) < 2:
            return
        if len(routes) <= _MOST_SIGNALS:
            for route in routes:
                others = [other for other in routes if other != route]
                signal = "exited" if route.number == EXITED else "skipped"
                self._signal(self._taken[route], others, signal)
            return
        if routes[-1].number == EXITED:
            *routes, exited = routes
            self._signal(self._taken[exited], routes, "exited")
            self._signal_through_gate(routes, [exited])
        self._signal_by_halves(routes)

    def _signal_by_halves(self, routes: list[Route]) -> None:
        """Each half shares its signals to the other, or there would be n * n edges."""
        if middle := len(routes) // 2:
            first, second = routes[:middle], routes[middle:]
            for own, others in ((first, second), (second, first)):
                self._signal_through_gate(own, others)
                self._signal_by_halves(own)

    def _signal_through_gate(self, senders: list[Route], untaken: list[Route]) -> None:
        ports = [port for route in senders for port in self._taken[route]]
        if len(ports) > 2:
            why = "Many routes send the same signals to later joins, so they share this node."
            ports = self._builder.through("Gate", "skip others", why, ports)
        self._signal(ports, untaken, "skipped")

    def _signal(self, ports: list[Port], untaken: list[Route], signal: str) -> None:
        """Leads `ports` to the first joins beyond the untaken routes, in place of those."""
        inputs: list[_JoinInput] = []
        stack = untaken[::-1]
        while stack:
            route = stack.pop()
            for target in targets_of(route):
                if target in self._waiting:
                    inputs.append((route, target))
                elif target and target in self._signalling:
                    stack += self._routes_of(target)[::-1]
        # A join that is always passed need not know whether a path has only signalled.
        marks = {
            self._mark_of((route, target)): signal
            for route, target in inputs
            if target and self._join_at[target].condition != ALWAYS
        }
        if marks:
            why = "A later join would wait for a path that is not taken, so it is told here."
            ports = self._builder.through(
                "Mark", f"note {signal}", why, ports, marks=marks
            )
        for join_input in inputs:
            self._skipped[join_input] += ports

    def _routes_of(self, vertex: Vertex) -> list[Route]:
        routes = [Route(vertex, number) for number in range(len(vertex.routes))]
        if (exited := Route(vertex, EXITED)) in self._routes_to_end:
            routes.append(exited)
        return routes

    def _mark_of(self, join_input: _JoinInput) -> str:
        """Returns the name under which the shim notes that this path was not taken."""
        if join_input not in self._marks:
            route, target = join_input
            name = f"{_label_of(route.source)} to {_label_of(target)} path"
            self._marks[join_input] = self._builder.namer.spare(name)
        return self._marks[join_input]


def _label_of(vertex: Vertex | None) -> str:
    return vertex.node.label if vertex and vertex.node else ""
