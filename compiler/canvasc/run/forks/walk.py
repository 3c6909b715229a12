"""Goes through today's graph with a stored run's outcomes, and runs none of the user's work.

The real scheduler decides the order, so a node is reached exactly when all that it depends
on has been reused. A lane stops where it enters one of the fork's starts, and so nothing
that comes after a start is ever reached. What the walk has reused becomes the first rows
of the fork's journal, from which the fork is resumed like any other run.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...bsp import CompiledGraph
from ...bsp.edits import INSIDE
from ...bsp.fingerprints import Fingerprints, differ
from ...bsp.journal import Step
from ...bsp.nodes import EDITOR, NOTHING, Lane, Node, Outcome
from ...bsp.replay import EDITED, GIVEN_UP, PAUSED, TOLERATED
from ...bsp.scheduler import Scheduler
from ...bsp.usage import NO_USAGE
from ...shim.core.agent_tree import Role
from ..calls.recording import element_of
from ..details.ways import WayNotes
from ..package.protocol import Shim
from ..scheduler.bodies import Body, BodyResult, body_key
from ..scheduler.invocation import Invocation
from .edited_replies import reword_replies
from .original import Original, agent_name, has_workflow_target
from .reuse import (
    has_route,
    identity_in_tree,
    only_steers,
    reused_outcome,
    role_of_node,
    without_cost,
)

# It names the owners and their elements, the node, and the number of the visit.
Place = tuple[str | int, ...]


@dataclass(eq=False)
class Visit:
    """A lane has entered a node."""

    # This is the same in every walk of one run.
    place: Place
    node: Node
    # This is the id of the drawn node that it stands for, if there is one.
    node_id: str | None
    # This is the visit of the map, the subflow or the team that it is in.
    owner: "Visit | None"
    # This is the last visit of a drawn node before it.
    before: "Visit | None"
    # These are its lane's `after` in the original, and in the fork.
    stored_after: int
    after: int
    step: Step | None = None
    is_reused: bool = False
    # The node has been edited since its step, or what comes before it has changed.
    is_stale: bool = False
    has_moved: bool = False
    # A node that only steers has failed with this message.
    error: str | None = None

    @property
    def owners(self) -> list["Visit"]:
        """Returns the visits that it is inside of, the innermost first."""
        return [self.owner, *self.owner.owners] if self.owner else []


class Row(NamedTuple):
    """This is a row of the fork's journal. Its number is its position among them."""

    node: Node
    after: int
    outcome: Outcome
    visit: Visit | None = None


class Reached(NamedTuple):
    """The walk has reached one of its starts."""

    visit: Visit
    state: dict[str, Any]
    # These outcomes come before it, also outside the maps and the teams that it is in.
    history: list[Outcome]


@dataclass
class _Trail:
    """This is what the walk knows about one lane."""

    stored_after: int
    visit: Visit | None = None
    drawn: Visit | None = None
    # This is the number in the original of the last drawn node's step.
    last_step: int = 0
    is_past_start: bool = False
    has_new_inputs: bool = False


class _Unfinished(Exception):
    """Stops a map whose later elements depend on one that the fork has to run."""


class _ReusedWays(WayNotes):
    """Leaves out a decision after a start, which the fork notes when it runs."""

    def __init__(
        self,
        shim: Shim,
        add: Callable[[str, int, dict[str, Any]], None],
        trails: Mapping[Lane, _Trail],
    ) -> None:
        super().__init__(shim, add)
        self._trails = trails

    def decide(
        self, lane: Lane, rule: Any, choose: Callable[[Any], Any], done: Any
    ) -> Any:
        if self._trails[lane].is_past_start:
            return choose(rule)
        return super().decide(lane, rule, choose, done)


