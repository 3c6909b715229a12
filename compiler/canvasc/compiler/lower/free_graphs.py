"""Laying out the vertices of a free graph, and the cycles among them."""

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
from ..ir import module as ir
from ..providers import ModelChoice
from .escalation import own_exit
from .graph_builder import Port
from .joins import Exits, GraphLayout
from .loop_output import judges_among
from .workflow_nodes import Lay, NodeLowering


class FreeGraphLowering:
    def __init__(self, work: NodeLowering, lay: Lay) -> None:
        self._work, self._builder, self._lay = work, work.builder, lay
        self.leaves, self._analysis = work.leaves, work.leaves.analysis
        self._max_visits = self._analysis.canvas.settings.max_visits
        self._heads: dict[Cycle, ir.Names] = {}
        self._repeats: dict[Repeat, ir.Names] = {}
        self._open_cycles: list[Cycle] = []

    def lay(
        self, graph: Graph, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        layout = GraphLayout(graph, find_joins(graph, self._may_exit), self._builder)
        return layout.lay_out(ports, partial(self._vertex, model), exits)

    def enter(self, place: Enter, ports: list[Port]) -> list[Port]:
        marks = {self._entry_mark(place.cycle): f"entry {place.entry + 1}"}
        return self._builder.then("Mark", "enter cycle", ports, marks=marks)

    def _vertex(
        self, model: ModelChoice, vertex: Vertex, ports: list[Port]
    ) -> tuple[list[list[Port]], Exits]:
        exits = Exits()
        match place := vertex.region:
            case Choice():
                return self._work.choice(place, ports, exits), exits
            case Cycle():
                routes = self._cycle(place, ports, model, exits)
                return self._past_overlaps(place, vertex, routes), exits
            case Repeat():
                tests = {"repeat_while": self.leaves.expression(place, place.test)}
                limits = {
                    "max_iterations": place.rounds,
                    "max_visits": None if place.rounds else self._max_visits,
                    "keeps_count": place.cycle is not self._open_cycles[-1],
                }
                names = self._repeats[place]
                self.leaves.forks.of_repeat(names, place)
                self._work.gate(
                    "LoopGate", names, ports, exits, tests, ends_round=True, **limits
                )
                return [[Port(names, "again")], [Port(names, "done")]], exits
            case Dispatch(cycle):
                gate = self._builder.gate(
                    "FollowMark", "which entry", ports, marks=[self._entry_mark(cycle)]
                )
                return [
                    [Port(gate, f"entry {n + 1}")] for n in range(cycle.entries)
                ], exits
        assert place
        return [self._lay(place, ports, model, exits)][: len(vertex.routes)], exits

    def _cycle(
        self, cycle: Cycle, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[list[Port]]:
        builder, head = self._builder, self._head_of(cycle)
        repeats = [
            p for p in regions_in(cycle) if isinstance(p, Repeat) and p.cycle is cycle
        ]
        most = self._max_visits * cycle.entries if cycle.needs_bound else None
        for repeat in repeats:
            self._repeats[repeat] = builder.names(
                f"{repeat.source.label} again", repeat.source
            )
            most = most and most * (repeat.rounds or self._max_visits)
        ended = len(exits.get("workflow", []))
        routes: list[list[Port]] = [[] for _ in range(cycle.route_count)]
        with self._builder.rounds(
            [head, *map(self._repeats.__getitem__, repeats)], ports
        ) as entry:
            self._work.gate("LoopGate", head, entry, exits, {}, max_visits=most)
            self._open_cycles.append(cycle)
            routes[-1] += self._lay(cycle.body, [Port(head, "again")], model, exits)
            self._open_cycles.pop()
            for jump in [j for j in exits if isinstance(j, Jump) and j.cycle is cycle]:
                if jump.route != Jump.AGAIN:
                    routes[jump.route] += exits.pop(jump)
                elif cycle.entries > 1:
                    builder.connect(
                        self._lay(
                            Enter(cycle, jump.entry), exits.pop(jump), model, exits
                        ),
                        head,
                    )
                else:
                    builder.connect(exits.pop(jump), head)
        if cycle.loop_exit is not None:
            routes[cycle.loop_exit] += exits.pop("loop", [])
        tests = [repeat.test for repeat in repeats if repeat.test]
        judges = [
            cycle.body.children[i]
            for i in judges_among(cycle.body.children, tests, self._analysis)
        ]
        self._work.end_past_judges(head.agent, judges, exits, ended)
        return [self._work.past_judges(head.agent, judges, some) for some in routes]

    def _past_overlaps(
        self, inner: Cycle, vertex: Vertex, routes: list[list[Port]]
    ) -> list[list[Port]]:
        """A loop edge out of an inner cycle counts afresh once the run is past both.

        Any sooner, and two loops that overlap would reset each other for ever.
        """
        marks = {
            self._repeats[place].agent: None
            for place in (regions_in(inner) if self._open_cycles else ())
            if isinstance(place, Repeat) and place.cycle is self._open_cycles[-1]
        }
        name = f"past {self._head_of(inner).agent}"
        return [
            self._builder.then("Mark", name, ports, marks=marks)
            if marks and not any(isinstance(one.region, Jump) for one in targets)
            else ports
            for ports, targets in zip(routes, vertex.routes, strict=True)
        ]

    def _head_of(self, cycle: Cycle) -> ir.Names:
        if cycle not in self._heads:
            assert cycle.first
            self._heads[cycle] = self._builder.names(
                f"{cycle.first.label} round", cycle.first
            )
        return self._heads[cycle]

    def _entry_mark(self, cycle: Cycle) -> str:
        return f"{self._head_of(cycle).agent} entry"

    def _may_exit(self, vertex: Vertex) -> bool:
        assert vertex.region
        can_fail = self._work.watchers and not isinstance(
            vertex.region, Enter | Dispatch
        )
        return bool(can_fail or exits_of(vertex.region, own_exit))
