"""A map, a subflow and a team each run a body on a state and a conversation of its own.

These agents say what is to be run, and make one result of it. How a body is run is up to
the runtime: see `workflow.bodies`.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import Workflow
from google.genai.types import GenerateContentResponseUsageMetadata, Part
from pydantic import Field

from ..adk_compat import is_called_as_tool
from ..core.agent_tree import Role, walk
from ..core.errors import (
    Unusable,
    WorkflowError,
    blamed_on,
    failure,
    manifest,
    title_of,
)
from ..core.events import (
    Events,
    Notes,
    latest_first,
    latest_request,
    new_event,
    notes_on,
    text_of,
    user_message,
)
from ..core.failed_answers import answers_before, relayed_answer, with_answers
from ..core.functions import state_for
from ..core.isolation import isolated
from ..core.state import START_STATE, State, as_text, without_temp
from ..core.template import Template
from ..core.transcript import attachments_of, reply_value, value_of
from ..core.visibility import hidden, parts_said, revealed, with_parts
from ..workflow.bodies import (
    OUTPUT,
    Ending,
    Returned,
    Start,
    answers_of_failed_body,
    body_runner,
    run_body,
    run_on_adk,
)
from ..workflow.graph_transcript import GraphTranscript
from .node_agent import NodeAgent

Formula = Callable[[State], Any]

_log = logging.getLogger("canvasc")
# Among a body's visible replies, the text of an `answer` node is wrapped in this field.
_ANSWER = "canvasc:answer"

_MESSAGE_KEYS = ("user_input", "user_files")


class _Tolerated(Exception):
    """An element has failed, and its map goes on. The message says which and why."""


class _Nested(NodeAgent):
    canvasc_role: ClassVar[Role] = Role.NESTED
    # canvasc's runtimes reach this package's copy of `workflow.bodies` through these.
    body_runner: ClassVar = body_runner
    run_on_adk: ClassVar = staticmethod(run_on_adk)
    answers_of_failed_body: ClassVar = staticmethod(answers_of_failed_body)
    output_slot: ClassVar[str] = OUTPUT

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    body: Workflow = Field(exclude=True)
    # The body is given a copy of these keys, or with None of all the keys.
    reads: Sequence[str] | None = ()
    output_key: str | None = None

    @property
    def tools(self) -> list[BaseToolset]:
        """This is where ADK's Runner looks for what it has to close."""
        return list(_toolsets_in(self.body))

    def _state(self, ctx: InvocationContext) -> dict[str, Any]:
        shared = [key for key in ctx.session.state if key.startswith(("user:", "app:"))]
        keys = None if self.reads is None else [*_MESSAGE_KEYS, *shared, *self.reads]
        return state_for(self, ctx, keys)

    async def _run(self, ctx: InvocationContext, start: Start, where: str) -> Ending:
        """Raises `_Tolerated` for a failure after which the node is to go on."""
        try:
            state = start.state | {START_STATE: without_temp(start.state)}
            return await run_body(ctx, start._replace(state=state))
        except Exception as error:
            if isinstance(error, WorkflowError) and start.tolerates(str(error)):
                raise _Tolerated(f"{where}{error}") from error
            if is_called_as_tool(ctx):
                # A tool's answers are not for the user, whoever catches the failure.
                with_answers(error, [])
            kind = (
                "" if isinstance(error, WorkflowError) else f"{type(error).__name__}: "
            )
            if not (where or kind):
                raise
            raise failure(self.name, f"{where}{kind}{error}") from error

    def _relayed(self, ctx: InvocationContext, replies: list[Any]) -> Iterator[Event]:
        """Yields the visible replies from inside, which no client has been sent."""
        is_tool = is_called_as_tool(ctx)
        for reply in replies:
            if _is_answer(reply):
                # In a tool it is not said, but is still a part of the result.
                yield relayed_answer(ctx, self.name, reply[_ANSWER], is_silent=is_tool)
            elif (text := as_text(reply)) and not is_tool:
                notes: Notes = {"is_announcement": True, "is_spoken": True}
                if not isinstance(reply, str):
                    notes["json_key"] = ""
                event = new_event(ctx, self.name, notes=notes)
                yield with_parts(event, [Part(text=text)])

    def _result(
        self,
        ctx: InvocationContext,
        output: Any,
        attachments: list[Part],
        tokens: int,
        notes: Notes,
        writes: dict[str, Any],
    ) -> Event:
        writes = writes | ({self.output_key: output} if self.output_key else {})
        notes = {**notes, "output": output}
        event = new_event(
            ctx, self.name, text=as_text(output), writes=writes, notes=notes
        )
        if attachments:
            event = hidden(with_parts(event, [*parts_said(event), *attachments]))
        event.usage_metadata = GenerateContentResponseUsageMetadata(
            total_token_count=tokens
        )
        # A model that has this node as a tool is given its ordinary text.
        return revealed(event) if is_called_as_tool(ctx) else event


