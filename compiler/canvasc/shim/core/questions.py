"""The questions that a run waits on, and the answers to them.

ADK asks in one way whatever is wanted: by a function call that is marked as long-running.
The answer is a function response from the user. This module puts each kind of call into
words for a person, and turns what the person types into the response that ADK expects.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from google.adk.events import Event
from google.adk.tools.tool_confirmation import ToolConfirmation
from google.genai.types import Content, FunctionCall, FunctionResponse, Part

from .events import (
    ADKS_OWN_CALLS,
    REQUEST_CONFIRMATION,
    REQUEST_CREDENTIAL,
    answers_in,
    is_request,
    notes_on,
)
from .loose import chosen
from .state import as_text
from .visibility import text_said

REQUEST_INPUT = "adk_request_input"
# Under this name, an event's `custom_metadata` says whom each of its calls asks, by id.
_ASK = "ask"
_CALLS_FOR_THE_USER = (REQUEST_INPUT, REQUEST_CREDENTIAL, "get_user_choice")
_YES_OR_NO = ["yes", "no"]
# ADK's usual hint is written for the author of a client, and not for who approves.
_USUAL_HINT = "Please approve or reject the tool call"


class OpenQuestion(NamedTuple):
    """A call that waits for a person, with the event that has made it."""

    call: FunctionCall
    event: Event
    # The result of a long-running tool is asked for once that tool has been approved.
    if_approved: "OpenQuestion | None" = None

    @property
    def prompt(self) -> str:
        if "question" in (notes := notes_on(self.event)):
            return notes["question"]
        arguments = self.call.args or {}
        if self.call.name == REQUEST_CONFIRMATION:
            return _confirmation_prompt(arguments)
        if self.call.name == REQUEST_CREDENTIAL:
            if address := _oauth_of(arguments).get("authUri"):
                return (
                    f"Sign in at {address} and give the address that you are sent to."
                )
            return "A tool needs its API key or token."
        if self.call.name == REQUEST_INPUT:
            return str(arguments.get("message") or "Input is needed.")
        if self.call.name == "get_user_choice":
            return text_said(self.event).strip() or "Choose one."
        return f"What is the result of {_as_written(self.call.name, arguments)}?"

    @property
    def choices(self) -> list[str]:
        """Lists the answers that are taken. There are none if the answer is free text."""
        arguments = self.call.args or {}
        if self.call.name == REQUEST_CONFIRMATION:
            return _YES_OR_NO if _payload_of(arguments) is None else []
        if self.call.name == "get_user_choice":
            return [as_text(option) for option in arguments.get("options", ())]
        return notes_on(self.event).get("choices", [])

    @property
    def ask(self) -> str:
        """Says who has to answer: "user" or "reviewer".

        An approval or a tool's result is for the reviewer, as the user could gain by it.
        """
        usual = "user" if self.call.name in _CALLS_FOR_THE_USER else "reviewer"
        noted = (self.event.custom_metadata or {}).get(_ASK, {})
        return str(noted.get(self.call.id, usual))

    @property
    def wants_secret(self) -> bool:
        return self.call.name == REQUEST_CREDENTIAL

    def answer(self, text: str) -> Content | None:
        """Returns the user's message that gives this answer, or None if it is no answer."""
        if (response := self._response(text)) is None:
            return None
        answer = FunctionResponse(
            id=self.call.id, name=self.call.name, response=response
        )
        return Content(role="user", parts=[Part(function_response=answer)])

    def _response(self, text: str) -> dict[str, Any] | None:
        arguments = self.call.args or {}
        # A `human` node takes its answer as text, whatever that looks like.
        if "question" in notes_on(self.event):
            return {"result": text}
        if self.call.name == REQUEST_CREDENTIAL:
            return _credential_response(arguments, text.strip())
        if self.call.name != REQUEST_CONFIRMATION:
            return _as_object(text) or {"result": text}
        if verdict := chosen(text, _YES_OR_NO):
            return {"confirmed": verdict == "yes", "payload": _payload_of(arguments)}
        payload = _as_object(text)
        return None if payload is None else {"confirmed": True, "payload": payload}


