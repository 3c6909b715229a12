"""The feature for a model whose `context` is "branch" or "latest".

Such a model is not shown what was said in other parallel branches, even after those have
finished. With "latest" it is also not shown what came before the last message.
"""

from typing import Any

from google.adk.events import Event

from ..core.branches import without_other_branches
from ..core.errors import node_id
from ..core.events import is_request, notes_on
from ..core.transcript import is_message
from .model_run import ModelRun


class BranchContext(ModelRun):
    """A run that sees only its own branch, and what was said around that."""

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        options = agent.canvasc_options
        return options.context in ("branch", "latest") and not options.message

    def said_before(self) -> list[Event]:
        events = without_other_branches(super().said_before(), self.agent.name)
        if self.options.context == "latest":
            return events[self._start_of_latest(events) :]
        return events

    def _start_of_latest(self, events: list[Event]) -> int:
        """Returns the index of the last thing that the user or another node has said or done."""
        for index in reversed(range(len(events))):
            event, family = events[index], self.options.family
            is_own = node_id(event.author) == node_id(self.agent.name)
            # A model is shown the tool calls of its own family only.
            is_of_family = family and notes_on(event).get("family") == family
            is_shown = is_message(event) or (is_of_family and event.content)
            if is_request(event) or (is_shown and not (is_own or _is_handoff(event))):
                return index
        return 0


def _is_handoff(event: Event) -> bool:
    """A handoff does not take the place of the message that is handed on."""
    calls = [call.name for call in event.get_function_calls()]
    return "transfer_to_agent" in calls or "transfer" in notes_on(event)