class MapAgent(_Nested):
    """Runs `body` for each element of `over`, and gives the outputs in that order."""

    over: Formula
    # Messages quote `over` as the canvas writes it.
    list_name: str = ""
    item: str = "item"
    # This key gets the element's position.
    index: str = ""
    max_concurrency: int = 8
    # It puts the items of each output that is a list in that output's place.
    flatten: bool = False
    on_error: Literal["fail", "null", "skip"] = "fail"
    # These keys pass from each element to the next, and then out. The body returns them.
    carry: Sequence[str] = ()
    # `message` replaces the user's message, and `where` names the element in a failure.
    message: Template | None = None
    where: Template | None = None

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        with blamed_on(self.name):
            elements = self.over(State(isolated(ctx).session.state))
            if not isinstance(elements, list | tuple):
                raise Unusable(
                    f"`{self.list_name}` should be a list, but it is {elements!r:.200}"
                )
        state, conversation = self._state(ctx), GraphTranscript.for_body(ctx)
        endings: dict[int, Ending] = {}
        failures: dict[int, WorkflowError] = {}
        tolerated: dict[int, str] = {}
        # These are the visible replies of each element, also of one that has failed.
        visible: dict[int, list[Any]] = {}
        waiting = enumerate(elements)

        async def work() -> None:
            """After a failure no element is begun, but those that are under way finish."""
            while not failures and (entry := next(waiting, None)):
                index, element = entry
                own = {self.item: element} | ({self.index: index} if self.index else {})
                start = self._start(state | own, conversation, entry)
                where = (
                    self.where.filled_from(start.state)
                    if self.where
                    else f"on `{self.list_name}[{index}]`"
                )
                try:
                    endings[index] = await self._run(ctx, start, f"{where}, ")
                    if self.carry:
                        endings[index] = self._carried(endings[index], state)
                    visible[index] = Returned.unpacked(endings[index].output).visible
                except _Tolerated as error:
                    tolerated[index] = str(error)
                    visible[index] = _replies_before(error)
                    _log.warning("warning: %s goes on: %s", title_of(self.name), error)
                    if self.on_error == "null":
                        endings[index] = Ending(None, 0)
                except WorkflowError as error:
                    failures[index] = error
                    visible[index] = _replies_before(error)

        # A TaskGroup cancels in no set order, which a runtime that replays cannot have.
        workers = (work() for _ in elements[: self.max_concurrency])
        for error in await asyncio.gather(*workers, return_exceptions=True):
            if error:
                raise error
        replies = [reply for index in sorted(visible) for reply in visible[index]]
        if failures:
            answers = [] if is_called_as_tool(ctx) else answers_among(replies)
            raise with_answers(failures[min(failures)], answers)
        ordered = [endings[index] for index in sorted(endings)]
        notes: Notes = {"path": [node for ending in ordered for node in ending.path]}
        if tolerated:
            notes["tolerated"] = [tolerated[index] for index in sorted(tolerated)]
        tokens = sum(ending.tokens for ending in ordered)
        returned = [Returned.unpacked(ending.output) for ending in ordered]
        for event in self._relayed(ctx, replies):
            yield event
        attachments = [part for result in returned for part in result.attachments]
        outputs: list[Any] = []
        for result in returned:
            is_spliced = self.flatten and isinstance(result.value, list)
            outputs += result.value if is_spliced else [result.value]
        writes = {key: state[key] for key in self.carry}
        yield self._result(ctx, outputs, attachments, tokens, notes, writes)

    def _carried(self, ending: Ending, state: dict[str, Any]) -> Ending:
        """Moves the carried keys from an element's ending into the next element's state."""
        returned = Returned.unpacked(ending.output)
        state.update({key: returned.value[key] for key in self.carry})
        return ending._replace(
            output=returned._replace(value=returned.value["output"]).packed()
        )

    def _start(
        self, state: dict[str, Any], conversation: list[Event], identity: Any
    ) -> Start:
        if not self.message:
            return Start(
                self.body,
                state,
                conversation,
                identity,
                may_fail=self.on_error != "fail",
            )
        text = self.message.filled_from(state)
        said = [
            *(event for event in conversation if event.content),
            Event(author="user", content=user_message(text)),
        ]
        return Start(self.body, state | {"user_input": text}, said, identity)


