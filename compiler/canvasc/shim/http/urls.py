"""Fills in a URL so that values stay data. The compiler checks URLs with this same code.

The place of each value is decided from the canvas's own text, before any value is put
in. So a value cannot move the border between the host, the path and the query.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..core.errors import Unusable
from ..core.placeholders import VARIABLE_WITH_DEFAULT
from .defaults import value_of

# This character keeps the place of a value while the URL is split. No URL may have it.
_SLOT = "\0"
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_PARTS = re.compile(
    r"(?i)(?P<scheme>https?://)(?P<user>[^/?#]*@)?(?P<host>[^/?#]*)"
    r"(?P<path>[^?#]*)(?P<rest>.*)"
)
_HOST_AND_PORT = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::\d+)?")
_PART_OF_HOST = re.compile(r"[\w.-]+")


class Target(NamedTuple):
    url: str
    is_host_from_state: bool


def fill_url(
    pieces: Iterable[tuple[str, bool]], variables: Mapping[str, str]
) -> Target:
    """`pieces` are a template's texts, each with whether it is the canvas's own."""
    outline, values = "", []
    begins_with_value = False
    for text, is_literal in pieces:
        if is_literal:
            outline += _checked(text)
        elif outline.strip():
            outline += _SLOT
            values.append(text)
        else:
            # A value at the very start is itself a URL, and is not scanned for `${NAME}`.
            outline = _checked(text.strip()).replace("${", "$%7B")
            begins_with_value = True
            if not _PARTS.fullmatch(outline):
                raise Unusable(
                    f"the value that the URL begins with is no http or https URL: "
                    f"{text[:200]!r}"
                )
    parts = _PARTS.fullmatch(_with_variables(outline, variables).strip())
    if not parts:
        first = VARIABLE_WITH_DEFAULT.match(outline.strip())
        subject = f"the value of {first[1]}" if first else "the URL"
        raise Unusable(f"{subject} does not begin with `http://` or `https://`")
    waiting = iter(values)
    user = _encoded(parts["user"] or "", waiting)
    host = _host(parts["host"], waiting)
    path = "/".join(_segment(part, waiting) for part in parts["path"].split("/"))
    url = parts["scheme"] + user + host + path + _encoded(parts["rest"], waiting)
    return Target(url, begins_with_value or _SLOT in parts["host"])


def _checked(text: str) -> str:
    if _CONTROL.search(text.strip()):
        raise Unusable("the URL has a line break or another control character")
    # A file with the URL in it ends with a line break.
    return text.strip("\r\n")


def _with_variables(outline: str, variables: Mapping[str, str]) -> str:
    """A variable may be any part of the URL. As a password or in the query it is data."""
    done, end = "", 0
    for match in VARIABLE_WITH_DEFAULT.finditer(outline):
        done += outline[end : match.start()]
        value, end = value_of(match, variables), match.end()
        is_before_path = re.fullmatch(r"\w+://[^/?#]*", done)
        if is_before_path and re.match(r"[^/?#]*@", outline[end:]):
            value = quote(value, safe=":")
        elif done.endswith("=") and "?" in done:
            value = quote(value, safe="")
        elif outline.startswith("/", end):
            # People write a base URL with or without its last slash.
            value = value.removesuffix("/")
        done += _checked(value)
    return done + outline[end:]


def _encoded(outline: str, values: Iterator[str]) -> str:
    return re.sub(_SLOT, lambda _: quote(next(values), safe=""), outline)


def _host(outline: str, values: Iterator[str]) -> str:
    if not outline:
        raise Unusable("the URL has no host")
    if re.search(rf"[^.:{_SLOT}-]{_SLOT}+\Z", outline):
        raise Unusable(
            "a value comes straight after the URL's host, which it could change"
        )
    allowed = _HOST_AND_PORT if outline == _SLOT else _PART_OF_HOST

    def next_value(_: re.Match[str]) -> str:
        value = next(values).strip()
        if not allowed.fullmatch(value):
            raise Unusable(f"{value[:200]!r} cannot be part of the URL's host")
        return value

    return re.sub(_SLOT, next_value, outline)


def _segment(outline: str, values: Iterator[str]) -> str:
    segment = _encoded(outline, values)
    # Servers read `%2E%2E` as `..` too, so no encoding makes these into data.
    if _SLOT in outline and unquote(segment) in ("", ".", ".."):
        raise Unusable(
            f"a value in the URL's path is {unquote(segment)!r}, "
            "which would lead to another path"
        )
    return segment
