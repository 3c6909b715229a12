"""Turns a JSON body, which Dify fills in as text and then repairs, into an http node's `json`.

The text is repaired once, with a mark in the place of each value, so the request shows its
shape and a value cannot add a field. Only text that is JSON itself is parsed during the run.
"""

import json
import re
from typing import Any

from ...compiler.lower.names import Scope, identifier
from ..canvas.builder import RESERVED_KEYS
from ..canvas.spelling import object_expression
from .converter import Converter
from .helpers.requests import json_values, parse_json
from .request_texts import has_secret, request_text
from .texts import Piece
from .values import Output, Value

# A mark has a value's number, and says whether it stood `in` a string or `alone`.
_MARK = re.compile(r"@@(in|alone)(\d+)@@")
_STRING_OR_MARK = re.compile(
    r"""(?s)"(?:[^"\\]|\\.)*"|(?<!\w)'(?:[^'\\]|\\.)*'|@@in(\d+)@@"""
)
# People have these nodes escape a text, since Dify does not.
_MAY_ESCAPE = ("code", "template-transform")


def json_body(converter: Converter, text: str) -> Any:
    """Returns the `json` for a body, after drawing the step that it may need."""
    return _Body(converter, converter.pieces(text)).draw()


class _Body:
    def __init__(self, converter: Converter, pieces: list[Piece]) -> None:
        self._converter, self._pieces = converter, pieces
        self._key = ""
        self._names = Scope(frozenset(RESERVED_KEYS), "_value")
        # These are expressions for the texts that the step parses, by their names.
        self._texts: dict[str, str] = {}

    def draw(self) -> Any:
        marked = "".join(
            piece if isinstance(piece, str) else f"@@in{number}@@"
            for number, piece in enumerate(self._pieces)
        )
        marked = _STRING_OR_MARK.sub(
            lambda found: f'"@@alone{found[1]}@@"' if found[1] else found[0], marked
        )
        data = parse_json(marked)
        kept = _MARK.findall(json.dumps(list(_values_in(data))))
        is_own = not any(_MARK.search(p) for p in self._pieces if isinstance(p, str))
        if is_own and sorted(kept) == sorted(_MARK.findall(marked)):
            body = self._filled(data)
        else:
            # A value stands for names or for whole fields, so only the run knows the shape.
            body = self._placeholder(self._parsed(self._pieces, "body"))
        if self._texts:
            config = {
                "function": self._converter.steps.helper(json_values),
                "arguments": {"texts": object_expression(self._texts)},
                "outputKey": self._key,
            }
            title = self._converter.node.title
            self._converter.add("custom", config, f"JSON for {title}")
        return body

    def _filled(self, data: Any) -> Any:
        if isinstance(data, str):
            return self._string(data)
        if _would_be_template(data) or self._may_have_several_items(data):
            return self._placeholder(self._parsed(self._as_pieces(data), "items"))
        if isinstance(data, dict):
            return {name: self._filled(item) for name, item in data.items()}
        if isinstance(data, list):
            return [self._filled(item) for item in data]
        return data

    def _string(self, text: str) -> Any:
        if (value := self._alone(text)) and not value.secret:
            is_stored = all(step.isidentifier() for step in value.plain.split("."))
            is_data = value.type not in ("string", "any", "file", "array[file]")
            if not (is_data and is_stored and value.key) or value.may_be_missing:
                value = self._parsed([value], value.selector[-1])
            return self._placeholder(value)
        pieces = [self._unescaped(piece) for piece in self._split(text)]
        return request_text(self._converter, pieces)

    def _unescaped(self, piece: Piece) -> Piece:
        if not isinstance(piece, Value) or piece.type != "string":
            return piece
        writer = self._converter.context.app.nodes.get(piece.selector[0])
        if writer and writer.type in _MAY_ESCAPE:
            return self._parsed(['"', piece, '"'], piece.selector[-1])
        return piece

    def _may_have_several_items(self, data: Any) -> bool:
        """Text that stands alone in a list may be several items, with commas between them."""
        values = map(self._alone, data) if isinstance(data, list) else ()
        return any(v and v.type == "string" and not v.secret for v in values)

    def _alone(self, data: Any) -> Value | None:
        found = _MARK.fullmatch(data) if isinstance(data, str) else None
        piece = self._pieces[int(found[2])] if found and found[1] == "alone" else None
        return piece if isinstance(piece, Value) else None

    def _as_pieces(self, data: Any) -> list[Piece]:
        text = json.dumps(data, ensure_ascii=False)
        return self._split(re.sub(r'"(@@alone\d+@@)"', r"\1", text))

    def _split(self, text: str) -> list[Piece]:
        parts = _MARK.split(text)
        pieces: list[Piece] = [parts[0]]
        for number, after in zip(parts[2::3], parts[3::3], strict=True):
            pieces += [self._pieces[int(number)], after]
        return [piece for piece in pieces if piece != ""]

    def _parsed(self, pieces: list[Piece], title: str) -> Value:
        """Returns the value that the step will make of this JSON text."""
        converter = self._converter
        if has_secret(converter, pieces):
            text = "its body is put together in the state, where a secret is only `${...}`. Write that field in `json`"
            converter.note("to do", text)
        self._key = self._key or converter.new_key("JSON")
        name = self._names.claim(identifier(title, "value", start="value_"))
        self._texts[name] = converter.expression_of(pieces)
        return Value((), Output(self._key, "string", (name,)), "string", False)

    def _placeholder(self, value: Value) -> str:
        return f"{{{value.plain}}}"


def _values_in(data: Any) -> list[Any]:
    """Lists all that is in the data but for the names of its fields."""
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        return [value for item in data for value in _values_in(item)]
    return [data]


def _would_be_template(data: Any) -> bool:
    return (
        isinstance(data, dict)
        and list(data) in (["jinja"], ["file"])
        and (
            "jinja" in data
            or str(data["file"]).endswith((".md", ".txt", ".j2", ".jinja"))
        )
    )
