"""The scheduler decides what runs next. Nothing here runs a node, waits, or reads a clock.

Whoever drives it takes the lanes that are ready, runs each one's node, and reports the
outcome. The order of those reports changes no result. There is no barrier but a join's,
so a branch goes on at its own pace until it meets another.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from .merging import merge
from .nodes import GraphError, Lane, Node, Outcome, Question, Waiting


class Failure(NamedTuple):
    """The error at which a node has stopped."""

    node: Node
    error: BaseException

    @property
    def message(self) -> str:
        if isinstance(self.error, GraphError):
            return str(self.error)
        if self.node.blame:
            return self.node.blame(self.error)
        return (
            f"{self.node.shown_name} failed: {type(self.error).__name__}: {self.error}"
        )


class Ending(NamedTuple):
    """An ending says how a run stands once no lane can go on."""

    # This lane is the merge of all that has finished.
    lane: Lane
    # If several nodes have failed, this is the first in canvas order.
    failure: Failure | None
    # Its nodes wait for these answers, in canvas order.
    questions: list[Question]
    # The nodes that have failed or wait had done this much, in canvas order.
    progress: list[Outcome]


class Position(NamedTuple):
    """All that a scheduler knows. The lanes that are ready or running are its driver's."""

    steps: int
    lanes: int
    expected: Counter[Node]
    arrived: dict[Node, list[Lane]]
    stopped: list[Lane]
    failures: list[Failure]


