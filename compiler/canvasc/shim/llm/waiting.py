"""The feature for a model whose tools may have to wait for a person.

A tool may need an approval or a credential, or give its result later. The run then
pauses, and goes on when all of its questions have been answered.
"""

from contextlib import aclosing
from typing import Any

from google.adk.events import Event
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow

from ..core.errors import Unusable
from ..core.events import ADKS_OWN_CALLS, Events, is_request, new_event, parts_of
from ..core.questions import lets_a_tool_run, note_who_is_asked, open_questions
from ..core.visibility import with_parts
from . import prompt
from .model_run import ModelRun
from .run_log import RunLog


class Waiting(ModelRun):
    """A run that can pause, which only a node of the root Workflow can."""

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        return bool(agent.canvasc_options.can_wait)

    async def next_step(self, log: RunLog) -> Events:
        async with aclosing(self._next_step(log)) as events:
            async for event in events:
                if event.long_running_tool_ids:
                    note_who_is_asked(event)
                yield event

    def _next_step(self, log: RunLog) -> Events:
        if _has_tool_to_run(log):
            return self._run_answered_tool(log)
        if waiting := open_questions(log.events):
            return self._pause(set(waiting))
        return super().next_step(log)

    def may_call_model(self, log: RunLog) -> bool:
        if not open_questions(log.events):
            return super().may_call_model(log)
        # With a schema, a model could only make up an answer from interim results.
        return _has_interim_results(log) and not self.agent.output_schema

    def adjust_answer_step(self, name: str, flow: BaseLlmFlow) -> None:
        if self.agent.tools and self.log().asked:
            prompt.show_only(self._events_for_answered_tool, name, flow)
        else:
            super().adjust_answer_step(name, flow)

    def end_on_answer(self, event: Event, log: RunLog) -> None:
        if not open_questions(log.events):
            super().end_on_answer(event, log)

    def _events_for_answered_tool(self) -> list[Event]:
        """The tool runs in a session of these. The user's messages hold the uploads."""
        requests = filter(is_request, self.ctx.session.events)
        return [*requests, *_with_answers_joined(self.log())]

    async def _run_answered_tool(self, before: RunLog) -> Events:
        """ADK's flow runs the tool that has waited, before it calls the model."""
        async with aclosing(self.ask_model()) as events:
            async for event in events:
                yield event
        after = self.log()
        if _has_tool_to_run(after) and len(after.events) == len(before.events):
            raise Unusable("it has been given an answer that none of its tools takes")

    async def _pause(self, question_ids: set[str]) -> Events:
        self.is_paused = True
        # A Workflow takes a node for finished unless its last event has the open ids.
        event = new_event(self.ctx, self.agent.name)
        event.long_running_tool_ids = question_ids
        yield event


def _has_tool_to_run(log: RunLog) -> bool:
    """Says whether a person has just answered for a call that has had to wait."""
    last = log.last_with_content
    return bool(last and lets_a_tool_run(last))


def _has_interim_results(log: RunLog) -> bool:
    """Says whether the tools that it waits on have all just said that they have begun."""
    results = log.last_results
    if not results or results.author == "user":
        return False
    said = [event for event in log.events if event.content]
    settled = {result.id for event in said for result in event.get_function_responses()}
    for question in open_questions(said).values():
        if question.call.name not in ADKS_OWN_CALLS:
            if question.call.id not in settled:
                return False
        elif said[-2].author == "user":
            # One call has been approved, and another has yet to be.
            return False
    return True


def _with_answers_joined(log: RunLog) -> list[Event]:
    """Makes one message of the answers that came in a row, as ADK acts only on the last."""
    events: list[Event] = []
    for event in log.events:
        if not event.content:
            continue
        if events and event.author == events[-1].author == "user":
            parts = [*parts_of(events.pop().content), *parts_of(event.content)]
            event = with_parts(event, parts)
        events.append(event)
    return events