def note_who_is_asked(event: Event, ask: str | None = None) -> None:
    """Tells ADK's clients whom the event's questions ask, which may be given as `ask`."""
    if questions := open_questions([event]):
        asked = {id_: ask or question.ask for id_, question in questions.items()}
        event.custom_metadata = {**(event.custom_metadata or {}), _ASK: asked}


def with_choices(question: str, choices: Sequence[str]) -> str:
    return f"{question} [{'/'.join(choices)}]" if choices else question


def open_questions(events: Iterable[Event]) -> dict[str, OpenQuestion]:
    """Returns the unanswered questions by id. A new message withdraws those before it."""
    asked: dict[str, OpenQuestion] = {}
    for event in events:
        follow(asked, event)
    return asked


def follow(asked: dict[str, OpenQuestion], event: Event) -> None:
    """Brings the open questions up to date with the next event."""
    if event.long_running_tool_ids:
        for call in event.get_function_calls():
            if call.id in event.long_running_tool_ids:
                approved = asked.pop(_id_to_approve(call), None)
                asked[call.id] = OpenQuestion(call, event, approved)
    elif is_request(event):
        asked.clear()
    else:
        for answer in answers_in(event):
            closed = asked.pop(answer.id or "", None)
            if closed and (job := closed.if_approved) and _is_approval(answer):
                asked[job.call.id or ""] = job


def is_progress_report(event: Event) -> bool:
    """Says whether it only reports that a long-running tool is still at work."""
    responses = event.get_function_responses() if event.author == "user" else []
    return bool(responses) and not answers_in(event)


def lets_a_tool_run(event: Event) -> bool:
    """Says whether it gives the approval or the credential that a call has waited for."""
    return any(answer.name in ADKS_OWN_CALLS for answer in answers_in(event))


def _id_to_approve(call: FunctionCall) -> str:
    if call.name != REQUEST_CONFIRMATION:
        return ""
    return str((call.args or {})["originalFunctionCall"].get("id"))


def _is_approval(answer: FunctionResponse) -> bool:
    return ToolConfirmation.from_response_dict(answer.response or {}).confirmed


def answer_to(id_: str, events: Sequence[Event]) -> str | None:
    """Returns the latest answer to this question as text, if it has one."""
    for event in reversed(events):
        for response in event.get_function_responses():
            if response.id == id_:
                fields = response.response or {}
                return as_text(
                    next(iter(fields.values())) if len(fields) == 1 else fields
                )
    return None


def _confirmation_prompt(arguments: dict[str, Any]) -> str:
    call = arguments["originalFunctionCall"]
    prompt = f"Allow {_as_written(call['name'], call.get('args') or {})}?"
    hint = arguments["toolConfirmation"].get("hint") or _USUAL_HINT
    if not hint.startswith(_USUAL_HINT):
        prompt = f"{hint}\n{prompt}"
    if (payload := _payload_of(arguments)) is not None:
        prompt += f" Answer yes, no, or with JSON in place of {as_text(payload)}."
    return prompt


def _payload_of(arguments: dict[str, Any]) -> Any:
    return arguments["toolConfirmation"].get("payload")


def _oauth_of(arguments: dict[str, Any]) -> dict[str, Any]:
    credential = arguments["authConfig"].get("exchangedAuthCredential") or {}
    return dict(credential.get("oauth2") or {})


def _credential_response(arguments: dict[str, Any], secret: str) -> dict[str, Any]:
    config = arguments["authConfig"]
    credential: dict[str, Any]
    if oauth := _oauth_of(arguments):
        signed_in = {"oauth2": oauth | {"authResponseUri": secret}}
        credential = config["exchangedAuthCredential"] | signed_in
    elif (scheme := config["authScheme"])["type"] == "http":
        http = {"scheme": scheme["scheme"], "credentials": {"token": secret}}
        credential = {"authType": "http", "http": http}
    else:
        credential = {"authType": "apiKey", "apiKey": secret}
    return {**config, "exchangedAuthCredential": credential}


def _as_written(name: str | None, arguments: dict[str, Any]) -> str:
    """Writes a call with its values as JSON, so that none can pass for the question."""
    pairs = (
        f"{key if key.isidentifier() else json.dumps(key)}="
        + json.dumps(value, ensure_ascii=False, default=str)
        for key, value in arguments.items()
    )
    return f"{name}({', '.join(pairs)})"


def _as_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
