"""An `answer` node says a text to the user at once, and the workflow goes on.

Its event has the whole text as a note, from which the turn's output is joined. The event's
own text is only what the user has not been told yet.
"""

import sys
from typing import Any, ClassVar

from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.sessions import InMemorySessionService, Session
from google.adk.workflow import BaseNode
from google.genai.types import Part

from ..core.agent_tree import Role
from ..core.command_line import Terminal
from ..core.events import add_notes, new_event, notes_on, text_of
from ..core.state import as_text
from ..core.template import Template
from ..core.transcript import reply_value, transcript_of
from ..core.visibility import with_parts
from .leaf import LeafAgent


class AnswerAgent(LeafAgent):
    # canvasc's terminal shows the results of such a node while the run goes on.
    canvasc_is_visible: ClassVar[bool] = True
    canvasc_is_scriptable: ClassVar[bool] = True

    text: Template

    async def work(self, context: ReadonlyContext) -> str:
        return await self.text(context)

    def event_for(self, ctx: InvocationContext, result: Any) -> Event:
        return self._saying(ctx, result, result)

    def scripted_result(self, result: Any) -> str:
        return as_text(result)

    def _saying(self, ctx: InvocationContext, unsaid: str, whole: str) -> Event:
        event = new_event(ctx, self.name)
        add_notes(event, {"output": whole, "by_answer_node": True, "is_spoken": True})
        return with_parts(event, [Part(text=unsaid)]) if unsaid else event


class StreamedAnswerAgent(AnswerAgent):
    """Its text begins with the reply of the model before it, which has said that itself."""

    # Unlike a leaf, it needs the events before it.
    canvasc_role: ClassVar[Role] = Role.HELPER

    def event_for(self, ctx: InvocationContext, result: Any) -> Event:
        earlier = reversed(transcript_of(ctx).before_in_turn())
        last = next(
            (event for event in earlier if "is_spoken" in notes_on(event)), None
        )
        # On another path, the text may come from a node that has not said it.
        if not (last and "ends_run" in notes_on(last)):
            return super().event_for(ctx, result)
        reply = reply_value(last)
        if not (isinstance(reply, str) and result.startswith(reply)):
            return super().event_for(ctx, result)
        event = self._saying(ctx, result.removeprefix(reply), result)
        add_notes(event, {"begun_by": last.author})
        return event


class AnswerTerminal(Terminal):
    """Shows each answer on standard error at once, and prints them all as the output."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: list[str] = []

    async def run(self, root: BaseNode, *args: Any, **kwargs: Any) -> None:
        self._root = root
        await super().run(root, *args, **kwargs)

    def hear(self, event: Event) -> None:
        super().hear(event)
        notes = notes_on(event)
        # A map or a subflow logs without text the answers that it has said early.
        is_said = "by_answer_node" in notes and (event.content or "begun_by" in notes)
        if is_said or "is_early_answer" in notes:
            self._shown.append(reply_value(event))
            print(self._shown[-1], file=sys.stderr)

    def replies(self) -> list[str]:
        session = Session(id="", app_name="", user_id="", events=self.events)
        ctx = InvocationContext(
            session_service=InMemorySessionService(),
            invocation_id="",
            agent=self._root,
            session=session,
        )
        answers = "".join(transcript_of(ctx).answers())
        if (
            sys.stdout.isatty()
            and sys.stderr.isatty()
            and answers == "".join(self._shown)
        ):
            answers = ""
        left_out = {"user", *(notes_on(event).get("begun_by") for event in self.events)}
        texts = []
        for event in self.events:
            if "by_answer_node" in notes_on(event):
                texts.append(answers)
                answers = ""
            elif event.author not in left_out and "is_early_answer" not in notes_on(
                event
            ):
                texts.append(text_of(event.content))
        return [text for text in texts if text]
