"""Spells a source's texts and values in the canvas's expressions and Jinja templates."""

import re
from collections.abc import Mapping

_JINJA_OPENING = re.compile(r"\{[{%#]|\{\Z|\r")


def jinja_literal(text: str) -> str:
    """Returns Jinja that writes exactly this text, also if a tag follows it."""
    return _JINJA_OPENING.sub(lambda found: f"{{{{ {found[0]!r} }}}}", text)


def object_expression(fields: Mapping[str, str]) -> str:
    """Returns the expression for an object, given the expression for each of its fields."""
    pairs = (f"{name!r}: {expression}" for name, expression in fields.items())
    return f"{{{', '.join(pairs)}}}"
