"""One turn on the scheduler, and ADK's view of it from each node."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.adk.workflow import BaseNode
from pydantic import ValidationError

from ...bsp.journal import Journal, StoreError
from ...bsp.nodes import Lane, Node, Outcome
from ...bsp.progress import Listener
from ...bsp.replay import ATTEMPT, PAUSED


@dataclass
class Invocation:
    """The `scope` of a run's lanes."""

    # Its session has the earlier turns and the user's message.
    base: InvocationContext
    listener: Listener | None
    journal: Journal | None
    # By the id of their question.
    answers: Mapping[str, str] = field(default_factory=dict)
    # In a body: the place of its calls among the others' (see `recording`).
    within: Sequence[int] = ()
    # A loop runs in one lane at a time, and only it looks at its entries in these.
    rounds_done: dict[str, int] = field(default_factory=dict)
    ledger: dict[str, Any] = field(default_factory=dict)
    exited: set[str] = field(default_factory=set)
    # What a person has given a tool to sign in with. It is never stored.
    credentials: dict[str, Any] = field(default_factory=dict)

    def keep_progress(self, lane: Lane, progress: Outcome) -> None:
        """What a node has done so far, for it to go on from."""
        lane.progress = progress
        if self.journal:
            self.journal.add(Node(PAUSED + lane.node.name), lane.after, progress, 0)
            self.journal.wait_for_disk()

    def may_stop(self) -> None:
        """A node calls this where it could go on from its progress in another process."""

    def keep_attempt(self, lane: Lane, attempt: Outcome) -> None:
        """What a node was told, and has spent, before it failed."""
        if self.journal and (attempt.calls or attempt.tokens):
            self.journal.add(Node(ATTEMPT + lane.node.name), lane.after, attempt, 0)

    def context(
        self,
        agent: BaseNode,
        history: list[tuple[Node, Outcome]],
        state: dict[str, Any],
    ) -> InvocationContext:
        """A session of its own, with what comes before a lane and nothing beside it."""
        events = list(self.base.session.events)
        for _, outcome in history:
            if messages := outcome.messages:
                if isinstance(messages[0], dict) and isinstance(messages, list):
                    messages[:] = as_events(messages)
                events += messages
        session = self.base.session.model_copy(
            update={"state": state, "events": events}
        )
        return self.base.model_copy(update={"agent": agent, "session": session})


def as_events(stored: Iterable[dict[str, Any]]) -> list[Event]:
    # By way of JSON, which is how pydantic knows to decode attachments.
    texts = (json.dumps(event, ensure_ascii=False) for event in stored)
    # It refuses half of a surrogate pair, which a step may have returned.
    try:
        return [
            Event.model_validate_json(text.encode(errors="replace")) for text in texts
        ]
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise StoreError(
            f"a stored message is damaged, at `{where}`: start a new run"
        ) from None
