"""Lowers a tree of regions to a tree of agents, for the target `agents`.

ADK's stock containers are used wherever they will do. So lowering a region also reports
which exits can pass out of it, since a container that an exit passes needs the shim.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ..canvas.model import Node
from ..cfg.handoffs import parent_of, targets_of
from ..cfg.regions import (
    Break,
    Choice,
    Group,
    Handoff,
    Leaf,
    Region,
    concurrency_limit,
    drawn_node_of,
    regions_in,
    rounds_of,
)
from ..ir import module as ir
from ..ir.names import AgentName, Names, PythonName
from ..nodes.containers import LoopConfig
from ..providers import ModelChoice
from . import handoffs as handoff_comments
from .decisions import AFTER_NODE, lower_decision
from .escalation import has_agent_callbacks, possible_exit
from .leaves import LeafLowering, no_lowering_for
from .loop_output import evaluators_of

_NO_EXITS: frozenset[str] = frozenset()
_ROOT = PythonName("root_agent")


class _Lowered(NamedTuple):
    agent: ir.Agent
    # The agent can leave these: "loop", "workflow".
    exits: frozenset[str] = _NO_EXITS
    # It is true if a function in it is given the whole state.
    sees_all: bool = False


class AgentLowering:
    def __init__(self, leaves: LeafLowering) -> None:
        self._leaves, self._analysis = leaves, leaves.analysis
        self._namer = leaves.namer

    def root(self, region: Region, model: ModelChoice) -> ir.Agent:
        if isinstance(region, Leaf) and has_agent_callbacks(region.node):
            # A callback that answers would keep the turn's own from being called.
            region = Group(None, [region])
        elif region.node and region.node.type == "llm" and self._analysis.output:
            # The output is announced by the root, and would pass for the model's reply.
            region = Group(None, [region])
        self._root = region
        return self._lower(region, model).agent

    def _lower(self, region: Region, model: ModelChoice) -> _Lowered:
        with self._namer.standing_for(drawn_node_of(region)):
            names = self._names(region)
            match region:
                case Leaf():
                    return self._leaf(region, names, model)
                case Break():
                    return _Lowered(ir.Exit(names, "loop"), frozenset(["loop"]))
                case Handoff():
                    return self._handoff(region, names, model)
                case Group(node=node):
                    inner = model.under(node.config.llm) if node else model
                    return self._group(region, names, inner)
                case Choice(node=node):
                    is_condition = node.type == "condition"
                    inner = model.under(node.config.llm) if is_condition else model
                    return self._choice(region, names, inner)
        raise AssertionError(f"internal error: {region} needs the target `workflow`")

    def _leaf(self, leaf: Leaf, names: Names, model: ModelChoice) -> _Lowered:
        agent, scope = self._leaves.lower(leaf, names, model), possible_exit(leaf)
        is_function = leaf.node.spec.effect == "python"
        sees_all = is_function and self._leaves.keys_read(leaf.node) is None
        return _Lowered(agent, frozenset([scope]) if scope else _NO_EXITS, sees_all)

    def _group(self, group: Group, names: Names, model: ModelChoice) -> _Lowered:
        parts = [self._lower(child, model) for child in group.children]
        exits, sees_all = _exits_in(parts), any(part.sees_all for part in parts)
        children = tuple(part.agent for part in parts)
        agent: ir.Agent
        match group.kind:
            case "sequential":
                agent = ir.Sequence(names, children, bool(exits))
            case "loop":
                agent = self._loop(group, names, children, bool(exits))
                exits -= {"loop"}
            case "parallel":
                children = tuple(map(self._as_branch, parts))
                writes = self._writes_by_branch(group, children) if sees_all else {}
                agent = ir.Parallel(names, children, writes, concurrency_limit(group))
            case _:
                raise no_lowering_for(group.node)
        return _Lowered(agent, exits, sees_all)

    def _loop(
        self,
        loop: Group,
        names: Names,
        children: tuple[ir.Agent, ...],
        has_exit: bool,
    ) -> ir.Loop:
        assert loop.node and isinstance(loop.node.config, LoopConfig)
        fields, rounds = self._analysis.fields[loop.node], rounds_of(loop.node.config)
        self._leaves.probes.add_conditions(names, loop, fields)
        self._leaves.deciders.add_conditions(names, loop)
        evaluators = (children[i] for i in evaluators_of(loop, self._analysis))
        return ir.Loop(
            names,
            children,
            has_exit=has_exit,
            max_iterations=rounds,
            max_visits=None if rounds else self._analysis.canvas.settings.max_visits,
            repeat_while=self._leaves.expression(loop, fields.conditions.get("while")),
            until=self._leaves.expression(loop, fields.conditions.get("until")),
            evaluators=tuple(child.names.agent for child in evaluators),
        )

    def _as_branch(self, part: _Lowered) -> ir.Agent:
        agent = part.agent
        escalates = isinstance(agent, ir.Exit | ir.Llm | ir.Checked | ir.AdkNode)
        if not (escalates and "loop" in part.exits):
            return agent
        why = "ParallelAgent cancels its other branches if a direct child exits, so this is between."
        names = self._namer.undrawn(f"{agent.names.agent}_branch", why)
        return ir.Sequence(names, (agent,))

    def _writes_by_branch(
        self, parallel: Group, branches: tuple[ir.Agent, ...]
    ) -> dict[AgentName, tuple[str, ...]]:
        writes = {}
        for branch, region in zip(branches, parallel.children, strict=True):
            nodes = (leaf.node for leaf in regions_in(region) if isinstance(leaf, Leaf))
            keys = [
                key.name for node in nodes for key in self._analysis.fields[node].writes
            ]
            if keys:
                writes[branch.names.agent] = tuple(dict.fromkeys(keys))
        return writes

    def _handoff(self, region: Handoff, names: Names, model: ModelChoice) -> _Lowered:
        targets = targets_of(region)
        parts = [self._lower(parent_of(region), model)]
        parent = parts[0].agent
        first, decider = parent, parent.names
        sticky = [target.staying for target in targets if target.staying]
        if sticky:
            parts += [self._lower(inner, model) for inner in sticky]
            first = self._handoff_loop(region, [part.agent for part in parts])
            decider = first.children[1].names
        later = {
            target.node: self._lower(target.rest, model)
            for target in targets
            if target.rest
        }
        children = [first]
        if later:
            handoff = ir.Handoff(
                self._namer.undrawn(
                    f"{parent.names.agent} handoff", handoff_comments.HANDOFF
                ),
                tuple(part.agent for part in later.values()),
                decider.agent,
                tuple(self._leaves.handoffs.names[node] for node in later),
            )
            children.append(handoff)
            if not sticky:
                agents = [agent.names.agent for agent in handoff.children]
                self._leaves.probes.add_handoff(handoff.names, region, agents)
        parts += later.values()
        exits, sees_all = _exits_in(parts), any(part.sees_all for part in parts)
        return _Lowered(
            ir.Sequence(names, tuple(children), bool(exits)), exits, sees_all
        )

    def _handoff_loop(self, region: Handoff, models: list[ir.Agent]) -> ir.HandoffLoop:
        parent, undrawn = models[0].names.agent, self._namer.undrawn
        settings = self._leaves.handoffs.loop_settings(region)
        names = undrawn(f"{parent} or sub agent", handoff_comments.ACTIVE_AGENT)
        active = ir.ActiveAgent(names, tuple(models), settings)
        names = undrawn(f"{parent} handed off", handoff_comments.CHECK)
        check = ir.Gate(names, "HandoffCheck", settings, {})
        self._leaves.probes.add_handoff_loop(names, region, self._leaves.handoffs.names)
        names = undrawn(f"{parent} handoffs", handoff_comments.LOOP)
        return ir.HandoffLoop(names, (active, check))

    def _choice(self, choice: Choice, names: Names, model: ModelChoice) -> _Lowered:
        parts = {body: self._lower(body, model) for body in choice.children}
        answers = [
            parts[body].agent.names.agent if body else None for _, body in choice.arms
        ]
        decision = lower_decision(names, choice, answers, self._leaves)
        exits = _exits_in(parts.values())
        sees_all = any(part.sees_all for part in parts.values())
        if isinstance(decision, ir.Routes):
            exits |= {"workflow"}
            sees_all = sees_all or decision.reads is None
        children = tuple(part.agent for part in parts.values())
        return _Lowered(ir.Choice(names, children, decision), exits, sees_all)

    def _names(self, region: Region) -> Names:
        node, why = region.node, ""
        if isinstance(region, Choice) and region.node.type != "condition":
            name = self._namer.spare(f"after {region.node.label}")
            node, why = None, AFTER_NODE
        elif node:
            name = self._namer.agent(node.label, node.id, node.type)
        elif region is self._root:
            name = self._namer.spare(self._analysis.canvas.settings.name, "workflow")
        elif isinstance(region, Group):
            name = self._namer.spare(f"{_first_node(region).label} branch")
            why = "These nodes run one after another, and their parent needs them as one agent."
        else:
            name = self._namer.spare("leave_loop")
            why = "A branch leads out of the loop, and this is how it leaves."
        variable = _ROOT if region is self._root else self._namer.variable(name)
        if not node:
            return Names(variable, name, None, comment=why)
        return Names(variable, name, node.id, node.config.description)


def _exits_in(parts: Iterable[_Lowered]) -> frozenset[str]:
    return _NO_EXITS.union(*(part.exits for part in parts if part.exits))


def _first_node(region: Region) -> Node:
    return next(inner.node for inner in regions_in(region) if inner.node)
