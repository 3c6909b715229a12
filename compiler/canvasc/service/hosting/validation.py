"""Checks a request before anything is stored, and puts it in the form that a run takes.

A caller sets only declared inputs. A file is always bytes that came with the request, so
no value is ever taken for a path, a link or a file that is already on the server.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from google.genai.types import Blob, Content, Part
from pydantic import BaseModel, ConfigDict

from ...run.conversations.given_history import History, StoredReply
from ...run.names import MAX_NAME_LENGTH, NAME_RULE, is_name
from ...shim.core.errors import Unusable
from ...shim.files.objects import base_name, check_size, is_file, type_of
from .errors import InvalidRequest, TooLarge
from .limits import Limits
from .requests import EarlierMessage, FileData, RunRequest
from .views import InputView
from .workflows import HostedWorkflow

# A run that names no user is stored under a name that begins with this.
NO_USER = "(no user) "
_DEEPEST_VALUE = 64
_SURROGATE = re.compile("[\ud800-\udfff]")
_MIME_TYPE = re.compile(r"[\w.+-]{1,127}/[\w.+-]{1,127}", re.ASCII)


class CheckedRequest(BaseModel):
    """What a run is given. It can be stored as JSON until the run begins."""

    model_config = ConfigDict(
        frozen=True, ser_json_bytes="base64", val_json_bytes="base64"
    )

    message: str
    files: list[FileData]
    json_inputs: dict[str, Any]
    file_inputs: dict[str, FileData | list[FileData]]
    history: list[EarlierMessage]

    @property
    def content(self) -> str | Content:
        """Returns the message as a runtime takes it."""
        if not self.files:
            return self.message
        return _content("user", self.message, self.files)

    @property
    def inputs(self) -> dict[str, Any]:
        """Returns all inputs as a runtime takes them, with a `Part` for each file."""
        inputs = dict(self.json_inputs)
        for key, given in self.file_inputs.items():
            if isinstance(given, list):
                inputs[key] = [_part(file) for file in given]
            else:
                inputs[key] = _part(given)
        return inputs

    @property
    def earlier_contents(self) -> History:
        contents: list[Content | StoredReply] = []
        for said in self.history:
            role = "user" if said.role == "user" else "model"
            content = _content(role, said.text, said.files)
            contents.append(
                StoredReply(content, said.run_id) if said.run_id else content
            )
        return contents

    @property
    def inputs_fingerprint(self) -> str:
        """Tells these inputs from any others. It is empty if there are none."""
        if not (self.json_inputs or self.file_inputs):
            return ""
        fields = {"json_inputs", "file_inputs"}
        return digest_of(self.model_dump(mode="json", include=fields))

    def fingerprint(self, conversation: str | None) -> str:
        """Tells whether two requests with one idempotency key are the same request."""
        # The server finds the runs of a history, and may know more of them the second time.
        found = {"history": {"__all__": {"run_id"}}}
        return digest_of([conversation, self.model_dump(mode="json", exclude=found)])


def checked(
    request: RunRequest, workflow: HostedWorkflow, limits: Limits
) -> CheckedRequest:
    """Raises InvalidRequest for any fault but a missing input: see `check_required`."""
    check_user(request.user)
    check_name(request.conversation, "conversation")
    check_name(request.idempotency_key, "Idempotency-Key")
    check_text(request.message, "message")
    if sum(1 for _ in _all_files(request)) > limits.files:
        raise TooLarge(f"a request may have {limits.files} files at most", "files")
    files = [_checked_file(file, "files") for file in request.files]
    json_inputs: dict[str, Any] = {}
    file_inputs: dict[str, FileData | list[FileData]] = {}
    for key, value in request.inputs.items():
        declared = _declared(key, workflow)
        if declared.type in ("file", "files") and value is not None:
            file_inputs[key] = _file_input(key, value, declared, request.files)
            continue
        _check_value(value, f"inputs.{key}")
        rule = workflow.prepared.package.declared[key]
        if fault := rule.fault_in({key: value}, key):
            raise InvalidRequest(fault, f"inputs.{key}")
        json_inputs[key] = value
    return CheckedRequest(
        message=request.message,
        files=files,
        json_inputs=json_inputs,
        file_inputs=file_inputs,
        history=[_checked_earlier(said) for said in request.history],
    )


def check_required(request: RunRequest, workflow: HostedWorkflow) -> None:
    """Only a conversation's first message needs this, as inputs stay set in later turns."""
    for key, declared in workflow.view.inputs.items():
        if declared.required and key not in request.inputs:
            about = f" ({declared.description})" if declared.description else ""
            raise InvalidRequest(
                f"the input `{key}` is missing{about}", f"inputs.{key}"
            )


