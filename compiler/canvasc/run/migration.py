"""Fits the steps that canvasc 0.1.0 stored to a package that has been built again since.

In a Workflow, that release ran some models inside a wrapper called `NAME_once`. The
steps and the events of such a model have to go by its own name now.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from google.adk.agents import LlmAgent
from google.adk.workflow import BaseNode

from ..bsp.journal import Step
from ..bsp.nodes import Lane, Outcome
from ..shim.core.events import notes_on
from ..shim.core.undoing import note_replaced
from .package.agents import agents_used_by
from .scheduler.invocation import as_events

if TYPE_CHECKING:
    from .overrides import Overrides

_WRAPPER = "_once"
# A field of a run's start, which those of 0.1.0 lack.
REVISION = "revision"
# The row in which a run on ADK's Runner keeps its session while it waits.
PAUSED_SESSION = "the paused session"


def upgrade_for(
    root: BaseNode, overrides: "Overrides | None" = None
) -> Callable[[Step], Step]:
    """`overrides` are those of a run that 0.1.0 stored."""
    agents = {agent.name: agent for agent in agents_used_by(root)}

    def upgrade(step: Step) -> Step:
        step = _upgraded(step, agents)
        agent = agents.get(step.node.removeprefix("node "))
        if overrides and agent and _was_overridden(agent, overrides):
            # A fingerprint with another prefix is not compared.
            return step._replace(fingerprint=f"overridden:{step.fingerprint}")
        return step

    return upgrade


def _was_overridden(agent: BaseNode, overrides: "Overrides") -> bool:
    """That release put a run's models and mocks into the agents, and so into fingerprints."""
    return any(
        overrides.model or not inner.model or overrides.mocks.writes_for(node)
        for inner in agents_used_by(agent)
        if isinstance(inner, LlmAgent) and (node := overrides.package.node_of(inner))
    )


def revised_attempt(attempts: Any, lane: Lane, outcome: Outcome) -> Outcome | None:
    """For a node in a container with `retry` or `timeout`.

    That release stored the failure that stopped a run as an outcome, and did not note
    what a node's writes had replaced.
    """
    ctx = lane.scope.context(attempts, lane.history(), lane.state)
    if str(outcome.route).startswith("failed") and attempts.is_last_chance(ctx):
        return None
    events = as_events(outcome.messages)
    if not any("replaced" in notes_on(event) for event in events):
        for event in events:
            note_replaced(event, lane.state)
    return outcome._replace(messages=events)


def _upgraded(step: Step, agents: Collection[str]) -> Step:
    prefix, node, name = step.node.rpartition("node ")
    messages = [_upgraded_event(event, agents) for event in step.outcome.messages]
    outcome = step.outcome._replace(messages=messages or ())
    if step.node == PAUSED_SESSION:
        session, visits = outcome.result
        visits = [[_unwrapped(agent, agents), *rest] for agent, *rest in visits]
        outcome = outcome._replace(result=[session, visits])
    return step._replace(node=prefix + node + _unwrapped(name, agents), outcome=outcome)


def _upgraded_event(event: dict[str, Any], agents: Collection[str]) -> dict[str, Any]:
    path = event.get("node_info", {}).get("path", "")
    parent, slash, last = path.rpartition("/")
    name, at, run = last.partition("@")
    if (own := _unwrapped(name, agents)) == name:
        return event
    return event | {
        "author": _unwrapped(event["author"], agents),
        "node_info": event["node_info"] | {"path": parent + slash + own + at + run},
    }


def _unwrapped(name: str, agents: Collection[str]) -> str:
    inner = name.removesuffix(_WRAPPER)
    return inner if name not in agents and inner in agents else name
