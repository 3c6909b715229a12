"""Turns a tree of agents into a graph for the scheduler.

Containers become edges. An exit is not a jump: it marks the containers that it leaves,
and each of them checks for its mark after every child. So the parallel branches beside
an exit run on to their join.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from google.adk.agents import BaseAgent

from ...bsp import END, START, CompiledGraph, Graph
from ...bsp.nodes import Branch, Lane, Node
from ...shim.core.agent_tree import Role
from ...shim.nodes.loop_rule import LoopRule
from ..adk_compat import substitute_for
from ..package.agents import Trait, role_of, traits_of
from ..package.protocol import NO_SHIM, Shim, shim_of
from .executors import callbacks_node, executor_for, loop_end
from .identity import AgentIdentity
from .outcomes import EXIT_LOOP, EXIT_WORKFLOW, SKIP

# These leaves are called directly, so their callbacks need nodes of their own.
_DIRECT_LEAVES = (Role.STEP, Role.NOOP, Role.EXIT)

_Decide = Callable[[Lane], str]


class _Scope(NamedTuple):
    """A scope holds what encloses an agent."""

    shim: Shim = NO_SHIM
    # The containers that each kind of exit from here leaves.
    loop_exit: tuple[str, ...] = ()
    workflow_exit: tuple[str, ...] = ()
    guarded_loop: BaseAgent | None = None

    def inside(self, container: str) -> "_Scope":
        """Returns the scope of the children of a container that either exit leaves."""
        return self._replace(
            loop_exit=(*self.loop_exit, container),
            workflow_exit=(*self.workflow_exit, container),
        )


def graph_of(root: BaseAgent) -> CompiledGraph:
    builder = _GraphBuilder()
    entry = builder.add_agent(root, END, _Scope())
    # A canvas bounds its own loops, and ADK's cap on calls bounds hand-written ones.
    return builder.graph.add_edge(START, entry).compile(max_steps=None)


class _GraphBuilder:
    """Builds backwards. Each method takes the next node, `then`, and returns its entry."""

    def __init__(self) -> None:
        self.graph = Graph()
        self._names = {START, END}
        self._branches_around: tuple[Branch, ...] = ()

    def add_agent(self, agent: BaseAgent, then: str, scope: _Scope) -> str:
        shim = shim_of(agent, scope.shim)
        scope = scope._replace(shim=shim)
        name, role = self._unique_name(agent.name), role_of(agent, shim)
        if Trait.CONTAINER not in traits_of(agent, shim) and role not in _DIRECT_LEAVES:
            # ADK runs this agent, with its callbacks and all that is in it.
            return self._leaf(name, agent, then, scope, is_whole=True)

        after_agent = then
        if callbacks := agent.canonical_after_agent_callbacks:
            node = callbacks_node(f"{name}.after", agent, callbacks, shim)
            then = self._skippable(node, then, then)
        entry = self._body(name, role, agent, then, scope)
        if callbacks := agent.canonical_before_agent_callbacks:
            node = callbacks_node(f"{name}.before", agent, callbacks, shim)
            return self._skippable(node, entry, after_agent)
        return entry

    def _body(
        self, name: str, role: Role | None, agent: BaseAgent, then: str, scope: _Scope
    ) -> str:
        match role:
            case Role.SEQUENCE:
                for child in reversed(_children(agent, scope.shim)):
                    then = self.add_agent(child, then, scope)
                return then
            case Role.PARALLEL:
                join = self._add(Node(f"{name}.join"), then)
                branches = self._branches(name, agent, join, scope)
                return self._add(Node(name), *branches or [join])
            case Role.EXITABLE_SEQUENCE:
                end = self._end_of(name, then)
                return self._until_exit(name, agent, end, end, scope.inside(name))
            case Role.LOOP | Role.GUARDED_LOOP:
                return self._loop(name, agent, role == Role.GUARDED_LOOP, then, scope)
            case Role.HANDOFF_LOOP:
                return self._handoff_loop(name, agent, then, scope)
            case Role.CONDITION | Role.ROUTER | Role.HANDOFF:
                return self._choice(name, agent, then, scope)
            case Role.EXIT:
                return self._leaf(name, agent, then, scope)
        # A step cannot exit, so nothing around it matters.
        return self._leaf(name, agent, then, _Scope(scope.shim))

    def _branches(
        self, name: str, parallel: BaseAgent, join: str, scope: _Scope
    ) -> list[str]:
        is_ours = scope.shim.role_of(parallel) == Role.PARALLEL
        limit = getattr(parallel, "max_concurrency", None) if is_ours else None
        entries, outer = [], self._branches_around
        for number, child in enumerate(_children(parallel, scope.shim)):
            if limit:
                self._branches_around = (Branch(name, number, limit), *outer)
            entries.append(self.add_agent(child, join, scope))
        self._branches_around = outer
        return entries

    def _loop(
        self, name: str, loop: Any, is_guarded: bool, then: str, scope: _Scope
    ) -> str:
        if is_guarded:
            inside = scope.inside(name)._replace(loop_exit=(name,), guarded_loop=loop)
            rule = loop
        else:
            # As in ADK, an exit leaves all the stock loops around it.
            inside = scope._replace(loop_exit=(*scope.loop_exit, name))
            rounds = loop.max_iterations if loop.sub_agents else 0
            rule = LoopRule(name=loop.name, max_iterations=rounds)
        # This is a step, so that a loop that has ended is finished when a run is resumed.
        end = Node(
            f"{name}.end",
            loop_end(loop),
            _reset(name, then),
            identity=AgentIdentity(loop, False),
            title=f"the loop {name}",
            drawn_name=f"the loop {scope.shim.drawn_name(loop)}",
        )
        first = self._until_exit(name, loop, name, self._add(end, then), inside)

        def begin_round(lane: Lane) -> str:
            done = lane.scope.rounds_done.get(name, 0)

            def choose(rule: Any) -> str:
                if name in lane.scope.exited:
                    return "exited"
                return "again" if rule.wants_round(done, lane.state) else "done"

            if lane.scope.decide(lane, substitute_for(rule), choose, done) != "again":
                return end.name
            lane.scope.rounds_done[name] = done + 1
            return first

        blame = partial(scope.shim.message_for, loop.name)
        return self._add(Node(name, decide=begin_round, blame=blame), first, end.name)

    def _handoff_loop(
        self, name: str, loop: BaseAgent, then: str, scope: _Scope
    ) -> str:
        responder, check = loop.sub_agents
        end = self._end_of(name, then)
        node = _node(check.name, check, _Scope(scope.shim), is_whole=True)
        node.decide = lambda lane: name if lane.route == "again" else end
        answered = Node(f"{name}.1", decide=_unless_exited(name, node.name, end))
        self._add(answered, self._add(node, name, end), end)
        first = self.add_agent(responder, answered.name, scope.inside(name))
        return self._add(Node(name), first)

    def _until_exit(
        self, name: str, agent: BaseAgent, then: str, end: str, inside: _Scope
    ) -> str:
        """Adds the children in order. Between any two, an exit goes to `end`."""
        for index, child in reversed([*enumerate(_children(agent, inside.shim))]):
            then = self.add_agent(child, then, inside)
            if index > 0:
                check = Node(f"{name}.{index}", decide=_unless_exited(name, then, end))
                then = self._add(check, then, end)
        return then

    def _choice(self, name: str, agent: BaseAgent, then: str, scope: _Scope) -> str:
        entries: dict[str | None, str] = {
            child.name: self.add_agent(child, then, scope)
            for child in _children(agent, scope.shim)
        }
        otherwise = _mark_exits(scope, then)
        node = _node(name, agent, scope, is_whole=False)
        node.decide = lambda lane: entries.get(lane.route) or otherwise(lane)
        return self._add(node, *entries.values(), then)

    def _leaf(
        self,
        name: str,
        agent: BaseAgent,
        then: str,
        scope: _Scope,
        is_whole: bool = False,
    ) -> str:
        node = _node(name, agent, scope, is_whole)
        node.label = scope.shim.node_of(agent)
        if scope.loop_exit or scope.workflow_exit:
            node.decide = _mark_exits(scope, then)
        return self._add(node, then)

    def _skippable(self, callbacks: Node, then: str, skip_to: str) -> str:
        """A callback that returns content skips its agent."""
        callbacks.decide = lambda lane: skip_to if lane.route == SKIP else then
        return self._add(callbacks, then, skip_to)

    def _end_of(self, container: str, then: str) -> str:
        return self._add(Node(f"{container}.end", decide=_reset(container, then)), then)

    def _add(self, node: Node, *successors: str) -> str:
        node.branches = self._branches_around
        self.graph.add(node)
        for successor in successors:
            self.graph.add_edge(node.name, successor)
        return node.name

    def _unique_name(self, agent_name: str) -> str:
        """ADK lets hand-written agents share a name."""
        name, number = agent_name, 1
        while name in self._names:
            number += 1
            name = f"{agent_name}#{number}"
        self._names.add(name)
        return name


def _node(name: str, agent: BaseAgent, scope: _Scope, is_whole: bool) -> Node:
    shim = scope.shim
    return Node(
        name,
        executor_for(agent, shim, scope.guarded_loop),
        identity=AgentIdentity(agent, is_whole),
        drawn_name=shim.drawn_name(agent),
        blame=partial(shim.message_for, agent.name),
    )


def _children(agent: BaseAgent, shim: Shim) -> list[BaseAgent]:
    """Leaves out the marker for ADK's AgentTool, which may end a root and does nothing."""
    return [child for child in agent.sub_agents if shim.role_of(child) != Role.MARKER]


def _mark_exits(scope: _Scope, then: str) -> _Decide:
    left_by = {EXIT_LOOP: scope.loop_exit, EXIT_WORKFLOW: scope.workflow_exit}

    def decide(lane: Lane) -> str:
        if lane.route:
            lane.scope.exited.update(left_by[lane.route])
        return then

    return decide


def _unless_exited(container: str, then: str, end: str) -> _Decide:
    return lambda lane: end if container in lane.scope.exited else then


def _reset(container: str, then: str) -> _Decide:
    """Clears a container's mark and rounds, because an outer loop may enter it again."""

    def decide(lane: Lane) -> str:
        lane.scope.exited.discard(container)
        lane.scope.rounds_done.pop(container, None)
        return then

    return decide
