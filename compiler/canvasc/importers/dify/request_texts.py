"""Writes the texts and the URL of a request, in which a canvas gives `${NAME}` a meaning."""

import re
from collections.abc import Sequence

from ...shim.core.errors import Unusable
from ...shim.core.placeholders import VARIABLE
from ...shim.http.urls import fill_url
from ..secrets.patterns import variable_name
from .converter import Converter
from .fields import as_text
from .texts import Jinja, Piece, Template, jinja_of
from .values import Value

_DOLLAR = Jinja("{{ '$' }}")
_ONE_VALUE = re.compile(r"\{\{ (.*) \}\}")
_SOME_URL = "https://example.com/"
# This stands for a value while a URL's outline is looked at.
_SLOT = "\0"
# The outline so far ends where a value could not be told from the host, or from a base URL.
_ENDS_AT_HOST = re.compile(rf"(?i)(https?://[^/?#]*[^/?#.:@-]|{_SLOT})")


def request_text(converter: Converter, pieces: Sequence[Piece]) -> Template:
    """Returns a template that always gives text, as every field of Dify's request is."""
    return _text_template(converter, _escaped(converter, pieces))


def has_secret(converter: Converter, pieces: Sequence[Piece]) -> bool:
    return bool(secrets_among(converter, pieces))


def secrets_among(converter: Converter, pieces: Sequence[Piece]) -> list[str]:
    """Lists the environment variables that stand for secrets in a text."""
    names = []
    for piece in pieces:
        if isinstance(piece, Value) and piece.secret:
            names.append(piece.secret)
        elif isinstance(piece, str):
            names += filter(converter.steps.vault.has_variable, VARIABLE.findall(piece))
    return names


def missing_setting(converter: Converter, name: str, description: str) -> str:
    """Returns `${NAME}` for something that the export lacks, and asks the user to set it."""
    variable = converter.steps.vault.claim(name)
    about = f"For `{converter.node.title}`: {description}."
    converter.builder.variable_descriptions[variable] = about
    converter.note("secret", f"set `{variable}` to {description}")
    return f"${{{variable}}}"


def url_template(converter: Converter, pieces: Sequence[Piece]) -> Template:
    """Returns the `url` of an http node. It may first draw a node that puts the URL together."""
    pieces = _with_constants(converter, _escaped(converter, _stripped(pieces)))
    pieces = _with_whole_start(converter, pieces)
    if not _is_url(pieces):
        description = "the request's URL, as the export has none that is valid"
        return missing_setting(converter, "REQUEST_URL", description)
    start, _, path = _outline(pieces).split("?")[0].partition("://")
    host, _, path = (path or start).partition("/")
    if _SLOT in host or _SLOT in start[:1]:
        text = "its host comes from a variable, so only public addresses are reached, unless you add `allowPrivate`"
        converter.note("differs", text)
    if _SLOT in path:
        text = "a value in its URL's path is percent-encoded, with any `/` and `?`"
        converter.note("differs", text)
    return _text_template(converter, pieces)


def _text_template(converter: Converter, pieces: list[Piece]) -> Template:
    match pieces:
        # A placeholder that stands alone would keep its value's type.
        case [Value() as only] if only.nullable or only.type != "string":
            source = jinja_of(pieces, "text")
            if only.type != "string" and (found := _ONE_VALUE.fullmatch(source)):
                read = f"({found[1]})" if " " in found[1] else found[1]
                source = f"{{{{ {read} | string }}}}"
            return {"jinja": source}
    return converter.template_of(pieces)


def _escaped(converter: Converter, pieces: Sequence[Piece]) -> list[Piece]:
    """Keeps a `${NAME}` that Dify would send as text from reading the environment."""
    escaped: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, Value) and piece.secret:
            escaped.append(f"${{{piece.secret}}}")
        elif not isinstance(piece, str):
            escaped.append(piece)
        else:
            first, *others = piece.split("${")
            escaped.append(first)
            for text in others:
                name, brace, _ = text.partition("}")
                if brace and converter.steps.vault.has_variable(name):
                    escaped.append("${" + text)
                else:
                    escaped += [_DOLLAR, "{" + text]
    return [piece for piece in escaped if piece != ""]


def _stripped(pieces: Sequence[Piece]) -> list[Piece]:
    """Leaves out the spaces and the line breaks that pasting puts around a URL."""
    kept = [re.sub(r"[\r\n\t]", "", p) if isinstance(p, str) else p for p in pieces]
    if kept and isinstance(kept[0], str):
        kept[0] = kept[0].lstrip()
    if kept and isinstance(kept[-1], str):
        kept[-1] = kept[-1].rstrip()
    return kept


def _with_constants(converter: Converter, pieces: list[Piece]) -> list[Piece]:
    """Turns each constant before the query into a variable whose default is its value.

    The canvas then names the host itself, so it may be private, and a `/` is not encoded.
    """
    constants = {
        as_text(entry.get("name")): as_text(entry.get("value")).strip()
        for entry in converter.context.app.environment_variables
    }
    result: list[Piece] = []
    for piece in pieces:
        is_constant = isinstance(piece, Value) and piece.selector[:1] == ("env",)
        name = piece.selector[-1] if isinstance(piece, Value) and is_constant else ""
        if name in constants and "?" not in _outline(result):
            value, variable = constants[name], variable_name("app", name)
            if has_secret(converter, [value]) or re.search(r"[{}]", value):
                result += _escaped(converter, [value])
            elif result or value.startswith(("http://", "https://")):
                result.append(f"${{{variable}:-{value}}}")
            else:
                result.append(f"${{{variable}}}")
        else:
            result.append(piece)
    return result


def _outline(pieces: Sequence[Piece]) -> str:
    """Returns the URL with each variable's default, and a slot for each value."""
    texts = [
        _SLOT if isinstance(p, Value) else p if isinstance(p, str) else "$"
        for p in pieces
    ]
    return re.sub(r"\$\{\w+:-([^{}]*)\}", r"\1", "".join(texts))


def _with_whole_start(converter: Converter, pieces: list[Piece]) -> list[Piece]:
    """Makes one value of a URL's start, if a value follows the host with no `/` between."""
    end = 0
    for index, piece in enumerate(pieces):
        if isinstance(piece, Value) and _ENDS_AT_HOST.fullmatch(
            _outline(pieces[:index])
        ):
            end = index + 1
    if not end or has_secret(converter, pieces[:end]):
        return pieces
    start = [_outline([p]) if isinstance(p, str) else p for p in pieces[:end]]
    return [converter.rendered(start, "URL"), *pieces[end:]]


def _is_url(pieces: list[Piece]) -> bool:
    """Fills the URL in as a run would, with harmless values."""
    outline = _outline(pieces)
    if re.match(rf"{_SLOT}([\w.-]|://)", outline):
        return False
    outline = re.sub(rf"\A(\$\{{\w+\}}|{_SLOT})", _SOME_URL, outline)
    first, *others = re.sub(r"\$\{\w+\}", "1", outline).split(_SLOT)
    parts = [(first, True)]
    for text in others:
        parts += [("1", False), (text, True)]
    try:
        fill_url(parts, {})
    except Unusable:
        return False
    return bool(first)
