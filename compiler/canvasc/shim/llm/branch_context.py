"""The feature for a model whose `context` is "branch" or "latest".

Such a model is not shown what was said in other parallel branches, even after those have
finished. With "latest" it is also not shown what came before the last message.
"""

from typing import Any

from google.adk.events import Event

from ..core.branches import without_other_branches
from ..core.errors import node_id
from ..core.events import is_request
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
        """Returns the index of the last message of the user or of another node."""
        for index in reversed(range(len(events))):
            event = events[index]
            is_own = node_id(event.author) == node_id(self.agent.name)
            # What a model says in handing off does not take the place of the request.
            is_reply = is_message(event) and not event.get_function_calls()
            if is_request(event) or (is_reply and not is_own):
                return index
        return 0
