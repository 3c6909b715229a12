"""Describes the part of OpenAI's protocol that the server reads and sends."""

from collections.abc import Iterable

from .operations import IDEMPOTENCY_KEY, in_path, json_answer, json_or_events, operation
from .schemas import DATA_URL, FILE_BYTES, Schema, array_of, of_type, optional, record

_TEXT, _COUNT = of_type("string"), of_type("integer")
_IGNORED_ROLES = ["system", "developer", "tool", "function"]

_MODEL = record(id=_TEXT, object={"const": "model"}, created=_COUNT, owned_by=_TEXT)
_DATA = of_type(
    "string", "A data URL. No other URL is fetched.", pattern=f"^{DATA_URL}$"
)
_BYTES = of_type("string", "The bytes, in base64 or as a data URL.", pattern=FILE_BYTES)
_PARTS = {
    "text": _TEXT,
    "refusal": _TEXT,
    "image_url": {"anyOf": [record(url=_DATA), _DATA]},
    "file": of_type(
        "object",
        properties={"file_data": _BYTES, "filename": optional("string")},
        required=["file_data"],
    ),
    "input_audio": record(data=_BYTES, format={"enum": ["wav", "mp3"]}),
}
# A part has its content in the field that its type names.
_PART = {
    "anyOf": [
        record(type={"const": type_}, **{type_: content})
        for type_, content in _PARTS.items()
    ]
}
_CONTENT = {"anyOf": [_TEXT, array_of(_PART)]}
_MESSAGE = {
    "anyOf": [
        record(role={"const": "user"}, content=_CONTENT),
        of_type(
            "object",
            properties={
                "role": {"const": "assistant"},
                "content": {"anyOf": [_CONTENT, {"type": "null"}]},
            },
            required=["role"],
        ),
        record(role=of_type("string", "These are ignored.", enum=_IGNORED_ROLES)),
    ]
}
_CHOICE = record(
    index=_COUNT,
    message=record(role={"const": "assistant"}, content=_TEXT),
    finish_reason={"const": "stop"},
)
_COMPLETION = record(
    id=_TEXT,
    object={"const": "chat.completion"},
    created=_COUNT,
    model=_TEXT,
    choices=array_of(_CHOICE),
    usage=record(prompt_tokens=_COUNT, completion_tokens=_COUNT, total_tokens=_COUNT),
)


def chat_paths(workflows: Iterable[str]) -> Schema:
    models = record(object={"const": "list"}, data=array_of(_MODEL))
    list_ = operation(
        "list_models",
        "List the workflows as models",
        tag="OpenAI",
        answer=json_answer("The workflows.", models),
    )
    read = operation(
        "read_model",
        "Read a workflow as a model",
        tag="OpenAI",
        parameters=[in_path("id")],
        answer=json_answer("The workflow.", _MODEL),
        refusals=(404,),
    )
    complete = operation(
        "complete_chat",
        "Run a workflow on the last message of a chat",
        tag="OpenAI",
        parameters=[IDEMPOTENCY_KEY | {"schema": _TEXT}],
        request=_request(list(workflows)),
        answer=json_or_events("The reply, or with `stream` its chunks.", _COMPLETION),
        refusals=(400, 403, 404, 409, 429),
    )
    return {
        "/v1/models": {"get": list_},
        "/v1/models/{id}": {"get": read},
        "/v1/chat/completions": {"post": complete},
    }


def _request(names: list[str]) -> Schema:
    properties = {
        "model": of_type("string", enum=names) if names else _TEXT,
        "messages": array_of(_MESSAGE, "The last is the user's.") | {"minItems": 1},
        "inputs": optional("object", "The workflow's inputs. This field is canvasc's."),
        "user": optional("string", "Whose memory and `user:` keys the run has."),
        "stream": optional("boolean"),
        "stream_options": optional(
            "object", properties={"include_usage": optional("boolean")}
        ),
    }
    example = {
        "model": names[0] if names else "NAME",
        "messages": [{"role": "user", "content": "Hello"}],
    }
    return of_type(
        "object",
        "Settings of the model are ignored, as the canvas has them.",
        properties=properties,
        required=["model", "messages"],
        examples=[example],
    )
