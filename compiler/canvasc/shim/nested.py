"""Maps and subflows: nodes that run a Workflow on a state and a conversation of its own."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import Workflow
from google.genai.types import GenerateContentResponseUsageMetadata

from .bodies import OUTPUT, Ending, Start, body_runner, run_body, run_on_adk
from .errors import Unusable, WorkflowError, blamed_on, failure
from .events import Events, Notes, is_request, new_event, user_message
from .functions import state_for
from .graph_transcript import START_STATE, GraphTranscript
from .state import State, as_text, without_temp
from .transcript import family, value_of

Formula = Callable[[State], Any]


class _Nested(BaseAgent):
    canvasc_role: ClassVar[str] = "nested"
    # For canvasc's runtimes.
    body_runner: ClassVar = body_runner
    run_on_adk: ClassVar = staticmethod(run_on_adk)
    output_slot: ClassVar[str] = OUTPUT

    body: Workflow
    # The keys that the body is given a copy of. None for all.
    reads: Sequence[str] | None = ()
    output_key: str | None = None

    @property
    def tools(self) -> list[BaseToolset]:
        """This is where ADK's Runner looks for what it has to close."""
        return list(_toolsets_in(self.body))

    def _state(self, ctx: InvocationContext) -> dict[str, Any]:
        shared = [k for k in ctx.session.state if k.startswith(("user:", "app:"))]
        keys = None if self.reads is None else ["user_input", *shared, *self.reads]
        return state_for(self, ctx, keys)

    async def _run(self, ctx: InvocationContext, start: Start, where: str) -> Ending:
        try:
            state = start.state | {START_STATE: without_temp(start.state)}
            return await run_body(ctx, start._replace(state=state))
        except Exception as error:
            kind = (
                "" if isinstance(error, WorkflowError) else f"{type(error).__name__}: "
            )
            raise failure(self.name, f"{where}, {kind}{error}") from error

    def _result(
        self, ctx: InvocationContext, output: Any, tokens: int, notes: Notes
    ) -> Event:
        writes = {self.output_key: output} if self.output_key else {}
        notes = {**notes, "output": output}
        event = new_event(
            ctx, self.name, text=as_text(output), writes=writes, notes=notes
        )
        event.usage_metadata = GenerateContentResponseUsageMetadata(
            total_token_count=tokens
        )
        return event


class MapAgent(_Nested):
    """Runs `body` for each element of `over`, and gives the outputs in that order."""

    over: Formula
    # How the canvas writes `over`, for messages.
    list_name: str
    item: str = "item"
    max_concurrency: int = 8

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        with blamed_on(self.name):
            elements = self.over(State(ctx.session.state))
            if not isinstance(elements, list | tuple):
                raise Unusable(
                    f"`{self.list_name}` should be a list, but it is {elements!r:.200}"
                )
        state, conversation = self._state(ctx), GraphTranscript(ctx).handed_on()
        endings: dict[int, Ending] = {}
        failures: dict[int, WorkflowError] = {}
        waiting = enumerate(elements)

        async def work() -> None:
            """After a failure no element is begun, but those that are under way finish."""
            while not failures and (entry := next(waiting, None)):
                index, element = entry
                start = Start(
                    self.body, state | {self.item: element}, conversation, entry
                )
                try:
                    endings[index] = await self._run(
                        ctx, start, f"on `{self.list_name}[{index}]`"
                    )
                except WorkflowError as error:
                    failures[index] = error

        async with asyncio.TaskGroup() as workers:
            for _ in elements[: self.max_concurrency]:
                workers.create_task(work())
        if failures:
            raise failures[min(failures)]
        ordered = [endings[index] for index in range(len(elements))]
        notes: Notes = {"path": [node for ending in ordered for node in ending.path]}
        tokens = sum(ending.tokens for ending in ordered)
        yield self._result(ctx, [ending.output for ending in ordered], tokens, notes)


class SubflowAgent(_Nested):
    """Runs `body` on `inputs` and the user's message, which `user_input` may replace."""

    inputs: Mapping[str, Formula] = {}

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        with blamed_on(self.name):
            inputs = {
                key: value(State(ctx.session.state))
                for key, value in self.inputs.items()
            }
        said = next(filter(is_request, reversed(ctx.session.events)))
        content = (
            user_message(as_text(inputs["user_input"]))
            if "user_input" in inputs
            else said.content
        )
        request = Event(author="user", content=content)
        start = Start(self.body, self._state(ctx) | inputs, [request], inputs)
        ending = await self._run(ctx, start, f"in {self.body.name}")
        yield self._result(ctx, ending.output, ending.tokens, {})


class HandBack(BaseAgent):
    """The last node of a body: gives `output`, or else the last reply or result."""

    output: Formula | None = None

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        with blamed_on("its output"):
            value = (
                self.output(State(ctx.session.state))
                if self.output
                else value_of(GraphTranscript(ctx).latest_output())
            )
        yield new_event(ctx, self.name, writes={OUTPUT: value})


def _toolsets_in(body: Workflow) -> Iterator[BaseToolset]:
    nodes = body.graph.nodes if body.graph else ()
    for agent in (
        a for node in nodes if isinstance(node, BaseAgent) for a in family(node)
    ):
        yield from (
            t for t in getattr(agent, "tools", ()) if isinstance(t, BaseToolset)
        )
