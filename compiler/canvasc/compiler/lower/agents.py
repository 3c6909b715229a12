"""Lowering the outline to a tree of agents, stock ones wherever they will do."""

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
    drawn_node_of,
    regions_in,
    rounds_of,
)
from ..ir import module as ir
from ..nodes.containers import LoopConfig
from ..providers import ModelChoice
from .decisions import lower_decision
from .escalation import has_agent_callbacks, own_exit
from .leaves import LeafLowering, no_lowering_for
from .loop_output import judges_of

_NO_EXITS: frozenset[str] = frozenset()
_ROOT = ir.PythonName("root_agent")


class _Lowered(NamedTuple):
    agent: ir.Agent
    # What it can leave: "loop", "workflow".
    exits: frozenset[str] = _NO_EXITS
    # Whether a function in it is given the whole state.
    sees_all: bool = False


class AgentLowering:
    def __init__(self, leaves: LeafLowering) -> None:
        self.leaves, self._analysis, self._namer = leaves, leaves.analysis, leaves.namer

    def root(self, place: Region, model: ModelChoice) -> ir.Agent:
        if isinstance(place, Leaf) and has_agent_callbacks(place.node):
            # One of these that answers would keep the turn's own from being called.
            place = Group(None, [place])
        elif place.node and place.node.type == "llm" and self._analysis.output:
            # The output is announced by the root, and would pass for the model's reply.
            place = Group(None, [place])
        self._root = place
        return self._lower(place, model).agent

    def _lower(self, place: Region, model: ModelChoice) -> _Lowered:
        with self._namer.standing_for(drawn_node_of(place)):
            return self._place(place, model)

    def _place(self, place: Region, model: ModelChoice) -> _Lowered:
        names = self._names(place)
        match place:
            case Leaf():
                agent = self.leaves.lower(place, names, model)
                sees_all = (
                    place.node.spec.effect == "python"
                    and not self.leaves.keys_read(place.node)
                )
                return _Lowered(
                    agent, frozenset(filter(None, [own_exit(place)])), sees_all
                )
            case Break():
                return _Lowered(ir.Exit(names, "loop"), frozenset(["loop"]))
            case Handoff():
                return self._hand_over(place, names, model)
            case Group():
                inner = model.under(place.node.config.llm) if place.node else model
                return self._group(place, names, inner)
            case Choice():
                is_own = place.node.type == "condition"
                inner = model.under(place.node.config.llm) if is_own else model
                return self._choice(place, names, inner)
        raise AssertionError(f"{place} needs the target `workflow`")

    def _group(self, group: Group, names: ir.Names, model: ModelChoice) -> _Lowered:
        parts = [self._lower(child, model) for child in group.children]
        exits, sees_all = _exits_in(parts), any(part.sees_all for part in parts)
        children = tuple(part.agent for part in parts)
        agent: ir.Agent
        if group.node and isinstance(config := group.node.config, LoopConfig):
            conditions = self._analysis.fields[group.node].conditions
            rounds = rounds_of(config)
            self.leaves.forks.of_tests(names, group, self._analysis.fields[group.node])
            agent = ir.Loop(
                names,
                children,
                has_exit=bool(exits),
                max_iterations=rounds,
                max_visits=None
                if rounds
                else self._analysis.canvas.settings.max_visits,
                repeat_while=self.leaves.expression(group, conditions.get("while")),
                until=self.leaves.expression(group, conditions.get("until")),
                judges=tuple(
                    children[i].names.agent for i in judges_of(group, self._analysis)
                ),
            )
            exits -= {"loop"}
        elif group.kind == "parallel":
            children = tuple(map(self._as_branch, parts))
            pairs = zip(children, group.children, strict=True) if sees_all else ()
            writes = {child.names.agent: self._writes(place) for child, place in pairs}
            agent = ir.Parallel(names, children, {n: w for n, w in writes.items() if w})
        elif group.kind == "sequential":
            agent = ir.Sequence(names, children, bool(exits))
        else:
            raise no_lowering_for(group.node)
        return _Lowered(agent, exits, sees_all)

    def _as_branch(self, part: _Lowered) -> ir.Agent:
        """ParallelAgent cancels the other branches when a direct child escalates."""
        agent = part.agent
        if not (
            "loop" in part.exits
            and isinstance(agent, ir.Exit | ir.Llm | ir.Checked | ir.AdkNode)
        ):
            return agent
        return ir.Sequence(self._namer.made_up(f"{agent.names.agent}_branch"), (agent,))

    def _hand_over(
        self, place: Handoff, names: ir.Names, model: ModelChoice
    ) -> _Lowered:
        targets, forks = targets_of(place), self.leaves.forks
        parts = [self._lower(parent_of(place), model)]
        first, decider = parts[0].agent, parts[0].agent.names
        if staying := [target.staying for target in targets if target.staying]:
            parts += [self._lower(inner, model) for inner in staying]
            first = self._handoff_loop(place, [part.agent for part in parts])
            decider = first.children[1].names
        later = {t.node: self._lower(t.rest, model) for t in targets if t.rest}
        children: tuple[ir.Agent, ...] = (first,)
        if later:
            hand_over = ir.Handoff(
                self._namer.made_up(f"{parts[0].agent.names.agent} hands over"),
                tuple(part.agent for part in later.values()),
                decider.agent,
                tuple(self.leaves.handoffs.names[node] for node in later),
            )
            children = first, hand_over
            if not staying:
                agents = [agent.names.agent for agent in hand_over.children]
                forks.of_hand_over(hand_over.names, place, agents)
        parts += later.values()
        exits, sees_all = _exits_in(parts), any(part.sees_all for part in parts)
        return _Lowered(ir.Sequence(names, children, bool(exits)), exits, sees_all)

    def _handoff_loop(self, place: Handoff, models: list[ir.Agent]) -> ir.HandoffLoop:
        parent, made_up = models[0].names.agent, self._namer.made_up
        settings = self.leaves.handoffs.loop_settings(place)
        who = ir.ActiveAgent(made_up(f"{parent} or sub agent"), tuple(models), settings)
        check = ir.Gate(made_up(f"{parent} handed off"), "HandoffCheck", settings, {})
        self.leaves.forks.of_handoffs(check.names, place, self.leaves.handoffs.names)
        return ir.HandoffLoop(made_up(f"{parent} handoffs"), (who, check))

    def _choice(self, choice: Choice, names: ir.Names, model: ModelChoice) -> _Lowered:
        parts = {body: self._lower(body, model) for body in choice.children}
        answers = [
            parts[body].agent.names.agent if body else None for _, body in choice.arms
        ]
        decision = lower_decision(names, choice, answers, self.leaves)
        exits = _exits_in(parts.values())
        sees_all = any(part.sees_all for part in parts.values())
        if isinstance(decision, ir.Routes):
            exits, sees_all = exits | {"workflow"}, sees_all or decision.reads is None
        children = tuple(part.agent for part in parts.values())
        class_name = self._namer.class_name(names.agent)
        return _Lowered(
            ir.Choice(names, children, class_name, decision), exits, sees_all
        )

    def _names(self, place: Region) -> ir.Names:
        node = place.node
        if isinstance(place, Choice) and place.node.type != "condition":
            node, name = None, self._namer.spare(f"after {place.node.label}")
        elif node:
            name = self._namer.agent(node.label, node.id, node.type)
        elif place is self._root:
            name = self._namer.spare(self._analysis.canvas.settings.name, "workflow")
        elif isinstance(place, Group):
            name = self._namer.spare(f"{_first_node(place).label} branch")
        else:
            name = self._namer.spare("leave_loop")
        variable = _ROOT if place is self._root else self._namer.variable(name)
        if not node:
            return ir.Names(variable, name, None)
        return ir.Names(variable, name, node.id, node.config.description)

    def _writes(self, place: Region) -> tuple[str, ...]:
        leaves = (inner for inner in regions_in(place) if isinstance(inner, Leaf))
        writes = (
            key for leaf in leaves for key in self._analysis.fields[leaf.node].writes
        )
        return tuple(dict.fromkeys(key.name for key in writes))


def _exits_in(parts: Iterable[_Lowered]) -> frozenset[str]:
    return _NO_EXITS.union(*(part.exits for part in parts if part.exits))


def _first_node(place: Region) -> Node:
    return next(p.node for p in regions_in(place) if p.node)
