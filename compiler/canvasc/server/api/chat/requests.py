"""Reads the body of a chat completion, and keeps only what a workflow is given.

Front ends send settings and system messages unasked, so those are dropped in silence. A
request is refused only if its reply could not be what the caller relies on.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator
from starlette.requests import Request

from ....service.hosting import EarlierMessage, FileData, WorkflowView
from ..bodies import decoded_file, idempotency_key_of, read_body
from ..errors import ApiError, invalid
from ..shapes import is_data_url, with_files

# Open WebUI names its user here, and sends no `user`.
_USER_HEADER = "x-openwebui-user-id"
_AUDIO_TYPES = {"wav": "audio/wav", "mp3": "audio/mpeg"}


class _Shape(BaseModel):
    model_config = ConfigDict(extra="ignore", strict=True)


class _Image(_Shape):
    url: str


class _File(_Shape):
    file_data: str | None = None
    filename: str | None = None


class _Audio(_Shape):
    data: str
    format: Literal["wav", "mp3"]


class _Part(_Shape):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: _Image | None = None
    file: _File | None = None
    input_audio: _Audio | None = None

    @field_validator("image_url", mode="before")
    @classmethod
    def _take_a_bare_url(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value


class _Message(_Shape):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[_Part] | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _take_text_as_one_part(cls, value: Any) -> Any:
        return [{"type": "text", "text": value}] if isinstance(value, str) else value


class _StreamOptions(_Shape):
    include_usage: bool | None = None


class _Body(_Shape):
    model: str
    messages: list[_Message] = Field(min_length=1)
    # This field is ours. The SDKs send it as a part of `extra_body`.
    inputs: dict[str, Any] | None = None
    user: str | None = None
    safety_identifier: str | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: int | None = None
    tool_choice: Any = None
    function_call: Any = None


@dataclass(frozen=True, kw_only=True)
class ChatRequest:
    """A user's message for a workflow, with the messages before it."""

    workflow: str
    history: Sequence[EarlierMessage]
    message: EarlierMessage
    inputs: Mapping[str, Any]
    user: str | None
    idempotency_key: str | None
    stream: bool
    streams_usage: bool


def workflow_named(model: str, workflows: Mapping[str, WorkflowView]) -> WorkflowView:
    if model not in workflows:
        message = f"there is no model {model!r}: GET /v1/models lists them"
        raise ApiError(404, "model_not_found", message, "model")
    return workflows[model]


async def read_request(
    request: Request, workflows: Mapping[str, WorkflowView]
) -> ChatRequest:
    body = await read_body(request, _Body)
    workflow = workflow_named(body.model, workflows)
    _check_settings(body)
    messages = _conversation_in(body.messages)
    user = body.user or body.safety_identifier or request.headers.get(_USER_HEADER)
    return ChatRequest(
        workflow=workflow.name,
        history=messages[:-1],
        message=messages[-1],
        inputs=_inputs(body.inputs or {}, workflow, messages),
        user=user or None,
        idempotency_key=idempotency_key_of(request) or None,
        stream=bool(body.stream),
        streams_usage=bool(body.stream_options and body.stream_options.include_usage),
    )


def _check_settings(body: _Body) -> None:
    if body.n not in (None, 1):
        raise invalid("`n` must be 1: a workflow runs once, and has one reply", "n")
    choices = {"tool_choice": body.tool_choice, "function_call": body.function_call}
    for name, choice in choices.items():
        if choice not in (None, "auto", "none"):
            raise invalid(
                f'`{name}` must be "auto" or "none": a workflow calls its own tools, '
                "and never the caller's",
                name,
            )


def _conversation_in(messages: Sequence[_Message]) -> list[EarlierMessage]:
    """Returns what the user and the assistant have said. The last message is the user's."""
    roles = [m.role for m in messages if m.role not in ("system", "developer")]
    if roles[-1:] != ["user"]:
        raise invalid("the last of `messages` must have the role `user`", "messages")
    said = []
    for index, message in enumerate(messages):
        if message.role == "user" or message.role == "assistant":
            place = f"messages[{index}].content"
            if message.role == "user" and message.content is None:
                raise invalid(f"`{place}` must be text, or a list of parts", place)
            text, files = _text_and_files(message.content or (), place)
            # A front end leaves an empty reply where a request has failed.
            if message.role == "user" or text.strip() or files:
                said.append(EarlierMessage(message.role, text, files))
    return said


def _text_and_files(parts: Sequence[_Part], place: str) -> tuple[str, list[FileData]]:
    texts, files = [], []
    for index, part in enumerate(parts):
        if part.type == "text" and part.text is not None:
            texts.append(part.text)
        elif part.type == "refusal" and part.refusal is not None:
            texts.append(part.refusal)
        else:
            files.append(_file_in(part, f"{place}[{index}]"))
    return "\n".join(texts), files


def _file_in(part: _Part, place: str) -> FileData:
    if part.type == "image_url" and part.image_url:
        return _from_data_url(part.image_url.url, f"{place}.image_url.url")
    if part.type == "file" and part.file:
        place, data = f"{place}.file.file_data", part.file.file_data
        if data is None:
            message = f"`{place}` must have the file's bytes: no `file_id` is known"
            raise invalid(message, place)
        return decoded_file(data, place, part.file.filename or "")
    if part.type == "input_audio" and (audio := part.input_audio):
        place = f"{place}.input_audio.data"
        return decoded_file(audio.data, place, "", _AUDIO_TYPES[audio.format])
    raise invalid(
        f"`{place}` must have the type `text`, `image_url`, `file` or `input_audio`, "
        "and a field of that name",
        place,
    )


def _from_data_url(url: str, place: str) -> FileData:
    if not is_data_url(url):
        message = f"`{place}` must be a data URL: the server fetches no other URL"
        raise invalid(message, place)
    return decoded_file(url, place)


def _inputs(
    given: dict[str, Any], workflow: WorkflowView, messages: Sequence[EarlierMessage]
) -> dict[str, Any]:
    """Returns the inputs, in which a file input may name a file of any of the messages."""
    attached = {file.name: file for said in messages for file in said.files}

    def found(value: Any) -> Any:
        if isinstance(value, list):
            return [found(item) for item in value]
        return attached.get(value, value) if isinstance(value, str) else value

    inputs = with_files(given, workflow)
    for key in inputs.keys() & workflow.inputs.keys():
        if workflow.inputs[key].type in ("file", "files"):
            inputs[key] = found(inputs[key])
    return inputs
