"""Holds one command's reply cache and its limit on cost, which all of its runs share."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ..bsp import Store, Usage
from ..bsp.ledger import savings_so_far
from ..errors import CannotRun, CostLimitReached
from .usage_reports import usage_of_run

if TYPE_CHECKING:
    from ..run.calls.budget import Budget
    from ..run.calls.reply_cache import ReplyCache
    from ..run.overrides import Overrides


HOW_TO_SPEND_MORE = (
    "what has finished is kept: the same command goes on with it, and may spend "
    "another `--max-cost`"
)


class Uncached(NamedTuple):
    """This is a run as it would be without the cache, beside what it has really spent."""

    usage: Usage
    spent: Usage
    # This is its critical path, in which each cached reply takes as long as its original
    # call, and no call waits in a queue. Only the scheduler measures it. Elsewhere it is 0.
    seconds: float


class Spending:
    """Any number of workflows may be prepared with one, and run on one event loop.

    `max_cost` is in US dollars, and counts only what they spend from now on.
    """

    def __init__(
        self, *, uses_cache: bool = False, max_cost: float | None = None
    ) -> None:
        if max_cost is not None and not (math.isfinite(max_cost) and max_cost >= 0):
            raise CannotRun(
                f"the limit on cost is {max_cost}",
                "give a number of dollars, 0 or more",
            )
        self.uses_cache, self.max_cost = uses_cache, max_cost

    @property
    def spent(self) -> Usage:
        return self._budget.spent

    @property
    def hits(self) -> int:
        """So many replies have come from the cache."""
        return self._cache.hits if self._cache else 0

    @property
    def has_stopped(self) -> bool:
        """Says whether the limit has refused a call. No more runs should then begin."""
        return self._budget.has_stopped

    def stop_error(self) -> CostLimitReached:
        return CostLimitReached(self._budget.stop_message, HOW_TO_SPEND_MORE)

    def check_runtime(self, runtime: str) -> None:
        if runtime != "temporal":
            return
        why = "cannot be used on Temporal, whose workers call the models"
        if self.uses_cache:
            hint = "go without the cache, or use `--runtime bsp`"
            raise CannotRun(f"the reply cache {why} and have no store", hint)
        if self.max_cost is not None:
            hint = "go without the limit, or use `--runtime bsp`"
            raise CannotRun(f"a limit on cost {why} and share no count", hint)

    def added_to(self, overrides: "Overrides") -> "Overrides":
        return replace(overrides, budget=self._budget, cache=self._cache)

    @cached_property
    def _budget(self) -> "Budget":
        from ..run.calls.budget import Budget

        return Budget(self.max_cost)

    @cached_property
    def _cache(self) -> "ReplyCache | None":
        from ..run.calls.reply_cache import ReplyCache

        return ReplyCache() if self.uses_cache else None


def spending_for(uses_cache: bool, max_cost: float | None) -> Spending | None:
    """Returns None for a command that asks for neither, whose calls then cost it no time."""
    if not uses_cache and max_cost is None:
        return None
    return Spending(uses_cache=uses_cache, max_cost=max_cost)


def uncached_run(store: Store, run_id: str) -> Uncached:
    """Reads any stored run, whether or not it has used the cache."""
    with store.read(store.find(run_id)) as journal:
        summary = journal.summary()
        spent = usage_of_run(journal, summary)
        seconds = summary.uncached_seconds if summary else 0.0
        return Uncached(spent + savings_so_far(journal), spent, seconds)
