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
    # This run gave the reply, and a host may begin with all that it knew. Only a server
    # that has found the run by itself sets this, and never a caller.
    run_id: str | None = None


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
    conversation: str | None = None
    # A new conversation begins with these messages, and one that has turns ignores them.
    history: Sequence[EarlierMessage] = ()
    user: str | None = None
    idempotency_key: str | None = None
    # Whether the caller follows the text, so that models are asked to stream.
    stream: bool = False
