"""Merges the lanes that meet at a join, and finds the keys that were written in parallel.

The merge reads the lanes' ancestry, as git does, so it does not depend on when any of
them finished.
"""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush

from .nodes import EDITOR, Lane, Node


def merge(heads: list[Lane]) -> tuple[Lane, dict[str, set[Node]]]:
    """Returns one lane that follows all of these, and the writers of each key in conflict."""
    latest: dict[str, tuple[int, Node]] = {}
    conflicts: dict[str, set[Node]] = {}
    for lane, seen_by in _not_shared(heads):
        for key, writer in lane.writers.items():
            latest_seen_by, latest_writer = latest.setdefault(key, (seen_by, writer))
            # If any head has both writes behind it, one of them followed the other.
            if seen_by & latest_seen_by or writer is EDITOR:
                continue
            # An edit is made in each branch of a fan-out, and one of them may overwrite it.
            if latest_writer is EDITOR:
                latest[key] = seen_by, writer
            else:
                conflicts.setdefault(key, {latest_writer}).add(writer)

    first = heads[0]
    state = dict(first.state) if latest else first.state
    owners = ((_lowest_bit(seen_by), key) for key, (seen_by, _) in latest.items())
    for index, key in sorted(owners):
        if key in heads[index].state:
            state[key] = heads[index].state[key]
        else:
            state.pop(key, None)
    after = hash(tuple([head.after for head in heads]))
    for head in heads:
        head.state = {}
    return Lane(first.node, state, first.scope, heads, after), conflicts


def _lowest_bit(bits: int) -> int:
    """Returns the index of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


def _not_shared(heads: list[Lane]) -> Iterator[tuple[Lane, int]]:
    """Yields the lanes that are behind some heads but not all, the latest first.

    With each comes a bit mask of the heads that it is behind.
    """
    everyone = (1 << len(heads)) - 1
    seen_by = {head: 1 << index for index, head in enumerate(heads)}
    queue = [(-head.number, head) for head in heads]
    heapify(queue)
    unshared = len(heads)
    while unshared and queue:
        lane = heappop(queue)[1]
        if (bits := seen_by.pop(lane)) != everyone:
            unshared -= 1
            yield lane, bits
        for parent in lane.parents:
            if parent not in seen_by:
                heappush(queue, (-parent.number, parent))
            elif seen_by[parent] != everyone:
                unshared -= 1
            seen_by[parent] = seen_by.get(parent, 0) | bits
            if seen_by[parent] != everyone:
                unshared += 1
