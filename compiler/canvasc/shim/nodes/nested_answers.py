"""A map or a subflow that has `answer` nodes inside says each of their texts at once.

ADK runs a body on a Runner of its own, whose events no client gets. So the node listens to
them, and passes each answer on. When the body has ended, the node logs the answers once more
without their text, in canvas order, and the turn's output is joined from those events.
"""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.genai.types import Part

from ..adk_compat import is_called_as_tool
from ..core.events import Events, Notes, new_event, notes_on, text_of
from ..core.visibility import with_parts
from .nested import MapAgent, SubflowAgent

# This takes the answers for the innermost node that is listening.
_listener: ContextVar[Callable[[str], None]] = ContextVar("listener")


class AnsweringMapAgent(MapAgent):
    def hear_from_body(self, event: Event) -> None:
        _pass_on(event)

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return _with_early_answers(super()._run_async_impl(ctx), ctx, self.name)


class AnsweringSubflowAgent(SubflowAgent):
    def hear_from_body(self, event: Event) -> None:
        _pass_on(event)

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return _with_early_answers(super()._run_async_impl(ctx), ctx, self.name)


def _pass_on(event: Event) -> None:
    is_answer = notes_on(event).keys() & {"by_answer_node", "is_early_answer"}
    if is_answer and (text := text_of(event.content)):
        _listener.get()(text)


async def _with_early_answers(own: Events, ctx: InvocationContext, name: str) -> Events:
    """Yields the answers while the node works, and then the node's `own` events."""
    # None says that the work is over.
    texts: asyncio.Queue[str | None] = asyncio.Queue()

    async def work() -> list[Event]:
        _listener.set(texts.put_nowait)
        try:
            return [event async for event in own]
        finally:
            texts.put_nowait(None)

    task, has_spoken = asyncio.create_task(work()), False
    try:
        while (text := await texts.get()) is not None:
            # A tool's answers are its result, and are not for the user.
            if not is_called_as_tool(ctx):
                has_spoken = True
                yield _early_answer(ctx, name, text)
        events = await task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
    for event in events:
        if has_spoken and "by_answer_node" in notes_on(event):
            event.content = None
        yield event


def _early_answer(ctx: InvocationContext, name: str, text: str) -> Event:
    notes: Notes = {"is_announcement": True, "is_spoken": True, "is_early_answer": True}
    return with_parts(new_event(ctx, name, notes=notes), [Part(text=text)])
