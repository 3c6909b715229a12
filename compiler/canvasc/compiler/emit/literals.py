"""The only way in which the user's text and data enter generated code."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NoReturn

WIDTH = 88

# Control characters, and what is invisible or reorders a line in an editor. The set is
# written out because `str.isprintable` changes with each version of Unicode.
_HIDDEN = (
    "\x00-\x09\x0b-\x1f\x7f-\xa0\xad\u061c\u1680\u180e\u2000-\u200b\u200e\u200f"
    "\u2028-\u202f\u205f-\u206f\ufeff\ufff9-\uffff\U000e0000-\U000e007f"
)
_IN_ONE_LINE = re.compile(f"[\\\\\n{_HIDDEN}]")
# Editors strip a space at the end of a line, so that is escaped too.
_IN_BLOCK = re.compile(f'[\\\\{_HIDDEN}]|"(?=""|\\Z)|(?<="")"| (?=\n)')
_SHORT_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_ESCAPED_CHARACTER = re.compile(r"\\(?:x..|u....|U........|.)|.")


@lru_cache(maxsize=1 << 15)
def string(text: str) -> str:
    body = _IN_ONE_LINE.sub(_escape, text)
    if '"' not in body:
        return f'"{body}"'
    return f"'{body}'" if "'" not in body else '"' + body.replace('"', '\\"') + '"'


@lru_cache(maxsize=1 << 14)
def prose(text: str, room: int) -> str:
    """Text for people to read: its lines stay lines, and long ones are wrapped."""
    if "\n" in text.strip():
        lines = _IN_BLOCK.sub(_escape, text).split("\n")
        body = "\n".join("\\\n".join(_wrapped(line, WIDTH - 6)) for line in lines)
        return f'"""\\\n{body}"""'
    if len(literal := string(text)) <= room:
        return literal
    pieces = _wrapped(_IN_ONE_LINE.sub(_escape, text), WIDTH - 12)
    quoted = ('"' + piece.replace('"', '\\"') + '"' for piece in pieces)
    return "(\n" + "".join(f"        {piece}\n" for piece in quoted) + "    )"


def docstring(text: str) -> str:
    return f'"""{_IN_BLOCK.sub(_escape, text)}"""'


def _not_json(value: Any) -> NoReturn:
    raise TypeError(f"{value!r} is not JSON data")


def data(value: Any, other: Callable[[Any], str] = _not_json) -> str:
    """JSON data. `other` writes whatever else is in it."""
    if isinstance(value, str):
        return string(value)
    if isinstance(value, dict):
        pairs = (f"{string(key)}: {data(item, other)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(data(item, other) for item in value)}]"
    if value is None or isinstance(value, int | float):
        return repr(value)
    return other(value)


def bracketed(opening: str, items: Iterable[str], closing: str) -> str:
    """An argument with brackets, already broken where black would have to break it.

    Black formats twice whatever it changes, so this halves its work.
    """
    items = list(items)
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) + len("    ,") <= WIDTH:
        return line
    return (
        f"{opening}\n"
        + "".join(f"        {item},\n" for item in items)
        + f"    {closing}"
    )


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    numeric = f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    return _SHORT_ESCAPES.get(match[0], numeric if code < 0x10000 else f"\\U{code:08x}")


def _wrapped(escaped: str, width: int) -> list[str]:
    """Cuts after a space where there is one, and never inside an escape."""
    pieces, start = [], 0
    while len(escaped) - start > width:
        end = escaped.rfind(" ", start + width // 3, start + width) + 1
        if not end:
            characters = _ESCAPED_CHARACTER.finditer(escaped, start)
            end = next(c.start() for c in characters if c.end() > start + width)
        pieces.append(escaped[start:end])
        start = end
    return [*pieces, escaped[start:]]
