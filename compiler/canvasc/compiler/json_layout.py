"""Formats JSON as a person would: a list or an object that fits on a line stays on one."""

import json
from typing import Any

_WIDTH = 100


def dumps(value: Any) -> str:
    return _laid_out(value, "", 0) + "\n"


def _laid_out(value: Any, indent: str, name_width: int) -> str:
    """Formats a value that follows `indent` and a field's name on its first line."""
    line = json.dumps(value, ensure_ascii=False)
    fits = len(indent) + name_width + len(line) < _WIDTH
    if fits or not value or not isinstance(value, dict | list):
        return line
    inner = indent + "  "
    if isinstance(value, list):
        lines = [inner + _laid_out(item, inner, 0) for item in value]
    else:
        lines = []
        for key, item in value.items():
            name = f"{json.dumps(key, ensure_ascii=False)}: "
            lines.append(inner + name + _laid_out(item, inner, len(name)))
    opening, closing = line[0], line[-1]
    return f"{opening}\n" + ",\n".join(lines) + f"\n{indent}{closing}"
