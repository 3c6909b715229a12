"""Counts what a text holds without parsing it, which takes far more time and memory."""

import re
from collections.abc import Iterator
from itertools import islice

from .limits import MAX_BYTES, MAX_PYTHON_TOKENS

# Each value but the outermost follows a comma, or a bracket that is not closed at once.
_UP_TO_A_VALUE = r"""(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+"|[\[{]\s*+[\]}])*+[,\[{]"""
_PYTHON_TOKEN = re.compile(
    rb"""
    \#[^\r\n]*+
    | (?P<prefix>[a-zA-Z]{0,2}) (?P<string>
        \"{3} (?:[^"\\]++|\\.|"(?!""))*+ (?:\"{3})?
        | '{3} (?:[^'\\]++|\\.|'(?!''))*+ (?:'{3})?
        | " (?:[^"\\\r\n]++|\\.)*+ "?
        | ' (?:[^'\\\r\n]++|\\.)*+ '?
    )
    | [\w\x80-\xff]++
    | [^ \t\r]
    """,
    re.VERBOSE | re.DOTALL,
)
_WORD_OR_SIGN = re.compile(rb"\w++|\S")


def json_overflow(text: str, most_values: int) -> int | None:
    """The offset at which the JSON has more values than this, if it has."""
    if sum(map(text.count, ",[{")) < most_values:
        return None
    found = re.match(f"(?:{_UP_TO_A_VALUE}){{{most_values}}}+", text, re.DOTALL)
    return found.end() if found else None


def python_excess(source: bytes) -> str | None:
    """What a Python file has too much of, if anything, to follow "it is over"."""
    if len(source) > MAX_BYTES:
        return f"{MAX_BYTES >> 20} MB"
    if len(source) > MAX_PYTHON_TOKENS and any(
        islice(_python_tokens(source), MAX_PYTHON_TOKENS, None)
    ):
        return f"{MAX_PYTHON_TOKENS:,} tokens"
    return None


def _python_tokens(source: bytes) -> Iterator[re.Match[bytes]]:
    """A line break is a token too, and all of an f-string counts as code."""
    for token in _PYTHON_TOKEN.finditer(source):
        yield token
        if token["prefix"] and b"f" in token["prefix"].lower():
            yield from _WORD_OR_SIGN.finditer(source, *token.span("string"))
