"""The service tells its caller about diagnostics and warnings through a `Reporter`.

The service prints nothing. It raises what stops the work, and gives the rest to a
`Reporter`, which each front end implements in its own way.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from ..compiler.diagnostics.located import LocatedDiagnostic
from ..compiler.diagnostics.render import printable, render
from ..errors import CanvascError
from ..shim.core.state import as_text

# A summary counts each severity by this word, and has the worst first.
_NOUNS = {"error": "error", "warning": "warning", "advice": "suggestion"}


class Reporter:
    """Hears what the user should know, though it is not a result. This one ignores it."""

    def diagnostics(self, found: Sequence[LocatedDiagnostic], file_name: str) -> None:
        """Hears the errors and warnings of a file that has just been checked."""

    def warning(self, place: str, text: str) -> None:
        """Hears of something amiss that does not stop the work."""


SILENT = Reporter()


@dataclass(frozen=True)
class Diagnostic:
    """An error, a warning or advice about a file. It prints as the command line shows it."""

    code: str
    # "error", "warning" or "advice".
    severity: str
    message: str
    hint: str
    file: str
    # Both count from 1.
    line: int
    column: int
    node_id: str | None
    edge_id: str | None
    _text: str = field(repr=False, compare=False)

    @classmethod
    def of(cls, found: LocatedDiagnostic) -> Self:
        return cls(
            code=found.code,
            severity=found.severity,
            message=found.message,
            hint=found.hint,
            file=found.file,
            line=found.main.line,
            column=found.main.column,
            node_id=found.node_id,
            edge_id=found.edge_id,
            _text=render(found),
        )

    def __str__(self) -> str:
        return self._text


class CompileError(CanvascError):
    """A canvas, or a file of replies, has errors.

    `message` is one line, and the exception itself prints all its `diagnostics`.
    """

    def __init__(
        self, message: str, found: Sequence[LocatedDiagnostic], file_name: str
    ) -> None:
        super().__init__(message)
        self.diagnostics = [Diagnostic.of(located) for located in found]
        self._found, self._file_name = found, file_name

    @classmethod
    def in_canvas(cls, found: Sequence[LocatedDiagnostic], file_name: str) -> Self:
        first = next(located for located in found if located.severity == "error")
        message = f"{file_name} does not compile: {first.code}: {first.message}"
        return cls(message, found, file_name)

    def __str__(self) -> str:
        summary = diagnostics_summary(self._found, self._file_name)
        return "\n".join([*map(str, self.diagnostics), summary])

    def __reduce__(self) -> tuple[object, ...]:
        # A process pool pickles what a worker raises.
        return type(self), (self.message, self._found, self._file_name)


def diagnostics_summary(found: Sequence[LocatedDiagnostic], file_name: str) -> str:
    """Returns the line that follows a file's diagnostics, and counts them."""
    counts = Counter(diagnostic.severity for diagnostic in found)
    totals = " and ".join(
        counted(counts[severity], noun)
        for severity, noun in _NOUNS.items()
        if counts[severity]
    )
    worst = min(found, key=lambda diagnostic: list(_NOUNS).index(diagnostic.severity))
    return (
        f"{printable(file_name)}: {totals}. "
        f"For more, run `canvasc explain {worst.code}`."
    )


def counted(number: int, noun: str) -> str:
    """Returns text such as "1 node" or "1,200 nodes"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def preview(value: object, length: int = 100) -> str:
    """Returns the start of a value, on one line."""
    text = printable(" ".join(as_text(value)[: length * 3].split()))
    return text if len(text) <= length else text[: length - 3] + "..."
