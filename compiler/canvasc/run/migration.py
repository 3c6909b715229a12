"""Fits the steps that canvasc 0.1.0 stored to a package that has been built again since.

In a Workflow, that release ran some models inside a wrapper called `NAME_once`. The
steps and the events of such a model have to go by its own name now.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from google.adk.workflow import BaseNode

from ..bsp.journal import Step
from ..bsp.nodes import Lane, Outcome
from ..shim.core.events import notes_on
from ..shim.core.undoing import note_replaced
from .package.protocol import agents_used_by
from .scheduler.invocation import as_events

_WRAPPER = "_once"
# A field of a run's start, which those of 0.1.0 lack.
REVISION = "revision"
# The row in which a run on ADK's Runner keeps its session while it waits.
PAUSED_SESSION = "the paused session"


def upgrade_for(root: BaseNode) -> Callable[[Step], Step]:
    return partial(_upgraded, agents={agent.name for agent in agents_used_by(root)})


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
