"""A `${NAME}` in the settings of a node or an MCP server is read from the environment."""

import os
from collections.abc import Iterable

from .placeholders import VARIABLE
from .redaction import redacted, spellings_of, without_secrets


def variables_in(texts: Iterable[str]) -> list[str]:
    """Lists the environment variables that the texts name as `${NAME}`."""
    return list(
        dict.fromkeys(name for text in texts for name in VARIABLE.findall(text))
    )


def expanded(text: str) -> str:
    """Replaces each `${NAME}` with the value of that environment variable."""
    return VARIABLE.sub(lambda match: os.environ[match[1]], text)


def without_values(text: str, names: Iterable[str]) -> str:
    """Redacts an error's message, which may quote an address or a header."""
    values = ((name, os.environ.get(name, "")) for name in names)
    return redacted(without_secrets(text, spellings_of(values)))
