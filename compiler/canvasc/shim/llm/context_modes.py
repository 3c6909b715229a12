"""The feature for a model that is shown something other than the whole conversation.

That is its `message`, or what its `context` names: the user's request, the output of the
nodes directly before it (quoted, or "piped"), or (with "auto") a brief that the model first writes for itself.
"""

from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.utils.instructions_utils import inject_session_state
from google.genai.types import GenerateContentConfig, Part

from ..core.events import Events, add_notes, latest_request, new_event
from ..core.state import as_text
from ..core.transcript import outputs_in, transcript_of, value_of
from ..core.visibility import attachments_in, text_said, with_parts
from . import prompt
from .model_agent import ModelAgent
from .model_run import ModelRun
from .review import Review
from .run_log import RunLog

BRIEF_WRITER = (
    "You brief an agent that will not see this conversation. Write down what the user "
    "wants, and every fact, decision and exact wording that the agent needs for its "
    "task. Leave out the rest, and do not do the task yourself."
)


class ContextModes(ModelRun):
    """A run that opens with something other than the conversation."""

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        options = agent.canvasc_options
        is_replaced = options.context in ("previous", "piped", "request", "auto")
        return bool(options.message) or is_replaced

    def next_step(self, log: RunLog) -> Events:
        needs_brief = self.options.context == "auto" and not self.options.message
        if needs_brief and not log.noted("brief"):
            return self._write_brief(log)
        return super().next_step(log)

    async def opening(self) -> list[Event]:
        ctx = self.ctx
        if self.options.message:
            text = await self.options.message(ReadonlyContext(ctx))
            return _in_place_of_request(ctx, text)
        if self.options.context == "request":
            return [latest_request(ctx)]
        if self.options.context == "previous":
            return _previous(ctx, self.agent.name)
        if self.options.context == "piped":
            text = as_text(value_of(transcript_of(ctx).previous()))
            return _in_place_of_request(ctx, text) if text else [latest_request(ctx)]
        log = self.log()
        brief = prompt.quoted("brief", log.noted("brief")[0], log.events[0])
        return [*_in_place_of_request(ctx, ""), brief]

    def prompt(self, opening: list[Event], log: RunLog) -> list[Event]:
        # ADK's summaries are left out, because they stand for the conversation.
        return prompt.followed_by(opening, log, self.ctx)

    async def _write_brief(self, log: RunLog) -> Events:
        """Has the node's own model write the brief, which is logged as a note."""
        ctx, options = self.ctx, self.options
        said = prompt.conversation(
            ctx, self.agent, self.said_before(), log, options.family, options.partner
        )
        task = await _briefing_task(self.agent, ctx)
        said.append(prompt.said_by_user(task, new_event(ctx, "user")))
        writer = self.agent.model_copy(
            update={
                "instruction": BRIEF_WRITER,
                "tools": [],
                "output_schema": None,
                "generate_content_config": _for_brief(
                    self.agent.generate_content_config
                ),
                # In this mode ADK does not tell the model that it is the agent.
                "mode": "single_turn",
            }
        )
        fallbacks = [replace(f, config=_for_brief(f.config)) for f in options.fallbacks]
        assert isinstance(writer, ModelAgent)
        writer._options = replace(options, fallbacks=fallbacks)
        shown = partial(prompt.with_summaries, said, ctx)
        flow = self.run_flow(ctx.model_copy(update={"agent": writer}), shown, Review())
        async with aclosing(flow) as events:
            async for event in events:
                if event.partial:
                    continue
                if event.content:
                    add_notes(event, {"brief": text_said(event)})
                    event.content = None
                yield event


def _for_brief(config: GenerateContentConfig | None) -> GenerateContentConfig:
    """Keeps what a provider may need, but no setting that is meant for the node's reply."""
    if not config:
        return GenerateContentConfig()
    return GenerateContentConfig(
        http_options=config.http_options, safety_settings=config.safety_settings
    )


async def _briefing_task(agent: LlmAgent, ctx: InvocationContext) -> str:
    context = ReadonlyContext(ctx)
    instruction, is_filled_in = await agent.canonical_instruction(context)
    if not is_filled_in:
        instruction = await inject_session_state(instruction, context)
    return f"The agent's task:\n\n{instruction}\n\nWrite its brief."


def _previous(ctx: InvocationContext, reader: str) -> list[Event]:
    """Returns the output of the nodes directly before, or else the user's message."""
    latest = transcript_of(ctx).previous()
    if latest is None:
        return [latest_request(ctx)]
    shown = _in_place_of_request(ctx, "")
    for output in outputs_in(latest):
        event = output.event
        if event.author == reader:
            # In a loop the reader's own reply may be among them. It is quoted too.
            event = event.model_copy(update={"author": f"{reader} (earlier)"})
        shown += prompt.as_seen_by_others(event, as_text(output.value))
    return shown


def _in_place_of_request(ctx: InvocationContext, text: str) -> list[Event]:
    """Returns a user's message with this text, and the attachments of the real one."""
    request = latest_request(ctx)
    parts = [Part(text=text)] if text else []
    parts += attachments_in(request)
    return [with_parts(request, parts)] if parts else []
