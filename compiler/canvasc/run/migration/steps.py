"""Fits a run that canvasc 0.1.0 stored to a package that has been built again since.

The store is never rewritten. Each step is translated as it is read:

- An agent that the compiler named differently then gets its present name, in the step and
  in its events.
- A fingerprint is compared with the one that 0.1.0 would take of today's agent. If they are
  equal, or if that cannot be known, the step counts as unchanged.
- An outcome inside a container with `retry` or `timeout` gets what is now stored with it.
"""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.workflow import BaseNode, Workflow

from ...bsp import CompiledGraph
from ...bsp.fingerprints import UNKNOWN
from ...bsp.journal import Journal, Step
from ...bsp.nodes import Lane, Outcome
from ...bsp.replay import PAUSED
from ...bsp.usage import Usage
from ...compiler.lower.names import identifier
from ...shim.core.events import notes_on
from ...shim.core.undoing import note_replaced
from ..metadata import REVISION
from ..package.agents import agents_used_by
from ..scheduler.identity import AgentIdentity
from ..scheduler.invocation import as_events
from .fingerprints import ReleasedFingerprints

if TYPE_CHECKING:
    from ..overrides import Overrides

# A run on ADK's Runner keeps its session in a row of this name while it waits.
PAUSED_SESSION = "the paused session"
# In a Workflow, 0.1.0 ran some models inside a wrapper whose name ended in this.
_WRAPPER = "once"
# An undrawn agent is named after its owner. These are its endings, then and now.
_ENDINGS = {_WRAPPER: "", "hands over": "handoff", "minutes": "transcript"}


def migrate(
    journal: Journal,
    root: BaseNode,
    graph: CompiledGraph | None = None,
    overrides: "Overrides | None" = None,
) -> None:
    """Makes the journal translate its steps. A run on ADK's Runner has no `graph`."""
    journal.is_from_earlier_release = REVISION not in journal.start()
    if not journal.is_from_earlier_release:
        overrides = None
    journal.upgrade = _Migration(root, graph, overrides).upgraded


def usage_in_earlier_release(steps: Iterable[Step], owners: set[str]) -> Usage:
    """Adds up the tokens that 0.1.0 stored with its steps, as it kept no ledger.

    `owners` names the maps and subflows, whose tokens the steps inside them have too.
    """
    total, paused = 0, {}
    for step in steps:
        node, tokens = step.node.removeprefix(PAUSED), step.outcome.usage.unsplit_tokens
        if step.node != node:
            paused[node, step.after] = tokens
        elif node not in owners:
            # A node that has gone on from a pause counts what came before it too.
            paused.pop((node, step.after), None)
            total += tokens
    return Usage(cost=None, unsplit_tokens=total + sum(paused.values()))


def revised_attempt(attempts: Any, lane: Lane, outcome: Outcome) -> Outcome | None:
    """Returns the outcome of a node in a container that catches failures, or None to rerun it.

    0.1.0 stored the failure that stopped a run as an outcome, and did not note what a
    node's writes had replaced.
    """
    ctx = lane.scope.context(attempts, lane.history(), lane.state)
    if str(outcome.route).startswith("failed") and attempts.is_last_chance(ctx):
        return None
    events = as_events(outcome.messages)
    if not any("replaced" in notes_on(event) for event in events):
        for event in events:
            note_replaced(event, lane.state)
    return outcome._replace(messages=events)


class _Migration:
    def __init__(
        self, root: BaseNode, graph: CompiledGraph | None, overrides: "Overrides | None"
    ) -> None:
        self._root, self._overrides = root, overrides
        nodes = graph.working_nodes if graph else ()
        self._identities = {node.name: node.identity for node in nodes}
        self._released = ReleasedFingerprints(is_workflow=isinstance(root, Workflow))
        # A step in a loop or a map is stored many times, with one fingerprint.
        self._is_unchanged: dict[tuple[str, str], bool] = {}

    def upgraded(self, step: Step) -> Step:
        prefix, node, stored_name = step.node.rpartition("node ")
        events = [self._renamed_event(event) for event in step.outcome.messages]
        outcome = step.outcome._replace(messages=events or ())
        if step.node == PAUSED_SESSION:
            session, visits = outcome.result
            visits = [[self._renamed(agent), *rest] for agent, *rest in visits]
            outcome = outcome._replace(result=[session, visits])
        name = prefix + node + self._renamed(stored_name)
        step = step._replace(node=name, outcome=outcome)
        key = name, step.fingerprint
        if key not in self._is_unchanged:
            self._is_unchanged[key] = self._counts_as_unchanged(step, stored_name)
        return step._replace(fingerprint=UNKNOWN) if self._is_unchanged[key] else step

    def _counts_as_unchanged(self, step: Step, stored_name: str) -> bool:
        """If this returns False, the stored fingerprint is compared with today's."""
        identity = self._identities.get(step.node)
        has_version = ":" in step.fingerprint
        if has_version or not isinstance(identity, AgentIdentity):
            return False
        if self._was_overridden(identity.agent):
            return True
        if identity.fingerprint_version == 1:
            return False
        was_wrapped = (
            isinstance(identity.agent, LlmAgent) and stored_name in self._names
        )
        released = self._released.of_agent(identity, stored_name if was_wrapped else "")
        return released in (None, step.fingerprint)

    def _was_overridden(self, agent: BaseAgent) -> bool:
        """0.1.0 put a run's models and mocks into the agents, and so into fingerprints."""
        if not (overrides := self._overrides):
            return False
        return any(
            overrides.model or not inner.model or overrides.mocks.writes_for(node)
            for inner in agents_used_by(agent)
            if isinstance(inner, LlmAgent)
            and (node := overrides.package.node_of(inner))
        )

    @cached_property
    def _names(self) -> dict[str, str]:
        return _new_names({agent.name for agent in agents_used_by(self._root)})

    def _renamed(self, name: str) -> str:
        return self._names.get(name, name)

    def _renamed_event(self, event: dict[str, Any]) -> dict[str, Any]:
        """An event names an agent as its author, and last in the path of its node."""
        if event.get("author") in self._names:
            event = event | {"author": self._names[event["author"]]}
        path = event.get("node_info", {}).get("path", "")
        parent, slash, last = path.rpartition("/")
        name, at, run = last.partition("@")
        if name not in self._names:
            return event
        path = parent + slash + self._names[name] + at + run
        return event | {"node_info": event["node_info"] | {"path": path}}


def _new_names(agents: Collection[str]) -> dict[str, str]:
    """Returns the present name of each agent that may have had another in 0.1.0."""
    names = {}
    for owner in agents:
        for old_ending, new_ending in _ENDINGS.items():
            old = identifier(f"{owner} {old_ending}", start="node_")
            new = identifier(f"{owner} {new_ending}", start="node_")
            if old not in agents and new in agents:
                names[old] = new
    return names
