"""Checks on a model's reply. Stock ADK would go on to the next node without one."""

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Self

from google.adk.agents import LlmAgent
from google.adk.events import Event
from google.genai.types import FinishReason, Part
from pydantic import BaseModel, ValidationError

from ..core.errors import Unusable
from ..core.events import Refusal, add_notes, notes_on, parts_of
from ..core.questions import ADKS_OWN_CALLS
from ..core.visibility import parts_said, text_said, with_parts
from .model_run import ModelRun

_FENCE = re.compile(r"```\w*(.*?)```", re.DOTALL)
# JSON may have a fence inside one of its strings.
_WIDEST_FENCE = re.compile(r"```\w*(.*)```", re.DOTALL)
_FINISHED = (
    None,
    FinishReason.STOP,
    FinishReason.FINISH_REASON_UNSPECIFIED,
    "MODEL_RETURNED_NO_CONTENT",
)
_MALFORMED = (FinishReason.MALFORMED_FUNCTION_CALL, FinishReason.UNEXPECTED_TOOL_CALL)
# A malformed call, or silence after a tool's result, seldom comes twice.
_MOST_SLIPS = 3
# Each takes a reply that fits its schema, and says what else is wrong with it.
Checks = Sequence[Callable[[Any], str | None]]


class _Slip(Unusable):
    """The model may well do better if it is simply asked again."""

    def __init__(self, cause: str, reminder: str) -> None:
        super().__init__(cause)
        self.reminder = reminder


class _Unfit(Unusable):
    """The reply goes back to the model, with what is wrong with it."""

    def __init__(self, fault: str, complaint: str) -> None:
        super().__init__(fault)
        self.complaint = complaint


