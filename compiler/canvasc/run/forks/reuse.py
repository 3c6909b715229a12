"""Makes a stored step's outcome fit for a fork, on the graph as it is now."""

from typing import Any

from google.adk.agents import LlmAgent

from ...bsp.journal import Step
from ...bsp.nodes import Lane, Node, Outcome
from ...bsp.usage import NO_USAGE
from ...shim.core.agent_tree import Role
from ..package.agents import without_attempts
from ..package.protocol import Shim
from ..scheduler.identity import AgentIdentity, is_shims
from ..scheduler.invocation import as_events
from .edited_replies import as_it_was_said
from .original import agent_name, has_workflow_target

_SET_BY_WORKFLOW = {"include_contents", "mode", "rerun_on_resume"}
_STEERING_ROLES = (
    Role.GATE,
    Role.CATCH,
    Role.CONDITION,
    Role.LOOP,
    Role.GUARDED_LOOP,
    Role.HANDOFF,
    Role.HANDOFF_CHECK,
    Role.HUB_TRANSCRIPT,
    Role.HELPER,
)


def role_of_node(node: Node, shim: Shim) -> Role | None:
    if not isinstance(node.identity, AgentIdentity):
        return None
    return shim.role_of(without_attempts(node.identity.agent, shim))


def only_steers(node: Node, shim: Shim) -> bool:
    """Says whether the node's work is quick, has no effect, and is none of the user's code."""
    if node.label:
        return False
    if isinstance(node.identity, AgentIdentity):
        # In a tree of agents, this is the step at the end of one of ADK's own loops.
        return node.name.endswith(".end") or role_of_node(node, shim) in _STEERING_ROLES
    return node.identity is None or is_shims(node.identity)


def identity_in_tree(node: Node) -> object:
    """Returns the identity that a Workflow's node has when the target is `agents`."""
    if not isinstance(node.identity, AgentIdentity):
        return node.identity
    agent = node.identity.agent.model_copy()
    empty = {name for name in ("sub_agents", "tools") if not getattr(agent, name, None)}
    if isinstance(agent, LlmAgent):
        agent.model_fields_set.difference_update(_SET_BY_WORKFLOW | empty)
    return AgentIdentity(agent, is_whole=True)


def reused_outcome(step: Step, node: Node, shim: Shim) -> Outcome:
    """Returns the outcome without its cost, and with its events under the node's name."""
    events = as_events(map(as_it_was_said, step.outcome.messages))
    route = step.outcome.route
    if shim.is_graph() and step.node != node.name:
        for event in events:
            if event.author != "user":
                event.node_info.path = agent_name(node.name)
    if node.label and has_workflow_target([step]) != shim.is_graph():
        # A Workflow sees an exit in the events, or tests its condition itself.
        route = None
    return without_cost(step.outcome)._replace(messages=events or (), route=route)


def without_cost(outcome: Outcome) -> Outcome:
    return outcome._replace(usage=NO_USAGE, uncached_seconds=0)


def has_route(lane: Lane, outcome: Outcome, shim: Shim) -> bool:
    """Says whether the lane's node still has the branch that a stored outcome took."""
    node = lane.node
    if role_of_node(node, shim) not in (Role.CONDITION, Role.ROUTER):
        return True
    trial = Lane(node, lane.state, lane.scope)
    trial.route = outcome.route
    decide: Any = node.decide
    try:
        return not decide or bool(decide(trial))
    except KeyError:
        return False
