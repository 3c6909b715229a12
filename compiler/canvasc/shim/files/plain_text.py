"""Reads a file that is plain text."""

import json
import re

from ..core.errors import Unusable

_BINARY_CHARACTER = re.compile(r"[\x00-\x06\x0e-\x19]")


def decoded(data: bytes, declared: str | None = None) -> str | None:
    """Returns the text, or None if the file is no text at all.

    It reads Unicode, or a declared encoding. A guess at any other could garble the text.
    """
    # This tells UTF-8, UTF-16 and UTF-32 apart, and is not particular to JSON.
    unicode = json.detect_encoding(data)
    try:
        text = data.decode(declared if declared and unicode == "utf-8" else unicode)
    except UnicodeDecodeError as error:
        if _BINARY_CHARACTER.search(data[:4096].decode("latin-1")):
            return None
        line = data.count(b"\n", 0, error.start) + 1
        raise Unusable(
            f"line {line} is not in the encoding {error.encoding.upper()}: "
            "save the file as UTF-8"
        ) from None
    if _BINARY_CHARACTER.search(text):
        return None
    return text.replace("\r\n", "\n").replace("\r", "\n")