def check_name(name: str | None, field: str) -> None:
    if name is not None and not is_name(name):
        raise InvalidRequest(f"`{field}` must be {NAME_RULE}", field)


def check_user(user: str | None) -> None:
    check_name(user, "user")
    if user and user.startswith(NO_USER):
        raise InvalidRequest(f"`user` may not begin with {NO_USER!r}", "user")


def check_text(text: str, field: str) -> None:
    if _SURROGATE.search(text):
        message = f"`{field}` is not valid Unicode: it has half of a surrogate pair"
        raise InvalidRequest(message, field)


def digest_of(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _declared(key: str, workflow: HostedWorkflow) -> InputView:
    inputs = workflow.view.inputs
    if key in inputs:
        return inputs[key]
    known = ", ".join(f"`{name}`" for name in inputs) or "none"
    message = f"there is no input {key[:80]!r}: `{workflow.view.name}` takes {known}"
    raise InvalidRequest(message, "inputs")


def _check_value(value: Any, field: str, depth: int = 0) -> None:
    if depth > _DEEPEST_VALUE:
        message = f"`{field}` is nested more than {_DEEPEST_VALUE} levels deep"
        raise InvalidRequest(message, field)
    # A made-up object of a file could have a link, which a model's provider would fetch.
    if isinstance(value, FileData) or is_file(value):
        raise InvalidRequest(f"`{field}` does not take a file", field)
    if isinstance(value, str):
        check_text(value, field)
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidRequest(f"`{field}` has a number that is not finite", field)
    elif isinstance(value, dict):
        for item in (*value, *value.values()):
            _check_value(item, field, depth + 1)
    elif isinstance(value, list):
        for item in value:
            _check_value(item, field, depth + 1)
    elif not isinstance(value, int | float | None):
        raise InvalidRequest(f"`{field}` must be a JSON value", field)


def _file_input(
    key: str, value: Any, declared: InputView, attached: Sequence[FileData]
) -> FileData | list[FileData]:
    field = f"inputs.{key}"
    by_name = {file.name: file for file in attached}

    def as_file(item: Any) -> FileData:
        file = by_name.get(item) if isinstance(item, str) else item
        if not isinstance(file, FileData):
            raise InvalidRequest(
                f"the input `{key}` takes a file's data, or the name of one of `files`",
                field,
            )
        return _checked_file(file, field)

    if declared.type == "file":
        return as_file(value)
    items = value if isinstance(value, list) else [value]
    return [as_file(item) for item in items]


def _all_files(request: RunRequest) -> Iterator[object]:
    yield from request.files
    for said in request.history:
        yield from said.files
    names = {file.name for file in request.files}
    for value in request.inputs.values():
        seen: set[str] = set()
        for item in value if isinstance(value, list) else [value]:
            # A name that is repeated would multiply its file's bytes.
            if isinstance(item, str) and item in names:
                if item in seen:
                    yield item
                seen.add(item)
            elif isinstance(item, FileData):
                yield item


def _checked_file(file: FileData, field: str) -> FileData:
    if len(file.name) > MAX_NAME_LENGTH or _SURROGATE.search(file.name):
        message = (
            f"a file's name must be valid text of {MAX_NAME_LENGTH} characters at most"
        )
        raise InvalidRequest(message, field)
    name = base_name(file.name, file.mime_type)
    mime_type = type_of(name, file.mime_type)
    if not _MIME_TYPE.fullmatch(mime_type):
        message = (
            f"the type of the file {name!r} must be a MIME type, such as image/png"
        )
        raise InvalidRequest(message, field)
    try:
        check_size(name, len(file.data))
    except Unusable as fault:
        raise TooLarge(str(fault), field) from None
    return FileData(name, file.data, mime_type)


def _checked_earlier(said: EarlierMessage) -> EarlierMessage:
    check_text(said.text, "messages")
    files = [_checked_file(file, "messages") for file in said.files]
    return replace(said, files=files)


def _part(file: FileData) -> Part:
    blob = Blob(data=file.data, mime_type=file.mime_type, display_name=file.name)
    return Part(inline_data=blob)


def _content(role: str, text: str, files: Sequence[FileData]) -> Content:
    parts = [Part(text=text)] if text or not files else []
    return Content(role=role, parts=[*parts, *map(_part, files)])
