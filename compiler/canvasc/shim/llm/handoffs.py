"""The feature for a model that hands off to its `subAgents`.

The model calls ADK's own tool, but the node after it makes the transfer. So the transfer
is taken off the event before ADK sees it, and is noted on the run's last event.
"""

from typing import Any

from google.adk.agents import LlmAgent
from google.adk.events import Event

from ..core.events import add_notes, notes_on
from ..core.state import as_text
from ..core.visibility import text_or_summary
from .model_run import ModelRun
from .run_log import RunLog


class Handoffs(ModelRun):
    """A run that may end in a handoff."""

    _target: str | None = None

    @classmethod
    def applies_to(cls, agent: LlmAgent) -> bool:
        return _handoff_tool(agent) is not None

    def hand_off(self, event: Event, target: str) -> None:
        tool = _handoff_tool(self.agent)
        name = tool.target_named(target)
        if not name:
            super().hand_off(event, target)
        tool.check_count(self.ctx, self.options.family)
        add_notes(event, {"transfer": name})
        event.actions.transfer_to_agent = None
        if event.get_function_responses():
            event.actions.skip_summarization = True

    def end(self, event: Event, log: RunLog, reply: Any) -> None:
        super().end(event, log, reply)
        earlier = log.noted("transfer")
        self._target = notes_on(event).get("transfer", earlier[-1] if earlier else None)
        self._note_handoff(event, as_text(reply))

    def from_callback(self, event: Event) -> Event:
        self._note_handoff(event, text_or_summary(event))
        return super().from_callback(event)

    def _note_handoff(self, event: Event, text: str) -> None:
        if self._target:
            add_notes(event, {"handoff": self._target})
            if self.options.gives_reply and text:
                add_notes(event, {"preface": text})


def _handoff_tool(agent: LlmAgent) -> Any:
    return next((tool for tool in agent.tools if hasattr(tool, "target_named")), None)
