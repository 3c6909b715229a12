"""The start and the end of a turn: one run of the workflow for one user message."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from google.adk.agents import Context
from google.genai.types import Content

from .errors import WorkflowError, blamed_on
from .events import text_of
from .graph_transcript import START_STATE, transcript_of
from .inputs import Input
from .places import places
from .state import State, as_text, clearing, without_temp, writing
from .transcript import announcement, is_message, value_of


@dataclass(frozen=True)
class Turn:
    """Gives the root agent its `before_agent_callback` and `after_agent_callback`."""

    canvasc_protocol: ClassVar[str] = __name__.replace("_shim.turn", "_shim.protocol")

    inputs: Mapping[str, Input] = field(default_factory=dict)
    # Keys that start each turn unset.
    resets: Sequence[str] = ()
    output: Callable[[State], Any] | None = None

    def begin(self, callback_context: Context) -> None:
        """Checks the inputs, before any model is called, and clears the last turn."""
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
        callback_context.state["user_input"] = text_of(callback_context.user_content)
        if places():
            callback_context.state[START_STATE] = without_temp(state)

    def end(self, callback_context: Context) -> Content | None:
        """Says the output, unless it is the last thing that was said anyway."""
        value, is_said = self._output(callback_context)
        return None if is_said else announcement(as_text(value))

    def output_in(self, context: Context) -> Any:
        return self._output(context)[0]

    @property
    def canvasc_identity(self) -> object:
        """What a run that has begun depends on. The rest changes with later nodes."""
        return {k: v.required or [v.default] for k, v in self.inputs.items()}

    def _output(self, context: Context) -> tuple[Any, bool]:
        if self.output:
            with blamed_on("the canvas's output"):
                return self.output(State(context.session.state)), False
        latest = transcript_of(context.get_invocation_context()).latest_output()
        if latest is None:
            return None, True
        if isinstance(latest, list):
            return value_of(latest), False
        last_said = next(filter(is_message, context.session.events[::-1]), None)
        return latest.value, latest.event is last_said
