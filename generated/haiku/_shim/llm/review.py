"""Reviews a model's reply. Stock ADK would go on to the next node without a usable one.

A reply that is blocked, cut short or empty fails the run. After a fault that seldom
comes twice, such as a malformed tool call, the model is asked again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from google.adk.events import Event
from google.genai.types import FinishReason, Part

from ..core.errors import Unusable
from ..core.events import ADKS_OWN_CALLS, Refusal, add_notes, notes_on, parts_of
from ..core.visibility import attachments_in, text_said, with_parts
from .run_log import RunLog

_FINISHED = (
    None,
    FinishReason.STOP,
    FinishReason.FINISH_REASON_UNSPECIFIED,
    "MODEL_RETURNED_NO_CONTENT",
)
_MALFORMED = (FinishReason.MALFORMED_FUNCTION_CALL, FinishReason.UNEXPECTED_TOOL_CALL)
_MAX_TRANSIENT_FAULTS = 3


class _TransientFault(Unusable):
    """The model may well do better if it is simply asked again."""

    def __init__(self, cause: str, reminder: str) -> None:
        super().__init__(cause)
        self.reminder = reminder


@dataclass(frozen=True)
class Review:
    """The checks that every reply has to pass."""

    # With `maxTokens`, the canvas has asked for replies that may be cut short.
    max_tokens: int | None = None
    allows_empty: bool = False

    def applies_to(self, event: Event) -> bool:
        """Says whether this is a whole reply of the model, and not ADK's own event."""
        if event.partial or event.get_function_responses():
            return False
        if any(call.name in ADKS_OWN_CALLS for call in event.get_function_calls()):
            return False
        return bool(event.content or event.error_code)

    def checked(
        self, event: Event, log: Callable[[], RunLog]
    ) -> tuple[Event, Unusable | None]:
        """Returns the event to log, and the fault if that ends the run.

        A reply that is not accepted is logged without its content, as its tokens count.
        If the model is to be asked again, the event has the note `refusal`.
        """
        try:
            accepted = with_parts(event, self.accepted_parts(event, log))
        except Unusable as fault:
            refused = event.model_copy()
            refused.content = refused.long_running_tool_ids = None
            refused.error_code = refused.error_message = None
            try:
                add_notes(refused, {"refusal": self.refusal(fault, event, log())})
            except Unusable as last:
                return refused, last
            return refused, None
        accepted.error_code = accepted.error_message = None
        return accepted, None

    def accepted_parts(self, event: Event, log: Callable[[], RunLog]) -> list[Part]:
        """Returns the parts of the reply that are kept, or raises its fault."""
        self._check_ending(event)
        calls = event.get_function_calls()
        if any(call.name == "exit_loop" for call in calls):
            return without_text(event)
        is_empty = not (calls or text_said(event).strip() or attachments_in(event))
        if is_empty and not self.allows_empty:
            cause = "the model's reply was empty"
            if log().last_results:
                reminder = "Now answer, from the results of your tools."
                raise _TransientFault(cause, reminder)
            raise Unusable(cause)
        return parts_of(event.content)

    def refusal(self, fault: Unusable, event: Event, log: RunLog) -> Refusal:
        """Returns how to ask again, or raises the run's failure if no chance is left."""
        if not isinstance(fault, _TransientFault):
            raise fault
        since_last_reply = takewhile(lambda e: not e.content, reversed(log.events))
        faults = 1 + sum("refusal" in notes_on(e) for e in since_last_reply)
        if faults < _MAX_TRANSIENT_FAULTS:
            # The same request is tried first. Claude needs a reminder to change its mind.
            return {"reply": "", "complaint": fault.reminder if faults > 1 else ""}
        is_silent = (event.error_code or event.finish_reason) not in _MALFORMED
        if is_silent and log.texts:
            # It has said all that it had to say beside its tool calls.
            return {"reply": "", "complaint": "", "is_last": True}
        raise Unusable(f"{fault}, {_MAX_TRANSIENT_FAULTS} times in a row")

    def _check_ending(self, event: Event) -> None:
        reason = event.error_code or event.finish_reason
        if reason in _FINISHED:
            return
        if reason == FinishReason.MAX_TOKENS:
            self._check_cut_reply(event)
            return
        code = getattr(reason, "value", reason)
        if reason in _MALFORMED:
            raise _TransientFault(
                f"the model made a malformed tool call ({code})",
                "Your tool call was malformed. Call the tool again, with valid arguments.",
            )
        detail = f": {event.error_message}" if event.error_message else ""
        if reason == FinishReason.SAFETY:
            raise Unusable(f"the reply was blocked or refused ({code}){detail}")
        raise Unusable(f"the reply was blocked or broken off ({code}){detail}")

    def _check_cut_reply(self, event: Event) -> None:
        limit = notes_on(event).get("max_tokens", self.max_tokens)
        if not limit:
            raise Unusable(
                "the reply was cut short at the model's token limit or at the end of its "
                "context window (MAX_TOKENS). Set maxTokens to accept replies that are "
                "cut short."
            )
        if _is_mostly_thinking(event, limit):
            raise Unusable(
                f"the model's thinking used up maxTokens ({limit}), and the reply "
                "was cut short (MAX_TOKENS). Thinking counts towards maxTokens: raise it."
            )
        if event.get_function_calls():
            # Some clients mend the JSON of arguments that have been cut short.
            raise Unusable(
                f"the model used up maxTokens ({limit}) in a tool call, which "
                "was not made (MAX_TOKENS). Raise maxTokens."
            )
        if not text_said(event).strip():
            raise Unusable(
                f"the model used up maxTokens ({limit}) on thinking or on a tool "
                "call, and the reply was empty (MAX_TOKENS). Raise maxTokens."
            )


def without_text(event: Event) -> list[Part]:
    """Returns the reply's thoughts, tool calls and attachments."""
    parts = parts_of(event.content)
    return [part for part in parts if part.text is None or part.thought]


def _is_mostly_thinking(event: Event, max_tokens: int) -> bool:
    """Says whether thinking has left a reply less than half of its tokens."""
    usage = event.usage_metadata
    if usage and usage.thoughts_token_count:
        answer = usage.candidates_token_count or 0
        if usage.thoughts_token_count > min(answer, max_tokens / 2):
            return True
    # Claude shows a summary of its thinking at most, and that is all that gets counted.
    # An answer that had half of the tokens would have at least two bytes for each.
    has_thought = any(part.thought for part in parts_of(event.content))
    return has_thought and len(text_said(event).encode()) < max_tokens
