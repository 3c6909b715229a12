"""A Workflow's nodes and edges while they are being laid out, in canvas order."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from ..canvas.model import Node
from ..ir import module as ir
from ..ir.expressions import Expression
from .names import Namer


class Port(NamedTuple):
    """Where an edge can start. A list of ports are alternatives: one of them is taken."""

    # None is the start.
    node: ir.Names | None
    route: str | None = None


class GraphBuilder:
    def __init__(self, namer: Namer) -> None:
        self._namer = namer
        self.nodes: list[ir.Agent] = []
        self.edges: list[ir.Edge] = []
        self.places: dict[str, dict[str, Any]] = {}
        self._at = [0]
        self.has_company = False
        # The rooms around here, each with the ids that have to be members to be here.
        self._rooms: dict[str, list[str]] = {}

    def add(self, node: ir.Agent, ports: Sequence[Port], **facts: Any) -> ir.Names:
        self._at[-1] += 1
        self.nodes.append(node)
        self.places[node.names.agent] = {
            "at": ".".join(map(str, self._at)),
            "after": list(
                dict.fromkeys(port.node.agent for port in ports if port.node)
            ),
            **{
                name: fact
                for name, fact in (
                    facts | {"has_company": self.has_company, "rooms": self._rooms}
                ).items()
                if fact not in (None, False, [], {})
            },
        }
        self.connect(ports, node.names)
        return node.names

    def after(self, node: ir.Agent, ports: Sequence[Port]) -> list[Port]:
        return [Port(self.add(node, ports))]

    def aside(self, node: ir.Agent, ports: Sequence[Port]) -> list[Port]:
        """In a room to itself, so that no other node hears it."""
        with self.room(node.names):
            return self.after(node, ports)

    def as_graph(self, names: ir.Names) -> ir.Graph:
        return ir.Graph(names, tuple(self.nodes), tuple(self.edges), self.places)

    def connect(self, ports: Sequence[Port], target: ir.Names) -> None:
        self.edges += (ir.Edge(*port, target) for port in dict.fromkeys(ports))

    def names(self, wanted: str, node: Node | None = None) -> ir.Names:
        return self._namer.made_up(wanted, node)

    def standing_for(self, node: Node | None) -> AbstractContextManager[None]:
        return self._namer.standing_for(node)

    def gate(
        self,
        kind: ir.GateKind,
        names: ir.Names | str,
        ports: Sequence[Port],
        tests: dict[str, Expression | None] | None = None,
        **settings: Any,
    ) -> ir.Names:
        names = self.names(names) if isinstance(names, str) else names
        gate = ir.Gate(names, kind, settings, tests or {})
        begins_round = kind in ("LoopGate", "RetryGate") and not settings.get(
            "ends_round"
        )
        return self.add(gate, ports, begins_round=begins_round)

    def then(
        self,
        kind: ir.GateKind,
        name: ir.Names | str,
        ports: list[Port],
        **settings: Any,
    ) -> list[Port]:
        """A gate with one way on, unless nothing leads to it."""
        return [Port(self.gate(kind, name, ports, **settings))] if ports else []

    def join(self, name: str, paths: list[list[Port]]) -> list[Port]:
        """Waits for each of the paths. A JoinNode waits for nodes, so each needs its own."""
        if len(paths) == 1 or not all(paths):
            return paths[0] if all(paths) else []
        ends: dict[Port, None] = {}
        for ports in paths:
            is_own = len(ports) == 1 and ports[0].route is None and ports[0] not in ends
            ends[(ports if is_own else self.then("Gate", f"{name} path", ports))[0]] = (
                None
            )
        return self.then("JoinNode", f"{name} join", list(ends))

    @contextmanager
    def loop(self) -> Iterator[None]:
        self._at[-1] += 1
        self._at.append(0)
        yield
        self._at.pop()

    @contextmanager
    def rounds(
        self, counters: list[ir.Names], ports: list[Port]
    ) -> Iterator[list[Port]]:
        """A loop that can be entered again has its counters reset on the way in."""
        if len(self._at) > 1:
            marks = {names.agent: None for names in counters}
            ports = self.then("Mark", f"start {counters[0].agent}", ports, marks=marks)
        with self.loop():
            yield ports

    @contextmanager
    def room(self, opener: ir.Names) -> Iterator[None]:
        """What is said inside is not heard outside, nor after `opener` has run again."""
        outer, self._rooms = self._rooms, {**self._rooms, opener.agent: []}
        yield
        self._rooms = outer

    @contextmanager
    def seat(self, member: str) -> Iterator[None]:
        """What is inside hears the innermost room only while `member` is in it."""
        outer, room = self._rooms, next(reversed(self._rooms))
        self._rooms = {**outer, room: [*outer[room], member]}
        yield
        self._rooms = outer

    @contextmanager
    def in_company(self, has_company: bool = True) -> Iterator[None]:
        before, self.has_company = self.has_company, self.has_company or has_company
        yield
        self.has_company = before
