"""One turn could make more than the 500 model calls that ADK allows by default.

`adk run`, `adk web` and a plain `Runner` stop at that limit. `python -m NAME` lifts it,
as every loop of a canvas is bounded. The count assumes that each loop runs its maximum
of rounds, that each condition takes its most expensive branch, and that all the
branches of a graph run. It leaves out tool rounds, and also maps, subflows, role-plays
and workforces, in which ADK restarts its count.
"""

from collections.abc import Iterator
from math import prod

from ..analysis import Analysis
from ..cfg.regions import (
    Choice,
    Composite,
    Cycle,
    IsolatedScope,
    Leaf,
    Region,
    Repeat,
    regions_in,
    rounds_of,
)
from ..diagnostics import Code, Diagnostic
from ..nodes.config import RepeatingConfig
from .rule import Rule, make_canvas, make_llm, make_node

_ADK_LIMIT = 500


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if not (analysis.region_tree and (root := analysis.topology.root)):
        return
    calls = _max_calls(analysis.region_tree.root, analysis.canvas.settings.max_visits)
    if calls > _ADK_LIMIT:
        count = f"{calls:,}" if calls < 10**9 else "over a billion"
        message = (
            f"a turn could make {count} model calls, and ADK stops at {_ADK_LIMIT}"
        )
        hint = (
            "lower `maxIterations`, or set the environment variable `ADK_MAX_LLM_CALLS`"
        )
        yield Diagnostic(
            Code.TOO_MANY_CALLS, message, root.location, hint, severity="warning"
        )


def _max_calls(region: Region, max_visits: int) -> int:
    """Returns an upper bound on the model calls that ADK counts in one run of the region."""
    attempts = region.node.config.retry if region.node else 1
    if isinstance(region, IsolatedScope):
        return 0
    if not isinstance(region, Composite):
        is_model = isinstance(region, Leaf) and region.node.type == "llm"
        return attempts if is_model else 0
    calls = [_max_calls(child, max_visits) for child in region.children]
    if isinstance(region, Choice):
        return max(calls, default=0)
    rounds = 1
    if isinstance(region, Cycle):
        repeats = (
            inner
            for inner in regions_in(region)
            if isinstance(inner, Repeat) and inner.cycle is region
        )
        rounds = prod(repeat.rounds or max_visits for repeat in repeats)
        if region.needs_bound:
            rounds *= max_visits
    elif region.node and isinstance(region.node.config, RepeatingConfig):
        rounds = rounds_of(region.node.config) or max_visits
    return sum(calls) * rounds * attempts


RULE = Rule(
    Code.TOO_MANY_CALLS,
    __doc__,
    example=make_canvas(
        make_node("again", "loop", "polish", maxIterations=600),
        make_llm("polish", "Polish."),
    ),
    fix=("600", "6"),
    check=check,
    severity="warning",
)
