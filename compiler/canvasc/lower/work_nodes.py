"""The nodes of a Workflow that a canvas's own nodes become."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..analysis import Analysis
from ..canvas.configs import CustomConfig
from ..canvas.model import Node
from ..ir import workflow as ir
from ..ir.expressions import Expression
from ..structure.branches import Branch
from ..structure.outline import Choice, Exit, Leaf, Place, catches, exit_scope
from .chart import Chart, Port
from .decisions import lower_decision
from .joining import Exits
from .leaves import LeafLowering
from .models import ModelChoice
from .names import Namer, Scope


def own_exit(place: Place) -> Exit | None:
    """Any router may answer END, and any hand-written agent may escalate."""
    if isinstance(place, Choice):
        return "workflow" if place.branching.form == "router" else None
    if not isinstance(place, Leaf):
        return None
    config = place.node.config
    is_hand_written = isinstance(config, CustomConfig) and config.agent_class
    return "loop" if is_hand_written and place.in_loop else exit_scope(place)


class WorkNodes:
    def __init__(self, analysis: Analysis, namer: Namer, chart: Chart) -> None:
        self._analysis, self._namer, self._chart = analysis, namer, chart
        self.leaves = LeafLowering(analysis, namer)
        # The containers around here that catch failures, each with its timeout.
        self.watchers: dict[ir.AgentName, float | None] = {}
        self.agents_of: dict[Place, list[ir.AgentName]] = {}

    @contextmanager
    def watched_by(self, container: ir.Names, timeout: float | None) -> Iterator[None]:
        self.watchers[container.agent] = timeout
        yield
        del self.watchers[container.agent]

    def names_of(self, node: Node) -> ir.Names:
        agent = self._namer.agent(node.label, node.id, node.type)
        return ir.Names(
            self._namer.variable(agent), agent, node.id, node.config.description
        )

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
        self._chart.gate(
            kind, names, ports, tests, is_watched=bool(self.watchers), **settings
        )
        exits.setdefault("failure", []).extend(
            [Port(names, "failed")] * bool(self.watchers)
        )

    def leaf(
        self, leaf: Leaf, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        node, scope = leaf.node, own_exit(leaf)
        agent = self.leaves.lower(leaf, self.names_of(node), model)
        leaving = exits.setdefault(scope, []) if scope else []
        if isinstance(agent, ir.Exit) and agent.when:
            self.gate("Leave", agent.names, ports, exits, {"when": agent.when})
            leaving.append(Port(agent.names, "exit"))
            return [Port(agent.names, "on")]
        if isinstance(agent, ir.Exit | ir.Noop):
            end = [Port(self._chart.add(ir.Noop(agent.names), ports))]
            leaving += end
            return [] if scope else end

        writes = self._analysis.contents[node].all_writes
        names = self._add(
            agent,
            node,
            ports,
            exits,
            has_company=self._chart.has_company,
            typed=agent.output_key or ""
            if isinstance(agent, ir.Llm) and agent.schema
            else None,
            temp_keys=[key.name for key in writes if key.name.startswith("temp:")],
        )
        self.agents_of[leaf] = list(dict.fromkeys([names.agent, agent.names.agent]))
        routes = (
            ["on", *["caught"] * bool(node.config.error_key)]
            if self.watchers
            else [None]
        )
        ends = [Port(names, route) for route in routes]
        if not scope:
            return ends
        key = agent.output_key if isinstance(agent, ir.Llm) else None
        check = self._chart.names(f"{agent.names.agent} exits")
        gate = ir.Gate(check, "ExitCheck", {"node": names.agent, "output_key": key}, {})
        self._chart.add(gate, ends, has_company=self._chart.has_company)
        leaving.append(Port(check, "exit"))
        return [Port(check, "on")]

    def choice(
        self, choice: Choice, ports: list[Port], exits: Exits
    ) -> list[list[Port]]:
        """The ports of each arm, and of a failure that its `errorKey` catches."""
        node, is_own = choice.node, choice.node.type == "condition"
        names = (
            self.names_of(node) if is_own else self._chart.names(f"after {node.label}")
        )
        scope = Scope(
            frozenset(["END", "caught", "failed", "__DEFAULT__"]), " case", " "
        )
        routes = [scope.claim(_route_of(branch, choice)) for branch, _ in choice.arms]
        decision = lower_decision(choice, routes, self.leaves)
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
        if catches(node) or self.watchers:
            config = node.config if node else None
            agent = ir.Attempts(
                self._chart.names(f"{agent.names.agent} attempts"),
                (agent,),
                attempts=config.retry if config else 1,
                seconds=config.timeout if config else None,
                error_key=config.error_key if config else "",
                watched_by=dict(self.watchers),
            )
        names = self._chart.add(agent, ports, **facts)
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
