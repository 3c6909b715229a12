"""The syntax of templates. The compiler checks templates with this same parser."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

PREFIXES = ("user:", "app:", "temp:")

# An MCP server's settings name an environment variable in this way.
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

# `${NAME}` and `${{NAME}}` belong to shells and CI files, not to us.
_BRACED = re.compile(
    r"\$\{+|(?P<escape>\\)?(?P<braced>\{\{(?P<double>[^{}]*)\}\}|\{(?P<single>[^{}]*)\})"
)


@dataclass(frozen=True)
class Placeholder:
    """A reference in a template, such as `{key.field}`, `{key?}` or `{artifact.name}`."""

    key: str
    fields: tuple[str, ...]
    optional: bool
    is_artifact: bool = False

    @property
    def name(self) -> str:
        return ".".join((self.key, *self.fields))


@dataclass(frozen=True)
class Braced:
    """Text in braces, which may or may not be a placeholder."""

    start: int
    end: int
    inside: str
    escaped: bool


def find_braced(text: str) -> Iterator[Braced]:
    for match in _BRACED.finditer(text):
        if match["braced"]:
            inside = match["double"] or match["single"] or ""
            yield Braced(*match.span("braced"), inside, bool(match["escape"]))


def as_placeholder(inside: str) -> Placeholder | None:
    """Reads the text between braces, and returns None if it is not a placeholder."""
    name = inside.removesuffix("?")
    optional = name != inside
    if artifact := re.fullmatch(r"artifact\.(.+)", name):
        return Placeholder(artifact[1], (), optional, is_artifact=True)
    key, *fields = name.split(".")
    bare = key.partition(":")[2] if key.startswith(PREFIXES) else key
    if all(part.isidentifier() for part in (bare, *fields)):
        return Placeholder(key, tuple(fields), optional)
    return None


def parse(text: str) -> list[str | Placeholder]:
    """Splits a template into its literal text and its placeholders."""
    parts: list[str | Placeholder] = []
    done = 0
    for braced in find_braced(text):
        if not (placeholder := as_placeholder(braced.inside)):
            continue
        if braced.escaped:
            parts.append(text[done : braced.start - 1])
            done = braced.start
        else:
            parts += [text[done : braced.start], placeholder]
            done = braced.end
    return [*parts, text[done:]]
