"""The one record for a mistake of the user's.

It points at JSON paths. Lines and columns are looked up afterwards (see `located`), so
a canvas without faults never pays for them.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from ..limits import MAX_ERRORS, MAX_UNKNOWN_FIELDS
from .codes import Code

JsonPath = tuple[str | int, ...]


class Location(NamedTuple):
    # None stands for the file's text as a whole.
    path: JsonPath | None
    # A range of characters in the string at `path`, or in the file's text.
    span: tuple[int, int] | None = None
    # Points at the field's name and not its value.
    on_name: bool = False


class Label(NamedTuple):
    location: Location
    text: str


class Diagnostic(NamedTuple):
    code: Code
    message: str
    location: Location
    hint: str
    # Shown beside the caret.
    label: str = ""
    related: tuple[Label, ...] = ()
    severity: Literal["error", "warning"] = "error"
    # By default, the node that `location` is in.
    node_id: str | None = None
    # Further places that have this same fault, such as the other readers of a key.
    repeats: tuple[Location, ...] = ()


Report = list[Diagnostic]


class _Stopped(Exception):
    pass


class _BoundedReport(Report):
    def __init__(self) -> None:
        self._errors = self._warnings = self.warnings_left_out = 0
        self._seen: set[tuple[Code, str, Location]] = set()
        self._unknown_fields: set[str] = set()

    def append(self, diagnostic: Diagnostic) -> None:
        if diagnostic.code is Code.LIMIT_EXCEEDED:
            super().append(diagnostic)
            raise _Stopped
        if diagnostic.code is Code.UNKNOWN_FIELD:
            self._note_unknown_field(diagnostic)
        if diagnostic.severity == "warning" and self._warnings == MAX_ERRORS:
            self.warnings_left_out += 1
        elif (identity := diagnostic[:3]) not in self._seen:
            self._count(diagnostic)
            self._seen.add(identity)
            super().append(diagnostic)

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            self.append(diagnostic)

    def _count(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity == "warning":
            self._warnings += 1
        elif self._errors == MAX_ERRORS:
            self.append(too_many_errors(diagnostic.location))
        else:
            self._errors += 1

    def _note_unknown_field(self, diagnostic: Diagnostic) -> None:
        self._unknown_fields.add(diagnostic.message)
        if len(self._unknown_fields) > MAX_UNKNOWN_FIELDS:
            message = f"the file has more than {MAX_UNKNOWN_FIELDS:,} different unknown fields"
            hint = "remove them, or see that this is the right file"
            self.append(
                Diagnostic(Code.LIMIT_EXCEEDED, message, diagnostic.location, hint)
            )


@contextmanager
def collect_diagnostics() -> Iterator[Report]:
    """The block is left as soon as the report is given a LIMIT_EXCEEDED."""
    report = _BoundedReport()
    with suppress(_Stopped):
        yield report
    if count := report.warnings_left_out:
        message = f"{count:,} more warnings are not shown"
        hint = "mend the others first"
        remark = Diagnostic(Code.LIMIT_EXCEEDED, message, Location(None), hint)
        list.append(report, remark._replace(severity="warning"))


def too_many_errors(location: Location) -> Diagnostic:
    message = (
        f"the file has more than {MAX_ERRORS:,} errors, so the rest is not checked"
    )
    hint = "mend those that are shown, or see that this is the right file"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, location, hint)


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
