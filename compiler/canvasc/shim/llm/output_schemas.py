"""The feature for a model with an `outputSchema`, whose reply is data.

A reply that does not fit the schema goes back to the model, with what is wrong with it.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from google.adk.agents import LlmAgent
from google.adk.events import Event
from google.genai.types import Part
from pydantic import BaseModel, ValidationError

from ..adk_compat.tools import structured_value
from ..core.errors import Unusable
from ..core.events import Refusal, add_notes
from ..core.fenced import fenced_blocks
from ..core.state import as_text
from ..core.visibility import hidden, text_said
from .model_run import ModelRun
from .review import Review, without_text
from .run_log import RunLog
from .validation import faults_in, with_plain_numbers


class StructuredOutput(ModelRun):
    """A run whose reply has to fit the agent's `output_schema`."""

    @classmethod
    def applies_to(cls, agent: LlmAgent) -> bool:
        schema = agent.output_schema
        return isinstance(schema, type) and issubclass(schema, BaseModel)

    @property
    def _schema(self) -> type[BaseModel]:
        return cast(type[BaseModel], self.agent.output_schema)

    def review(self) -> Review:
        return _SchemaReview(
            super().review().max_tokens, schema=self._schema, checks=self.options.checks
        )

    def check_rounds(self, rounds: list[list[str]]) -> None:
        # Where a model cannot have both tools and a schema, ADK has it answer through
        # this tool, and asks again without end while the answer does not fit.
        if sum("set_model_response" in names for names in rounds) > 1:
            raise Unusable("its reply broke the outputSchema twice")
        super().check_rounds(rounds)

    def from_flow(self, event: Event) -> Event:
        # The user is not streamed a reply that the schema may yet refuse.
        return hidden(event) if event.partial else super().from_flow(event)

    def from_callback(self, event: Event) -> Event:
        if not self.has_ended:
            add_notes(event, {"json_key": ""})
        return super().from_callback(event)

    def reply_from_answer(self, event: Event, log: RunLog) -> Any:
        add_notes(event, {"json_key": self.agent.output_key or ""})
        if self.agent.output_key:
            return structured_value(self._schema, text_said(event))
        return json.loads(text_said(event))

    def reply_from_result(self, result: Any, log: RunLog) -> Any:
        try:
            return structured_value(self._schema, as_text(result))
        except ValidationError as error:
            cause = "the result of its last tool breaks the outputSchema"
            raise Unusable(f"{cause}: {faults_in(error, 'reply')}") from None


class _InvalidReply(Unusable):
    """The reply goes back to the model, with what is wrong with it."""

    def __init__(self, fault: str, complaint: str) -> None:
        super().__init__(fault)
        self.complaint = complaint


@dataclass(frozen=True, kw_only=True)
class _SchemaReview(Review):
    schema: type[BaseModel]
    checks: Sequence[Callable[[Any], str | None]]

    def accepted_parts(self, event: Event, log: Callable[[], RunLog]) -> list[Part]:
        parts = super().accepted_parts(event, log)
        if event.get_function_calls():
            return without_text(event)
        text = self._fitting_json(text_said(event))
        for check in self.checks:
            if fault := check(json.loads(text)):
                raise _InvalidReply(fault, f"That reply cannot be used: {fault}.")
        if getattr(self.schema, "canvasc_is_list", False):
            # The object that the model was asked to put around the list goes no further.
            text = json.dumps(structured_value(self.schema, text), ensure_ascii=False)
        if text == text_said(event):
            return parts
        return [*without_text(event), Part(text=text)]

    def refusal(self, fault: Unusable, event: Event, log: RunLog) -> Refusal:
        if not isinstance(fault, _InvalidReply):
            return super().refusal(fault, event, log)
        if self.checks:
            chances, what = 3, "could not be used three times"
        else:
            chances, what = 2, "broke the outputSchema twice"
        text = text_said(event)
        invalid = 1 + sum(bool(refusal["reply"]) for refusal in log.noted("refusal"))
        if invalid >= chances:
            raise Unusable(f"its reply {what}: {fault}. The reply was {text[:300]!r}")
        again = "Answer again, with the corrected JSON and nothing else."
        return {"reply": text, "complaint": f"{fault.complaint} {again}"}

    def _fitting_json(self, reply: str) -> str:
        """Returns the reply itself, or else the one fenced block in it that fits the schema."""
        candidates = [reply] if _is_json(reply) else fenced_blocks(reply)
        fitting, faults = [], []
        for text in dict.fromkeys(candidates or [reply]):
            try:
                self.schema.model_validate_json(with_plain_numbers(text), strict=True)
            except ValidationError as error:
                faults.append(faults_in(error, "reply"))
            else:
                fitting.append(text)
        if len(fitting) == 1:
            return fitting[0]
        fault = "reply: it has several answers" if fitting else faults[0]
        raise _InvalidReply(fault, f"That reply does not fit the schema: {fault}.")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
