"""Says which names cannot be given, and words the places that stand in a rename's way."""

import keyword

from ...shim.core.placeholders import PREFIXES
from ...shim.core.state import BOOKKEEPING
from ..canvas.model import Canvas
from ..dataflow.fields import MESSAGE_KEYS
from ..diagnostics import JsonPath, code_span, one_line
from .mentions import Mention


class RenameRefused(Exception):
    """The message says why. With `can_be_alone`, the one field could still take the name."""

    def __init__(self, message: str, can_be_alone: bool = False) -> None:
        super().__init__(message)
        self.can_be_alone = can_be_alone


def check_spelling(chosen: Mention, new: str) -> None:
    name = code_span(new)
    if not new.strip():
        raise RenameRefused("It needs a name.")
    if not new.isprintable() or new != new.strip():
        raise RenameRefused("A name is one line, with no space at either end.")
    if chosen.kind == "server" and "/" in new:
        raise RenameRefused("A server's name cannot have a `/`.")
    if chosen.kind != "key":
        return
    if new in MESSAGE_KEYS or new.startswith(BOOKKEEPING):
        raise RenameRefused(f"The key {name} is reserved.")
    bare = new.partition(":")[2] if new.startswith(PREFIXES) else new
    if not bare.isidentifier():
        raise RenameRefused(
            f"{name} cannot be a key. Use letters, digits and `_`, and no digit first."
        )


def is_word(name: str) -> bool:
    """Says whether code can have the name without quotes."""
    return name.isidentifier() and not keyword.iskeyword(name)


def title_at(canvas: Canvas, path: JsonPath) -> str:
    """Names the node or the edge that the path leads into, to begin a sentence."""
    for node in canvas.nodes:
        if node.path == path[:2]:
            return f"“{one_line(node.label)}”"
    for edge in canvas.edges:
        if edge.path == path[:2]:
            return f"An edge from “{one_line(canvas.labels.get(edge.source, ''))}”"
    return "The canvas"
