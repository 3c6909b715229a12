"""Writes text and JSON data as Python literals.

The user's text enters generated code only through these functions, so it cannot become code.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn

WIDTH = 88

# These are control characters, and others that are invisible or reorder a line. The set is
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
    """Returns a literal on one line, with the quotes that black would choose."""
    body = _IN_ONE_LINE.sub(_escape, text)
    if '"' not in body:
        return f'"{body}"'
    return f"'{body}'" if "'" not in body else '"' + body.replace('"', '\\"') + '"'


@lru_cache(maxsize=1 << 14)
def prose(text: str, room: int, indent: int = 8) -> str:
    """Returns a literal for people to read: lines stay lines, and long ones are wrapped.

    `room` is the number of columns that are free for a literal on one line, and `indent`
    the column at which the pieces of a wrapped one will stand.
    """
    if "\n" in text.strip():
        return block(text)
    if len(literal := string(text)) <= room:
        return literal
    pieces = _wrapped(_IN_ONE_LINE.sub(_escape, text), WIDTH - indent - 2)
    quoted = ('"' + piece.replace('"', '\\"') + '"' for piece in pieces)
    return "(\n" + "".join(f"        {piece}\n" for piece in quoted) + "    )"


def block(text: str) -> str:
    """Returns a triple-quoted literal."""
    return f'"""\\\n{_block_body(text)}"""'


def block_quoting(text: str, variable: str, value: str) -> str:
    """Returns a triple-quoted f-string that has `{variable}` wherever the text has `value`."""
    pieces = (_block_body(piece) for piece in text.split(value))
    escaped = (piece.replace("{", "{{").replace("}", "}}") for piece in pieces)
    body = f"{{{variable}}}".join(escaped)
    return f'f"""\\\n{body}"""'


def _block_body(text: str) -> str:
    lines = _IN_BLOCK.sub(_escape, text).split("\n")
    return "\n".join("\\\n".join(_wrapped(line, WIDTH - 4)) for line in lines)


def docstring(text: str) -> str:
    return f'"""{_IN_BLOCK.sub(_escape, text)}"""'


def _not_json(value: Any) -> NoReturn:
    raise TypeError(f"{value!r} is not JSON data")


def data(value: Any, other: Callable[[Any], str] = _not_json) -> str:
    """Returns JSON data as a literal. `other` writes whatever else is in it."""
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


def _escape(match: re.Match[str]) -> str:
    if match[0] in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[match[0]]
    code = ord(match[0])
    if code < 0x100:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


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
