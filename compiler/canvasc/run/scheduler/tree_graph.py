"""An agent tree as a graph for the scheduler.

Containers become edges. An exit jumps nowhere: it marks the containers that it passes
through, and each of them looks for its mark when a child is done. So the branches beside
an exit run on to their join.
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from google.adk.agents import BaseAgent

from ...bsp import END, START, CompiledGraph, Graph
from ...bsp.nodes import Lane, Node
from ..adk_compat import substitute_for
from ..package.protocol import NO_SHIM, Shim, drawn_name, role_of, shim_of
from . import executors
from .executors import Work
from .identity import AgentIdentity
from .routes import EXIT_LOOP, EXIT_WORKFLOW, SKIP


class _Around(NamedTuple):
    shim: Shim = NO_SHIM
    # The containers that each kind of exit from here passes through.
    loop_exit: tuple[str, ...] = ()
    workflow_exit: tuple[str, ...] = ()
    guarded_loop: BaseAgent | None = None


def graph_of(root: BaseAgent) -> CompiledGraph:
    wiring = _Wiring()
    entry = wiring.wire(root, END, _Around())
    # A canvas bounds its own loops, and ADK's cap on calls bounds hand-written ones.
    return wiring.graph.add_edge(START, entry).compile(max_steps=None)


class _Wiring:
    """Each method is given the node that comes next, and gives the one to enter by."""

    def __init__(self) -> None:
        self.graph = Graph()
        self._names = {START, END}

    def wire(self, agent: BaseAgent, then: str, around: _Around) -> str:
        shim = shim_of(agent, around.shim)
        around = around if shim is around.shim else around._replace(shim=shim)
        name, role = self._claim(agent.name), role_of(agent, shim)
        if role in (None, "checked", "set", "leaf"):
            run = executors.whole_agent(agent, shim, around.guarded_loop)
            return self._leaf(name, agent, run, then, around, is_whole=True)

        after_agent = then
        if functions := agent.canonical_after_agent_callbacks:
            then = self._callbacks(f"{name}.after", agent, functions, then, then, shim)
        entry = self._body(name, role, agent, then, around)
        if functions := agent.canonical_before_agent_callbacks:
            return self._callbacks(
                f"{name}.before", agent, functions, entry, after_agent, shim
            )
        return entry

    def _body(
        self, name: str, role: str | None, agent: Any, then: str, around: _Around
    ) -> str:
        match role:
            case "step":
                run = executors.step(agent, around.shim)
                return self._leaf(name, agent, run, then, _Around(around.shim))
            case "noop":
                return self._leaf(
                    name, agent, executors.nothing, then, _Around(around.shim)
                )
            case "exit":
                return self._leaf(name, agent, executors.exiting(agent), then, around)
            case "choice":
                return self._choice(
                    name, agent, executors.choosing(agent), then, around
                )
            case "router":
                run = executors.routing(agent, around.shim)
                return self._choice(name, agent, run, then, around)
            case "hand-over":
                return self._choice(
                    name, agent, executors.handing_over(agent), then, around
                )
            case "handoff loop":
                return self._handoff_loop(name, agent, then, around)
            case "parallel":
                join = self._add(Node(f"{name}.join"), then)
                children = _children(agent, around.shim)
                branches = [self.wire(child, join, around) for child in children]
                return self._add(Node(name), *branches or [join])
            case "sequence":
                for child in reversed(_children(agent, around.shim)):
                    then = self.wire(child, then, around)
                return then
            case "exitable sequence":
                end = self._add(
                    Node(f"{name}.end", decide=_forgetting(name, then)), then
                )
                return self._watched(name, agent, end, end, _inside(name, around))
        return self._loop(name, agent, role == "guarded loop", then, around)

    def _loop(
        self, name: str, loop: Any, is_guarded: bool, then: str, around: _Around
    ) -> str:
        blame, identity = (
            partial(around.shim.message_for, loop.name),
            AgentIdentity(loop, False),
        )
        wants_round: Callable[[int, Any], bool]
        if is_guarded:
            inside = _inside(name, around)._replace(
                loop_exit=(name,), guarded_loop=loop
            )
            wants_round = lambda done, state: substitute_for(loop).wants_round(
                done, state
            )
        else:
            # As in ADK, an exit leaves all the stock loops around it.
            inside = around._replace(loop_exit=(*around.loop_exit, name))
            most = loop.max_iterations if loop.sub_agents else 0
            wants_round = lambda done, state: most is None or done < most
        # A step, so that a loop that has ended counts as finished when a run is resumed.
        closing = executors.closing_loop(loop)
        end = Node(
            f"{name}.end",
            closing,
            _forgetting(name, then),
            identity=identity,
            title=f"the loop {name}",
            drawn_name=f"the loop {drawn_name(loop, around.shim)}",
        )
        first = self._watched(name, loop, name, self._add(end, then), inside)

        def begin_round(lane: Lane) -> str:
            done = lane.scope.rounds_done.get(name, 0)
            if name in lane.scope.exited or not wants_round(done, lane.state):
                return end.name
            lane.scope.rounds_done[name] = done + 1
            return first

        return self._add(Node(name, decide=begin_round, blame=blame), first, end.name)

    def _handoff_loop(
        self, name: str, loop: BaseAgent, then: str, around: _Around
    ) -> str:
        who_answers, check = loop.sub_agents
        end = self._add(Node(f"{name}.end", decide=_forgetting(name, then)), then)
        run = executors.whole_agent(check, around.shim, None)
        node = self._node(check.name, check, run, around.shim, is_whole=True)
        node.decide = lambda lane: name if lane.route == "again" else end
        answered = Node(f"{name}.1", decide=_unless_exited(name, node.name, end))
        self._add(answered, self._add(node, name, end), end)
        first = self.wire(who_answers, answered.name, _inside(name, around))
        return self._add(Node(name), first)

    def _watched(
        self, name: str, agent: BaseAgent, then: str, end: str, inside: _Around
    ) -> str:
        """The children in order. After each but the last, an exit goes to `end`."""
        for index, child in reversed([*enumerate(_children(agent, inside.shim))]):
            then = self.wire(child, then, inside)
            if index:
                check = Node(f"{name}.{index}", decide=_unless_exited(name, then, end))
                then = self._add(check, then, end)
        return then

    def _choice(
        self, name: str, agent: BaseAgent, run: Work, then: str, around: _Around
    ) -> str:
        entries: dict[str | None, str] = {
            child.name: self.wire(child, then, around)
            for child in _children(agent, around.shim)
        }
        go_on = _marking(around, then)
        node = self._node(name, agent, run, around.shim, is_whole=False)
        node.decide = lambda lane: entries.get(lane.route) or go_on(lane)
        return self._add(node, *entries.values(), then)

    def _leaf(
        self,
        name: str,
        agent: BaseAgent,
        run: Work,
        then: str,
        around: _Around,
        is_whole: bool = False,
    ) -> str:
        node = self._node(name, agent, run, around.shim, is_whole)
        node.label = around.shim.node_of(agent)
        if around.loop_exit or around.workflow_exit:
            node.decide = _marking(around, then)
        return self._add(node, then)

    def _callbacks(
        self,
        name: str,
        agent: BaseAgent,
        functions: Any,
        then: str,
        skip_to: str,
        shim: Shim,
    ) -> str:
        node = callbacks_node(name, agent, functions, shim)
        node.decide = lambda lane: skip_to if lane.route == SKIP else then
        return self._add(node, then, skip_to)

    def _node(
        self, name: str, agent: BaseAgent, run: Work, shim: Shim, is_whole: bool
    ) -> Node:
        blame = partial(shim.message_for, agent.name)
        identity, drawn = AgentIdentity(agent, is_whole), drawn_name(agent, shim)
        return Node(name, run, identity=identity, drawn_name=drawn, blame=blame)

    def _add(self, node: Node, *successors: str) -> str:
        self.graph.add(node)
        for successor in successors:
            self.graph.add_edge(node.name, successor)
        return node.name

    def _claim(self, name: str) -> str:
        """ADK lets hand-written agents share a name."""
        if name in self._names:
            name = next(n for i in count(2) if (n := f"{name}#{i}") not in self._names)
        self._names.add(name)
        return name


def callbacks_node(name: str, agent: BaseAgent, functions: Any, shim: Shim) -> Node:
    return Node(
        name,
        executors.callbacks(agent, functions, shim),
        identity=functions,
        title=_title_of(drawn_name(agent, shim), functions),
        blame=partial(shim.message_for, agent.name),
    )


def _children(agent: BaseAgent, shim: Shim) -> list[BaseAgent]:
    """The root may end in a marker for ADK's AgentTool, which does nothing."""
    return [child for child in agent.sub_agents if shim.role_of(child) != "marker"]


def _title_of(owner_name: str, functions: Any) -> str:
    owners = (getattr(function, "__self__", None) for function in functions)
    if any(hasattr(owner, "canvasc_protocol") for owner in owners):
        return "the reading of the canvas's inputs"
    return f"a callback of {owner_name}"


def _inside(name: str, around: _Around) -> _Around:
    return around._replace(
        loop_exit=(*around.loop_exit, name), workflow_exit=(*around.workflow_exit, name)
    )


def _marking(around: _Around, then: str) -> Callable[[Lane], str]:
    passed = {EXIT_LOOP: around.loop_exit, EXIT_WORKFLOW: around.workflow_exit}

    def decide(lane: Lane) -> str:
        if lane.route:
            lane.scope.exited.update(passed[lane.route])
        return then

    return decide


def _unless_exited(container: str, then: str, end: str) -> Callable[[Lane], str]:
    return lambda lane: end if container in lane.scope.exited else then


def _forgetting(container: str, then: str) -> Callable[[Lane], str]:
    def decide(lane: Lane) -> str:
        lane.scope.exited.discard(container)
        lane.scope.rounds_done.pop(container, None)
        return then

    return decide
