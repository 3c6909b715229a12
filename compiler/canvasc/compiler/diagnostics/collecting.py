"""Collects a file's diagnostics, and stops the reading of a file that is over a limit.

Junk can hold millions of faults, and explaining each would take minutes.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from ..limits import MAX_ERRORS, MAX_UNKNOWN_FIELDS
from .codes import Code
from .diagnostic import Diagnostic, Report, Spot


class _Stopped(Exception):
    pass


class _BoundedReport(Report):
    def __init__(self) -> None:
        self._errors = self._warnings = self.warnings_left_out = 0
        self._seen: set[tuple[Code, str, Spot]] = set()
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
            self.append(too_many_errors(diagnostic.spot))
        else:
            self._errors += 1

    def _note_unknown_field(self, diagnostic: Diagnostic) -> None:
        self._unknown_fields.add(diagnostic.message)
        if len(self._unknown_fields) > MAX_UNKNOWN_FIELDS:
            message = f"the file has more than {MAX_UNKNOWN_FIELDS:,} different unknown fields"
            hint = "remove them, or see that this is the right file"
            self.append(Diagnostic(Code.LIMIT_EXCEEDED, message, diagnostic.spot, hint))


@contextmanager
def collecting() -> Iterator[Report]:
    """The block is left as soon as the report is given a LIMIT_EXCEEDED."""
    report = _BoundedReport()
    with suppress(_Stopped):
        yield report
    if count := report.warnings_left_out:
        message = f"{count:,} more warnings are not shown"
        hint = "mend the others first"
        remark = Diagnostic(Code.LIMIT_EXCEEDED, message, Spot(None), hint)
        list.append(report, remark._replace(severity="warning"))


def too_many_errors(spot: Spot) -> Diagnostic:
    message = (
        f"the file has more than {MAX_ERRORS:,} errors, so the rest is not checked"
    )
    hint = "mend those that are shown, or see that this is the right file"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, spot, hint)
