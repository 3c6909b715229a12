"""These are the limits on what canvasc reads, with quick checks against them.

The checks count without parsing, which would take far more time and memory.
`rules/limit_exceeded.py` states each limit for the user.
"""

import re
from collections.abc import Iterator
from itertools import islice

# These apply to any one file, and to a canvas and its subflows together.
MAX_BYTES = 20 * 1024 * 1024
MAX_VALUES = 1_000_000
MAX_DEPTH = 64
# This applies to one list or object of our own formats. The user's data may have more.
MAX_ENTRIES = 50_000
MAX_ERRORS = 1_000
MAX_UNKNOWN_FIELDS = 1_000

# A shared node counts towards these once for each use.
MAX_NODES = 10_000
MAX_EDGES = 50_000
MAX_WRITES = 30_000
MAX_PLACEHOLDERS = 200_000
MAX_EXPRESSION_TEXT = 1_000_000

# This applies to one expression, placeholder or requirement.
MAX_EXPRESSION_LENGTH = 10_000
MAX_JINJA_TOKENS = 50_000
MAX_TOOLS = 1_000
MAX_FALLBACKS = 10
MAX_SCHEMA_PARTS = 5_000
# These are for all data files together. Each may have MAX_BYTES.
MAX_DATA_BYTES = 100 * 1024 * 1024
MAX_DATA_FILES = 25_000
# This bounds what `$ref`s fill in a second time, in all the schemas of a canvas.
MAX_REPEATED_PARTS = 100_000
# This bounds the steps of working out which paths of one graph exclude each other.
MAX_PATH_CONDITION_STEPS = 2_000_000

MAX_PYTHON_TOKENS = 500_000
MAX_YAML_VALUES = 100_000
# Dify exports about 100 values for each node.
MAX_DIFY_VALUES = 300_000
# A manifest is generated, and has to hold the largest canvas.
MAX_MANIFEST_BYTES = 100 * 1024 * 1024
MAX_MANIFEST_VALUES = 3_000_000
# A canvas is one string in a request, in which each quote and line break is escaped.
MAX_REQUEST_BYTES = 2 * MAX_BYTES + 1024 * 1024
MAX_REQUEST_VALUES = 10_000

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


def offset_of_excess_value(text: str, max_values: int) -> int | None:
    """Returns the offset at which the JSON exceeds this many values, or None."""
    if sum(map(text.count, ",[{")) < max_values:
        return None
    found = re.match(f"(?:{_UP_TO_A_VALUE}){{{max_values}}}+", text, re.DOTALL)
    return found.end() if found else None


def exceeded_python_limit(source: bytes) -> str | None:
    """Returns the limit that a Python file exceeds, such as "20 MB", or None."""
    if len(source) > MAX_BYTES:
        return f"{MAX_BYTES >> 20} MB"
    if len(source) > MAX_PYTHON_TOKENS and any(
        islice(_python_tokens(source), MAX_PYTHON_TOKENS, None)
    ):
        return f"{MAX_PYTHON_TOKENS:,} tokens"
    return None


def _python_tokens(source: bytes) -> Iterator[re.Match[bytes]]:
    """Yields rough tokens. A line break is one, and all of an f-string counts as code."""
    for token in _PYTHON_TOKEN.finditer(source):
        yield token
        if token["prefix"] and b"f" in token["prefix"].lower():
            yield from _WORD_OR_SIGN.finditer(source, *token.span("string"))


# `check` shows this much advice of each kind for a file.
MAX_ADVICE = 10
