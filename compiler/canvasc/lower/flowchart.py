"""Lowering the outline to the nodes and edges of one ADK Workflow.

Each place is laid out after the ports that lead to it, and gives those that lead on.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ..canvas.configs import LoopConfig
from ..canvas.model import Node
from ..ir import workflow as ir
from ..ir.expressions import Expression
from ..providers import ModelChoice
from ..structure.meetings import find_meetings
from ..structure.outline import (
    Choice,
    Cycle,
    Dispatch,
    Enter,
    Graph,
    Group,
    HandOver,
    Jump,
    Leaf,
    Place,
    Repeat,
    Sealed,
    Vertex,
    catches,
    exits_of,
    places_in,
    rounds_of,
)
from .chart import Chart, Port
from .joining import Exits, GraphLayout, HeldExits
from .judges import judges_among, judges_of
from .leaves import LeafLowering
from .own_code import own_exit
from .work_nodes import WorkNodes


def lower_body(
    leaves: LeafLowering, place: Sealed, owner: str, model: ModelChoice
) -> ir.Flowchart:
    contents = leaves.analysis.contents[place.node] if place.node else None
    output = (
        leaves.expression(place, contents.expressions.get("output"))
        if contents
        else None
    )
    names = leaves.namer.made_up(f"{owner} body")
    return FlowchartLowering(leaves).body(
        names, "Gate", Group(None, place.children), output, model
    )


class FlowchartLowering:
    def __init__(self, leaves: LeafLowering) -> None:
        self.leaves, self._analysis, self._namer = leaves, leaves.analysis, leaves.namer
        self._chart = Chart(self._namer)
        self._work = WorkNodes(leaves, self._chart)
        self._max_visits = self._analysis.canvas.settings.max_visits
        self._heads: dict[Cycle, ir.Names] = {}
        self._repeats: dict[Repeat, ir.Names] = {}
        self._open_cycles: list[Cycle] = []

    def root(self, place: Place, model: ModelChoice) -> ir.Agent:
        name = self._namer.agent(self._analysis.canvas.settings.name, "workflow")
        names = ir.Names(ir.PythonName("root_agent"), name, None)
        if self._analysis.source.is_subflow:
            output = self.leaves.expression(None, self._analysis.output)
            return self.body(names, "Begin", place, output, model)
        self._chart.then(
            "Finish", "finish", self._whole("Begin", "begin", place, model)
        )
        return self._chart.as_flowchart(names)

    def body(
        self,
        names: ir.Names,
        start: ir.GateKind,
        place: Place,
        output: Expression | None,
        model: ModelChoice,
    ) -> ir.Flowchart:
        if ends := self._whole(start, f"{names.agent} begin", place, model):
            self._chart.gate(
                "HandBack", f"{names.agent} finish", ends, {"output": output}
            )
        return self._chart.as_flowchart(names)

    def _whole(
        self, start: ir.GateKind, name: str, place: Place, model: ModelChoice
    ) -> list[Port]:
        exits, entry = Exits(), self._chart.then(start, name, [Port(None)])
        return self._lay(place, entry, model, exits) + exits.get("workflow", [])

    def _lay(
        self, place: Place, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        if not ports:
            return []
        match place:
            case Leaf():
                return self._work.leaf(place, ports, model, exits)
            case Choice():
                routes = self._work.choice(place, ports, exits)
                entries: dict[Place | None, list[Port]] = defaultdict(list)
                for body, some in zip(
                    [*(b for _, b in place.arms), None], routes, strict=False
                ):
                    entries[body] += some
                inner = model.under(
                    place.node.config.llm if place.node.type == "condition" else None
                )
                ends = (
                    self._lay(b, some, inner, exits) if b else some
                    for b, some in entries.items()
                )
                return [port for some in ends for port in some]
            case Sealed():
                return self._work.map(place, ports, model, exits)
            case HandOver(children=[first, *targets]):
                on, *others = self._work.hand_over(
                    place, self._lay(first, ports, model, exits)
                )
                for target, entry in zip(targets, others, strict=True):
                    on += self._lay(target, entry, model, exits)
                return on
            case Group(node=node):
                inner = model.under(node.config.llm) if node else model
                if node and catches(node):
                    return self._attempts(place, node, ports, inner, exits)
                return self._group(place, ports, inner, exits)
            case Graph():
                meetings = find_meetings(place, self._may_exit)
                layout = GraphLayout(place, meetings, self._chart)
                return layout.lay_out(ports, partial(self._vertex, model), exits)
            case Enter(cycle, entry):
                marks = {self._entry_mark(cycle): f"entry {entry + 1}"}
                return self._chart.then("Mark", "enter cycle", ports, marks=marks)
        exits.setdefault(place if isinstance(place, Jump) else "loop", []).extend(ports)
        return []

    def _group(
        self, group: Group, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        node, chart = group.node, self._chart
        if node and isinstance(node.config, LoopConfig):
            return self._loop(group, node, node.config, ports, model, exits)
        if not (node and group.kind == "parallel" and group.children):
            for child in group.children:
                ports = self._lay(child, ports, model, exits)
            return ports
        held, branches = HeldExits(chart, node.label), []
        with chart.in_company():
            for child in group.children:
                own = Exits()
                branches.append(self._lay(child, ports, model, own) + held.hold(own))
        return held.release(chart.join(node.label, branches), exits)

    def _loop(
        self,
        loop: Group,
        node: Node,
        config: LoopConfig,
        ports: list[Port],
        model: ModelChoice,
        exits: Exits,
    ) -> list[Port]:
        names, rounds = self._namer.names_of(node), rounds_of(config)
        conditions = self._analysis.contents[node].conditions
        tests = {
            keyword: self.leaves.expression(loop, conditions.get(field))
            for keyword, field in (("repeat_while", "while"), ("until", "until"))
        }
        limits = {
            "max_iterations": rounds,
            "max_visits": None if rounds else self._max_visits,
        }
        outer = exits.pop("loop", [])
        with self._rounds([names], ports) as entry:
            self._work.gate("Rounds", names, entry, exits, tests, **limits)
            ports = [Port(names, "again")]
            for child in loop.children:
                ports = self._lay(child, ports, model, exits)
            self._chart.connect(ports, names)
        ends, exits["loop"] = [Port(names, "done"), *exits.get("loop", [])], outer
        judges = [loop.children[index] for index in judges_of(loop, self._analysis)]
        return self._past_judges(names.agent, judges, ends)

    def _attempts(
        self,
        group: Group,
        node: Node,
        ports: list[Port],
        model: ModelChoice,
        exits: Exits,
    ) -> list[Port]:
        """A loop, which goes round when something in it fails."""
        chart, config = self._chart, node.config
        names, outer = chart.names(f"{node.label} attempts"), exits.pop("failure", [])
        with (
            self._rounds([names], ports) as entry,
            self._work.watched_by(names, config.timeout),
        ):
            chart.gate("Rounds", names, entry, max_iterations=config.retry)
            ports = self._group(group, [Port(names, "again")], model, exits)
            chart.connect(exits.pop("failure", []), names)
        failed, exits["failure"] = [Port(names, "done")], outer
        if key := config.error_key:
            ports = chart.then(
                "Settle", f"{node.label} succeeded", ports, error_key=key
            )
            return ports + chart.then(
                "Settle", f"{node.label} failed", failed, has_failed=True, error_key=key
            )
        if self._work.watchers:
            exits["failure"] += failed
            return ports
        # It never goes on from there, but a join after it expects one path.
        return ports + chart.then(
            "Settle", f"{node.label} failed", failed, has_failed=True
        )

    def _vertex(
        self, model: ModelChoice, vertex: Vertex, ports: list[Port]
    ) -> tuple[list[list[Port]], Exits]:
        exits = Exits()
        match place := vertex.place:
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
                self._work.gate(
                    "Rounds", names, ports, exits, tests, ends_round=True, **limits
                )
                return [[Port(names, "again")], [Port(names, "done")]], exits
            case Dispatch(cycle):
                gate = self._chart.gate(
                    "Follow", "which entry", ports, marks=[self._entry_mark(cycle)]
                )
                return [
                    [Port(gate, f"entry {n + 1}")] for n in range(cycle.entries)
                ], exits
        assert place
        return [self._lay(place, ports, model, exits)][: len(vertex.routes)], exits

    def _cycle(
        self, cycle: Cycle, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[list[Port]]:
        chart, head = self._chart, self._head_of(cycle)
        repeats = [
            p for p in places_in(cycle) if isinstance(p, Repeat) and p.cycle is cycle
        ]
        most = self._max_visits * cycle.entries if cycle.needs_bound else None
        for repeat in repeats:
            self._repeats[repeat] = chart.names(
                f"{repeat.source.label} again", repeat.source.id
            )
            most = most and most * (repeat.rounds or self._max_visits)
        routes: list[list[Port]] = [[] for _ in range(cycle.ways_out)]
        with self._rounds(
            [head, *map(self._repeats.__getitem__, repeats)], ports
        ) as entry:
            self._work.gate("Rounds", head, entry, exits, {}, max_visits=most)
            self._open_cycles.append(cycle)
            routes[-1] += self._lay(cycle.body, [Port(head, "again")], model, exits)
            self._open_cycles.pop()
            for jump in [j for j in exits if isinstance(j, Jump) and j.cycle is cycle]:
                if jump.route != Jump.AGAIN:
                    routes[jump.route] += exits.pop(jump)
                elif cycle.entries > 1:
                    chart.connect(
                        self._lay(
                            Enter(cycle, jump.entry), exits.pop(jump), model, exits
                        ),
                        head,
                    )
                else:
                    chart.connect(exits.pop(jump), head)
        if cycle.loop_exit is not None:
            routes[cycle.loop_exit] += exits.pop("loop", [])
        tests = [repeat.test for repeat in repeats if repeat.test]
        judges = [
            cycle.body.children[i]
            for i in judges_among(cycle.body.children, tests, self._analysis)
        ]
        return [self._past_judges(head.agent, judges, some) for some in routes]

    def _past_overlaps(
        self, inner: Cycle, vertex: Vertex, routes: list[list[Port]]
    ) -> list[list[Port]]:
        """A loop edge out of an inner cycle counts afresh once the run is past both.

        Any sooner, and two loops that overlap would reset each other for ever.
        """
        marks = {
            self._repeats[place].agent: None
            for place in (places_in(inner) if self._open_cycles else ())
            if isinstance(place, Repeat) and place.cycle is self._open_cycles[-1]
        }
        name = f"past {self._head_of(inner).agent}"
        return [
            self._chart.then("Mark", name, ports, marks=marks)
            if marks and not any(isinstance(one.place, Jump) for one in targets)
            else ports
            for ports, targets in zip(routes, vertex.routes, strict=True)
        ]

    @contextmanager
    def _rounds(
        self, counters: list[ir.Names], ports: list[Port]
    ) -> Iterator[list[Port]]:
        """A loop that can be entered again has its counters reset on the way in."""
        if self._chart.is_in_loop:
            marks = {names.agent: None for names in counters}
            ports = self._chart.then(
                "Mark", f"start {counters[0].agent}", ports, marks=marks
            )
        with self._chart.loop():
            yield ports

    def _past_judges(
        self, loop: str, judges: list[Place], ports: list[Port]
    ) -> list[Port]:
        leaves = (leaf for judge in judges for leaf in places_in(judge))
        names = [name for leaf in leaves for name in self._work.agents_of.get(leaf, ())]
        return (
            self._chart.then("Mark", f"{loop} done", ports, judges=names)
            if names
            else ports
        )

    def _head_of(self, cycle: Cycle) -> ir.Names:
        if cycle not in self._heads:
            assert cycle.first
            self._heads[cycle] = self._chart.names(
                f"{cycle.first.label} round", cycle.first.id
            )
        return self._heads[cycle]

    def _entry_mark(self, cycle: Cycle) -> str:
        return f"{self._head_of(cycle).agent} entry"

    def _may_exit(self, vertex: Vertex) -> bool:
        assert vertex.place
        can_fail = self._work.watchers and not isinstance(
            vertex.place, Enter | Dispatch
        )
        return bool(can_fail or exits_of(vertex.place, own_exit))
