"""The feature for a model with `outputDefaults`, whose reply is mended to fit its schema."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.genai.types import Part
from pydantic import BaseModel, ValidationError

from ..core.errors import Unusable
from ..core.events import Events
from ..core.fenced import fenced_blocks
from ..core.loose import number_in
from ..core.state import writing
from ..core.visibility import text_said, with_parts
from .model_run import ModelRun
from .review import Review, without_text
from .run_log import RunLog
from .validation import with_plain_numbers

# Only so many braces are tried, so that the search stays linear in the reply's length.
_MAX_BRACES = 100


class MendedReplies(ModelRun):
    """A run whose reply is mended before it is reviewed."""

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        return bool(agent.canvasc_options.defaults)

    def run_flow(
        self, ctx: InvocationContext, shown: Callable[[], list[Event]], review: Review
    ) -> Events:
        # The model that writes a brief for `context: auto` has no schema.
        if schema := getattr(ctx.agent, "output_schema", None):
            review = _Mending(
                review=review,
                schema=schema,
                defaults=self.options.defaults or {},
                invalid_key=self.options.invalid_key,
            )
        return super().run_flow(ctx, shown, review)


@dataclass(frozen=True, kw_only=True)
class _Mending(Review):
    review: Review
    schema: type[BaseModel]
    defaults: Mapping[str, Any]
    invalid_key: str

    def checked(
        self, event: Event, log: Callable[[], RunLog]
    ) -> tuple[Event, Unusable | None]:
        reply = _object_in(text_said(event))
        if event.get_function_calls() or (reply is None and not self.invalid_key):
            return self.review.checked(event, log)
        fields, faults = _mended(reply or {}, self.schema, self.defaults)
        if reply is None:
            faults = ["the reply has no JSON object"]
        text = Part(text=json.dumps(fields, ensure_ascii=False))
        checked, fault = self.review.checked(
            with_parts(event, [*without_text(event), text]), log
        )
        if checked.content and self.invalid_key:
            cause = "; ".join(faults) or None
            checked.actions.state_delta.update(writing({self.invalid_key: cause}))
        return checked, fault


def _object_in(reply: str) -> dict[str, Any] | None:
    """Returns the JSON object that the reply is, or else the first one in it."""
    answer = reply.rpartition("</think>")[2] if "<think" in reply[:20] else reply
    texts = [answer] if answer.lstrip().startswith("{") else []
    for text in [*texts, *fenced_blocks(answer), answer]:
        for brace in islice(re.finditer("{", text), _MAX_BRACES):
            try:
                found, _ = json.JSONDecoder().raw_decode(text, brace.start())
            except (ValueError, RecursionError):
                continue
            return dict(found)
    return None


def _mended(
    reply: dict[str, Any], schema: type[BaseModel], defaults: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Returns the reply with what does not fit converted or replaced, and its faults."""
    fields = {name: value for name, value in reply.items() if value is not None}
    faults = {name: "it was left out" for name in defaults if name not in fields}
    for name, index, cause in _misfits(fields, schema):
        faults[name] = cause
        if index is None:
            fields[name] = _number_or_itself(fields[name])
        else:
            fields[name][index] = _number_or_itself(fields[name][index])
    places = {(name, index) for name, index, _ in _misfits(fields, schema)}
    kept = dict(defaults)
    for name, value in fields.items():
        if isinstance(value, list):
            value = [item for at, item in enumerate(value) if (name, at) not in places]
        if (name, None) not in places:
            kept[name] = value
    return kept, [f"{name}: {cause}" for name, cause in faults.items()]


def _misfits(
    fields: dict[str, Any], schema: type[BaseModel]
) -> Iterator[tuple[str, int | None, str]]:
    """Yields each field that does not fit, with the index if only an item does not."""
    try:
        schema.model_validate_json(with_plain_numbers(json.dumps(fields)), strict=True)
    except ValidationError as error:
        for fault in error.errors():
            match fault["loc"]:
                case (str(name), int(index), *_):
                    yield name, index, fault["msg"]
                case (str(name), *_) if name in fields:
                    yield name, None, fault["msg"]


def _number_or_itself(value: Any) -> Any:
    number = number_in(value) if isinstance(value, str) else None
    return value if number is None else number
