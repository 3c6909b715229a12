"""The builder of graphs of plain functions.

It turns each conditional or dynamic edge into a node, so that the scheduler knows only
nodes and their successors.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..shim.core.threads import awaitable
from .compiled import CompiledGraph
from .nodes import NOTHING, GraphError, Lane, Node, Outcome
from .state_copy import StateCopy, as_json, changes
from .topology import arrange

START = "START"
END = "END"

Function = Callable[[dict[str, Any]], Any]


class Graph:
    """Takes nodes and edges in any order. Each `add` method returns the graph."""

    def __init__(self) -> None:
        self._nodes = {START: Node(START), END: Node(END)}
        self._edges: dict[str, list[str]] = {}
        self._guarded: dict[str, list[tuple[Function, str]]] = {}
        self._routers: dict[str, tuple[Function, list[str] | None]] = {}

    def add_node(self, name: str, function: Function) -> "Graph":
        """`function(state)` returns a dict of updates, the whole state, or any result."""
        return self.add(Node(name, _as_work(function), label=name, identity=function))

    def add(self, node: Node) -> "Graph":
        """Adds a node that is not simply a function of the state."""
        if self._nodes.setdefault(node.name, node) is not node:
            raise GraphError(f"there is already a node called {node.name!r}")
        return self

    def add_edge(self, source: str, target: str) -> "Graph":
        """Several edges out of one node run in parallel."""
        self._edges.setdefault(source, []).append(target)
        return self

    def add_conditional_edge(self, source: str, target: str, when: Function) -> "Graph":
        """The first of a node's conditions that holds decides. Plain edges are the else."""
        self._guarded.setdefault(source, []).append((when, target))
        return self

    def add_dynamic_edge(
        self, source: str, router: Function, targets: Iterable[str] | None = None
    ) -> "Graph":
        """`router(state)` names the next node, or END. `targets` has what it may name."""
        if source in self._routers:
            raise GraphError(f"{source!r} has a dynamic edge already")
        self._routers[source] = router, None if targets is None else [*targets, END]
        return self

    def add_parallel(
        self, source: str, branches: Iterable[str], join: str = END
    ) -> "Graph":
        """Adds edges from `source` to each of `branches`, and from each of those to `join`."""
        for branch in branches:
            self.add_edge(source, branch).add_edge(branch, join)
        return self

    def compile(self, max_steps: int | None = 100_000) -> CompiledGraph:
        """Checks the graph. Changing it afterwards does not change what this returns."""
        nodes = {name: replace(node) for name, node in self._nodes.items()}
        edges = dict(self._edges)
        for source in dict.fromkeys([*self._guarded, *self._routers]):
            self._add_choice(source, nodes, edges)
        if edges.get(END) or not edges.get(START):
            raise GraphError("a graph has an edge out of START, and none out of END")
        for source, targets in edges.items():
            for name in (source, *targets):
                if name not in nodes:
                    raise GraphError(f"an edge of {source!r} names no node: {name!r}")
            nodes[source].successors = [nodes[name] for name in dict.fromkeys(targets)]
        _check_reachable(nodes)
        arrange(list(nodes.values()))
        return CompiledGraph(nodes, nodes[START], max_steps)

    def _add_choice(
        self, source: str, nodes: dict[str, Node], edges: dict[str, list[str]]
    ) -> None:
        """Adds a choice as a step of its own, so that resuming does not make it again."""
        name, otherwise = f"after {source}", f"else after {source}"
        targets: list[str] | None
        if source in self._routers:
            if source in edges or source in self._guarded:
                raise GraphError(
                    f"{source!r} has a dynamic edge, and so can have no other"
                )
            router, targets = self._routers[source]
            run = _routed(router, targets or self._nodes.keys() - {START})
            choice = Node(
                name, run, _route_of, identity=router, goes_anywhere=targets is None
            )
        else:
            guards = self._guarded[source]
            targets = [*(target for _, target in guards), otherwise]
            nodes[otherwise], edges[otherwise] = Node(otherwise), edges.get(source, [])
            choice = Node(name, _guarded(guards, otherwise), _route_of, identity=guards)
        if name in self._nodes or otherwise in self._nodes:
            raise GraphError(
                f"the names {name!r} and {otherwise!r} are the graph's own"
            )
        nodes[name], edges[name], edges[source] = choice, targets or [], [name]


def _as_work(function: Function) -> Callable[[Lane], Any]:
    call = awaitable(function)

    async def run(lane: Lane) -> Outcome:
        returned = await call(StateCopy(lane.state))
        if returned is None:
            return NOTHING
        if not isinstance(returned, Mapping):
            return Outcome(result=as_json(returned, "its result"))
        updates = as_json(changes(returned, lane.state), "its updates")
        is_whole = isinstance(returned, StateCopy)
        removed = tuple(sorted(lane.state.keys() - returned.keys())) if is_whole else ()
        return Outcome(updates, removed, updates)

    return run


def _routed(router: Function, allowed: Iterable[str]) -> Callable[[Lane], Any]:
    call, names = awaitable(router), frozenset(allowed)

    async def run(lane: Lane) -> Outcome:
        answer = await call(StateCopy(lane.state))
        if not (isinstance(answer, str) and answer in names):
            raise ValueError(f"the router returned {answer!r}, which it may not name")
        return Outcome(route=answer)

    return run


def _guarded(
    guards: list[tuple[Function, str]], otherwise: str
) -> Callable[[Lane], Any]:
    calls = [(awaitable(when), target) for when, target in guards]

    async def run(lane: Lane) -> Outcome:
        for holds, target in calls:
            if await holds(StateCopy(lane.state)):
                return Outcome(route=target)
        return Outcome(route=otherwise)

    return run


def _route_of(lane: Lane) -> str:
    assert lane.route
    return lane.route


def _check_reachable(nodes: dict[str, Node]) -> None:
    reached, waiting = {nodes[END]}, [nodes[START]]
    while waiting:
        if (node := waiting.pop()).goes_anywhere:
            return
        if node not in reached:
            reached.add(node)
            waiting += node.successors
    for node in nodes.values():
        if node not in reached:
            raise GraphError(f"no edge leads from START to {node.name!r}")
