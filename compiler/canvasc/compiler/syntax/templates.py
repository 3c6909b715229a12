"""Parses a template, which is text with `{key}` placeholders.

The shim defines the syntax, so that the compiler and the generated code agree on it. This
module adds the locations that diagnostics need.
"""

import re
from collections.abc import Container
from functools import lru_cache
from typing import Any, NamedTuple

from ...shim.core.placeholders import Braced, Placeholder, as_placeholder, find_braced
from ..diagnostics import Code, Diagnostic, Location, Report, code_span
from ..limits import MAX_EXPRESSION_LENGTH
from .reads import Read

# These lead from a key to a part of its value. None is any index.
Fields = tuple[str | None, ...]


class Interpolation(NamedTuple):
    """An interpolation is one placeholder in a parsed template."""

    placeholder: Placeholder
    # The generated code spells it like this.
    text: str
    # It is None if the placeholder names an artifact.
    read: Read | None


class Use(NamedTuple):
    """A mock's value for a key should pass a test of `dataflow.mock_constraints`."""

    key: str
    fields: Fields
    test: str
    other: Any


class Template(NamedTuple):
    """A plain template is a sequence of literal texts and interpolations."""

    # Literal text keeps its escapes. A Jinja template has no parts.
    parts: tuple[str | Interpolation, ...]
    # This is the template as it is written, in the canvas or in a file.
    text: str = ""
    location: Location = Location(None)
    # The text has an index after these keys, as in `{rows[0]}`.
    indexed: tuple[str, ...] = ()
    is_jinja: bool = False
    jinja_reads: tuple[Read, ...] = ()
    # The rendered text begins with the whole value of this key.
    leading_key: str | None = None
    jinja_uses: tuple[Use, ...] = ()

    @property
    def reads(self) -> list[Read]:
        if self.is_jinja:
            return list(self.jinja_reads)
        return [p.read for p in self.parts if isinstance(p, Interpolation) and p.read]


def parse_template(
    text: str, whole: Location, keys: Container[str], report: Report
) -> Template:
    """Parses a template. `keys` are all the keys that the canvas is known to have.

    `{ key }` with spaces and `{key[0]}` are placeholders only for a known key, as code has
    such braces too.
    """
    parts: list[str | Interpolation] = []
    done, indexed = 0, set()
    for braced, inside, placeholder in _scan(text):
        if not placeholder and "[" in inside:
            placeholder = as_placeholder(inside[: MAX_EXPRESSION_LENGTH + 1], keys)
        if placeholder and placeholder.has_index:
            indexed.add(placeholder.key)
        is_spaced = inside != braced.inside
        location = whole._replace(span=(braced.start, braced.end))
        if placeholder and len(inside) > MAX_EXPRESSION_LENGTH:
            message = (
                f"a placeholder is longer than {MAX_EXPRESSION_LENGTH:,} characters"
            )
            report.append(
                Diagnostic(Code.LIMIT_EXCEEDED, message, location, "shorten it")
            )
        elif not placeholder:
            if not braced.escaped:
                _report_unreadable_key(inside, location, keys, report)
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
    template = Template((*parts, text[done:]), text, whole, tuple(sorted(indexed)))
    match parts:
        case ["", Interpolation(read=Read(key=key, fields=())), *_]:
            return template._replace(leading_key=key)
    return template


def literal(text: str) -> str:
    """Returns the template that renders as exactly this text."""
    starts = [b.start for b in find_braced(text) if as_placeholder(b.inside)]
    pieces = zip([0, *starts], [*starts, len(text)], strict=True)
    return "\\".join(text[start:end] for start, end in pieces)


@lru_cache(maxsize=1 << 14)
def _scan(text: str) -> tuple[tuple[Braced, str, Placeholder | None], ...]:
    """Returns each pair of braces with its stripped text, and its placeholder if any."""
    found = []
    for braced in find_braced(text):
        inside = start = braced.inside.strip()
        if len(inside) > MAX_EXPRESSION_LENGTH:
            # Its start is enough to tell whether a long text is a placeholder.
            start = inside[:MAX_EXPRESSION_LENGTH].rstrip(".")
        found.append((braced, inside, as_placeholder(start)))
    return tuple(found)


def _read(placeholder: Placeholder, location: Location) -> Read:
    key, optional = placeholder.key, placeholder.optional
    fields = tuple(f if isinstance(f, str) else None for f in placeholder.fields)
    return Read(key, location, fields, optional, f"{{{placeholder.name}?}}")


def _report_unreadable_key(
    inside: str, location: Location, keys: Container[str], report: Report
) -> None:
    """Reports braces around a known key whose name no placeholder can have."""
    key = inside.removesuffix("?")
    if key in keys and not key.isdecimal():
        message = f"a template cannot read the key {code_span(key)}"
        renamed = re.sub(r"\W+", "_", key)
        hint = f"use only letters, digits and `_` in its name: {code_span(renamed)}"
        label = "this would reach the model as it is"
        report.append(Diagnostic(Code.INVALID_KEY, message, location, hint, label))
