"""GitHub Actions' workflow commands, which put a message beside a line of a pull request."""

from collections.abc import Iterable
from pathlib import PurePath

from ..compiler.diagnostics.located import LocatedDiagnostic
from ..compiler.diagnostics.render import printable

_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


def annotation(severity: str, message: str, **properties: object) -> str:
    texts = {
        k: v.as_posix() if isinstance(v, PurePath) else printable(str(v))
        for k, v in properties.items()
    }
    listed = ",".join(
        f"{k}={v.translate(str.maketrans(_IN_PROPERTY))}" for k, v in texts.items()
    )
    return (
        f"::{severity} {listed}".rstrip()
        + f"::{message.translate(str.maketrans(_IN_MESSAGE))}"
    )


def annotations_for(diagnostics: Iterable[LocatedDiagnostic]) -> list[str]:
    return [
        annotation(
            one.severity,
            f"{printable(one.message)}\nhelp: {printable(one.hint)}",
            file=PurePath(one.file),
            line=one.main.line,
            col=one.main.column,
            title=one.code,
        )
        for diagnostic in diagnostics
        for one in (diagnostic, *diagnostic.repeats)
    ]
