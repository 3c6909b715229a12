"""Works out where a fork stands in the mock replies, which are numbered for each node.

The steps that run anew take the numbers that they had, so a fork with no edit is given
the original's replies. Reused steps may hold later numbers, as a map's other elements do.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from ...bsp.journal import Step
from ...bsp.replay import is_finished_node
from ..mock.models import CALL_NUMBER
from ..mock.script import Script, has_results


def mock_position(
    rows: Sequence[Step], reused: Collection[int], script: Script
) -> tuple[dict[str, int], dict[str, list[int]]]:
    """Returns how many replies each node has given, and the later numbers that are taken."""
    kept: dict[str, set[int]] = defaultdict(set)
    free: dict[str, set[int]] = defaultdict(set)
    counts: Counter[str] = Counter()
    for step in filter(is_finished_node, rows):
        for key, number in _numbers_in(step, script, counts):
            (kept if step.number in reused else free)[key].add(number)
    calls, taken = {}, {}
    for key in {**kept, **free}:
        unused = free[key] - kept[key]
        calls[key] = min(unused) - 1 if unused else max(kept[key])
        if later := sorted(number for number in kept[key] if number > calls[key]):
            taken[key] = later
    return calls, taken


def _numbers_in(
    step: Step, script: Script, counts: Counter[str]
) -> Iterator[tuple[str, int]]:
    """Yields the replies that a step has used. `counts` numbers those that are in no event."""
    if step.label and has_results(script, step.label):
        counts[step.label] += 1
        yield step.label, counts[step.label]
        return
    for event in step.outcome.messages:
        parts = event.get("content", {}).get("parts", ())
        tools = {p["function_call"]["name"] for p in parts if "function_call" in p}
        numbers = event.get("custom_metadata", {}).get(CALL_NUMBER, {})
        for key, number in numbers.items():
            # A placeholder that calls a node or hands off takes no reply's number.
            if key in script or key != step.label or tools <= {"exit_loop"}:
                yield key, number
    for _, field, name, _ in step.outcome.calls:
        if field == "replies" and name != step.label:
            counts[name] += 1
            yield name, counts[name]
