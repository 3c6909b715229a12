"""ADK's input requests, and the answers to them."""

from collections.abc import Sequence

from google.adk.events import Event
from google.genai.types import Content, FunctionResponse, Part

from .state import as_text

REQUEST_INPUT = "adk_request_input"


def with_choices(question: str, choices: Sequence[str]) -> str:
    return f"{question} [{'/'.join(choices)}]" if choices else question


def open_questions(events: Sequence[Event]) -> dict[str, Event]:
    """The latest turn's requests that have no answer yet, by id."""
    asked: dict[str, Event] = {}
    for event in (e for e in events if e.invocation_id == events[-1].invocation_id):
        for call in event.get_function_calls():
            if call.name == REQUEST_INPUT and call.id:
                asked[call.id] = event
        for response in event.get_function_responses():
            asked.pop(response.id or "", None)
    return asked


def answering(id_: str, answer: str) -> Content:
    response = FunctionResponse(id=id_, name=REQUEST_INPUT, response={"result": answer})
    return Content(role="user", parts=[Part(function_response=response)])


def answer_to(id_: str, events: Sequence[Event]) -> str | None:
    for event in reversed(events):
        for response in event.get_function_responses():
            if response.id == id_:
                fields = response.response or {}
                return as_text(
                    next(iter(fields.values())) if len(fields) == 1 else fields
                )
    return None
