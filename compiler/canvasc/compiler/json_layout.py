"""JSON as a person would lay it out: what fits on a line stays on one."""

import json
from typing import Any

_WIDTH = 100


def dumps(value: Any) -> str:
    return _laid_out(value, "", 0) + "\n"


def _laid_out(value: Any, indent: str, used: int) -> str:
    line = json.dumps(value, ensure_ascii=False)
    if len(indent) + used + len(line) < _WIDTH or not (
        value and isinstance(value, dict | list)
    ):
        return line
    inner = indent + "  "
    if isinstance(value, list):
        lines = [inner + _laid_out(item, inner, 0) for item in value]
    else:
        names = [f"{json.dumps(name, ensure_ascii=False)}: " for name in value]
        pairs = zip(names, value.values(), strict=True)
        lines = [
            inner + name + _laid_out(item, inner, len(name)) for name, item in pairs
        ]
    return line[0] + "\n" + ",\n".join(lines) + f"\n{indent}{line[-1]}"
