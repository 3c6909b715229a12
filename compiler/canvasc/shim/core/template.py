"""Fills in the templates that ADK's own templating would get wrong.

ADK cannot escape a brace or reach into an object, and shows lists as Python does.
"""

from collections.abc import Mapping
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.utils.instructions_utils import inject_session_state

from .errors import Unusable, blamed_on
from .placeholders import Placeholder, parse
from .state import State, as_text


class Template:
    """Text with `{key}`, `{key?}` and `{key.field}` in it. Values are not rescanned."""

    def __init__(self, text: str) -> None:
        self.text = self.canvasc_identity = text
        self._parts = parse(text)

    async def __call__(self, context: ReadonlyContext) -> str:
        with blamed_on(context.agent_name):
            return "".join([await _filled(part, context) for part in self._parts])

    def filled_from(self, state: Mapping[str, Any]) -> str:
        """Fills in a template that names no artifact."""
        return "".join(_text_of(part, state) for part in self._parts)

    def __repr__(self) -> str:
        return f"Template({self.text!r})"


async def _filled(part: str | Placeholder, context: ReadonlyContext) -> str:
    if isinstance(part, Placeholder) and part.is_artifact:
        mark = "?" if part.optional else ""
        return await inject_session_state(f"{{artifact.{part.key}{mark}}}", context)
    return _text_of(part, context.state)


def _text_of(part: str | Placeholder, state: Mapping[str, Any]) -> str:
    if isinstance(part, str):
        return part
    value: object = State(state)
    for name in (part.key, *part.fields):
        if not isinstance(value, State | dict) or name not in value:
            if part.optional:
                return ""
            raise Unusable(
                f"`{part.name}` is not set. "
                f"Write {{{part.name}?}} if it may be left empty."
            )
        value = value[name]
    return as_text(value)
