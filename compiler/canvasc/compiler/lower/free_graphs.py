"""Lays out the vertices of a free graph, which is a flow that was drawn with edges.

Each cycle has been folded into one vertex. It becomes a loop with a gate at its head, and
with a further gate for each loop edge. `joins.py` lays out where the graph's paths meet.
"""

from functools import partial

from ..cfg.joins import find_joins
from ..cfg.regions import (
    Choice,
    Cycle,
    Dispatch,
    Enter,
    Graph,
    Jump,
    Repeat,
    Vertex,
    exits_of,
    regions_in,
)
from ..ir.names import Names
from ..providers import ModelChoice
from .escalation import possible_exit
from .graph_builder import Port
from .joins import Exits, GraphLayout
from .loop_output import evaluators_among
from .workflow_nodes import Lay, NodeLowering

# A vertex has a list of ports for each of its routes.
_Routes = list[list[Port]]


class FreeGraphLowering:
    def __init__(self, nodes: NodeLowering, lay: Lay) -> None:
        self._nodes, self._builder, self._lay = nodes, nodes.builder, lay
        self._leaves, self._namer = nodes.leaves, nodes.leaves.namer
        self._max_visits = nodes.leaves.analysis.canvas.settings.max_visits
        self._heads: dict[Cycle, Names] = {}
        self._loop_edges: dict[Repeat, Names] = {}
        self._open_cycles: list[Cycle] = []

    def lay(
        self, graph: Graph, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        layout = GraphLayout(graph, find_joins(graph, self._may_exit), self._builder)
        return layout.lay_out(ports, partial(self._vertex, model), exits)

    def enter(self, region: Enter, ports: list[Port]) -> list[Port]:
        marks = {self._entry_mark(region.cycle): f"entry {region.entry + 1}"}
        why = "The cycle has several entries, so this notes which one to start from."
        return self._builder.through("Mark", "enter cycle", why, ports, marks=marks)

    def _vertex(
        self, model: ModelChoice, vertex: Vertex, ports: list[Port]
    ) -> tuple[_Routes, Exits]:
        exits, region = Exits(), vertex.region
        match region:
            case Choice():
                routes = self._nodes.choice(region, ports, exits)
            case Cycle():
                routes = self._cycle(region, ports, model, exits)
                routes = self._reset_outer_edges(region, vertex, routes)
            case Repeat():
                routes = self._loop_edge(region, ports, exits)
            case Dispatch(cycle):
                routes = self._dispatch(cycle, ports)
            case _:
                assert region
                ends = self._lay(region, ports, model, exits)
                routes = [ends] if vertex.routes else []
        return routes, exits

    def _loop_edge(self, edge: Repeat, ports: list[Port], exits: Exits) -> _Routes:
        names = self._loop_edges[edge]
        tests = {"repeat_while": self._leaves.expression(edge, edge.test)}
        self._leaves.probes.add_loop_edge(names, edge)
        self._leaves.deciders.add_loop_edge(names, edge)
        self._nodes.gate(
            "LoopGate",
            names,
            ports,
            exits,
            tests,
            ends_round=True,
            max_iterations=edge.rounds,
            max_visits=None if edge.rounds else self._max_visits,
            keeps_count=edge.cycle is not self._open_cycles[-1],
        )
        return [[Port(names, "again")], [Port(names, "done")]]

    def _dispatch(self, cycle: Cycle, ports: list[Port]) -> _Routes:
        marks = [self._entry_mark(cycle)]
        why = "The cycle has several entries, so this goes to the one that was noted."
        names = self._namer.undrawn("which entry", why)
        self._builder.gate("FollowMark", names, ports, marks=marks)
        return [[Port(names, f"entry {n + 1}")] for n in range(cycle.entries)]

    def _cycle(
        self, cycle: Cycle, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> _Routes:
        head, edges = self._head_of(cycle), _loop_edges_in(cycle, closing=cycle)
        max_visits = self._max_visits * cycle.entries if cycle.needs_bound else None
        for edge in edges:
            why = (
                "This stands for a loop edge, and decides whether to go back along it."
            )
            name = f"{edge.source.label} again"
            self._loop_edges[edge] = self._namer.undrawn(name, why, edge.source)
            if max_visits:
                max_visits *= edge.rounds or self._max_visits
        earlier_endings = len(exits.get("workflow", []))
        routes: _Routes = [[] for _ in range(cycle.route_count)]
        counters = [head, *(self._loop_edges[edge] for edge in edges)]
        with self._builder.counted_loop(counters, ports) as entry:
            self._nodes.gate("LoopGate", head, entry, exits, {}, max_visits=max_visits)
            self._open_cycles.append(cycle)
            routes[-1] += self._lay(cycle.body, [Port(head, "again")], model, exits)
            self._open_cycles.pop()
            for jump in list(exits):
                if not (isinstance(jump, Jump) and jump.cycle is cycle):
                    continue
                leaving = exits.pop(jump)
                if jump.route != Jump.AGAIN:
                    routes[jump.route] += leaving
                    continue
                if cycle.entries > 1:
                    leaving = self._lay(Enter(cycle, jump.entry), leaving, model, exits)
                self._builder.connect(leaving, head)
        if cycle.loop_exit is not None:
            routes[cycle.loop_exit] += exits.pop("loop", [])
        children, tests = (
            cycle.body.children,
            [edge.test for edge in edges if edge.test],
        )
        indices = evaluators_among(children, tests, self._leaves.analysis)
        evaluators = [children[index] for index in indices]
        self._nodes.mark_endings(head.agent, evaluators, exits, earlier_endings)
        return [
            self._nodes.mark_evaluators(head.agent, evaluators, ends) for ends in routes
        ]

    def _reset_outer_edges(
        self, inner: Cycle, vertex: Vertex, routes: _Routes
    ) -> _Routes:
        """A loop edge out of an inner cycle counts afresh once the run is past both.

        Any sooner, and two loops that overlap would reset each other for ever.
        """
        if not self._open_cycles:
            return routes
        edges = _loop_edges_in(inner, closing=self._open_cycles[-1])
        marks = {self._loop_edges[edge].agent: None for edge in edges}
        name = f"past {self._head_of(inner).agent}"
        why = (
            "Two loops overlap, so the count of the outer one is reset past them both."
        )
        reset = []
        for ports, targets in zip(routes, vertex.routes, strict=True):
            if marks and not any(isinstance(target.region, Jump) for target in targets):
                ports = self._builder.through("Mark", name, why, ports, marks=marks)
            reset.append(ports)
        return reset

    def _head_of(self, cycle: Cycle) -> Names:
        if cycle not in self._heads:
            assert cycle.first
            why = "The edges form a cycle, and each round of it is counted here."
            name = f"{cycle.first.label} round"
            self._heads[cycle] = self._namer.undrawn(name, why, cycle.first)
        return self._heads[cycle]

    def _entry_mark(self, cycle: Cycle) -> str:
        return f"{self._head_of(cycle).agent} entry"

    def _may_exit(self, vertex: Vertex) -> bool:
        assert vertex.region
        if self._nodes.watchers and not isinstance(vertex.region, Enter | Dispatch):
            return True
        return bool(exits_of(vertex.region, possible_exit))


def _loop_edges_in(cycle: Cycle, closing: Cycle) -> list[Repeat]:
    """Returns the loop edges inside `cycle` that go back to the head of `closing`."""
    return [
        region
        for region in regions_in(cycle)
        if isinstance(region, Repeat) and region.cycle is closing
    ]