@dataclass(frozen=True)
class Review:
    schema: type[BaseModel] | None = None
    checks: Checks = ()
    # With `maxTokens`, the canvas has asked for replies that may be cut short.
    max_tokens: int | None = None

    @classmethod
    def of(cls, agent: LlmAgent, checks: Checks) -> Self:
        config = agent.generate_content_config
        return cls(
            schema_of(agent), checks, config.max_output_tokens if config else None
        )

    def applies_to(self, event: Event) -> bool:
        """It applies to the model's whole replies, and not to ADK's own events."""
        if event.partial or event.get_function_responses():
            return False
        if any(call.name in ADKS_OWN_CALLS for call in event.get_function_calls()):
            return False
        return bool(event.content or event.error_code)

    def checked(self, event: Event, run: ModelRun) -> tuple[Event, Unusable | None]:
        """The event to log, and the fault if that ends the run.

        A reply that is not accepted is logged without its content, as its tokens count.
        If the model is to be asked again, the event has the note `refusal`.
        """
        cleared = event.model_copy(update={"error_code": None, "error_message": None})
        try:
            return with_parts(cleared, self._accepted_parts(event, run)), None
        except Unusable as fault:
            cleared.content = cleared.long_running_tool_ids = None
            try:
                add_notes(cleared, {"refusal": self._refusal(fault, event, run)})
            except Unusable as last:
                return cleared, last
            return cleared, None

    def _accepted_parts(self, event: Event, run: ModelRun) -> list[Part]:
        self._check_ending(event)
        parts = parts_of(event.content)
        unspoken = [part for part in parts if part.text is None or part.thought]
        if calls := event.get_function_calls():
            is_exit = any(call.name == "exit_loop" for call in calls)
            return unspoken if self.schema or is_exit else parts
        if not any((part.text or "x").strip() for part in parts_said(event)):
            cause = "the model's reply was empty"
            if run.last_results:
                raise _Slip(cause, "Now answer, from the results of your tools.")
            raise Unusable(cause)
        if not self.schema:
            return parts
        text = self._fitting_json(text_said(event))
        for check in self.checks:
            if fault := check(json.loads(text)):
                raise _Unfit(fault, f"That reply cannot be used: {fault}.")
        return parts if text == text_said(event) else [*unspoken, Part(text=text)]

    def _check_ending(self, event: Event) -> None:
        reason = event.error_code or event.finish_reason
        if reason in _FINISHED:
            return
        if reason == FinishReason.MAX_TOKENS:
            self._check_cut_reply(event)
            return
        code = getattr(reason, "value", reason)
        if reason in _MALFORMED:
            raise _Slip(
                f"the model made a malformed tool call ({code})",
                "Your tool call was malformed. Call the tool again, with valid arguments.",
            )
        detail = f": {event.error_message}" if event.error_message else ""
        if reason == FinishReason.SAFETY:
            raise Unusable(f"the reply was blocked or refused ({code}){detail}")
        raise Unusable(f"the reply was blocked or broken off ({code}){detail}")

    def _check_cut_reply(self, event: Event) -> None:
        if not self.max_tokens:
            raise Unusable(
                "the reply was cut short at the model's token limit or at the end of its "
                "context window (MAX_TOKENS). Set maxTokens to accept replies that are "
                "cut short."
            )
        if _is_mostly_thinking(event, self.max_tokens):
            raise Unusable(
                f"the model's thinking used up maxTokens ({self.max_tokens}), and the reply "
                "was cut short (MAX_TOKENS). Thinking counts towards maxTokens: raise it."
            )
        if event.get_function_calls():
            # Some clients mend the JSON of arguments that have been cut short.
            raise Unusable(
                f"the model used up maxTokens ({self.max_tokens}) in a tool call, which "
                "was not made (MAX_TOKENS). Raise maxTokens."
            )
        if not text_said(event).strip():
            raise Unusable(
                f"the model used up maxTokens ({self.max_tokens}) on thinking or on a tool "
                "call, and the reply was empty (MAX_TOKENS). Raise maxTokens."
            )

    def _fitting_json(self, reply: str) -> str:
        """The reply itself, or else the one fenced block in it that fits the schema."""
        assert self.schema
        fenced = [*_FENCE.findall(reply), *_WIDEST_FENCE.findall(reply)]
        candidates = [reply] if _is_json(reply) else [text.strip() for text in fenced]
        fitting, faults = [], []
        for text in dict.fromkeys(candidates or [reply]):
            try:
                self.schema.model_validate_json(_with_plain_numbers(text), strict=True)
            except ValidationError as error:
                faults.append(faults_in(error))
            else:
                fitting.append(text)
        if len(fitting) == 1:
            return fitting[0]
        fault = "reply: it has several answers" if fitting else faults[0]
        raise _Unfit(fault, f"That reply does not fit the schema: {fault}.")

    def _refusal(self, fault: Unusable, event: Event, run: ModelRun) -> Refusal:
        """How to ask again. It raises the run's failure if no chance is left."""
        if isinstance(fault, _Unfit):
            text = text_said(event)
            refused = [one for one in run.noted("refusal") if one["reply"]]
            if len(refused) < (2 if self.checks else 1):
                again = "Answer again, with the corrected JSON and nothing else."
                return {"reply": text, "complaint": f"{fault.complaint} {again}"}
            what = (
                "could not be used three times"
                if self.checks
                else "broke the outputSchema twice"
            )
            raise Unusable(f"its reply {what}: {fault}. The reply was {text[:300]!r}")
        if not isinstance(fault, _Slip):
            raise fault
        latest = takewhile(lambda one: not one.content, reversed(run.events))
        slips = 1 + sum("refusal" in notes_on(one) for one in latest)
        if slips < _MOST_SLIPS:
            # The same request is tried first. Claude needs a reminder to change its mind.
            return {"reply": "", "complaint": fault.reminder if slips > 1 else ""}
        is_silent = (event.error_code or event.finish_reason) not in _MALFORMED
        if is_silent and run.texts and not self.schema:
            # It has said all that it had to say beside its tool calls.
            return {"reply": "", "complaint": "", "is_last": True}
        raise Unusable(f"{fault}, {_MOST_SLIPS} times in a row")


def schema_of(agent: LlmAgent) -> type[BaseModel] | None:
    schema = agent.output_schema
    return (
        schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None
    )


def faults_in(error: ValidationError) -> str:
    faults = []
    for fault in error.errors():
        text = f"{'.'.join(map(str, fault['loc'])) or 'reply'}: {fault['msg']}"
        if fault["type"] == "literal_error":
            text += f", not {fault['input']!r:.60}"
        faults.append(text)
    return "; ".join(faults)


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


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _with_plain_numbers(text: str) -> str:
    """In JSON Schema, unlike pydantic, 8.0 is an integer and NaN is no number."""

    def number(written: str) -> float | str:
        if not math.isfinite(value := float(written)):
            return written
        return int(value) if value.is_integer() else value

    try:
        return json.dumps(json.loads(text, parse_float=number, parse_constant=number))
    except ValueError:
        return text