class Walk:
    """After `run`, it has the visits and the rows that it has made."""

    def __init__(
        self,
        original: Original,
        graph: CompiledGraph,
        shim: Shim,
        node_ids: Mapping[str, str],
        starts: Collection[Place] = (),
        edit: Outcome = NOTHING,
    ) -> None:
        """`node_ids` has the id of each agent's node, and `edit` is made at each start."""
        self.original, self.graph, self.shim = original, graph, shim
        self.node_ids, self.starts, self.edit = node_ids, set(starts), edit
        self.around_starts = {
            place[:end] for place in starts for end in range(2, len(place), 3)
        }
        self.visits: list[Visit] = []
        self.rows: list[Row] = []
        self.reached: list[Reached] = []
        # These come after no start, and yet have no outcome to reuse.
        self.unfinished: list[Visit] = []
        # These are the numbers of the original's steps that nodes have been given.
        self.taken: set[int] = set()
        self.edits: dict[tuple[str, int], Outcome] = {}
        # Each edit's values are here with the outcomes before it.
        self.rewordings: list[tuple[list[Outcome], Mapping[str, Any]]] = []
        self.trails: dict[Lane, _Trail] = {}
        self.ways = _ReusedWays(shim, self._add_note, self.trails)
        self._fingerprints = Fingerprints()
        labels = {node.label for node in graph.working_nodes}
        names = {agent_name(node.name) for node in graph.working_nodes}
        self.gone = [
            step.number
            for step in original.steps.values()
            if step.label and step.label not in labels
            if agent_name(step.node) not in names
        ]

    async def run(self, state: dict[str, Any], scope: Invocation) -> None:
        scope = replace(scope, ways=self.ways)
        await _GraphWalk(self, self.graph, None, (), 0, []).run(state, scope, 0)
        for history, writes in self.rewordings:
            reword_replies(history, writes)
        for (name, after), outcome in self.edits.items():
            self.rows.append(Row(Node(EDITED + name), after, outcome))

    def _add_note(self, name: str, after: int, details: dict[str, Any]) -> None:
        self.rows.append(Row(Node(name), after, Outcome(details=details)))

    def has_changed(self, node: Node, step: Step) -> bool:
        if self.shim.is_graph() and not has_workflow_target([step]):
            return differ(
                step.fingerprint, self._fingerprints.of(identity_in_tree(node))
            )
        return differ(step.fingerprint, self.graph.fingerprints[node])

    def add_edit(self, name: str, after: int, edit: Outcome) -> None:
        """Adds to the edit that is made at this point, as a fork of a fork may."""
        earlier = self.edits.get((name, after), NOTHING)
        kept = {k: v for k, v in earlier.writes.items() if k not in edit.removed}
        unset = [key for key in earlier.removed if key not in edit.writes]
        removed = list(dict.fromkeys([*unset, *edit.removed]))
        self.edits[name, after] = edit._replace(
            writes=kept | dict(edit.writes), removed=removed or ()
        )


