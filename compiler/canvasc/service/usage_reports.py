"""Says where a run's money and time went: its usage by node, and its critical path."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from ..bsp.journal import Journal, Step, Summary
from ..bsp.ledger import usage_so_far
from ..bsp.replay import is_finished_node
from ..bsp.usage import NO_USAGE, Usage, cost_text, total_of
from ..run.metadata import REVISION
from .reporting import counted

USAGE_COLUMNS = "CALLS", "INPUT", "OUTPUT", "COST"


def usage_text(usage: Usage) -> str:
    """Returns, for example, "2 calls, 1,250 tokens, $0.00187"."""
    cost = "cost unknown" if usage.cost is None else cost_text(usage.cost)
    # canvasc 0.1.0 did not count calls.
    if usage.cost is None and not usage.calls:
        return f"{usage.tokens:,} tokens, {cost}" if usage.tokens else cost
    return f"{counted(usage.calls, 'call')}, {usage.tokens:,} tokens, {cost}"


def savings_text(saved: Usage) -> str:
    """Returns the end of a line about usage, which is empty unless the cache was used."""
    return f"; the cache saved {usage_text(saved)}" if saved.calls else ""


def usage_cells(fields: Mapping[str, Any]) -> list[str]:
    """Returns the cells under `USAGE_COLUMNS` for a usage that is given as JSON."""
    usage = Usage.from_json(fields)
    if not usage.calls:
        return ["", "", "", "unknown" if usage.cost is None else ""]
    counts = usage.calls, usage.input_tokens, usage.output_tokens
    return [*(f"{count:,}" for count in counts), cost_text(usage.cost)]


def node_table(nodes: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """Returns a heading, and a row for each of the nodes that `nodes_json` gives."""
    rows = [["NODE", "VISITS", "SECONDS", *USAGE_COLUMNS]]
    for node in nodes:
        row = [node["node"] or "(other)", str(node["visits"]), f"{node['seconds']:.2f}"]
        rows.append(row + usage_cells(node["usage"]))
    return rows


def usage_of_run(journal: Journal, summary: Summary | None) -> Usage:
    """Returns the total of a run, which need not have ended. `summary` is its own."""
    if summary and summary.usage != NO_USAGE:
        return summary.usage
    usage = usage_so_far(journal)
    # What canvasc 0.1.0 has spent on a run is not in the ledger.
    return (
        usage if summary or REVISION in journal.start() else usage._replace(cost=None)
    )


def nodes_json(
    steps: Sequence[Step], spent: Mapping[str, Usage]
) -> list[dict[str, Any]]:
    """Adds up each node's visits. `spent` is the ledger's, and has failed nodes too."""
    visits: dict[str, list[Step]] = {}
    for step in steps:
        if step.label:
            visits.setdefault(step.label, []).append(step)
    nodes = []
    for node in {**visits, **spent}:
        own = visits.get(node, [])
        usage = spent.get(node, NO_USAGE)
        # canvasc 0.1.0 kept no ledger, and stored only these with its steps.
        if unsplit := total_of(step.outcome.usage for step in own).unsplit_tokens:
            usage += Usage(cost=None, unsplit_tokens=unsplit)
        nodes.append(
            {
                "node": node or None,
                "visits": len(own),
                "seconds": round(sum(step.seconds for step in own), 3),
                "tokens": usage.tokens,
                "usage": usage.to_json(),
            }
        )
    return nodes


def critical_path_json(steps: Sequence[Step], is_linked: bool) -> dict[str, Any]:
    """Returns the chain of steps, each waiting for the one before, that ended last.

    With `is_linked`, a step's `after` is the number of the step before it, except after a
    join. Otherwise a step has waited for the last one that ended before it began.
    """
    finished = sorted(filter(is_finished_node, steps), key=lambda s: s.finished_at)
    ends = [step.finished_at for step in finished]
    places = {step.number: place for place, step in enumerate(finished)}
    chain, place = [], len(finished) - 1
    while place >= 0:
        step = finished[place]
        if step.label:
            chain.append(step)
        if is_linked and not step.after:
            break
        if is_linked and places.get(step.after, place) < place:
            place = places[step.after]
        else:
            place = bisect_right(ends, step.finished_at - step.seconds, hi=place) - 1
    return {
        "nodes": [step.label for step in reversed(chain)],
        "seconds": round(sum(step.seconds for step in chain), 3),
    }
