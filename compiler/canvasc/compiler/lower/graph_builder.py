"""Collects the nodes and edges of one ADK Workflow, in canvas order.

Lowering passes lists of ports around. A node is added after the ports that lead to it, and
its own ports lead on. The builder also records each node's position, from which the shim
works out what the node may see.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..ir import module as ir
from ..ir.expressions import Expression
from ..ir.names import Names
from .names import Namer


class Port(NamedTuple):
    """A port is where an edge can start. Of a list of ports, one is taken."""

    # None is the start of the Workflow.
    node: Names | None
    route: str | None = None


class GraphBuilder:
    def __init__(self, namer: Namer) -> None:
        self.namer = namer
        self.nodes: list[ir.Agent] = []
        # It is true while the nodes that are added may run beside others.
        self.is_concurrent = False
        self.limits: list[ir.BranchLimit] = []
        self._edges: list[ir.Edge] = []
        self._positions: dict[str, dict[str, Any]] = {}
        # The last node's number comes after those of the loops around it.
        self._numbers = [0]
        # Each conversation scope around here has the ids that have to be members of it.
        self._scopes: dict[str, list[str]] = {}

    def add(self, node: ir.Agent, ports: Sequence[Port], **facts: Any) -> Names:
        """`facts` are further fields of the node's position: see `shim.workflow.positions`."""
        self._numbers[-1] += 1
        self.nodes.append(node)
        before = dict.fromkeys(port.node.agent for port in ports if port.node)
        position = {"at": ".".join(map(str, self._numbers)), "after": list(before)}
        facts |= {"is_concurrent": self.is_concurrent, "scopes": self._scopes}
        for name, fact in facts.items():
            if fact not in (None, False, [], {}):
                position[name] = fact
        self._positions[node.names.agent] = position
        self.connect(ports, node.names)
        return node.names

    def after(self, node: ir.Agent, ports: Sequence[Port]) -> list[Port]:
        """Adds a node that has one way on, and returns that."""
        return [Port(self.add(node, ports))]

    def unheard(self, node: ir.Agent, ports: Sequence[Port]) -> list[Port]:
        """Does the same in a scope of the node's own, so that no other sees its reply."""
        with self.conversation_scope(node.names):
            return self.after(node, ports)

    def connect(self, ports: Sequence[Port], target: Names) -> None:
        self._edges += (ir.Edge(*port, target) for port in dict.fromkeys(ports))

    def gate(
        self,
        kind: ir.GateKind,
        names: Names,
        ports: Sequence[Port],
        tests: dict[str, Expression | None] | None = None,
        **settings: Any,
    ) -> Names:
        gate = ir.Gate(names, kind, settings, tests or {})
        is_loop = kind in ("LoopGate", "RetryGate")
        begins_round = is_loop and not settings.get("ends_round")
        return self.add(gate, ports, begins_round=begins_round)

    def through(
        self, kind: ir.GateKind, name: str, why: str, ports: list[Port], **settings: Any
    ) -> list[Port]:
        """Leads the ports through a new gate that has one way on, unless there are none."""
        if not ports:
            return []
        return [Port(self.gate(kind, self.namer.undrawn(name, why), ports, **settings))]

    def join(self, name: str, paths: list[list[Port]]) -> list[Port]:
        """Waits for each of the paths. If one of them never arrives, nothing leads on."""
        if not all(paths):
            return []
        if len(paths) == 1:
            return paths[0]
        ends: dict[Port, None] = {}
        for ports in paths:
            if len(ports) > 1 or ports[0].route is not None or ports[0] in ends:
                why = "A join waits for nodes and not for routes, so this path needs one to end in."
                ports = self.through("Gate", f"{name} path", why, ports)
            ends[ports[0]] = None
        why = "The parallel paths meet here, so that what follows runs once, after them all."
        return self.through("JoinNode", f"{name} join", why, list(ends))

    def as_graph(self, names: Names) -> ir.Graph:
        return ir.Graph(
            names,
            tuple(self.nodes),
            tuple(self._edges),
            self._positions,
            tuple(self.limits),
        )

    @contextmanager
    def loop(self) -> Iterator[None]:
        """The nodes that are added inside may run in several rounds."""
        self._numbers[-1] += 1
        self._numbers.append(0)
        yield
        self._numbers.pop()

    @contextmanager
    def counted_loop(
        self, counters: list[Names], ports: list[Port]
    ) -> Iterator[list[Port]]:
        """Opens a loop whose rounds are counted by these gates, and yields its entry."""
        is_nested = len(self._numbers) > 1
        if is_nested:
            why = "An inner loop can be entered again, so its count is reset on the way in."
            marks = {names.agent: None for names in counters}
            name = f"start {counters[0].agent}"
            ports = self.through("Mark", name, why, ports, marks=marks)
        with self.loop():
            yield ports

    @contextmanager
    def conversation_scope(self, opener: Names) -> Iterator[None]:
        """What is said inside is not seen outside, nor after `opener` has run again."""
        outer = self._scopes
        self._scopes = {**outer, opener.agent: []}
        yield
        self._scopes = outer

    @contextmanager
    def as_member(self, member: str) -> Iterator[None]:
        """The nodes inside see the innermost scope's messages only while `member` is in it."""
        outer, innermost = self._scopes, next(reversed(self._scopes))
        self._scopes = {**outer, innermost: [*outer[innermost], member]}
        yield
        self._scopes = outer

    @contextmanager
    def concurrent(self, is_concurrent: bool = True) -> Iterator[None]:
        """The nodes that are added inside may run beside others."""
        outer = self.is_concurrent
        self.is_concurrent = outer or is_concurrent
        yield
        self.is_concurrent = outer