class Scheduler:
    """Keeps track of the lanes and joins of one run."""

    def __init__(
        self,
        nodes: Mapping[str, Node],
        max_steps: int | None,
        on_entry: Callable[[Lane], None] | None = None,
    ) -> None:
        """`on_entry` is given each lane as it enters a node, also one that does no work."""
        self._nodes, self._max_steps, self._steps = nodes, max_steps, 0
        self._on_entry = on_entry
        # This counts, for each join, the lanes and earlier joins that can still reach it.
        self._expected: Counter[Node] = Counter()
        self._arrived: dict[Node, list[Lane]] = defaultdict(list)
        self._lanes = 1
        self._stopped: list[Lane] = []
        self._failures: list[Failure] = []

    def start(
        self, node: Node, state: dict[str, Any], scope: Any, after: int = 0
    ) -> list[Lane]:
        """Starts the run at a node, and returns the lanes that are ready."""
        self._expect(node.joins_ahead)
        return self._advance(Lane(node, state, scope, after=after))

    def position(self) -> Position:
        return Position(
            self._steps,
            self._lanes,
            self._expected,
            self._arrived,
            self._stopped,
            self._failures,
        )

    def start_at(self, position: Position) -> None:
        (
            self._steps,
            self._lanes,
            self._expected,
            arrived,
            self._stopped,
            self._failures,
        ) = position
        self._arrived.update(arrived)

    def finish(self, lane: Lane, outcome: Outcome) -> list[Lane]:
        """Takes the outcome of a lane's node, and returns the lanes that are now ready."""
        lane.apply(outcome)
        self._steps += 1
        if self._max_steps and self._steps > self._max_steps:
            self.fail(
                lane, GraphError(f"the run has not ended in {self._max_steps} steps")
            )
            return []
        return self._advance(lane)

    def fail(self, lane: Lane, error: BaseException) -> None:
        """Stops a lane. The joins ahead of it still expect it, so nothing after it runs."""
        self._failures.append(Failure(lane.node, error))
        self._stopped.append(lane)

    def ending(self) -> Ending:
        """Returns how the run has ended. No lane may be ready or running."""
        stopped = sorted(self._stopped, key=lambda lane: lane.node.rank)
        progress = [lane.progress for lane in stopped if lane.progress]
        arrived = [lane for lanes in self._arrived.values() for lane in lanes]
        merged = self._merged(self._stopped + arrived)
        first_failure = None
        questions: list[Question] = []
        for failure in sorted(self._failures, key=lambda failure: failure.node.rank):
            if isinstance(failure.error, Waiting):
                questions += failure.error.questions
            elif first_failure is None:
                first_failure = failure
        return Ending(merged, first_failure, questions, progress)

    def history_with(self, lanes: Iterable[Lane]) -> list[tuple[Node, Outcome]]:
        """Returns all that has finished so far. `lanes` are those that are ready or running."""
        arrived = (lane for waiting in self._arrived.values() for lane in waiting)
        ends = sorted([*self._stopped, *arrived, *lanes], key=lambda end: end.node.rank)
        return Lane(ends[0].node, {}, None, ends).history() if ends else []

    def _advance(self, lane: Lane) -> list[Lane]:
        """Moves a lane on from the node that it has done, as far as work to be done."""
        ready: list[Lane] = []
        leaving = [lane]
        while leaving:
            for entered in self._leave(leaving.pop()):
                if self._on_entry:
                    self._on_entry(entered)
                (ready if entered.node.run else leaving).append(entered)
        return ready

    def _leave(self, lane: Lane) -> list[Lane]:
        """Moves a lane off its node, and returns the lanes that so enter other nodes."""
        node = lane.node
        targets = node.successors
        if node.decide:
            try:
                targets = [self._nodes[node.decide(lane)]]
                if node.goes_anywhere and self._lanes > 1:
                    raise GraphError(
                        f"the dynamic edge {node.name} is in a parallel branch, so it "
                        "needs its `targets`"
                    )
            except Exception as error:  # noqa: BLE001 - it fails the run
                self.fail(lane, error)
                return []
        if len(targets) == 1:
            target = targets[0]
            if target.joins_ahead is node.joins_ahead and not target.is_join:
                lane.node = target
                return [lane]
            return self._enter(node, [lane], targets)
        if not targets:
            self._stopped.append(lane)
            return self._enter(node, [], [])
        self._lanes += len(targets) - 1
        return self._enter(node, lane.split(), targets)

    def _enter(
        self, source: Node, lanes: list[Lane], targets: list[Node]
    ) -> list[Lane]:
        entered = []
        for lane, target in zip(lanes, targets, strict=True):
            if target.is_join:
                # The join expects it until it is released below, with the source's others.
                self._expect((target,))
                self._arrived[target].append(lane)
            else:
                self._expect(target.joins_ahead)
                lane.node = target
                entered.append(lane)
        reached = [target for target in targets if target.is_join]
        return entered + self._release([*reached, *source.joins_ahead])

    def _expect(self, joins: tuple[Node, ...]) -> None:
        """Has these joins expect a lane. One that may yet run can reach later joins too."""
        waiting = list(joins)
        while waiting:
            join = waiting.pop()
            self._expected[join] += 1
            if self._expected[join] == 1:
                waiting += join.joins_ahead

    def _release(self, joins: list[Node]) -> list[Lane]:
        """Has each join expect one lane fewer, and returns a lane for each that can run."""
        joined: list[Lane] = []
        while joins:
            join = joins.pop()
            self._expected[join] -= 1
            if self._expected[join]:
                continue
            if not (lanes := self._arrived.pop(join, None)):
                joins += join.joins_ahead
                continue
            failures = len(self._failures)
            lane = self._merged(lanes)
            lane.node = join
            if len(self._failures) == failures:
                joined.append(lane)
            else:
                self._stopped.append(lane)
        return joined

    def _merged(self, lanes: list[Lane]) -> Lane:
        """Merges lanes into one. A key that two of them wrote fails the run."""
        if len(lanes) == 1:
            return lanes[0]
        self._lanes -= len(lanes) - 1
        lane, conflicts = merge(sorted(lanes, key=lambda lane: lane.node.rank))
        if conflicts:
            key = min(conflicts)
            *others, last = sorted(conflicts[key], key=lambda node: node.rank)
            names = ", ".join(node.shown_name for node in others)
            name = last.shown_name
            who = f"{names} and {name}" if others else f"two rounds of {name}"
            error = GraphError(f"{who} wrote the key `{key}` in parallel")
            self._failures.append(Failure(last, error))
        return lane