class SubflowAgent(_Nested):
    """Runs `body` on `inputs` and the user's message, which `user_input` may replace."""

    inputs: Mapping[str, Formula] = Field(default={}, exclude=True)
    # It is true if the body starts with the conversation so far, as a team does.
    joins_conversation: bool = False
    # It also writes these keys, each from the one of its Return's `keys` that is beside it.
    exports: Mapping[str, str] = {}

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        with blamed_on(self.name):
            inputs = {
                key: value(State(isolated(ctx).session.state))
                for key, value in self.inputs.items()
            }
        state, conversation = self._state(ctx) | inputs, self._conversation(ctx, inputs)
        if self.joins_conversation:
            # As a tool, it is given a message that is not the user's.
            state["user_input"] = text_of(latest_request(ctx).content)
        start = Start(self.body, state, conversation, inputs)
        where = "" if self.joins_conversation else f"in {title_of(self.body.name)}, "
        packed, tokens, inner = await self._run(ctx, start, where)
        returned = Returned.unpacked(packed)
        for event in self._relayed(ctx, returned.visible):
            yield event
        given = returned.value
        parts = manifest().get("parts", {})
        # A team's workers are nodes of this canvas, and a subflow's nodes are not.
        path = [node for node in inner if self.joins_conversation and node not in parts]
        # A key that the body has left unset keeps its value outside.
        writes = {
            k: given[own] for k, own in self.exports.items() if given[own] is not None
        }
        output = given["output"] if self.exports else given
        notes: Notes = {"path": path} if path else {}
        yield self._result(ctx, output, returned.attachments, tokens, notes, writes)

    def _conversation(
        self, ctx: InvocationContext, inputs: dict[str, Any]
    ) -> list[Event]:
        if self.joins_conversation:
            return GraphTranscript.for_body(ctx)
        if "user_input" in inputs:
            return [
                Event(
                    author="user", content=user_message(as_text(inputs["user_input"]))
                )
            ]
        return [Event(author="user", content=latest_request(ctx).content)]


class Return(NodeAgent):
    """Ends a body, and returns `output`, or else the last reply or result."""

    canvasc_role: ClassVar[Role] = Role.HELPER

    output: Formula | None = None
    # With these, it returns an object that has them and "output".
    keys: Sequence[str] = ()
    # If a tool has failed into this key, its model is told the failure.
    error_key: str = ""
    # With this, the texts of its `answer` nodes are its output, if any have run.
    joins_answers: bool = False

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        state = State(ctx.session.state)
        latest = None if self.output else GraphTranscript(ctx).latest_output()
        with blamed_on("its output"):
            value = self.output(state) if self.output else value_of(latest)
        if self.joins_answers and (answers := GraphTranscript(ctx).answers()):
            value = "".join(answers)
        if cause := state.get(self.error_key):
            value = {"error": cause}
        if self.keys:
            value = {"output": value} | {key: state.get(key) for key in self.keys}
        returned = Returned(value, attachments_of(latest), _visible_replies(ctx))
        yield new_event(ctx, self.name, writes={OUTPUT: returned.packed()})


def _visible_replies(ctx: InvocationContext) -> list[Any]:
    """Returns what a body has said to the user, in canvas order."""
    if not any("is_spoken" in notes_on(event) for event in latest_first(ctx)):
        return []
    replies = []
    for event in GraphTranscript(ctx).before_in_turn():
        if "by_answer_node" in notes_on(event):
            replies.append({_ANSWER: reply_value(event)})
        elif "is_spoken" in notes_on(event) and "is_early_answer" not in notes_on(
            event
        ):
            replies.append(reply_value(event))
    return replies


def _replies_before(error: Exception) -> list[Any]:
    """Returns the answers of a body that has failed, as its visible replies."""
    return [{_ANSWER: text} for text in answers_before(error)]


def answers_among(replies: list[Any]) -> list[str]:
    return [reply[_ANSWER] for reply in replies if _is_answer(reply)]


def _is_answer(reply: Any) -> bool:
    return isinstance(reply, dict) and _ANSWER in reply


def _toolsets_in(body: Workflow) -> Iterator[BaseToolset]:
    for agent in walk(body):
        for tool in getattr(agent, "tools", ()):
            if isinstance(tool, BaseToolset):
                yield tool
