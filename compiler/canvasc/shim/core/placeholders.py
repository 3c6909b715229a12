"""The syntax of templates. The compiler checks templates with this same parser."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

PREFIXES = ("user:", "app:", "temp:")

# An MCP server's settings name an environment variable in this way.
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
# A model's name and a request may also have `${NAME:-default}`.
VARIABLE_WITH_DEFAULT = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^{}]*))?\}")

# `${NAME}` and `${{NAME}}` belong to shells and CI files, not to us.
_BRACED = re.compile(
    r"\$\{+|(?P<escape>\\)?(?P<braced>\{\{(?P<double>[^{}]*)\}\}|\{(?P<single>[^{}]*)\})"
)
_INDEX = re.compile(r"\[(-?[0-9]{1,9})\]")


@dataclass(frozen=True)
class Placeholder:
    """A reference in a template, such as `{key[0].field}`, `{key?}` or `{artifact.name}`."""

    key: str
    fields: tuple[str | int, ...]
    optional: bool
    is_artifact: bool = False

    @property
    def name(self) -> str:
        steps = (f"[{f}]" if isinstance(f, int) else f".{f}" for f in self.fields)
        return self.key + "".join(steps)

    @property
    def has_index(self) -> bool:
        return any(isinstance(field, int) for field in self.fields)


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


def as_placeholder(inside: str, indexed: Container[str] = ()) -> Placeholder | None:
    """Reads the text between braces, and returns None if it is not a placeholder.

    Only a key in `indexed` may be followed by an index.
    """
    name = inside.removesuffix("?")
    optional = name != inside
    if artifact := re.fullmatch(r"artifact\.(.+)", name):
        return Placeholder(artifact[1], (), optional, is_artifact=True)
    key, *steps = re.split(r"(?=[.\[])", name)
    bare = key.partition(":")[2] if key.startswith(PREFIXES) else key
    fields: list[str | int] = []
    for step in steps:
        if step.startswith(".") and step[1:].isidentifier():
            fields.append(step[1:])
        elif key in indexed and (index := _INDEX.fullmatch(step)):
            fields.append(int(index[1]))
        else:
            return None
    return Placeholder(key, tuple(fields), optional) if bare.isidentifier() else None


def parse(text: str, indexed: Container[str] = ()) -> list[str | Placeholder]:
    """Splits a template into its literal text and its placeholders."""
    parts: list[str | Placeholder] = []
    done = 0
    for braced in find_braced(text):
        if not (placeholder := as_placeholder(braced.inside, indexed)):
            continue
        if braced.escaped:
            parts.append(text[done : braced.start - 1])
            done = braced.start
        else:
            parts += [text[done : braced.start], placeholder]
            done = braced.end
    return [*parts, text[done:]]
