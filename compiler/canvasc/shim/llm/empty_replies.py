"""The feature for a model with `allowEmpty`, whose reply may have no text."""

from dataclasses import replace
from typing import Any

from google.adk.events import Event

from ..core.events import add_notes
from ..core.visibility import says_something
from .model_run import ModelRun
from .review import Review


class EmptyReplies(ModelRun):
    """A reply that is blocked or cut short still fails, and so does one that must be JSON."""

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        return bool(agent.canvasc_options.allow_empty and not agent.output_schema)

    def review(self) -> Review:
        return replace(super().review(), allows_empty=True)

    def from_flow(self, event: Event) -> Event:
        # A reply that the review has refused has no content.
        is_accepted = event.content and self.review().applies_to(event)
        if is_accepted and not (says_something(event) or event.get_function_calls()):
            self.end_on_answer(event, self.log())
            add_notes(event, {"in_run": True})
        return super().from_flow(event)
