"""A `Diagnostic` records one mistake in a user's file, and a `Report` collects them.

A diagnostic points at JSON paths. Lines and columns are looked up afterwards (see
`located`), so a canvas without problems never pays for them.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple, Self

from ..limits import MAX_ERRORS, MAX_UNKNOWN_FIELDS
from .codes import Code

JsonPath = tuple[str | int, ...]


class TextFile(NamedTuple):
    """This is a file of text that a canvas names, such as a template's."""

    # This is relative to the folder of the canvas that is being built.
    path: str
    text: str


class Location(NamedTuple):
    """A location is a value in a JSON file, or a range of characters in it."""

    # None stands for the file's text as a whole.
    path: JsonPath | None
    # This is a range of characters in the string at `path`, or in the file's text.
    span: tuple[int, int] | None = None
    # If this is true, the field's name is marked in place of its value.
    on_name: bool = False
    # The value at `path` names this file, and `span` is a range of the file's text.
    file: TextFile | None = None


class Label(NamedTuple):
    """A label is a short note that is shown under the text at its location."""

    location: Location
    text: str


class Hint(str):
    """This hint spells out JSON, so it has a second wording for someone who fills in forms."""

    in_forms: str

    def __new__(cls, text: str, in_forms: str = "") -> Self:
        hint = super().__new__(cls, text)
        hint.in_forms = in_forms
        return hint


class Diagnostic(NamedTuple):
    """A diagnostic says what is wrong, where it is, and what to do about it."""

    code: Code
    message: str
    location: Location
    hint: str
    # This text is shown beside the carets.
    label: str = ""
    # These mark other text that explains the problem, such as the first of two duplicates.
    related: tuple[Label, ...] = ()
    severity: Literal["error", "warning", "advice"] = "error"
    # It defaults to the id of the node that `location` is in.
    node_id: str | None = None
    # These locations have the same problem, as the other reads of a misspelt key do.
    repeats: tuple[Location, ...] = ()


Report = list[Diagnostic]


class _LimitExceeded(Exception):
    """A report raises this to end the block of `collect_diagnostics`."""


class _BoundedReport(Report):
    """This report drops duplicates, and stops the check when a limit is exceeded.

    A file of junk can hold millions of errors, and explaining each would take minutes.
    """

    def __init__(self) -> None:
        self._errors = self._warnings = self.warnings_left_out = 0
        self._seen: set[tuple[Code, str, Location]] = set()
        self._unknown_fields: set[str] = set()

    def append(self, diagnostic: Diagnostic) -> None:
        if diagnostic.code is Code.LIMIT_EXCEEDED:
            super().append(diagnostic)
            raise _LimitExceeded
        if diagnostic.code is Code.UNKNOWN_FIELD:
            self._note_unknown_field(diagnostic)
        if diagnostic.severity == "warning" and self._warnings == MAX_ERRORS:
            self.warnings_left_out += 1
            return
        identity = diagnostic.code, diagnostic.message, diagnostic.location
        if identity not in self._seen:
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
            hint = "remove them, or check that this is the right file"
            self.append(
                Diagnostic(Code.LIMIT_EXCEEDED, message, diagnostic.location, hint)
            )


@contextmanager
def collect_diagnostics() -> Iterator[Report]:
    """Yields an empty report, and leaves the block if a LIMIT_EXCEEDED is added to it."""
    report = _BoundedReport()
    with suppress(_LimitExceeded):
        yield report
    if count := report.warnings_left_out:
        message = f"{count:,} more warnings are not shown"
        hint = "fix the others first"
        notice = Diagnostic(Code.LIMIT_EXCEEDED, message, Location(None), hint)
        # The report's own `append` would raise on this code.
        list.append(report, notice._replace(severity="warning"))


def too_many_errors(location: Location) -> Diagnostic:
    message = (
        f"the file has more than {MAX_ERRORS:,} errors, so the rest is not checked"
    )
    hint = "fix those that are shown, or check that this is the right file"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, location, hint)


def code_span(text: str) -> str:
    """Returns the user's text in backticks, shortened if it is long."""
    # Backticks with nothing between them show as nothing where they are rendered.
    text = text or '""'
    return f"`{text}`" if len(text) <= 80 else f"`{text[:77]}...`"


def node_title(id_: str, label: str) -> str:
    """Returns how a message names a node: by its id, and by its label if it has one."""
    if label == id_:
        return code_span(id_)
    return f'{code_span(id_)} ("{one_line(label)}")'


def one_line(label: str) -> str:
    """Returns the label on one line of at most 80 characters."""
    text = " ".join(label[:200].split())
    return text if len(text) <= 80 else f"{text[:77]}..."


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    """Returns the names in prose, as in "`a`, `b` and `c`". A long list is cut short."""
    names = list(names)
    spans = [code_span(name) for name in names[:16]]
    if len(names) > 16:
        spans[15:] = [f"{len(names) - 15} more"]
    if not spans:
        return "none"
    if len(spans) == 1:
        return spans[0]
    return f"{', '.join(spans[:-1])} {conjunction} {spans[-1]}"
