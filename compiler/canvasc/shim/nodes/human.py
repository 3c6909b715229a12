"""A `human` node waits for a person's answer, through ADK's own input request."""

import uuid
from collections.abc import Sequence
from typing import ClassVar, Literal

from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.genai.types import Content, FunctionCall, Part

from ..core.agent_tree import Role
from ..core.events import Events, Notes, latest_first, new_event, notes_on
from ..core.isolation import isolated
from ..core.loose import chosen
from ..core.questions import REQUEST_INPUT, answer_to, note_who_is_asked, with_choices
from ..core.template import Template
from ..core.undoing import note_replaced
from .node_agent import NodeAgent


class HumanAgent(NodeAgent):
    """Asks `prompt`, and asks again while the answer is none of `choices`."""

    canvasc_role: ClassVar[Role] = Role.HUMAN

    prompt: Template
    choices: Sequence[str] = ()
    ask: Literal["user", "reviewer"] = "user"
    output_key: str | None = None
    rerun_on_resume: bool = True

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        asked = next((e for e in latest_first(ctx) if e.author == self.name), None)
        if not (asked and asked.long_running_tool_ids):
            yield self._request(ctx, await self.question(ctx), _new_id())
            return
        (id_,), question = asked.long_running_tool_ids, notes_on(asked)["question"]
        if (answer := answer_to(id_, ctx.session.events)) is None:
            yield self._request(ctx, question, id_)
        elif (answer := chosen(answer, self.choices)) is None:
            yield self._request(ctx, question, _new_id())
        else:
            event = self.event_for(ctx, question, answer)
            event.output = answer
            yield event

    async def question(self, ctx: InvocationContext) -> str:
        return await self.prompt(ReadonlyContext(isolated(ctx)))

    def event_for(self, ctx: InvocationContext, question: str, answer: str) -> Event:
        writes = {self.output_key: answer} if self.output_key else {}
        notes: Notes = {"output": answer, "question": question}
        event = new_event(ctx, self.name, text=answer, writes=writes, notes=notes)
        note_replaced(event, ctx.session.state)
        return event

    def _request(self, ctx: InvocationContext, question: str, id_: str) -> Event:
        """Returns the event that makes ADK pause the run until this id is answered."""
        text: dict[str, object] = {"type": "string"}
        if self.choices:
            text["enum"] = list(self.choices)
        # Given a plain "type", ADK checks the answer itself, and one of the wrong type
        # makes the session unusable. With "anyOf" it leaves the check to this node.
        arguments = {
            "interruptId": id_,
            "message": with_choices(question, self.choices),
            "payload": None,
            "response_schema": {"anyOf": [text]},
        }
        notes: Notes = {
            "question": question,
            "choices": list(self.choices),
        }
        event = new_event(ctx, self.name, notes=notes)
        call = FunctionCall(id=id_, name=REQUEST_INPUT, args=arguments)
        event.content = Content(role="model", parts=[Part(function_call=call)])
        event.long_running_tool_ids = {id_}
        note_who_is_asked(event, self.ask)
        return event


def _new_id() -> str:
    return f"question-{uuid.uuid4()}"
