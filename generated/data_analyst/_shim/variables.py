"""`${NAME}` in an MCP server's settings, which is read from the environment."""

import os
from collections.abc import Iterable
from urllib.parse import quote

from .placeholders import VARIABLE


def variables_in(texts: Iterable[str]) -> list[str]:
    return list(
        dict.fromkeys(name for text in texts for name in VARIABLE.findall(text))
    )


def expanded(text: str) -> str:
    return VARIABLE.sub(lambda match: os.environ[match[1]], text)


def without_values(text: str, names: Iterable[str]) -> str:
    """For an error's message, which may quote an address or a header."""
    values = {os.environ.get(name, ""): name for name in names}
    for value in sorted(filter(None, values), key=len, reverse=True):
        for written in (value, quote(value), repr(value)[1:-1]):
            text = text.replace(written, f"${{{values[value]}}}")
    return text
