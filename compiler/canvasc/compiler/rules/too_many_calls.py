"""One turn could make more than the 500 model calls that ADK allows by default.

`adk run`, `adk web` and a plain `Runner` stop at that cap. `python -m NAME` lifts it,
as every loop of a canvas is bounded. The count takes each loop at its most rounds and
each choice at its dearest branch, but all the branches of a graph. It leaves out tool
rounds, and maps, subflows, role-plays and workforces, in which ADK counts afresh.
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
from .rule import Rule, canvas, llm, node

_ADK_CAP = 500


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if not (analysis.region_tree and (root := analysis.topology.root)):
        return
    calls = _most_calls(analysis.region_tree.root, analysis.canvas.settings.max_visits)
    if calls > _ADK_CAP:
        count = f"{calls:,}" if calls < 10**9 else "over a billion"
        message = f"a turn could make {count} model calls, and ADK stops at {_ADK_CAP}"
        hint = "lower `maxIterations`, or set `ADK_MAX_LLM_CALLS` where the agent runs"
        yield Diagnostic(
            Code.TOO_MANY_CALLS, message, root.location, hint, severity="warning"
        )


def _most_calls(place: Region, max_visits: int) -> int:
    attempts = place.node.config.retry if place.node else 1
    if isinstance(place, IsolatedScope):
        return 0
    if not isinstance(place, Composite):
        return attempts * (isinstance(place, Leaf) and place.node.type == "llm")
    calls = [_most_calls(child, max_visits) for child in place.children]
    if isinstance(place, Choice):
        return max(calls, default=0)
    rounds = 1
    if isinstance(place, Cycle):
        repeats = (
            p for p in regions_in(place) if isinstance(p, Repeat) and p.cycle is place
        )
        rounds = prod(repeat.rounds or max_visits for repeat in repeats)
        rounds *= max_visits if place.needs_bound else 1
    elif place.node and isinstance(place.node.config, RepeatingConfig):
        rounds = rounds_of(place.node.config) or max_visits
    return sum(calls) * rounds * attempts


RULE = Rule(
    Code.TOO_MANY_CALLS,
    __doc__,
    example=canvas(
        node("again", "loop", "polish", maxIterations=600), llm("polish", "Polish.")
    ),
    fix=("600", "6"),
    check=check,
    severity="warning",
)
