"""Counts the tokens of each reply of a model.

Counting from events would miss a node that is another's tool, because that runs in a
session of its own. So a plugin counts them, since ADK hands plugins on to such sessions.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from google.adk.agents import Context
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin

from ...bsp.journal import Step
from ...bsp.replay import PAUSED


@dataclass
class Tokens:
    count: int = 0


_counters: ContextVar[tuple[Tokens, ...]] = ContextVar("token counters", default=())


@contextmanager
def counting(tokens: Tokens) -> Iterator[Tokens]:
    """Adds to `tokens` what is spent inside, as well as to the counters around it."""
    token = _counters.set((*_counters.get(), tokens))
    try:
        yield tokens
    finally:
        _counters.reset(token)


class TokenCounter(BasePlugin):
    """This has to be the first plugin, as one that changes a reply hides it from the rest."""

    def __init__(self) -> None:
        super().__init__("canvasc_tokens")

    async def after_model_callback(
        self, *, callback_context: Context, llm_response: LlmResponse
    ) -> None:
        if llm_response.usage_metadata and not llm_response.partial:
            for tokens in _counters.get():
                tokens.count += llm_response.usage_metadata.total_token_count or 0


def tokens_spent_in(steps: Iterable[Step], owners: set[str]) -> int:
    """Adds up the tokens of a stored run.

    `owners` names the maps and subflows, whose tokens the steps inside them have too.
    """
    total, paused = 0, {}
    for step in steps:
        node = step.node.removeprefix(PAUSED)
        if step.node != node:
            paused[node, step.after] = step.outcome.tokens
        elif node not in owners:
            # A node that has gone on from a pause counts what came before it too.
            paused.pop((node, step.after), None)
            total += step.outcome.tokens
    return total + sum(paused.values())
