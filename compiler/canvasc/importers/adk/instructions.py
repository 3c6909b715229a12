"""An ADK instruction as a template that renders the same."""

import re

from ...compiler.syntax.templates import literal
from ...shim.core.placeholders import as_placeholder

# ADK's own pattern. It takes all the braces around a name, however many there are.
_BRACED = re.compile(r"(?<![\$\{\\]){+[^{}]*}+")


def as_template(instruction: str) -> str:
    pieces, done = [], 0
    for match in _BRACED.finditer(instruction):
        inside = match[0].lstrip("{").rstrip("}").strip()
        # ADK cannot reach into an object, and leaves `{a.b}` as it is.
        if (placeholder := as_placeholder(inside)) and not placeholder.fields:
            pieces += [literal(instruction[done : match.start()]), f"{{{inside}}}"]
            done = match.end()
    return "".join([*pieces, literal(instruction[done:])])


def with_optional(template: str, key: str) -> str:
    """Each `{key}` as `{key?}`. Escaped braces and `${key}` are text, and stay."""
    return re.sub(rf"(?<![$\\{{])(\{{{re.escape(key)})\}}", r"\1?}", template)
