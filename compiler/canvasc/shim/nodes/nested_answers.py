"""A map or a subflow that has `answer` nodes inside says each of their texts at once.

ADK runs a body on a Runner of its own, whose events no client gets. So the node listens to
them, and passes each answer on. When the body has ended, the node logs the answers once more
without their text, in canvas order, and the turn's output is joined from those events.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event
from google.genai.types import Part

from ..adk_compat import is_called_as_tool
from ..core.events import Events, Notes, new_event, notes_on, text_of
from ..core.failed_answers import answers_before
from ..core.transcript import lineage
from ..core.visibility import with_parts
from ..workflow.bodies import Ending, Returned, Start
from ..workflow.positions import positions
from ..workflow.unlogged_answers import BodyAnswers, listing_in, running_nodes
from .nested import MapAgent, SubflowAgent, answers_among

# This takes the answers for the innermost node that is listening.
_listener: ContextVar[Callable[[str], None]] = ContextVar("listener")
# These are the bodies that that node has started, in canvas order.
_bodies: ContextVar[list[BodyAnswers]] = ContextVar("bodies")


class AnsweringMapAgent(MapAgent):
    def hear_from_body(self, event: Event) -> None:
        _pass_on(event)

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return _with_early_answers(super()._run_async_impl(ctx), ctx, self)

    async def _run(self, ctx: InvocationContext, start: Start, where: str) -> Ending:
        return await _listed(partial(super()._run, ctx, where=where), start)


class AnsweringSubflowAgent(SubflowAgent):
    def hear_from_body(self, event: Event) -> None:
        _pass_on(event)

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return _with_early_answers(super()._run_async_impl(ctx), ctx, self)

    async def _run(self, ctx: InvocationContext, start: Start, where: str) -> Ending:
        return await _listed(partial(super()._run, ctx, where=where), start)


async def _listed(run: Callable[[Start], Awaitable[Ending]], start: Start) -> Ending:
    """Runs a body, and keeps its answers with those of its node's other bodies."""
    answers = BodyAnswers()
    _bodies.get().append(answers)
    try:
        with listing_in(answers.inner):
            ending = await run(start._replace(answers=answers))
    except Exception as error:
        answers.end(answers_before(error))
        raise
    answers.end(answers_among(Returned.unpacked(ending.output).visible))
    return ending


@contextmanager
def _running(agent: BaseAgent, is_tool: bool) -> Iterator[list[BodyAnswers]]:
    """Lists the node until it ends by itself, so one that is cancelled stays listed."""
    nodes = running_nodes.get()
    if nodes is None or is_tool:
        nodes = {}
    names = (outer.name for outer in lineage(agent))
    name = next((name for name in names if name in positions()), agent.name)
    nodes[name] = []
    try:
        yield nodes[name]
    except Exception:
        del nodes[name]
        raise
    del nodes[name]


def _pass_on(event: Event) -> None:
    is_answer = notes_on(event).keys() & {"by_answer_node", "is_early_answer"}
    if is_answer and (text := text_of(event.content)):
        _listener.get()(text)


async def _with_early_answers(
    own: Events, ctx: InvocationContext, agent: BaseAgent
) -> Events:
    """Yields the answers while the node works, and then the node's `own` events."""
    # None says that the work is over.
    texts: asyncio.Queue[str | None] = asyncio.Queue()
    # A tool's answers are its result, and are not for the user.
    is_tool = is_called_as_tool(ctx)

    async def work(bodies: list[BodyAnswers]) -> list[Event]:
        _listener.set(texts.put_nowait)
        _bodies.set(bodies)
        try:
            return [event async for event in own]
        finally:
            texts.put_nowait(None)

    with _running(agent, is_tool) as bodies:
        task, has_spoken = asyncio.create_task(work(bodies)), False
        try:
            while (text := await texts.get()) is not None:
                if not is_tool:
                    has_spoken = True
                    yield _early_answer(ctx, agent.name, text)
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
