"""Lowers a tree of regions to the nodes and edges of one flat ADK Workflow.

Each region is laid out after the ports that lead to it, and returns those that lead on. A
path that leaves early is put in `exits`, for the loop or the container that it leaves.
"""

from collections import defaultdict
from functools import partial

from ..canvas.model import Node
from ..cfg.handoffs import parent_of, targets_of
from ..cfg.regions import (
    Break,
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
    concurrency_limit,
    drawn_node_of,
    rounds_of,
)
from ..ir import module as ir
from ..ir.expressions import Expression
from ..ir.names import Names, PythonName
from ..nodes.config import RepeatingConfig
from ..nodes.containers import MapConfig
from ..providers import ModelChoice
from . import handoffs as handoff_comments
from .free_graphs import FreeGraphLowering
from .graph_builder import GraphBuilder, Port
from .hubs import HubLowering
from .joins import Exits, HeldExits
from .leaves import LeafLowering, no_lowering_for
from .loop_output import evaluators_of
from .workflow_nodes import NodeLowering
from .workforce import lower_workforce


def lower_body(
    leaves: LeafLowering,
    scope: IsolatedScope,
    owner: str,
    model: ModelChoice,
    keys: list[str],
) -> ir.Graph:
    """Returns the Workflow that a map runs, or a container that is used as a tool."""
    output = None
    if scope.node:
        expressions = leaves.analysis.fields[scope.node].expressions
        output = leaves.expression(scope, expressions.get("output"))
        why = "The map runs this for each element, on a copy of the state."
    else:
        why = "Each call of the tool runs this, on a copy of the state."
    names = leaves.namer.undrawn(f"{owner} body", why)
    lowering = WorkflowLowering(leaves)
    config = scope.owner.config
    error_key = config.error_key if config.parameters and not scope.node else ""
    region, is_map = Group(None, scope.children), bool(scope.node)
    carry = config.carry if is_map and isinstance(config, MapConfig) else tuple(keys)
    return lowering.body(names, "Gate", region, output, model, error_key, is_map, carry)


