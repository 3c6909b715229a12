"""The rule for the names that callers give to users and conversations.

It is a pattern, so that an OpenAPI document can state it exactly.
"""

import re

MAX_NAME_LENGTH = 256
NAME_PATTERN = (
    r"^[^\x00-\x20\x7f-\x9f](?:[^\x00-\x1f\x7f-\x9f]*[^\x00-\x20\x7f-\x9f])?$"
)
NAME_RULE = f"1 to {MAX_NAME_LENGTH} printable characters, with no space at either end"

_NAME = re.compile(NAME_PATTERN)
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_name(text: str) -> bool:
    if len(text) > MAX_NAME_LENGTH or _SURROGATE.search(text):
        return False
    return bool(_NAME.fullmatch(text))
