"""The one record for a mistake of the user's.

It points at JSON paths. Lines and columns are looked up afterwards (see `located`), so
a canvas without faults never pays for them.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .codes import Code

JsonPath = tuple[str | int, ...]


class Spot(NamedTuple):
    # None stands for the file's text as a whole.
    path: JsonPath | None
    # A range of characters in the string at `path`, or in the file's text.
    span: tuple[int, int] | None = None
    # Points at the field's name and not its value.
    on_name: bool = False


class Label(NamedTuple):
    spot: Spot
    text: str


class Diagnostic(NamedTuple):
    code: Code
    message: str
    spot: Spot
    hint: str
    # Shown beside the caret.
    label: str = ""
    others: tuple[Label, ...] = ()
    severity: Literal["error", "warning"] = "error"
    # By default, the node that `spot` is in.
    node_id: str | None = None
    # Further places that have this same fault, such as the other readers of a key.
    repeats: tuple[Spot, ...] = ()


Report = list[Diagnostic]


def code_span(text: str) -> str:
    """The user's text, as a message quotes it."""
    return f"`{text}`" if len(text) <= 80 else f"`{text[:77]}...`"


def node_title(id_: str, label: str) -> str:
    """A node as a message names it: by its id, and by the label that an editor shows."""
    if label == id_:
        return code_span(id_)
    return f'{code_span(id_)} ("{one_line(label)}")'


def one_line(label: str) -> str:
    text = " ".join(label[:200].split())
    return text if len(text) <= 80 else f"{text[:77]}..."


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    names = list(names)
    spans = [code_span(name) for name in names[:16]]
    if len(names) > 16:
        spans[15:] = [f"{len(names) - 15} more"]
    *first, last = spans or ["none"]
    return f"{', '.join(first)} {conjunction} {last}" if first else last
