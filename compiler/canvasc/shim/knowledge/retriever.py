"""A knowledge base that a function of the user's searches."""

import asyncio
import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..core.errors import Unusable
from ..core.threads import awaitable
from .search import Hit, KnowledgeBase, Query, rounded, score_for_place

_EXPECTED = 'a list of texts, or of {"content": TEXT, "source": TEXT, "score": NUMBER}'


@dataclass(frozen=True, eq=False)
class Retriever(KnowledgeBase):
    """The function takes the query and perhaps `top_k`, and returns the best first."""

    function: Callable[..., Any]

    @property
    def canvasc_identity(self) -> object:
        return self.name, self.function

    @classmethod
    async def rankings(cls, bases: Sequence[Self], query: Query) -> list[list[Hit]]:
        return await asyncio.gather(*(base._ranking(query) for base in bases))

    async def _ranking(self, query: Query) -> list[Hit]:
        found = await awaitable(self._call)(query)
        if isinstance(found, str | bytes | Mapping) or not isinstance(found, Iterable):
            raise self._wrong_result(f"a value of the type {type(found).__name__}")
        # A generator does its work only now, which may block.
        items = await awaitable(list)(found)
        return [self._hit(item, place) for place, item in enumerate(items)]

    def _call(self, query: Query) -> Any:
        _, *others = inspect.signature(self.function).parameters.values()
        if any(other.name == "top_k" for other in others):
            return self.function(query.text, top_k=query.top_k)
        if others and _takes_count(others[0]):
            return self.function(query.text, query.top_k)
        return self.function(query.text)

    def _hit(self, item: Any, place: int) -> Hit:
        fields = item if isinstance(item, Mapping) else {"content": item}
        content, score = fields.get("content"), fields.get("score")
        if not isinstance(content, str):
            raise self._wrong_result(f"a list whose item {place} has no text")
        if score is None:
            score = rounded(score_for_place(place))
        # The scores of vector stores are often NumPy's numbers, which are no floats.
        if not (hasattr(score, "__float__") and math.isfinite(score)):
            raise self._wrong_result(f"a list whose item {place} has no valid score")
        return Hit(content, str(fields.get("source") or self.name), float(score))

    def _wrong_result(self, what: str) -> Unusable:
        return Unusable(
            f"the retriever of `{self.name}` returned {what}. It should return {_EXPECTED}"
        )


def _takes_count(second: inspect.Parameter) -> bool:
    """Says whether a function's second parameter is for the number of passages."""
    is_positional = second.kind in (
        second.POSITIONAL_ONLY,
        second.POSITIONAL_OR_KEYWORD,
    )
    is_required = second.default is second.empty
    return is_positional and (is_required or second.name in ("k", "n", "limit"))
