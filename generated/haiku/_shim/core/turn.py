"""Begins and ends a turn, which is one run of the workflow for one user message."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

from google.adk.agents import BaseAgent, Context, InvocationContext
from google.adk.events import Event
from google.adk.workflow import BaseNode
from google.genai.types import Content, Part

from ..adk_compat import is_called_as_tool
from .errors import WorkflowError, blamed_on
from .events import latest_first, notes_on, text_of
from .redaction import redact_logs
from .state import (
    START_STATE,
    State,
    as_text,
    clearing,
    unchecked_writers,
    without_temp,
    writing,
)
from .transcript import (
    Output,
    Transcript,
    attachments_of,
    joined,
    reply_value,
    transcript_of,
    value_of,
)
from .visibility import attachments_in


class DeclaredInput(Protocol):
    """A turn needs this much of an `Input`. Only a canvas with inputs gets that class."""

    @property
    def required(self) -> bool: ...
    def fresh_default(self) -> Any: ...
    def fault_in(self, state: Mapping[str, Any], key: str) -> str | None: ...
    def from_text(self, text: str) -> Any: ...


class _TurnOutput(NamedTuple):
    whole: Any
    # This is the same without what models have already told the user in handing off.
    last: Any
    attachments: list[Part]
    has_been_said: bool


@dataclass(frozen=True)
class Turn:
    """Gives the root agent its `before_agent_callback` and `after_agent_callback`."""

    canvasc_protocol: ClassVar[str] = __name__.replace(
        "_shim.core.turn", "_shim.protocol"
    )

    inputs: Mapping[str, DeclaredInput] = field(default_factory=dict)
    # These keys start each turn unset.
    resets: Sequence[str] = ()
    output: Callable[[State], Any] | None = None
    check_is_ready: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        # Every package makes one Turn as it is imported.
        redact_logs()

    def begin(self, callback_context: Context) -> None:
        """Checks the inputs, before any model is called, and clears the last turn."""
        self.check_is_ready()
        state = State(callback_context.session.state)
        faults = [
            fault
            for key, declared in self.inputs.items()
            if (fault := declared.fault_in(state, key))
        ]
        if faults:
            raise WorkflowError("; ".join(faults))
        for key, declared in self.inputs.items():
            if state.get(key) is None and not declared.required:
                callback_context.state.update(writing({key: declared.fresh_default()}))
        for key in self.resets:
            if key in state:
                callback_context.state.update(clearing(key))
        message = {"user_input": text_of(callback_context.user_content)}
        if is_called_as_tool(callback_context.get_invocation_context()):
            # A write would be passed on to the caller, which may have this key too.
            callback_context.session.state.update(message)
        else:
            callback_context.state.update(message)
        if Transcript.with_features().is_graph or unchecked_writers:
            callback_context.state[START_STATE] = without_temp(state)

    def end(self, callback_context: Context) -> Content | None:
        """Says what the user has not been told of the output."""
        ctx = callback_context.get_invocation_context()
        output = self._output(ctx)
        if is_called_as_tool(ctx):
            text = as_text(output.whole)
        elif output.has_been_said:
            return None
        else:
            text = as_text(output.last)
        return Content(role="model", parts=[Part(text=text), *output.attachments])

    def output_in(self, context: Context) -> Any:
        return self._output(context.get_invocation_context()).whole

    def attachments_in(self, context: Context) -> list[Part]:
        """Returns the images and other files that the output has beside its text."""
        return self._output(context.get_invocation_context()).attachments

    @property
    def canvasc_identity(self) -> object:
        """A run that has begun depends on its inputs. The rest changes with later nodes."""
        return {k: v.required or [v.fresh_default()] for k, v in self.inputs.items()}

    def _output(self, ctx: InvocationContext) -> _TurnOutput:
        spoken = [
            event for event in latest_first(ctx) if "is_spoken" in notes_on(event)
        ]
        transcript = transcript_of(ctx)
        answers = transcript.answers()
        told = "".join(answers)
        if self.output:
            with blamed_on("the canvas's output"):
                value = self.output(State(ctx.session.state))
            is_said = bool(answers) and value == told or _has_been_said(value, spoken)
            return _TurnOutput(value, value, [], is_said)
        if answers:
            return _TurnOutput(told, told, [], has_been_said=True)
        latest = transcript.latest_output()
        whole = last = value_of(latest)
        if isinstance(latest, Output) and isinstance(last, str):
            all_notes = (notes_on(event) for event in reversed(spoken))
            pieces = [notes["preface"] for notes in all_notes if "preface" in notes]
            is_preface = "preface" in notes_on(latest.event)
            whole = joined(pieces if is_preface else [*pieces, last])
        attachments = attachments_of(latest)
        has_been_said = latest is None or _has_been_said(last, spoken)
        if attachments and not any(map(attachments_in, spoken)):
            has_been_said = False
        return _TurnOutput(whole, last, attachments, has_been_said)


def turn_of(root: BaseNode) -> Turn:
    """Returns the Turn whose `begin` is a callback of the root, or of its first node."""
    graph = getattr(root, "graph", None)
    first = graph.edges[0].to_node if graph else root
    assert isinstance(first, BaseAgent)
    callbacks = first.canonical_before_agent_callbacks
    owners = (getattr(callback, "__self__", None) for callback in callbacks)
    return next(owner for owner in owners if isinstance(owner, Turn))


def _has_been_said(value: Any, spoken: list[Event]) -> bool:
    """Returns whether the value is among the replies that have gone to the user."""
    replies = [reply_value(event) for event in spoken]
    is_fan_out = isinstance(value, list) and bool(value)
    return value in replies or (is_fan_out and all(item in replies for item in value))
