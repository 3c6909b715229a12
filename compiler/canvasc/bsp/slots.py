"""Holds ready lanes back, so that only so many branches of a fan-out run at once.

A branch has a slot for as long as one of its lanes runs. So one that has ended, has failed
or waits for a person has none. Nothing here has to be stored: a resumed run admits its
ready lanes afresh.
"""

from collections import Counter, defaultdict, deque

from .nodes import Branch, Lane, Node


class Slots:
    """A driver passes each ready lane through this, and runs those that it gives back."""

    def __init__(self) -> None:
        # Each fan-out has its running lanes by branch, and the lanes that wait for a slot.
        self._running: dict[int | str, Counter[int]] = defaultdict(Counter)
        self._queues: dict[int | str, deque[tuple[Lane, Branch]]] = defaultdict(deque)

    def admit(self, ready: list[Lane]) -> list[Lane]:
        """Returns the lanes that may start now, and queues the others in canvas order."""
        if not any(lane.node.branches for lane in ready):
            return ready
        in_order = sorted(ready, key=lambda lane: lane.node.rank)
        return [lane for lane in in_order if self._take_slots(lane)]

    def after(self, node: Node, ready: list[Lane]) -> list[Lane]:
        """Returns the lanes that may start when a node has stopped, and made these ready."""
        # What follows the node is admitted first, so that its branch keeps the slot.
        admitted = self.admit(ready)
        for fan_out, number, _ in node.branches:
            running = self._running[fan_out]
            running[number] -= 1
            if not running[number]:
                del running[number]
        for branch in node.branches:
            queue = self._queues[branch.fan_out]
            while queue and self._has_room(queue[0][1]):
                lane, _ = queue.popleft()
                if self._take_slots(lane):
                    admitted.append(lane)
        return admitted

    def _take_slots(self, lane: Lane) -> bool:
        """Takes a slot in each fan-out around the lane, or else queues it at a full one."""
        for branch in reversed(lane.node.branches):
            if not self._has_room(branch):
                self._queues[branch.fan_out].append((lane, branch))
                return False
        for fan_out, number, _ in lane.node.branches:
            self._running[fan_out][number] += 1
        return True

    def _has_room(self, branch: Branch) -> bool:
        running = self._running[branch.fan_out]
        return branch.number in running or len(running) < branch.limit
