"""Notes the way that a run takes between its steps: its joins, inner runs and rounds.

A fork makes these notes too, for the steps that it reuses.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from ...bsp import notes
from ...bsp.journal import Step
from ...bsp.nodes import Lane
from ..adk_compat import copy_with
from ..package.protocol import Shim
from .inner_agents import difference_json
from .visits import current_visit, snapshot

# These are the fields of a loop or an exit that hold a condition.
_TESTS = ("until", "repeat_while", "when")


class WayNotes:
    def __init__(
        self,
        shim: Shim,
        add: Callable[[str, int, dict[str, Any]], None],
        stored: Iterable[Step] = (),
    ) -> None:
        """`add` stores a note, given its name, its `after` and its details."""
        self._shim, self._add = shim, add
        # A resumed run comes by the same places again, and must not note them twice.
        self._noted = {_identity(s.node, s.after, s.outcome.details) for s in stored}

    def note_body(
        self, lane: Lane, key: int, identity: Any, state: Mapping[str, Any]
    ) -> None:
        """Notes that the lane's node starts an inner run, and what that is given."""
        details = {"owner": lane.node.name, "at": lane.after}
        if isinstance(identity, tuple):
            details["index"], details["item"] = snapshot(identity)
        else:
            details["inputs"] = list(identity)
        # The visit of an attempt is the latest of those that share the step.
        if (visit := current_visit.get()) and visit.facts.get("order", 1) > 1:
            details["attempt"] = visit.facts["order"]
        if _identity(notes.BODY, key, details) not in self._noted:
            details["kept"] = [name for name in state if name in lane.state]
            details["writes"] = difference_json(state, lane.state).get("writes", {})
            self._add(notes.BODY, key, details)

    def decide(
        self, lane: Lane, rule: Any, choose: Callable[[Any], Any], done: Any
    ) -> Any:
        """Returns what `choose` makes of a loop's or an exit's rule, and notes why.

        `done` is the number of rounds that the loop has done.
        """
        held: dict[str, bool] = {}
        tests = {
            name: partial(_noting, held, name, test)
            for name in _TESTS
            if (test := getattr(rule, name, None))
        }
        details: dict[str, Any] = {"done": done or 0, "held": held}
        try:
            details["route"] = choose(copy_with(rule, **tests) if tests else rule)
            if details["route"] == "failed":
                details["error"] = lane.scope.ledger["failure"]
            return details["route"]
        except Exception as error:
            details["error"] = self._shim.message_for(rule.name, error)
            raise
        finally:
            self.note_joins(lane)
            name = notes.DECIDED + lane.node.name
            if _identity(name, lane.after, details) not in self._noted:
                self._add(name, lane.after, details)

    def note_joins(self, lane: Lane) -> None:
        """Notes the joins that the lane has come through since its last step."""
        waiting = [lane]
        while waiting:
            lane = waiting.pop()
            identity = _identity(notes.JOINED, lane.after, {}) if not lane.log else None
            if not identity or identity in self._noted:
                continue
            if len(lane.parents) > 1:
                self._noted.add(identity)
                heads = [parent.after for parent in lane.parents]
                self._add(notes.JOINED, lane.after, {"heads": heads})
            waiting += lane.parents


def _identity(name: str, after: int, details: Mapping[str, Any]) -> tuple[Any, ...]:
    return name, after, *map(details.get, ("attempt", "done", "route"))


def _noting(
    held: dict[str, bool], name: str, test: Callable[[Any], Any], state: Any
) -> bool:
    held[name] = bool(test(state))
    return held[name]
