"""An import returns a canvas with its files and notes, or raises the reason for none."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]

# Those that need action come first. With a "to do", the workflow is not ready to run.
NoteKind = Literal["to do", "secret", "not carried over", "differs"]


class Origin(NamedTuple):
    """Where in the source something comes from, so that a note can point at it."""

    place: str
    # This is the source's name for the node or agent that it belongs to.
    owner: str
    field: str = ""


class ImportNote(NamedTuple):
    """A note is something in the source that the user should know about, or act on."""

    kind: NoteKind
    # This is where it is in the source, such as `shop/agent.py:12`.
    place: str
    # It begins with the owner's name, if there is an owner.
    text: str
    # This is the source's name for the node or agent that it is about.
    owner: str = ""

    @classmethod
    def about(cls, kind: NoteKind, origin: Origin, text: str) -> "ImportNote":
        owner = " ".join(origin.owner.split())
        return cls(kind, origin.place, f"`{owner}`: {text}", owner)


@dataclass(frozen=True)
class ImportResult:
    """An imported workflow. Nothing of it has been written to disk or checked yet."""

    # The canvas is JSON data. Its `name` is safe to use in a file's name.
    canvas: Json
    # These texts belong beside the canvas, by their paths from its folder.
    files: dict[str, str]
    notes: tuple[ImportNote, ...]
    # This describes each environment variable that the import has made up, by its name.
    variables: dict[str, str] = field(default_factory=dict)


class CannotImport(Exception):
    """The source cannot be read as a workflow, so there is no canvas.

    The arguments are a message, which starts with the place, and a hint that may be empty.
    """

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
