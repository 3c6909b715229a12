"""A generated Workflow as a graph for the scheduler: node for node, and edge for edge."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from google.adk import Workflow
from google.adk.agents import BaseAgent
from google.adk.platform.time import get_time
from google.adk.workflow import BaseNode

from ...bsp import END, START, CompiledGraph, Graph
from ...bsp.nodes import Lane, Node, Outcome
from ...shim.core.state import without_temp
from ..adk_compat import substitute_for
from ..migration import revised_attempt
from ..package.protocol import Shim, drawn_name, family_of, nodes_of
from . import executors
from .bodies import Body
from .identity import AgentIdentity
from .tree_graph import callbacks_node


def step_name(agent: BaseNode) -> str:
    """An agent may be called START, and the graph's own names are taken."""
    return f"node {agent.name}"


def graph_of_workflow(
    workflow: Workflow, shim: Shim, bodies: dict[int, CompiledGraph]
) -> CompiledGraph:
    """`bodies` has the graphs made so far, as a subflow may be used in many places."""
    assert workflow.graph
    graph = Graph()
    routes: dict[str, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
    for edge in workflow.graph.edges:
        routes[edge.from_node.name][edge.route].append(step_name(edge.to_node))
    for target in routes[workflow.graph.edges[0].from_node.name][None]:
        graph.add_edge(START, target)
    for agent in nodes_of(workflow):
        node, leaving = _node_for(agent, shim), routes[agent.name]
        node.name, node.title = step_name(agent), node.title or agent.name
        graph.add(node)
        for nested in (a for a in family_of(agent) if shim.role_of(a) == "nested"):
            _run_body_of(nested, node, shim, bodies)
        is_gate = isinstance(agent, BaseAgent) and shim.role_of(agent) == "gate"
        if not (is_gate or leaving.keys() - {None}):
            for target in leaving[None]:
                graph.add_edge(node.name, target)
            continue
        ways = {}
        for route, targets in (leaving or {None: [END]}).items():
            ways[route] = targets[0] if len(targets) == 1 else f"{node.name}: {route}"
            graph.add_edge(node.name, ways[route])
            if targets[1:]:
                graph.add(Node(ways[route]))
                for target in targets:
                    graph.add_edge(ways[route], target)
        node.decide = (
            partial(_by_gate, agent, ways) if is_gate else partial(_by_route, ways)
        )
    return graph.compile(max_steps=None)


def _run_body_of(
    nested: Any, node: Node, shim: Shim, bodies: dict[int, CompiledGraph]
) -> None:
    if not (body := bodies.get(id(nested.body))):
        body = bodies[id(nested.body)] = graph_of_workflow(nested.body, shim, bodies)
    assert node.run
    node.run, node.inner = Body(nested, body, shim).around(node.run), body.working_nodes


def _node_for(agent: Any, shim: Shim) -> Node:
    if not isinstance(agent, BaseAgent):
        # A JoinNode. The scheduler joins paths wherever they meet.
        return Node("")
    role, run = shim.role_of(agent), None
    functions = [
        *agent.canonical_before_agent_callbacks,
        *agent.canonical_after_agent_callbacks,
    ]
    if role == "gate" and functions:
        return callbacks_node("", agent, functions, shim)
    label = shim.node_of(agent) if shim.is_leaf(agent) else None
    revise: Callable[[Lane, Outcome], Outcome | None] | None = (
        partial(revised_attempt, agent)
        if getattr(agent, "watched_by", None) and hasattr(agent, "is_last_chance")
        else None
    )
    match role:
        case "gate" | "settle" if getattr(agent, "canvasc_writes", False):
            run = _writing(agent, shim)
            revise = partial(_outcome_of_gate, agent, shim) if role == "gate" else None
        case "gate":
            run = _passing(agent, is_leaf=bool(label))
        case "settle":
            run = _settling(agent, shim)
        case "step":
            run = executors.step(agent, shim)
        case "noop":
            run = executors.nothing
        case "human":
            run = executors.asking(agent, shim)
        case "choice":
            run = executors.choosing(agent)
        case "router":
            run = executors.routing(agent, shim)
        case _:
            run = executors.whole_agent(agent, shim, None)
    # A loop that has not ended may still be changed.
    identity = None if role == "gate" and not label else AgentIdentity(agent, True)
    return Node(
        "",
        run,
        label=label,
        identity=identity,
        drawn_name=drawn_name(agent, shim),
        blame=partial(shim.message_for, agent.name),
        revise=revise,
    )


def _passing(gate: Any, is_leaf: bool) -> executors.Work | None:
    async def run(lane: Lane) -> Outcome:
        event = {
            "author": gate.name,
            "invocation_id": lane.scope.base.invocation_id,
            "timestamp": get_time(),
            "custom_metadata": {"canvasc": gate.notes() or {}},
        }
        return Outcome(messages=[event])

    return run if gate.notes() is not None else executors.nothing if is_leaf else None


def _writing(gate: Any, shim: Shim) -> executors.Work:
    async def run(lane: Lane) -> Outcome:
        return _outcome_of_gate(gate, shim, lane, None)

    return run


def _outcome_of_gate(
    gate: Any, shim: Shim, lane: Lane, stored: Outcome | None
) -> Outcome:
    """It follows from what has come before, so one that is stored can be made again."""
    ctx = lane.scope.context(gate, lane.history(), lane.state)
    event = gate.event_for(ctx, lane.scope.ledger)
    writes, removed = shim.canvas_keys(event.actions.state_delta)
    event.actions.state_delta = without_temp(event.actions.state_delta)
    return Outcome(writes, removed, messages=[event])


def _settling(gate: Any, shim: Shim) -> executors.Work:
    """For a package that canvasc 0.1.0 has built."""

    async def run(lane: Lane) -> Outcome:
        return Outcome(*shim.canvas_keys(gate.changes(lane.scope.ledger)))

    return run


def _by_gate(gate: Any, ways: dict[Any, str], lane: Lane) -> str:
    """Gates are asked again when a run is resumed, which fills the ledger in again."""
    return ways[substitute_for(gate).route(lane.scope.ledger, lane.state)]


def _by_route(ways: dict[Any, str], lane: Lane) -> str:
    if lane.route in ways:
        return ways[lane.route]
    route, _, lane.scope.ledger["failure"] = str(lane.route).partition("\n")
    return ways[route]
