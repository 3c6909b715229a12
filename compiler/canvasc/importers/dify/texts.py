"""Writes Dify's texts, with their `{{#id.name#}}` references, as templates and expressions.

Dify writes a value in one way for an answer, and in another everywhere else. A text becomes a
plain template where the types of its values show that this gives the same, and else Jinja.
"""

from collections.abc import Container, Sequence
from typing import Literal, NamedTuple

from ...compiler.diagnostics import Location
from ...compiler.syntax.templates import Interpolation, literal, parse_template
from ..canvas.spelling import jinja_literal, keeping_last_line_break
from ..result import Json
from .values import Value

Template = str | Json
# A prompt fails on a missing value, and the others show its name. An answer is in Markdown.
Style = Literal["prompt", "text", "answer"]


class Jinja(NamedTuple):
    """This is a piece of a text that is Jinja already."""

    source: str


Piece = str | Value | Jinja

# A canvas takes an empty text for a field that was forgotten.
EMPTY = {"jinja": "{# This is empty. #}"}

# This is how a value of each type is written, where `VALUE` is the read of it.
_AS_TEXT = {
    "object": "VALUE | json if VALUE is not none",
    "array[string]": "VALUE | json if VALUE",
    "array": "VALUE or ''",
    "array[any]": (
        "(VALUE if VALUE | reject('string') | list else VALUE | json) if VALUE"
    ),
}
_AS_MARKDOWN = {
    "object": "VALUE | json(indent=2) if VALUE is not none",
    "array": "'- ' ~ VALUE | join('\\n- ') if VALUE",
    "file": "VALUE.name if VALUE",
    "array[file]": "(VALUE or []) | map(attribute='name') | join('\\n')",
}
_MACRO = (
    "{{% macro {name}(value) -%}}\n"
    "  {{% if value is mapping %}}{{{{ {object} }}}}\n"
    "  {{%- elif value is iterable and value is not string %}}{{{{ {array} }}}}\n"
    "  {{%- elif value is not none %}}{{{{ value }}}}{{% endif %}}\n"
    "{{%- endmacro -%}}"
)
_ANY_AS_TEXT = _MACRO.format(
    name="as_text",
    object="value | json",
    array=_AS_TEXT["array[any]"].replace("VALUE", "value"),
)
_ANY_AS_MARKDOWN = _MACRO.format(
    name="as_markdown",
    object="value | json(indent=2)",
    array=_AS_MARKDOWN["array"].replace("VALUE", "value"),
)


def template_of(
    pieces: Sequence[Piece], style: Style, keys: Container[str]
) -> Template:
    """`keys` are those of the canvas, as some braces are a placeholder only around a key."""
    pieces = _simplified(pieces, style)
    plain = _plain_template(pieces, style, keys)
    return {"jinja": jinja_of(pieces, style)} if plain is None else plain


def jinja_of(pieces: Sequence[Piece], style: Style) -> str:
    pieces = _simplified(pieces, style)
    source = "".join(_in_jinja(piece, style) for piece in pieces)
    if any(isinstance(piece, Value) and piece.type == "any" for piece in pieces):
        macro = _ANY_AS_MARKDOWN if style == "answer" else _ANY_AS_TEXT
        source = after_heading(macro, source)
    return keeping_last_line_break(source)


def after_heading(heading: str, source: str) -> str:
    """Puts Jinja that writes nothing, and whose last tag has a minus sign, before a text."""
    if not source[:1].isspace():
        return f"{heading}\n{source}"
    # The minus sign would strip the text's own first spaces.
    return heading[:-3] + heading[-2:] + source


def expression_of(pieces: Sequence[Piece]) -> str | None:
    """Returns an expression for a text in the style `text`, or None if it needs Jinja."""
    terms = []
    for piece in _simplified(pieces, "text"):
        term = repr(piece) if isinstance(piece, str) else None
        if isinstance(piece, Value):
            term = _in_expression(piece)
        if term is None:
            return None
        terms.append(term)
    return " + ".join(terms) or "''"


def _simplified(pieces: Sequence[Piece], style: Style) -> list[Piece]:
    """Writes out the values that are known now, and joins neighbouring texts."""
    simple: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, Value):
            is_file = piece.type in ("file", "array[file]")
            if piece.secret:
                piece = f"${{{piece.secret}}}"
            elif piece.presence == "never" and style != "prompt":
                piece = ".".join(piece.selector)
            elif is_file and style != "answer":
                piece = ""
        if isinstance(piece, str) and simple and isinstance(simple[-1], str):
            simple[-1] += piece
        elif piece != "":
            simple.append(piece)
    return simple


def _plain_template(
    pieces: list[Piece], style: Style, keys: Container[str]
) -> str | None:
    """Returns None unless the compiler reads the template back as exactly these pieces."""
    text, wanted = "", []
    for piece in pieces:
        if isinstance(piece, str) and "{%" not in piece:
            text += literal(piece)
        elif isinstance(piece, Value) and _is_written_plainly(piece, style):
            wanted.append(piece.plain)
            text += f"{{{piece.plain}}}"
        else:
            return None
    parts = parse_template(text, Location(None), keys, []).parts
    found = [part.text for part in parts if isinstance(part, Interpolation)]
    return text if found == [f"{{{read}}}" for read in wanted] else None


def _is_written_plainly(value: Value, style: Style) -> bool:
    types = (
        ("string", "number") if style == "answer" else ("string", "number", "object")
    )
    is_path = all(step.isidentifier() for step in value.plain.split("."))
    is_stored = bool(value.key) and is_path
    return value.type in types and is_stored and not value.may_be_missing


def _in_jinja(piece: Piece, style: Style) -> str:
    if isinstance(piece, str):
        return jinja_literal(piece)
    if isinstance(piece, Jinja):
        return piece.source
    if style == "prompt" or not piece.may_be_missing:
        read = piece.jinja_required if piece.may_be_missing else piece.plain
        return f"{{{{ {_written(piece, read, style)} }}}}"
    written, name = _written(piece, piece.plain, style), ".".join(piece.selector)
    if written == piece.plain and piece.jinja_exists == f"{written} is defined":
        return f"{{{{ {written} | default({name!r}) }}}}"
    return f"{{% if {piece.jinja_exists} %}}{{{{ {written} }}}}{{% else %}}{name}{{% endif %}}"


def _written(value: Value, read: str, style: Style) -> str:
    """Returns the Jinja expression that writes a value which is there."""
    if value.type == "any":
        return f"as_markdown({read})" if style == "answer" else f"as_text({read})"
    forms = _AS_MARKDOWN if style == "answer" else _AS_TEXT
    if form := forms.get(value.type) or forms.get(value.type.partition("[")[0]):
        if not value.nullable:
            form = form.removesuffix(" if VALUE is not none")
        return form.replace("VALUE", read)
    if not value.nullable:
        return read
    return (
        f"{read} or ''" if value.type == "string" else f"{read} if {read} is not none"
    )


def _in_expression(value: Value) -> str | None:
    read = value.plain
    if value.type == "string":
        term = f"first({read}, '')" if value.nullable else read
    elif value.type in ("number", "boolean"):
        term = f"str(first({read}, ''))" if value.nullable else f"str({read})"
    else:
        return None
    if value.may_be_missing:
        return f"({term} if {value.exists} else {'.'.join(value.selector)!r})"
    return term
