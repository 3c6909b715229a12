"""Spells a source's texts and values in the canvas's expressions and Jinja templates."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from ...compiler.reserved import KEYWORDS

_JINJA_OPENING = re.compile(r"\{[{%#]|\{\Z|\r")


def jinja_literal(text: str) -> str:
    """Returns Jinja that writes exactly this text, also if a tag follows it."""
    return _JINJA_OPENING.sub(lambda found: f"{{{{ {found[0]!r} }}}}", text)


def keeping_last_line_break(jinja: str) -> str:
    """Jinja drops the line break that a template ends with, so this adds another."""
    return jinja + "\n" if jinja.endswith("\n") else jinja


def field_reads(path: Iterable[str | int]) -> str:
    """Returns what follows a value to read a part of it, as in `.rows[0]['first name']`."""
    return "".join(
        f".{step}" if _can_follow_dot(step) else f"[{step!r}]" for step in path
    )


def _can_follow_dot(step: str | int) -> bool:
    if not isinstance(step, str) or step in KEYWORDS or step == "undefined":
        return False
    # Python's parser would normalise the Unicode of a name.
    is_name = step.isidentifier() and unicodedata.is_normalized("NFKC", step)
    return is_name and not step.startswith("_")


def object_expression(fields: Mapping[str, str]) -> str:
    """Returns the expression for an object, given the expression for each of its fields."""
    pairs = (f"{name!r}: {expression}" for name, expression in fields.items())
    return f"{{{', '.join(pairs)}}}"
