"""Lets a feature change the arguments that ADK gives LiteLLM for one call.

This module does not import LiteLLM, which a package for Gemini alone does not need.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.adk.models import BaseLlm

Arguments = dict[str, Any]


@dataclass(frozen=True)
class _EditingClient:
    inner: Any
    edit: Callable[[Arguments], None]

    async def acompletion(self, **arguments: Any) -> Any:
        self.edit(arguments)
        return await self.inner.acompletion(**arguments)


def is_litellm(model: BaseLlm) -> bool:
    return hasattr(model, "llm_client")


def with_edited_arguments(model: Any, edit: Callable[[Arguments], None]) -> BaseLlm:
    """Returns a copy of a LiteLlm whose calls have their arguments changed in place."""
    client = _EditingClient(model.llm_client, edit)
    copy: BaseLlm = model.model_copy(update={"llm_client": client})
    return copy
