"""Reads a file that is plain text."""

import json
import re

from ..core.errors import Unusable

_BINARY_CHARACTER = re.compile(r"[\x00-\x06\x0e-\x19]")
_AS_BROWSERS_READ = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}


def decoded(data: bytes, declared: str | None = None) -> str | None:
    """Returns the text, or None if the file is no text at all.

    It reads Unicode, or else the encoding that a web page declares. A guess at any other
    could garble the text.
    """
    try:
        # This tells UTF-8, UTF-16 and UTF-32 apart, and is not particular to JSON.
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if _BINARY_CHARACTER.search(data[:4096].decode("latin-1")):
            return None
        if not declared or declared.startswith("utf"):
            line = data.count(b"\n", 0, error.start) + 1
            raise Unusable(
                f"line {line} is not in the encoding {error.encoding.upper()}: "
                "save the file as UTF-8"
            ) from None
        text = data.decode(_AS_BROWSERS_READ.get(declared, declared))
    if found := _BINARY_CHARACTER.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise Unusable(
            f"its format is not plain text: line {line} has the control character "
            f"U+{ord(found[0]):04X}"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")
