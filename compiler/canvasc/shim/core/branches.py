"""Says which events belong to a parallel branch, for a node that sees only its own.

The manifest has the branches around each agent.
"""

from collections.abc import Iterable, Sequence

from google.adk.events import Event

from .errors import manifest, node_ids
from .events import notes_on


def without_other_branches(events: Iterable[Event], reader: str) -> list[Event]:
    """Keeps what was said in the reader's branch or around it. Outside any, that is all."""
    own, kept = _branches_around(reader), []
    for event in events:
        branches = _branches_around(_agent_behind(event))
        if not own or own[: len(branches)] == branches:
            kept.append(event)
    return kept


def _branches_around(agent_name: str) -> Sequence[str]:
    """Returns the parallel branches that an agent is in, outermost first."""
    branches: dict[str, list[str]] = manifest().get("branches", {})
    return branches.get(agent_name, [])


def _agent_behind(event: Event) -> str:
    """A hand-written agent's sub-agents speak under names that the canvas does not have."""
    names = [notes_on(event).get("inside", event.author), event.node_info.name]
    names += reversed((event.branch or "").split("."))
    return next((name for name in names if name in node_ids()), event.author)
