"""The feature for a model that is shown only the last `history` turns of the conversation."""

from typing import Any

from google.adk.events import Event

from ..core.events import is_request
from . import prompt
from .model_run import ModelRun
from .run_log import RunLog


class HistoryCap(ModelRun):
    """A run that forgets whole turns, and so never parts a tool call from its result."""

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        options = agent.canvasc_options
        return options.history is not None and not options.messages

    def said_before(self) -> list[Event]:
        events = super().said_before()
        starts = [index for index, event in enumerate(events) if is_request(event)]
        # The current turn is shown too.
        shown = 1 + (self.options.history or 0)
        return events[starts[-shown] :] if len(starts) > shown else events

    def prompt(self, opening: list[Event], log: RunLog) -> list[Event]:
        # ADK's summaries are left out, because they stand for the forgotten turns too.
        return prompt.followed_by(opening, log, self.ctx)
