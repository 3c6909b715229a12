"""The nodes of a Workflow that a canvas's own nodes become."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..canvas.model import Node
from ..cfg.branches import Branch
from ..cfg.regions import (
    Choice,
    IsolatedScope,
    Leaf,
    Region,
    catches_failures,
    regions_in,
)
from ..ir import module as ir
from ..ir.expressions import Expression
from ..nodes.control_flow import NOOP
from ..providers import ModelChoice
from . import calls
from .decisions import lower_decision
from .escalation import own_exit
from .graph_builder import GraphBuilder, Port
from .joins import Exits
from .leaves import LeafLowering
from .names import Scope
from .roleplay import lower_roleplay

# Lays a place out after these ports, and gives those that lead on.
Lay = Callable[[Region, list[Port], ModelChoice, Exits], list[Port]]


class NodeLowering:
    def __init__(self, leaves: LeafLowering, builder: GraphBuilder) -> None:
        self.leaves, self.builder = leaves, builder
        self._analysis, self._namer = leaves.analysis, leaves.namer
        # The containers around here that catch failures, each with its timeout.
        self.watchers: dict[ir.AgentName, float | None] = {}
        self.agents_of: dict[Region, list[ir.AgentName]] = {}

    @contextmanager
    def watched_by(self, container: ir.Names, timeout: float | None) -> Iterator[None]:
        self.watchers[container.agent] = timeout
        yield
        del self.watchers[container.agent]

    def gate(
        self,
        kind: ir.GateKind,
        names: ir.Names,
        ports: list[Port],
        exits: Exits,
        tests: dict[str, Expression | None],
        **settings: Any,
    ) -> None:
        """One that can fail."""
        self.builder.gate(
            kind, names, ports, tests, is_watched=bool(self.watchers), **settings
        )
        exits.setdefault("failure", []).extend(
            [Port(names, "failed")] * bool(self.watchers)
        )

    def leaf(
        self, leaf: Leaf, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        node, scope = leaf.node, own_exit(leaf)
        if self.builder.has_company:
            # The output is then a list, of which its reply is only a part.
            self.leaves.reply_nodes.discard(leaf)
        agent = (
            lower_roleplay(leaf, self.leaves, model)
            if node.type == "roleplay"
            else self.leaves.lower(leaf, self._namer.names_of(node), model)
        )
        leaving = exits.setdefault(scope, []) if scope else []
        if isinstance(agent, ir.Exit) and agent.when:
            self.gate("ExitIf", agent.names, ports, exits, {"when": agent.when})
            leaving.append(Port(agent.names, "exit"))
            return [Port(agent.names, "on")]
        if isinstance(agent, ir.Exit) or node.spec.runs == NOOP.runs:
            end = [Port(self.builder.add(calls.noop(agent.names), ports))]
            leaving += end
            return [] if scope else end

        names, ends = self._work(leaf, node, agent, ports, exits)
        if not scope:
            return ends
        key = agent.output_key if isinstance(agent, ir.Llm) else None
        check = self.builder.names(f"{agent.names.agent} exits")
        gate = ir.Gate(check, "ExitCheck", {"node": names.agent, "output_key": key}, {})
        self.builder.add(gate, ends)
        leaving.append(Port(check, "exit"))
        return [Port(check, "on")]

    def sealed(
        self, place: IsolatedScope, agent: ir.Agent, ports: list[Port], exits: Exits
    ) -> list[Port]:
        return self._work(place, place.owner, agent, ports, exits)[1]

    def part(self, agent: ir.Agent, ports: list[Port], exits: Exits) -> list[Port]:
        """One that can fail, and has no `retry`, `timeout` or `errorKey` of its own."""
        names = self._add(agent, None, ports, exits)
        return [Port(names, "on" if self.watchers else None)]

    def speaker(
        self, container: Region, agent: ir.Agent, ports: list[Port], exits: Exits
    ) -> list[Port]:
        """The part that gives a container's output."""
        self.agents_of[container] = [agent.names.agent]
        return self.part(agent, ports, exits)

    def past_judges(
        self, loop: str, judges: list[Region], ports: list[Port]
    ) -> list[Port]:
        leaves = (leaf for judge in judges for leaf in regions_in(judge))
        names = [name for leaf in leaves for name in self.agents_of.get(leaf, ())]
        return (
            self.builder.then("Mark", f"{loop} done", ports, judges=names)
            if names
            else ports
        )

    def end_past_judges(
        self, loop: str, judges: list[Region], exits: Exits, earlier: int
    ) -> None:
        """For the exits that end the workflow, but the `earlier` ones from outside the loop."""
        ending = exits.get("workflow", [])
        ending[earlier:] = self.past_judges(loop, judges, ending[earlier:])

    def _work(
        self,
        place: Region,
        node: Node,
        agent: ir.Agent,
        ports: list[Port],
        exits: Exits,
    ) -> tuple[ir.Names, list[Port]]:
        writes = self._analysis.fields[node].all_writes
        is_typed = isinstance(agent, ir.Llm) and agent.schema
        facts = {
            "typed": getattr(agent, "output_key", None) or "" if is_typed else None,
            "temp_keys": [key.name for key in writes if key.name.startswith("temp:")],
        }
        routes: list[str | None] = [None]
        if node.spec.effect == "person":
            names = self.builder.add(agent, ports, **facts)
        else:
            names = self._add(agent, node, ports, exits, **facts)
            if self.watchers:
                routes = ["on", *["caught"] * bool(node.config.error_key)]
        self.agents_of[place] = list(dict.fromkeys([names.agent, agent.names.agent]))
        return names, [Port(names, route) for route in routes]

    def choice(
        self, choice: Choice, ports: list[Port], exits: Exits
    ) -> list[list[Port]]:
        """The ports of each arm, and of a failure that its `errorKey` catches."""
        node, is_own = choice.node, choice.node.type == "condition"
        names = (
            self._namer.names_of(node)
            if is_own
            else self.builder.names(f"after {node.label}")
        )
        scope = Scope(
            frozenset(["END", "caught", "failed", "__DEFAULT__"]), " case", " "
        )
        routes = [scope.claim(_route_of(branch, choice)) for branch, _ in choice.arms]
        decision = lower_decision(names, choice, routes, self.leaves)
        if (
            may_end := isinstance(decision, ir.Routes)
            and "END" not in decision.branches
        ):
            assert isinstance(decision, ir.Routes)
            decision.branches["END"] = "END"
        agent = ir.Choice(
            names, (), self._namer.class_name(names.agent), decision, gives_route=True
        )
        names = self._add(agent, node if is_own else None, ports, exits)
        exits.setdefault("workflow", []).extend([Port(names, "END")] * may_end)
        routes += ["caught"] * bool(is_own and node.config.error_key)
        return [[Port(names, route)] for route in routes]

    def _add(
        self,
        agent: ir.Agent,
        node: Node | None,
        ports: list[Port],
        exits: Exits,
        **facts: Any,
    ) -> ir.Names:
        if catches_failures(node) or self.watchers:
            config = node.config if node else None
            agent = ir.Attempts(
                self.builder.names(f"{agent.names.agent} attempts"),
                (agent,),
                attempts=config.retry if config else 1,
                seconds=config.timeout if config else None,
                error_key=config.error_key if config else "",
                watched_by=dict(self.watchers),
            )
        names = self.builder.add(agent, ports, **facts)
        exits.setdefault("failure", []).extend(
            [Port(names, "failed")] * bool(self.watchers)
        )
        return names


def _route_of(branch: Branch, choice: Choice) -> str:
    """What `adk web` writes on the edge."""
    if branch.test:
        return (
            "true" if len(choice.arms) == 2 else " ".join(branch.test.text.split())[:40]
        )
    if branch.label:
        return branch.label.name[:40]
    if choice.branching.form == "router" and branch.target:
        return branch.target.id[:40]
    is_false = choice.branching.form == "tests" and len(choice.arms) == 2
    return "false" if is_false else "otherwise"
