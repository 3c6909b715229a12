"""Lowering the outline to the nodes and edges of one ADK Workflow.

Each place is laid out after the ports that lead to it, and gives those that lead on.
"""

from collections import defaultdict
from functools import partial

from ..canvas.model import Node
from ..cfg.handoffs import parent_of, targets_of
from ..cfg.regions import (
    Choice,
    Enter,
    Graph,
    Group,
    Handoff,
    IsolatedScope,
    Jump,
    Leaf,
    Region,
    catches_failures,
    drawn_node_of,
    rounds_of,
)
from ..ir import module as ir
from ..ir.expressions import Expression
from ..nodes.config import RepeatingConfig
from ..providers import ModelChoice
from .free_graphs import FreeGraphLowering
from .graph_builder import GraphBuilder, Port
from .hubs import HubLowering
from .joins import Exits, HeldExits
from .leaves import LeafLowering, no_lowering_for
from .loop_output import judges_of
from .workflow_nodes import NodeLowering
from .workforce import WorkforceLowering


def lower_body(
    leaves: LeafLowering, place: IsolatedScope, owner: str, model: ModelChoice
) -> ir.Graph:
    contents = leaves.analysis.fields[place.node] if place.node else None
    output = (
        leaves.expression(place, contents.expressions.get("output"))
        if contents
        else None
    )
    names = leaves.namer.made_up(f"{owner} body")
    return WorkflowLowering(leaves).body(
        names, "Gate", Group(None, place.children), output, model
    )


