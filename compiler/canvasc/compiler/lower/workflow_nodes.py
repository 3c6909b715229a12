"""Adds a canvas's own nodes to a Workflow, with what each of them needs around it.

A node that can be retried, or whose failure is caught, is wrapped in an `Attempts`. One
that may leave a loop is followed by a gate that looks whether it has.
"""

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
from ..ir.names import AgentName, Names
from ..nodes.control_flow import NOOP
from ..providers import ModelChoice
from . import calls
from .decisions import AFTER_NODE, lower_decision
from .escalation import possible_exit
from .graph_builder import GraphBuilder, Port
from .joins import Exits
from .leaves import LeafLowering
from .names import Scope
from .roleplay import lower_roleplay

# Such a function lays a region out after some ports, and returns the ports that lead on.
Lay = Callable[[Region, list[Port], ModelChoice, Exits], list[Port]]
# These routes have a meaning of their own, to ADK or to the shim.
_RESERVED_ROUTES = frozenset(["END", "caught", "failed", "__DEFAULT__"])
_LONGEST_ROUTE = 40


class NodeLowering:
    def __init__(self, leaves: LeafLowering, builder: GraphBuilder) -> None:
        self.leaves, self.builder = leaves, builder
        self._analysis, self._namer = leaves.analysis, leaves.namer
        # These containers around here catch failures. Each is given with its timeout.
        self.watchers: dict[AgentName, float | None] = {}
        # This has the agents that speak for each region, with a wrapper before its child.
        self.agents_of: dict[Region, list[AgentName]] = {}

    @contextmanager
    def watched_by(self, container: Names, timeout: float | None) -> Iterator[None]:
        """A node that is added inside takes the route "failed" instead of raising."""
        self.watchers[container.agent] = timeout
        yield
        del self.watchers[container.agent]

    def gate(
        self,
        kind: ir.GateKind,
        names: Names,
        ports: list[Port],
        exits: Exits,
        tests: dict[str, Expression | None],
        **settings: Any,
    ) -> None:
        """Adds a gate that can fail, as one with a condition or a limit can."""
        is_watched = bool(self.watchers)
        self.builder.gate(kind, names, ports, tests, is_watched=is_watched, **settings)
        self._add_failure_route(names, exits)

    def leaf(
        self, leaf: Leaf, ports: list[Port], model: ModelChoice, exits: Exits
    ) -> list[Port]:
        node, exit_scope = leaf.node, possible_exit(leaf)
        if self.builder.is_concurrent:
            # The output is then a list, of which this node's reply is only a part.
            self.leaves.reply_nodes.discard(leaf)
        agent: ir.Agent
        if node.type == "roleplay":
            agent = lower_roleplay(leaf, self.leaves, model)
        else:
            agent = self.leaves.lower(leaf, self._namer.names_of(node), model)
        leaving = exits.setdefault(exit_scope, []) if exit_scope else []
        if isinstance(agent, ir.Exit) and agent.when:
            self.gate("ExitIf", agent.names, ports, exits, {"when": agent.when})
            leaving.append(Port(agent.names, "exit"))
            return [Port(agent.names, "on")]
        if isinstance(agent, ir.Exit) or node.spec.runs == NOOP.runs:
            ends = self.builder.after(calls.noop(agent.names), ports)
            leaving += ends
            return [] if exit_scope else ends

        names, ends = self._add_drawn(leaf, node, agent, ports, exits)
        if not exit_scope:
            return ends
        why = "The node before this can ask to leave the loop, so this looks whether it has."
        check = self._namer.undrawn(f"{agent.names.agent} exits", why)
        key = agent.output_key if isinstance(agent, ir.Llm) else None
        gate = ir.Gate(check, "ExitCheck", {"node": names.agent, "output_key": key}, {})
        self.builder.add(gate, ends)
        leaving.append(Port(check, "exit"))
        return [Port(check, "on")]

    def isolated(
        self, scope: IsolatedScope, agent: ir.Agent, ports: list[Port], exits: Exits
    ) -> list[Port]:
        """Adds the agent that runs a map's body or a workforce's."""
        _, ends = self._add_drawn(scope, scope.owner, agent, ports, exits)
        return ends

    def part(self, agent: ir.Agent, ports: list[Port], exits: Exits) -> list[Port]:
        """Adds a part of a hub or a team, which can fail but has no `retry` of its own."""
        names = self._add(agent, None, ports, exits)
        return [Port(names, "on" if self.watchers else None)]

    def output_part(
        self, container: Region, agent: ir.Agent, ports: list[Port], exits: Exits
    ) -> list[Port]:
        """Adds the part that gives a container's output."""
        self.agents_of[container] = [agent.names.agent]
        return self.part(agent, ports, exits)

    def choice(
        self, choice: Choice, ports: list[Port], exits: Exits
    ) -> list[list[Port]]:
        """Returns the ports of each arm, and then of a failure that `errorKey` catches."""
        node = choice.node if choice.node.type == "condition" else None
        if node:
            names = self._namer.names_of(node)
        else:
            names = self._namer.undrawn(f"after {choice.node.label}", AFTER_NODE)
        scope = Scope(_RESERVED_ROUTES, " case", " ")
        routes = [scope.claim(_route_of(branch, choice)) for branch, _ in choice.arms]
        decision = lower_decision(names, choice, routes, self.leaves)
        may_end = False
        if isinstance(decision, ir.Routes) and "END" not in decision.branches:
            decision.branches["END"], may_end = "END", True
        names = self._add(ir.Choice(names, (), decision), node, ports, exits)
        endings = exits.setdefault("workflow", [])
        if may_end:
            endings.append(Port(names, "END"))
        if node and node.config.error_key:
            routes.append("caught")
        return [[Port(names, route)] for route in routes]

    def mark_evaluators(
        self, loop: str, evaluators: list[Region], ports: list[Port]
    ) -> list[Port]:
        """Leads paths out of a loop through a gate that names its evaluators, if any."""
        regions = (inner for region in evaluators for inner in regions_in(region))
        names = [name for region in regions for name in self.agents_of.get(region, ())]
        if not names:
            return ports
        why = "These nodes only decide when the loop ends, so their replies are not its output."
        return self.builder.through(
            "Mark", f"{loop} done", why, ports, evaluators=names
        )

    def mark_endings(
        self, loop: str, evaluators: list[Region], exits: Exits, earlier: int
    ) -> None:
        """Does the same for paths that end the workflow. `earlier` of them are not the loop's."""
        endings = exits.get("workflow", [])
        endings[earlier:] = self.mark_evaluators(loop, evaluators, endings[earlier:])

    def _add_drawn(
        self,
        region: Region,
        node: Node,
        agent: ir.Agent,
        ports: list[Port],
        exits: Exits,
    ) -> tuple[Names, list[Port]]:
        """Returns the names of the Workflow's node, which may be a wrapper, and its ports."""
        writes = self._analysis.fields[node].all_writes
        facts: dict[str, Any] = {}
        if isinstance(agent, ir.Llm) and agent.schema:
            facts["schema_key"] = agent.output_key or ""
        facts["temp_keys"] = [
            key.name for key in writes if key.name.startswith("temp:")
        ]
        routes: list[str | None] = [None]
        if node.spec.effect == "person":
            names = self.builder.add(agent, ports, **facts)
        else:
            names = self._add(agent, node, ports, exits, **facts)
            if self.watchers:
                routes = ["on", "caught"] if node.config.error_key else ["on"]
        self.agents_of[region] = list(dict.fromkeys([names.agent, agent.names.agent]))
        return names, [Port(names, route) for route in routes]

    def _add(
        self,
        agent: ir.Agent,
        node: Node | None,
        ports: list[Port],
        exits: Exits,
        **facts: Any,
    ) -> Names:
        if catches_failures(node) or self.watchers:
            agent = self._with_attempts(agent, node)
        names = self.builder.add(agent, ports, **facts)
        self._add_failure_route(names, exits)
        return names

    def _with_attempts(self, agent: ir.Agent, node: Node | None) -> ir.Attempts:
        if catches_failures(node):
            why = "ADK cannot go on after a node fails or times out, so this wrapper catches that."
        else:
            why = 'A failure takes the route "failed" here, so that it does not end the run.'
        names = self._namer.undrawn(
            f"{agent.names.agent} attempts",
            why,
            variable=f"{agent.names.variable}_attempts",
        )
        config = node.config if node else None
        return ir.Attempts(
            names,
            (agent,),
            attempts=config.retry if config else 1,
            seconds=config.timeout if config else None,
            error_key=config.error_key if config else "",
            watched_by=dict(self.watchers),
            delay=config.retry_delay if config else None,
        )

    def _add_failure_route(self, names: Names, exits: Exits) -> None:
        failures = exits.setdefault("failure", [])
        if self.watchers:
            failures.append(Port(names, "failed"))


def _route_of(branch: Branch, choice: Choice) -> str:
    """Returns the name of a branch's route, which `adk web` writes on its edge."""
    is_if_else = choice.branching.form == "tests" and len(choice.arms) == 2
    if branch.test:
        text = " ".join(branch.test.text.split())
        return "true" if len(choice.arms) == 2 else text[:_LONGEST_ROUTE]
    if branch.label:
        return branch.label.name[:_LONGEST_ROUTE]
    if choice.branching.form == "router" and branch.target:
        return branch.target.id[:_LONGEST_ROUTE]
    return "false" if is_if_else else "otherwise"
