"""The JSON of our own routes: the bodies that they take, and the views that they send."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...service.hosting import (
    ConversationView,
    FileData,
    QuestionView,
    RunRequest,
    RunView,
    TurnView,
    WorkflowView,
)
from .bodies import decoded_file
from .errors import invalid

Json = dict[str, Any]


class _Body(BaseModel):
    # A misspelt `user` or `conversation` must not pass for one that was left out.
    model_config = ConfigDict(extra="forbid", strict=True)


class _FileBody(_Body):
    name: str | None = None
    mime_type: str | None = Field(None, alias="mimeType")
    data: str


class UserBody(_Body):
    """Any request may name its user in its body. A field that is null counts as left out."""

    user: str | None = None


class RunBody(UserBody):
    message: str | None = None
    inputs: Json | None = None
    files: list[Any] | None = None
    conversation: str | None = None
    stream: bool | None = None
    wait: bool | None = None

    def as_request(
        self, workflow: WorkflowView, user: str | None, key: str | None
    ) -> RunRequest:
        files = [_file(x, f"files[{n}]") for n, x in enumerate(self.files or ())]
        return RunRequest(
            workflow=workflow.name,
            message=self.message or "",
            inputs=with_files(self.inputs or {}, workflow),
            files=files,
            conversation=self.conversation,
            user=user,
            idempotency_key=key,
            stream=bool(self.stream),
        )


class AnswerBody(UserBody):
    answer: str
    stream: bool | None = None
    wait: bool | None = None


def with_files(inputs: Json, workflow: WorkflowView) -> Json:
    """Decodes the values of the file inputs. The host refuses those of another shape."""

    def decoded(value: Any, place: str) -> Any:
        # Any other text is the name of one of the request's `files`.
        if isinstance(value, dict) or is_data_url(value):
            return _file(value, place)
        return value

    result = dict(inputs)
    for key, value in inputs.items():
        declared = workflow.inputs.get(key)
        if not declared or declared.type not in ("file", "files"):
            continue
        if isinstance(value, list):
            result[key] = [
                decoded(item, f"inputs.{key}[{n}]") for n, item in enumerate(value)
            ]
        else:
            result[key] = decoded(value, f"inputs.{key}")
    return result


def is_data_url(value: Any) -> bool:
    return isinstance(value, str) and value[:5].lower() == "data:"


def _file(value: Any, place: str) -> FileData:
    # Bare base64 is not taken, as a path such as /etc/passwd would pass for it.
    if is_data_url(value):
        return decoded_file(value, place)
    try:
        file = _FileBody.model_validate(value)
    except ValidationError:
        raise invalid(
            f'`{place}` must be a data URL, or {{"name", "mimeType", "data"}} with the '
            "bytes in base64: the server opens no path and fetches no URL",
            place,
        ) from None
    name, mime_type = file.name or "", file.mime_type or ""
    return decoded_file(file.data, f"{place}.data", name, mime_type)


def run_json(run: RunView) -> Json:
    return {
        "runId": run.run_id,
        "status": run.status,
        "output": run.output,
        "usage": dict(run.usage),
        "questions": [question_json(question) for question in run.questions],
        "error": run.error,
        "workflow": run.workflow,
        "conversation": run.conversation,
        "waitsForReviewer": run.waits_for_reviewer,
        "said": run.said,
        "files": [_file_json(file) for file in run.files],
    }


def question_json(question: QuestionView) -> Json:
    return {
        "id": question.id,
        "prompt": question.prompt,
        "choices": list(question.choices),
        "ask": question.ask,
        "secret": question.is_secret,
        "runId": question.run_id,
        "workflow": question.workflow,
        "conversation": question.conversation,
        "user": question.user,
    }


def conversation_json(conversation: ConversationView) -> Json:
    return {
        "id": conversation.id,
        "workflow": conversation.workflow,
        "user": conversation.user,
        "turns": [_turn_json(turn) for turn in conversation.turns],
    }


def _turn_json(turn: TurnView) -> Json:
    return {
        "message": turn.message,
        "createdAt": turn.created_at,
        "answers": [{"prompt": a.prompt, "answer": a.answer} for a in turn.answers],
        **run_json(turn.run),
    }


def _file_json(file: FileData) -> Mapping[str, str]:
    data = b64encode(file.data).decode()
    return {"name": file.name, "mimeType": file.mime_type, "data": data}