class WorkflowLowering:
    """Lays out one Workflow."""

    def __init__(self, leaves: LeafLowering) -> None:
        self._leaves, self._analysis = leaves, leaves.analysis
        self._namer = leaves.namer
        self._builder = GraphBuilder(self._namer)
        self._nodes = NodeLowering(leaves, self._builder)
        self._free_graphs = FreeGraphLowering(self._nodes, self._lay)
        self._hubs = HubLowering(self._nodes)

    def root(self, region: Region, model: ModelChoice) -> ir.Agent:
        name = self._namer.spare(self._analysis.canvas.settings.name, "workflow")
        names = Names(PythonName("root_agent"), name, None)
        if self._analysis.source.is_subflow:
            output = self._leaves.expression(None, self._analysis.output)
            return self.body(names, "Begin", region, output, model)
        ends = self._from_start("Begin", "begin", region, model)
        why = "Every path ends here, where the user is given the reply."
        self._builder.through("Finish", "finish", why, ends)
        return self._builder.as_graph(names)

    def body(
        self,
        names: Names,
        start: ir.GateKind,
        region: Region,
        output: Expression | None,
        model: ModelChoice,
        error_key: str = "",
        is_map: bool = False,
        carry: tuple[str, ...] = (),
    ) -> ir.Graph:
        """Lays out a Workflow that returns its output to the node that runs it."""
        if ends := self._from_start(start, f"{names.agent} begin", region, model):
            why = "Every path ends here, where the output is returned to the caller."
            finish = self._namer.undrawn(f"{names.agent} finish", why)
            # A map collects each element's result, whatever the user is told on the way.
            joins = not (output or is_map) and self._leaves.answers.count_in(region) > 0
            self._builder.gate(
                "Return",
                finish,
                ends,
                {"output": output},
                keys=list(carry),
                error_key=error_key,
                joins_answers=joins,
            )
        return self._builder.as_graph(names)

    def _from_start(
        self, start: ir.GateKind, name: str, region: Region, model: ModelChoice
    ) -> list[Port]:
        """Lays out the whole Workflow but its last node. Returns the ports that end it."""
        exits, why = (
            Exits(),
            "Every path starts here, so that the Workflow has one first node.",
        )
        entry = self._builder.through(start, name, why, [Port(None)])
        return self._lay(region, entry, model, exits) + exits.get("workflow", [])

    def _lay(
        self, region: Region, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        if not ports:
            return []
        lay_region = partial(self._region, region, model=model, exits=exits)
        with self._namer.standing_for(drawn_node_of(region)):
            return self._hubs.if_present(region, ports, lay_region)

    def _region(
        self, region: Region, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        match region:
            case Leaf():
                return self._nodes.leaf(region, ports, model, exits)
            case Choice():
                return self._choice(region, ports, model, exits)
            case IsolatedScope(kind="workforce"):
                subtask = WorkflowLowering(self._leaves)
                team = lower_workforce(region, model, subtask._nodes, subtask._lay)
                return self._nodes.isolated(region, team, ports, exits)
            case IsolatedScope(kind="map"):
                names = self._namer.names_of(region.owner)
                agent = self._leaves.map(region, names, model)
                return self._nodes.isolated(region, agent, ports, exits)
            case Handoff():
                return self._handoff(region, ports, model, exits)
            case Group(node=node):
                inner = model.under(node.config.llm) if node else model
                if node and catches_failures(node):
                    return self._attempts(region, node, ports, inner, exits)
                return self._group(region, ports, inner, exits)
            case Graph():
                return self._free_graphs.lay(region, ports, model, exits)
            case Enter():
                return self._free_graphs.enter(region, ports)
            case Jump():
                exits.setdefault(region, []).extend(ports)
                return []
            case Break():
                exits.setdefault("loop", []).extend(ports)
                return []
        raise AssertionError(f"internal error: {region} is not a vertex of a graph")

    def _choice(
        self, choice: Choice, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        routes = self._nodes.choice(choice, ports, exits)
        # A failure that the node's `errorKey` catches has a last route, with no body.
        bodies = [*(body for _, body in choice.arms), None]
        entries: dict[Region | None, list[Port]] = defaultdict(list)
        for body, route in zip(bodies, routes, strict=False):
            entries[body] += route
        is_condition = choice.node.type == "condition"
        inner = model.under(choice.node.config.llm if is_condition else None)
        ends = []
        for body, entry in entries.items():
            ends += self._lay(body, entry, inner, exits) if body else entry
        return ends

    def _handoff(
        self, region: Handoff, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        parent, targets = parent_of(region), targets_of(region)
        handoffs = self._leaves.handoffs
        later = {
            handoffs.names[target.node]: target.rest
            for target in targets
            if target.rest
        }
        is_sticky = any(target.staying for target in targets)
        if is_sticky:
            check = self._handoff_loop(region, ports, model, exits)
            ports, decider = [Port(check, "on")], check.agent
        else:
            ports = self._lay(parent, ports, model, exits)
            decider = self._nodes.agents_of[parent][-1]
        if not later:
            return ports
        # The list is needed only where a handoff can lead to a name that is not on it.
        routes = tuple(later) if is_sticky or handoffs.may_hand_back(parent) else ()
        names = self._namer.undrawn(
            f"{self._nodes.agents_of[parent][-1]} handoff", handoff_comments.HANDOFF
        )
        self._builder.add(ir.Handoff(names, (), decider, routes), ports)
        if not is_sticky:
            self._leaves.probes.add_handoff(names, region, list(later))
        ends = [Port(names, "on")]
        for route, rest in later.items():
            ends += self._lay(rest, [Port(names, route)], model, exits)
        return ends

    def _handoff_loop(
        self, region: Handoff, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> Names:
        """Lays out the models that a conversation can stay with. Returns the last gate."""
        parent, handoffs = parent_of(region), self._leaves.handoffs
        builder, undrawn = self._builder, self._namer.undrawn
        settings, label = handoffs.loop_settings(region), parent.node.label
        sticky = [target.staying for target in targets_of(region) if target.staying]
        with builder.loop():
            head = undrawn(f"{label} handoffs", handoff_comments.LOOP)
            builder.gate("LoopGate", head, ports)
            active = undrawn(f"{label} or sub agent", handoff_comments.ACTIVE_AGENT)
            builder.add(ir.ActiveAgent(active, (), settings), [Port(head, "again")])
            ends = []
            for name, inner in zip(settings["names"], [parent, *sticky], strict=True):
                ends += self._lay(inner, [Port(active, name)], model, exits)
            check = undrawn(f"{label} handed off", handoff_comments.CHECK)
            builder.add(ir.Gate(check, "HandoffCheck", settings, {}), ends)
            builder.connect([Port(check, "again")], head)
        self._leaves.probes.add_handoff_loop(check, region, handoffs.names)
        return check

    def _group(
        self, group: Group, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        match group.kind:
            case "hub":
                rounds = partial(self._loop, group, model=model, exits=exits)
                return self._hubs.lay(group, ports, exits, rounds)
            case "loop":
                return self._loop(group, ports, model, exits)
            case "parallel" if group.children:
                return self._parallel(group, ports, model, exits)
            case "sequential" | "parallel":
                for child in group.children:
                    ports = self._lay(child, ports, model, exits)
                return ports
        raise no_lowering_for(group.node)

    def _parallel(
        self, group: Group, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        assert group.node
        held, branches = HeldExits(self._builder, group.node.label), []
        members = []
        with self._builder.concurrent():
            for child in group.children:
                own_exits, first = Exits(), len(self._builder.nodes)
                ends = self._lay(child, ports, model, own_exits)
                branches.append(ends + held.hold(own_exits))
                added = self._builder.nodes[first:]
                members.append(tuple(node.names.variable for node in added))
        if limit := concurrency_limit(group):
            self._builder.limits.append(ir.BranchLimit(limit, tuple(members)))
        return held.release(self._builder.join(group.node.label, branches), exits)

    def _loop(
        self, loop: Group, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        node = loop.node
        assert node and isinstance(node.config, RepeatingConfig)
        if loop.kind == "hub":
            # A hub's own name is for the agent that gives its output.
            why = (
                "The hub's members speak in rounds, and this starts each or ends them."
            )
            names = self._namer.undrawn(f"{node.label} rounds", why, node)
        else:
            names = self._namer.names_of(node)
        fields = self._analysis.fields[node]
        self._leaves.probes.add_conditions(names, loop, fields)
        self._leaves.deciders.add_conditions(names, loop)
        tests = {
            keyword: self._leaves.expression(loop, fields.conditions.get(field))
            for keyword, field in (("repeat_while", "while"), ("until", "until"))
        }
        rounds = rounds_of(node.config)
        max_visits = None if rounds else self._analysis.canvas.settings.max_visits
        limits = {"max_iterations": rounds, "max_visits": max_visits}
        outer_exits = exits.pop("loop", [])
        earlier_endings = len(exits.get("workflow", []))
        with self._builder.counted_loop([names], ports) as entry:
            self._nodes.gate("LoopGate", names, entry, exits, tests, **limits)
            ports = [Port(names, "again")]
            for child in loop.children:
                ports = self._lay(child, ports, model, exits)
            self._builder.connect(ports, names)
        ends = [Port(names, "done"), *exits.get("loop", [])]
        exits["loop"] = outer_exits
        if loop.kind == "hub":
            return ends
        evaluators = [loop.children[i] for i in evaluators_of(loop, self._analysis)]
        self._nodes.mark_endings(names.agent, evaluators, exits, earlier_endings)
        return self._nodes.mark_evaluators(names.agent, evaluators, ends)

    def _attempts(
        self,
        group: Group,
        node: Node,
        ports: list[Port],
        model: ModelChoice,
        exits: Exits,
    ) -> list[Port]:
        """Lays a container out as a loop, which goes round when something in it fails."""
        builder, config = self._builder, node.config
        why = (
            "A failure in the container leads back here, to start it afresh or give up."
        )
        names = self._namer.undrawn(f"{node.label} attempts", why)
        self._leaves.deciders.add_attempts(names, group)
        outer_failures = exits.pop("failure", [])
        with (
            builder.counted_loop([names], ports) as entry,
            self._nodes.watched_by(names, config.timeout),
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
        exits["failure"] = outer_failures
        failed, key = [Port(names, "done")], config.error_key
        if key:
            why = "The container has succeeded, so its error key is unset."
            name = f"{node.label} succeeded"
            ports = builder.through("Catch", name, why, ports, error_key=key)
            why = "The container's last attempt has failed, so the error goes in its error key."
        elif self._nodes.watchers:
            exits["failure"] += failed
            return ports
        else:
            # The run never goes on from this gate, but a join after it expects one path.
            why = "The container's last attempt has failed, so the run fails."
        return ports + builder.through(
            "Catch", f"{node.label} failed", why, failed, has_failed=True, error_key=key
        )