class _GraphWalk:
    """Walks the outermost graph, or one run of a body."""

    def __init__(
        self,
        walk: Walk,
        graph: CompiledGraph,
        owner: Visit | None,
        place: Place,
        stored_key: int,
        outer_lanes: list[Lane],
    ) -> None:
        """`outer_lanes` are those of the owners, the innermost first."""
        self._walk, self._original, self._shim = walk, walk.original, walk.shim
        self._graph, self._owner, self._place = graph, owner, place
        self._stored_key, self._outer_lanes = stored_key, outer_lanes
        self._trails = walk.trails
        self._visit_counts: Counter[Node] = Counter()

    async def run(
        self, state: dict[str, Any], scope: Invocation, key: int
    ) -> Scheduler | None:
        """Returns the scheduler if every lane has come to its end."""
        scheduler = Scheduler(self._graph.nodes, None, self._enter)
        waiting = scheduler.start(self._graph.start, state, scope, key)[::-1]
        has_ended = True
        while waiting:
            lane = waiting.pop()
            if outcome := await self._reuse(lane):
                waiting += scheduler.finish(lane, outcome)[::-1]
            else:
                has_ended = False
        return scheduler if has_ended else None

    def _trail_of(self, lane: Lane) -> _Trail:
        if lane not in self._trails:
            parents = [self._trail_of(parent) for parent in lane.parents]
            trail = replace(parents[-1]) if parents else _Trail(self._stored_key)
            if len(parents) > 1:
                trail.stored_after = hash(tuple(p.stored_after for p in parents))
                trail.last_step = max(parent.last_step for parent in parents)
                trail.is_past_start = any(parent.is_past_start for parent in parents)
            self._trails[lane] = trail
        return self._trails[lane]

    def _enter(self, lane: Lane) -> None:
        walk, trail, node = self._walk, self._trail_of(lane), lane.node
        if trail.is_past_start:
            return
        self._visit_counts[node] += 1
        trail.visit = visit = Visit(
            (*self._place, node.name, self._visit_counts[node]),
            node,
            node.label or walk.node_ids.get(agent_name(node.name)),
            self._owner,
            trail.drawn,
            trail.stored_after,
            lane.after,
        )
        if visit.node_id:
            trail.drawn = visit
        walk.visits.append(visit)
        if node.run:
            self._find_step(visit, trail)
        self._repeat_edit(lane, visit)
        if visit.place in walk.starts:
            trail.is_past_start = True
            walk.reached.append(Reached(visit, dict(lane.state), self._history(lane)))
            if walk.edit.writes or walk.edit.removed:
                self._edit(lane, visit, walk.edit)

    def _find_step(self, visit: Visit, trail: _Trail) -> None:
        original, node, taken = self._original, visit.node, self._walk.taken
        step = original.step_after(node, trail.stored_after, taken)
        is_work = not only_steers(node, self._shim)
        # The steps of a body's many runs can be told apart only by their places.
        if not (step or self._owner) and is_work:
            step = original.next_step_of(node, taken)
            visit.has_moved = step is not None and self._has_moved(step, trail)
        if step:
            visit.step, visit.stored_after = step, step.after
            taken.add(step.number)
        if is_work and trail.has_new_inputs:
            visit.has_moved, trail.has_new_inputs = True, False

    def _has_moved(self, step: Step, trail: _Trail) -> bool:
        """Says whether other drawn nodes come before the step now, and not only other gates."""
        if earlier := self._original.labelled_before(step):
            return earlier.number != trail.last_step
        is_any_gone = any(trail.last_step < n < step.number for n in self._walk.gone)
        return is_any_gone or step.number < trail.last_step

    def _repeat_edit(self, lane: Lane, visit: Visit) -> None:
        """Makes the edit that the original made here, if that is itself a fork."""
        for (name, after), edit in self._original.edits.items():
            is_same_node = name == visit.node.name or edit.result == visit.node_id
            if after == visit.stored_after and is_same_node and edit.result:
                self._edit(lane, visit, edit)

    def _edit(self, lane: Lane, visit: Visit, edit: Outcome) -> None:
        """Edits the lane's state, and also each state that this one is a copy of."""
        lane.write(edit, EDITOR)
        self._walk.rewordings.append((self._history(lane), edit.writes))
        at_node = edit._replace(result=visit.node_id)
        self._walk.add_edit(lane.node.name, lane.after, at_node)
        keys = {*edit.writes, *edit.removed}
        for outer in self._sharing_keys():
            nested = outer.node.body.nested
            own = {getattr(nested, "item", ""), getattr(nested, "index", "")}
            keys = (keys & outer.state.keys()) - own
            writes = {key: value for key, value in edit.writes.items() if key in keys}
            removed = [key for key in edit.removed if key in keys]
            if keys:
                name = INSIDE + outer.node.name
                self._walk.add_edit(name, outer.after, Outcome(writes, removed))

    def _sharing_keys(self) -> list[Lane]:
        """Returns the outer lanes as far as a subflow, in which keys mean something else."""
        lanes = []
        for outer in self._outer_lanes:
            if not getattr(outer.node.body.nested, "joins_conversation", True):
                break
            lanes.append(outer)
        return lanes

    def _history(self, lane: Lane) -> list[Outcome]:
        lanes = [*reversed(self._sharing_keys()), lane]
        return [outcome for each in lanes for _, outcome in each.history()]

    async def _reuse(self, lane: Lane) -> Outcome | None:
        """Adds the row of the lane's node, or returns None if the fork has to run it."""
        walk, trail = self._walk, self._trail_of(lane)
        if trail.is_past_start:
            return None
        visit = trail.visit
        assert visit
        walk.ways.note_joins(lane)
        if lane.node.body and self._original.is_linked:
            await self._go_inside(lane, visit)
            if visit.place in walk.around_starts:
                return None
        if not (outcome := await self._outcome_of(lane, visit, trail)):
            walk.unfinished.append(visit)
            if paused := self._original.row(
                PAUSED + lane.node.name, visit.stored_after
            ):
                progress = without_cost(paused.outcome)
                walk.rows.append(Row(Node(paused.node), lane.after, progress))
            return None
        visit.is_reused = True
        walk.rows.append(Row(lane.node, lane.after, outcome, visit))
        lane.after = len(walk.rows)
        if step := visit.step:
            trail.stored_after = step.number
            trail.last_step = step.number if step.label else trail.last_step
        return outcome

    async def _outcome_of(
        self, lane: Lane, visit: Visit, trail: _Trail
    ) -> Outcome | None:
        node, step, shim = lane.node, visit.step, self._shim
        stored = reused_outcome(step, node, shim) if step else None
        if stored and not has_route(lane, stored, shim):
            stored = None
        has_changed = step is not None and self._walk.has_changed(node, step)
        if not only_steers(node, shim):
            if (
                step
                and stored
                and node.revise
                and self._original.is_from_earlier_release
            ):
                stored = node.revise(
                    lane, stored._replace(messages=step.outcome.messages)
                )
            visit.is_stale = has_changed
            return stored
        # A gate has no fingerprint, so it may have changed.
        if stored and node.identity and not has_changed:
            return stored
        assert node.run
        try:
            outcome = await node.run(lane)
        except Exception as error:  # noqa: BLE001 - the fork will fail here, and say so
            visit.error = str(error)
            return None
        if stored and role_of_node(node, shim) == Role.CONDITION:
            visit.is_stale = stored.route != outcome.route
            return stored if visit.is_stale else outcome
        if stored and isinstance(node.identity, list):
            # These callbacks give the inputs their defaults.
            both = stored.writes.keys() & outcome.writes.keys()
            inputs = [key for key in both if not key.startswith("temp:")]
            trail.has_new_inputs = any(
                stored.writes[key] != outcome.writes[key] for key in inputs
            )
        return outcome

    async def _go_inside(self, lane: Lane, visit: Visit) -> None:
        walk, original = self._walk, self._original
        stored_name = visit.step.node if visit.step else lane.node.name

        async def walk_body(
            body: Body, owner: Lane, start: Any, scope: Invocation
        ) -> BodyResult:
            stored_key = body_key(stored_name, visit.stored_after, start.identity)
            while original.row(GIVEN_UP, stored_key):
                stored_key += 1
            key = body_key(owner.node.name, owner.after, start.identity)
            place = (*visit.place, element_of(start.identity))
            lanes = [owner, *self._outer_lanes]
            inner = _GraphWalk(walk, body.graph, visit, place, stored_key, lanes)
            has_start = any(other[: len(place)] == place for other in walk.starts)
            state = body.state_at(start)
            # An element that never began is no part of the fork until it does.
            if has_start or not walk.starts or original.rows_after(stored_key):
                walk.ways.note_body(owner, key, start.identity, state)
                if scheduler := await inner.run(state, scope, key):
                    return body.result_of(scheduler.ending())
            failure = None if has_start else original.row(TOLERATED, stored_key)
            if failure:
                walk.rows.append(Row(Node(TOLERATED), key, failure.outcome))
            if not getattr(body.nested, "carry", ()):
                return BodyResult(None, NO_USAGE, ())
            raise body.error(failure.outcome.result, ()) if failure else _Unfinished

        # The owner fails on the elements that have no result, and the fork will run it.
        with suppress(Exception):
            await lane.node.body.go_through(lane, walk_body)
