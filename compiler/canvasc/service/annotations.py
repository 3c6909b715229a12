"""GitHub Actions' workflow commands, which put a message beside a line of a pull request."""

from collections.abc import Iterable
from pathlib import PurePath

from ..compiler.diagnostics.located import LocatedDiagnostic
from ..compiler.diagnostics.render import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(severity: str, message: str, **properties: object) -> str:
    pairs = ",".join(f"{name}={_escaped(value)}" for name, value in properties.items())
    command = f"{severity} {pairs}".rstrip()
    return f"::{command}::{message.translate(_IN_MESSAGE)}"


def _escaped(value: object) -> str:
    text = value.as_posix() if isinstance(value, PurePath) else printable(str(value))
    return text.translate(_IN_PROPERTY)


def annotations_for(diagnostics: Iterable[LocatedDiagnostic]) -> list[str]:
    return [
        annotation(
            "notice" if place.severity == "advice" else place.severity,
            f"{printable(place.message)}\nhelp: {printable(place.hint)}",
            file=PurePath(place.file),
            line=place.main.line,
            col=place.main.column,
            title=place.code,
        )
        for diagnostic in diagnostics
        for place in (diagnostic, *diagnostic.repeats)
    ]
