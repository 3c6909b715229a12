"""Turns a generated Workflow into a graph for the scheduler.

The graph has a node for each of the Workflow's nodes, and an edge for each of its edges.
"""

from collections import defaultdict
from functools import partial
from operator import methodcaller
from typing import Any

from google.adk import Workflow
from google.adk.agents import BaseAgent
from google.adk.workflow import BaseNode

from ...bsp import END, START, CompiledGraph, Graph
from ...bsp.nodes import Branch, Lane, Node
from ...shim.core.agent_tree import Role, children_of, walk
from ..adk_compat import substitute_for
from ..migration.steps import revised_attempt
from ..package.protocol import Shim
from .bodies import Body
from .executors import callbacks_node, executor_for, gate_outcome
from .identity import AgentIdentity

# The targets of a node's edges, by route. The route None is an edge with no condition.
_Targets = dict[Any, list[str]]


def step_name(agent: BaseNode) -> str:
    """Adds a prefix, because an agent may be called START like the graph's own node."""
    return f"node {agent.name}"


def graph_of_workflow(
    workflow: Workflow, shim: Shim, bodies: dict[int, CompiledGraph]
) -> CompiledGraph:
    """`bodies` has the graphs made so far, as a subflow may be used in many places."""
    assert workflow.graph
    graph = Graph()
    targets: dict[str, _Targets] = defaultdict(lambda: defaultdict(list))
    for edge in workflow.graph.edges:
        targets[edge.from_node.name][edge.route].append(step_name(edge.to_node))
    for target in targets[workflow.graph.edges[0].from_node.name][None]:
        graph.add_edge(START, target)
    limited = getattr(workflow, "branches_around", {})
    for agent in children_of(workflow):
        node = _node_for(agent, shim)
        node.name, node.title = step_name(agent), node.title or agent.name
        node.branches = [Branch(*fields) for fields in limited.get(agent.name, ())]
        graph.add(node)
        for inner in walk(agent):
            if shim.role_of(inner) == Role.NESTED:
                _attach_body(inner, node, shim, bodies)
        outgoing = targets[agent.name]
        if isinstance(agent, BaseAgent) and shim.role_of(agent) == Role.GATE:
            has_rule = hasattr(agent, "wants_round") or hasattr(agent, "when")
            successors = _add_routes(graph, node, outgoing)
            node.decide = partial(_by_gate, agent, has_rule, successors)
        elif outgoing.keys() - {None}:
            node.decide = partial(_by_route, _add_routes(graph, node, outgoing))
        else:
            for target in outgoing[None]:
                graph.add_edge(node.name, target)
    return graph.compile(max_steps=None)


def _add_routes(graph: Graph, node: Node, outgoing: _Targets) -> dict[Any, str]:
    """Returns each route's one successor, which is a fork if it has several targets."""
    successors = {}
    for route, targets in (outgoing or {None: [END]}).items():
        is_fork = len(targets) > 1
        successor = f"{node.name}: {route}" if is_fork else targets[0]
        successors[route] = successor
        graph.add_edge(node.name, successor)
        if is_fork:
            graph.add(Node(successor))
            for target in targets:
                graph.add_edge(successor, target)
    return successors


def _attach_body(
    nested: Any, node: Node, shim: Shim, bodies: dict[int, CompiledGraph]
) -> None:
    if not (body := bodies.get(id(nested.body))):
        body = bodies[id(nested.body)] = graph_of_workflow(nested.body, shim, bodies)
    assert node.run
    node.body, node.inner = Body(nested, body, shim), body.working_nodes
    node.run = node.body.around(node.run)


def _node_for(agent: BaseNode, shim: Shim) -> Node:
    if not isinstance(agent, BaseAgent):
        # A JoinNode has nothing to do, since the scheduler joins paths wherever they meet.
        return Node("")
    is_gate = shim.role_of(agent) == Role.GATE
    callbacks = [
        *agent.canonical_before_agent_callbacks,
        *agent.canonical_after_agent_callbacks,
    ]
    if is_gate and callbacks:
        return callbacks_node("", agent, callbacks, shim)
    label = shim.node_of(agent) if shim.is_leaf(agent) else None
    node = Node(
        "",
        executor_for(agent, shim),
        label=label,
        # A gate has no fingerprint, so that a loop that has not ended may still be edited.
        identity=None if is_gate and not label else AgentIdentity(agent, True),
        drawn_name=shim.drawn_name(agent),
        blame=partial(shim.message_for, agent.name),
    )
    # These correct the steps that canvasc 0.1.0 stored.
    if is_gate and getattr(agent, "canvasc_writes", False):
        node.revise = lambda lane, stored: gate_outcome(agent, shim, lane)
    elif getattr(agent, "watched_by", None) and hasattr(agent, "is_last_chance"):
        node.revise = partial(revised_attempt, agent)
    return node


def _by_gate(gate: Any, has_rule: bool, successors: dict[Any, str], lane: Lane) -> str:
    """Gates are asked again when a run is resumed, which rebuilds the ledger."""
    gate, ledger = substitute_for(gate), lane.scope.ledger
    route = methodcaller("route", ledger, lane.state)
    if has_rule:
        return successors[lane.scope.decide(lane, gate, route, ledger.get(gate.name))]
    return successors[route(gate)]


def _by_route(successors: dict[Any, str], lane: Lane) -> str:
    if lane.route in successors:
        return successors[lane.route]
    # The route of a failure has the cause on its second line.
    route, _, cause = str(lane.route).partition("\n")
    lane.scope.ledger["failure"] = cause
    return successors[route]
