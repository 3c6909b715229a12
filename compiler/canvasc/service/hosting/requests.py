"""What a caller may ask of a host. No part of a request can name a file on the server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class FileData:
    """A file that a caller gives or is given. Its name is only a label."""

    name: str
    data: bytes = field(repr=False)
    # If this is empty, the name's extension decides.
    mime_type: str = ""


@dataclass(frozen=True)
class EarlierMessage:
    """A message of a conversation that the caller keeps, and sends with each request."""

    role: Literal["user", "assistant"]
    text: str
    files: Sequence[FileData] = ()


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """A message for a workflow."""

    workflow: str
    message: str = ""
    # These are JSON values. A file input takes a `FileData`, or the name of one of
    # `files`, and an input of the type `files` takes a list of those.
    inputs: Mapping[str, Any] = field(default_factory=dict)
    # These are attached to the message.
    files: Sequence[FileData] = ()
    # A request has a stored conversation or a history of its own, and never both.
    conversation: str | None = None
    history: Sequence[EarlierMessage] = ()
    user: str | None = None
    idempotency_key: str | None = None
    # Whether the caller follows the text, so that models are asked to stream.
    stream: bool = False
