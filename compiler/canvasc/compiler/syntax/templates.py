"""Templates, as the compiler sees them: the shim's syntax, with places."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from ...shim.core.placeholders import Braced, Placeholder, as_placeholder, find_braced
from ..diagnostics import Code, Diagnostic, JsonPath, Location, Report, code_span
from ..limits import MAX_EXPRESSION_LENGTH
from .reads import Read


class Interpolation(NamedTuple):
    placeholder: Placeholder
    # As the shim's Template will be given it.
    text: str
    # None for an artifact.
    read: Read | None


class Template(NamedTuple):
    # Literal text keeps its escapes.
    parts: tuple[str | Interpolation, ...]

    @property
    def reads(self) -> list[Read]:
        return [p.read for p in self.parts if isinstance(p, Interpolation) and p.read]


def parse_template(
    text: str, path: JsonPath, keys: Container[str], report: Report
) -> Template:
    """`{ key }` is a placeholder only for one of `keys`: code has such braces too."""
    parts: list[str | Interpolation] = []
    done = 0
    for braced, inside, placeholder in _scanned(text):
        is_spaced = inside != braced.inside
        location = Location(path, (braced.start, braced.end))
        if placeholder and len(inside) > MAX_EXPRESSION_LENGTH:
            message = (
                f"a placeholder is longer than {MAX_EXPRESSION_LENGTH:,} characters"
            )
            report.append(
                Diagnostic(Code.LIMIT_EXCEEDED, message, location, "shorten it")
            )
        elif not placeholder:
            if not braced.escaped:
                _check_not_meant_as_read(inside, location, keys, report)
        elif is_spaced and placeholder.key not in keys:
            continue
        elif not braced.escaped:
            written = f"{{{inside}}}" if is_spaced else text[braced.start : braced.end]
            read = None if placeholder.is_artifact else _read(placeholder, location)
            parts += [
                text[done : braced.start],
                Interpolation(placeholder, written, read),
            ]
            done = braced.end
        elif is_spaced:
            # The shim leaves spaced braces alone, so it would keep the backslash.
            parts.append(text[done : braced.start - 1])
            done = braced.start
    return Template((*parts, text[done:]))


def literal(text: str) -> str:
    """The template that renders as exactly this text."""
    starts = [b.start for b in find_braced(text) if as_placeholder(b.inside)]
    pieces = zip([0, *starts], [*starts, len(text)], strict=True)
    return "\\".join(text[start:end] for start, end in pieces)


@lru_cache(maxsize=1 << 14)
def _scanned(text: str) -> tuple[tuple[Braced, str, Placeholder | None], ...]:
    insides = ((braced, braced.inside.strip()) for braced in find_braced(text))
    # Its start is enough to tell that a long text is meant as a placeholder.
    return tuple(
        (braced, inside, as_placeholder(inside[:MAX_EXPRESSION_LENGTH].rstrip(".")))
        if len(inside) > MAX_EXPRESSION_LENGTH
        else (braced, inside, as_placeholder(inside))
        for braced, inside in insides
    )


def _read(placeholder: Placeholder, location: Location) -> Read:
    key, fields, optional = placeholder.key, placeholder.fields, placeholder.optional
    return Read(key, location, fields, optional, f"{{{placeholder.name}?}}")


def _check_not_meant_as_read(
    inside: str, location: Location, keys: Container[str], report: Report
) -> None:
    key = inside.removesuffix("?")
    if key in keys and not key.isdecimal():
        message = f"a template cannot read the key {code_span(key)}"
        renamed = re.sub(r"\W+", "_", key)
        hint = f"use only letters, digits and `_` in its name: {code_span(renamed)}"
        label = "this would reach the model as it is"
        report.append(Diagnostic(Code.INVALID_KEY, message, location, hint, label))
