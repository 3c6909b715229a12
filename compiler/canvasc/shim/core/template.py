"""Fills in the templates that ADK's own templating would get wrong.

ADK cannot escape a brace or reach into an object, and shows lists as Python does.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.utils.instructions_utils import inject_session_state

from .errors import Unusable, blamed_on
from .placeholders import Placeholder, parse
from .state import State, as_text


class Piece(NamedTuple):
    """A piece of a rendered template is either the author's own text or one value."""

    text: str
    is_literal: bool


class Template:
    """Text with `{key}`, `{key?}` and `{key.field}` in it. Values are not rescanned.

    Code has such braces too, so `{key[0]}` is a placeholder only for a key in `indexed`.
    The template `then` is rendered after this one.
    """

    def __init__(
        self, text: str, indexed: Collection[str] = (), then: "Template | None" = None
    ) -> None:
        self.text, self._then = text, then
        self.canvasc_identity: object = text
        if indexed or then:
            self.canvasc_identity = [text, list(indexed), then]
        self._parts = parse(text, indexed)

    @property
    def keys(self) -> set[str]:
        """Returns the keys that it may read, with "artifact" for any artifact."""
        keys = self._then.keys if self._then else set()
        for part in self._parts:
            if isinstance(part, Placeholder):
                keys.add("artifact" if part.is_artifact else part.key)
        return keys

    async def __call__(self, context: ReadonlyContext) -> str:
        return "".join(piece.text for piece in await self.pieces(context))

    async def pieces(self, context: ReadonlyContext) -> list[Piece]:
        """Renders it in pieces, so that the caller can encode the values and only those."""
        with blamed_on(context.agent_name):
            pieces = await self._own_pieces(context)
        return pieces + await self._then.pieces(context) if self._then else pieces

    async def value(self, context: ReadonlyContext) -> Any:
        """Returns the value itself if the template is one placeholder, or else the text."""
        match self._parts:
            case ["", Placeholder(is_artifact=False) as only, ""]:
                with blamed_on(context.agent_name):
                    return _value_of(only, context.state)
        return await self(context)

    def filled_from(self, state: Mapping[str, Any]) -> str:
        """Fills in a plain template that names no artifact."""
        return "".join(_text_of(part, state) for part in self._parts)

    async def _own_pieces(self, context: ReadonlyContext) -> list[Piece]:
        return [
            Piece(await _filled(part, context), isinstance(part, str))
            for part in self._parts
            if part != ""
        ]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text!r})"


async def _filled(part: str | Placeholder, context: ReadonlyContext) -> str:
    if isinstance(part, Placeholder) and part.is_artifact:
        mark = "?" if part.optional else ""
        return await inject_session_state(f"{{artifact.{part.key}{mark}}}", context)
    return _text_of(part, context.state)


def _text_of(part: str | Placeholder, state: Mapping[str, Any]) -> str:
    return part if isinstance(part, str) else as_text(_value_of(part, state))


def _value_of(part: Placeholder, state: Mapping[str, Any]) -> Any:
    value: Any = State(state)
    for step in (part.key, *part.fields):
        if not _has(value, step):
            if part.optional:
                return None
            if isinstance(step, int) and not isinstance(value, list | tuple):
                raise Unusable(
                    f"`{part.name}` has an index after something that is no list"
                )
            raise Unusable(
                f"`{part.name}` is not set. "
                f"Write {{{part.name}?}} if it may be left empty."
            )
        value = value[step]
    return value


def _has(value: object, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(value, list | tuple) and -len(value) <= step < len(value)
    return isinstance(value, State | dict) and step in value
