"""Renders a Jinja template from the state. Values are data, and are never rendered again."""

import json
from collections.abc import Collection, Mapping
from copy import deepcopy
from functools import cache
from typing import Any

import jinja2
from google.adk.agents.readonly_context import ReadonlyContext
from jinja2 import TemplateError, nodes

from .errors import Unusable, blamed_on
from .jinja_sandbox import (
    LiteralText,
    Rendering,
    has_only_a_value,
    prefixed_key,
    shared_sandbox,
)
from .jinja_unset import LENIENT, left_out_as_null
from .state import State
from .template import Piece, Template


class JinjaTemplate(Template):
    """The keys and fields that `optional` names are empty where they are not set.

    The keys in `optional_inputs` are null when they are left out, which counts as unset.
    """

    def __init__(
        self,
        text: str,
        optional: Collection[str] = (),
        optional_inputs: Collection[str] = (),
        then: Template | None = None,
    ) -> None:
        super().__init__("", then=then)
        self.text, self._optional = text, {*optional, *optional_inputs}
        self._optional_inputs = optional_inputs
        self.canvasc_identity = ["jinja", text, then]
        self._is_lenient = bool(LENIENT.match(text))
        tree = shared_sandbox().parse(text)
        self._names = {name.name for name in tree.find_all(nodes.Name)}
        self._names.update(
            filter(None, map(prefixed_key, tree.find_all(nodes.Getitem)))
        )
        self._is_one_value = has_only_a_value(tree)
        self._calls_methods = tree.find(nodes.Call) is not None

    @property
    def keys(self) -> set[str]:
        return super().keys | self._names

    async def value(self, context: ReadonlyContext) -> Any:
        if not self._is_one_value:
            return await self(context)
        with blamed_on(context.agent_name):
            rendering = self._rendering(context.state)
            text = "".join(self._run(rendering))
        try:
            return json.loads(
                json.dumps(rendering.only_value, default=left_out_as_null)
            )
        except (TypeError, ValueError, TemplateError):
            return text

    async def _own_pieces(self, context: ReadonlyContext) -> list[Piece]:
        texts = self._run(self._rendering(context.state))
        return [Piece(text, isinstance(text, LiteralText)) for text in texts]

    def _rendering(self, stored: Mapping[str, Any]) -> Rendering:
        state = State(stored)
        values = {name: state[name] for name in self._names if name in state}
        for name in self._optional_inputs:
            if values.get(name) is None:
                values.pop(name, None)
        # A method such as `append` must not change the state.
        if self._calls_methods:
            values = deepcopy(values)
        return Rendering(values, self._optional, self._is_lenient)

    def _run(self, rendering: Rendering) -> list[str]:
        try:
            return rendering.run(_compiled(self.text))
        except TemplateError as error:
            raise Unusable(error.message) from None
        except RecursionError:
            raise Unusable("a macro of the template calls itself without end") from None


@cache
def _compiled(text: str) -> jinja2.Template:
    """This waits for a template's first use, as it is slow and a run may never get there."""
    sandbox = shared_sandbox()
    return sandbox.template_for(sandbox.parse(text))
