"""Holds what the lanes of one turn share, and gives each node an ADK context."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.adk.workflow import BaseNode
from pydantic import ValidationError

from ...bsp.disk import wait_for_disk
from ...bsp.journal import Journal, StoreError
from ...bsp.nodes import Lane, Node, Outcome
from ...bsp.progress import Listener
from ...bsp.replay import ATTEMPT, PAUSED
from ...bsp.side_effects import SideEffects
from ..details.ways import WayNotes


class SideEffectLog(Protocol):
    """This is the interface of `bsp.side_effects`, where each method is documented."""

    async def start(self, agent_name: str, attempts: tuple[int, ...]) -> bool: ...
    def drop(self) -> None: ...
    def end(self) -> None: ...


@dataclass
class Invocation:
    """An invocation is the `scope` of a run's lanes."""

    # Its session has the earlier turns and the user's message.
    base: InvocationContext
    listener: Listener | None
    journal: Journal | None
    # The answers are keyed by the ids of their questions.
    answers: Mapping[str, str] = field(default_factory=dict)
    # In a body, this places its records among the others (see `calls.recording`).
    within: Sequence[int] = ()
    # A loop runs in one lane at a time, and only it looks at its entries in these.
    rounds_done: dict[str, int] = field(default_factory=dict)
    ledger: dict[str, Any] = field(default_factory=dict)
    exited: set[str] = field(default_factory=set)
    # A person has given these for tools to sign in with. They are never stored.
    credentials: dict[str, Any] = field(default_factory=dict)
    # When a body has ended, this is the seconds of its critical path.
    seconds: float = 0
    # It is given if the run stores its details.
    ways: WayNotes | None = None

    @cached_property
    def has_users_plugins(self) -> bool:
        """Such a plugin may want to hear of each agent, which it does only from ADK."""
        plugins = self.base.plugin_manager.plugins
        return any(not type(p).__module__.startswith("canvasc.") for p in plugins)

    def keep_progress(self, lane: Lane, progress: Outcome) -> None:
        """Stores what a node has done so far, so that it can go on from there."""
        lane.progress = progress
        if self.journal:
            self.journal.add(Node(PAUSED + lane.node.name), lane.after, progress, 0)

    async def wait_for_disk(self) -> None:
        """Returns once the progress that has been kept would survive a power cut."""
        if self.journal:
            await wait_for_disk(self.journal)

    def side_effects_of(self, lane: Lane) -> SideEffectLog | None:
        """Returns where the lane's node records work that is not safe to repeat."""
        if not self.journal:
            return None
        return SideEffects(self.journal, lane.node.name, lane.after)

    def decide(
        self, lane: Lane, rule: Any, choose: Callable[[Any], Any], done: int | None
    ) -> Any:
        """Returns what `choose` makes of the rule of a loop that has `done` rounds, or an exit's."""
        if self.ways:
            return self.ways.decide(lane, rule, choose, done)
        return choose(rule)

    def may_stop(self) -> None:
        """A node calls this where it could go on from its progress in another process."""

    def keep_attempt(self, lane: Lane, attempt: Outcome) -> None:
        """Stores the calls of a node that has failed."""
        if self.journal and attempt.calls:
            self.journal.add(Node(ATTEMPT + lane.node.name), lane.after, attempt, 0)

    def context(
        self,
        agent: BaseNode,
        history: list[tuple[Node, Outcome]],
        state: dict[str, Any],
    ) -> InvocationContext:
        """Returns a context whose session has the lane's history, and no other branch's."""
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
    # Pydantic decodes attachments only when it reads JSON text.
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