class WorkflowLowering:
    def __init__(self, leaves: LeafLowering) -> None:
        self.leaves, self._analysis, self._namer = leaves, leaves.analysis, leaves.namer
        self._builder = GraphBuilder(self._namer)
        self._work = NodeLowering(leaves, self._builder)
        self._max_visits = self._analysis.canvas.settings.max_visits
        self._graphs, self._hubs = (
            FreeGraphLowering(self._work, self._lay),
            HubLowering(self._work),
        )

    def root(self, place: Region, model: ModelChoice) -> ir.Agent:
        name = self._namer.spare(self._analysis.canvas.settings.name, "workflow")
        names = ir.Names(ir.PythonName("root_agent"), name, None)
        if self._analysis.source.is_subflow:
            output = self.leaves.expression(None, self._analysis.output)
            return self.body(names, "Begin", place, output, model)
        self._builder.then(
            "Finish", "finish", self._whole("Begin", "begin", place, model)
        )
        return self._builder.as_graph(names)

    def body(
        self,
        names: ir.Names,
        start: ir.GateKind,
        place: Region,
        output: Expression | None,
        model: ModelChoice,
    ) -> ir.Graph:
        if ends := self._whole(start, f"{names.agent} begin", place, model):
            self._builder.gate(
                "Return", f"{names.agent} finish", ends, {"output": output}
            )
        return self._builder.as_graph(names)

    def _whole(
        self, start: ir.GateKind, name: str, place: Region, model: ModelChoice
    ) -> list[Port]:
        exits, entry = Exits(), self._builder.then(start, name, [Port(None)])
        return self._lay(place, entry, model, exits) + exits.get("workflow", [])

    def _lay(
        self, place: Region, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        unseated = partial(self._place, place, model=model, exits=exits)
        with self._namer.standing_for(drawn_node_of(place)):
            return self._hubs.seated(place, ports, unseated) if ports else []

    def _place(
        self, place: Region, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        match place:
            case Leaf():
                return self._work.leaf(place, ports, model, exits)
            case Choice():
                routes = self._work.choice(place, ports, exits)
                entries: dict[Region | None, list[Port]] = defaultdict(list)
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
            case IsolatedScope(kind="workforce"):
                inside = WorkflowLowering(self.leaves)
                team = WorkforceLowering(place, model, inside._work, inside._lay)
                return self._work.sealed(place, team.lower(), ports, exits)
            case IsolatedScope():
                agent = self.leaves.map(place, self._namer.names_of(place.owner), model)
                return self._work.sealed(place, agent, ports, exits)
            case Handoff():
                return self._hand_over(place, ports, model, exits)
            case Group(node=node):
                inner = model.under(node.config.llm) if node else model
                if node and catches_failures(node):
                    return self._attempts(place, node, ports, inner, exits)
                return self._group(place, ports, inner, exits)
            case Graph():
                return self._graphs.lay(place, ports, model, exits)
            case Enter():
                return self._graphs.enter(place, ports)
        exits.setdefault(place if isinstance(place, Jump) else "loop", []).extend(ports)
        return []

    def _hand_over(
        self, place: Handoff, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        parent, targets = parent_of(place), targets_of(place)
        handoffs, builder = self.leaves.handoffs, self._builder
        later = {handoffs.names[one.node]: one.rest for one in targets if one.rest}
        if is_staying := any(target.staying for target in targets):
            check = self._handoff_loop(place, ports, model, exits)
            ports, decider = [Port(check, "on")], check.agent
        else:
            ports = self._lay(parent, ports, model, exits)
            decider = self._work.agents_of[parent][-1]
        if not later:
            return ports
        # It needs the list only where a handoff can lead to a name that is not on it.
        routes = tuple(later) if is_staying or handoffs.may_hand_back(parent) else ()
        own = builder.names(f"{self._work.agents_of[parent][-1]} hands over")
        builder.add(ir.Handoff(own, (), decider, routes), ports)
        if not is_staying:
            self.leaves.forks.of_hand_over(own, place, list(later))
        ends = [Port(own, "on")]
        for route, rest in later.items():
            ends += self._lay(rest, [Port(own, route)], model, exits)
        return ends

    def _handoff_loop(
        self, place: Handoff, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> ir.Names:
        """Gives the gate that ends it."""
        parent, handoffs, builder = (
            parent_of(place),
            self.leaves.handoffs,
            self._builder,
        )
        settings, label = handoffs.loop_settings(place), parent.node.label
        models = [parent, *filter(None, (one.staying for one in targets_of(place)))]
        with builder.loop():
            head = builder.gate("LoopGate", f"{label} handoffs", ports)
            who = ir.ActiveAgent(builder.names(f"{label} or sub agent"), (), settings)
            builder.add(who, [Port(head, "again")])
            ends = []
            for name, inner in zip(settings["names"], models, strict=True):
                ends += self._lay(inner, [Port(who.names, name)], model, exits)
            check = builder.names(f"{label} handed off")
            builder.add(ir.Gate(check, "HandoffCheck", settings, {}), ends)
            builder.connect([Port(check, "again")], head)
        self.leaves.forks.of_handoffs(check, place, handoffs.names)
        return check

    def _group(
        self, group: Group, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        node, builder = group.node, self._builder
        if group.kind == "hub":
            return self._hubs.lay(
                group,
                ports,
                exits,
                partial(self._loop, group, model=model, exits=exits),
            )
        if group.kind == "loop":
            return self._loop(group, ports, model, exits)
        if group.kind not in ("sequential", "parallel"):
            raise no_lowering_for(node)
        if not (node and group.kind == "parallel" and group.children):
            for child in group.children:
                ports = self._lay(child, ports, model, exits)
            return ports
        held, branches = HeldExits(builder, node.label), []
        with builder.in_company():
            for child in group.children:
                own = Exits()
                branches.append(self._lay(child, ports, model, own) + held.hold(own))
        return held.release(builder.join(node.label, branches), exits)

    def _loop(
        self, loop: Group, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        node = loop.node
        assert node and isinstance(node.config, RepeatingConfig)
        rounds = rounds_of(node.config)
        # A hub's own name is for the agent that gives its output.
        names = (
            self._builder.names(f"{node.label} rounds", node)
            if loop.kind == "hub"
            else self._namer.names_of(node)
        )
        conditions = self._analysis.fields[node].conditions
        self.leaves.forks.of_tests(names, loop, self._analysis.fields[node])
        tests = {
            keyword: self.leaves.expression(loop, conditions.get(field))
            for keyword, field in (("repeat_while", "while"), ("until", "until"))
        }
        limits = {
            "max_iterations": rounds,
            "max_visits": None if rounds else self._max_visits,
        }
        outer, ended = exits.pop("loop", []), len(exits.get("workflow", []))
        with self._builder.rounds([names], ports) as entry:
            self._work.gate("LoopGate", names, entry, exits, tests, **limits)
            ports = [Port(names, "again")]
            for child in loop.children:
                ports = self._lay(child, ports, model, exits)
            self._builder.connect(ports, names)
        ends, exits["loop"] = [Port(names, "done"), *exits.get("loop", [])], outer
        if loop.kind == "hub":
            return ends
        judges = [loop.children[index] for index in judges_of(loop, self._analysis)]
        self._work.end_past_judges(names.agent, judges, exits, ended)
        return self._work.past_judges(names.agent, judges, ends)

    def _attempts(
        self,
        group: Group,
        node: Node,
        ports: list[Port],
        model: ModelChoice,
        exits: Exits,
    ) -> list[Port]:
        """A loop, which goes round when something in it fails."""
        builder, config = self._builder, node.config
        names, outer = builder.names(f"{node.label} attempts"), exits.pop("failure", [])
        with (
            self._builder.rounds([names], ports) as entry,
            self._work.watched_by(names, config.timeout),
        ):
            builder.gate(
                "RetryGate",
                names,
                entry,
                max_iterations=config.retry,
                has_error_key=bool(config.error_key),
            )
            ports = self._group(group, [Port(names, "again")], model, exits)
            builder.connect(exits.pop("failure", []), names)
        failed, exits["failure"] = [Port(names, "done")], outer
        if key := config.error_key:
            ports = builder.then(
                "Catch", f"{node.label} succeeded", ports, error_key=key
            )
            return ports + builder.then(
                "Catch", f"{node.label} failed", failed, has_failed=True, error_key=key
            )
        if self._work.watchers:
            exits["failure"] += failed
            return ports
        # It never goes on from there, but a join after it expects one path.
        return ports + builder.then(
            "Catch", f"{node.label} failed", failed, has_failed=True
        )
