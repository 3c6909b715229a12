"""Finds the visits at which a fork starts, from the nodes and the steps that a person names."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...bsp.notes import BODY
from ...compiler.analysis import Analysis
from ...compiler.canvas.model import REPEATING, Node
from ...compiler.cfg.regions import drawn_node_of, regions_in
from ...compiler.diagnostics import code_span, node_title
from ...compiler.single_node import NoSuchNode, id_meant_by
from ...errors import CannotRun, Start, StartsEarlier
from ...shim.core.agent_tree import Role, walk
from ..package.agents import agents_used_by
from ..package.loaded import LoadedPackage
from .original import agent_name
from .reuse import only_steers, role_of_node
from .walk import Visit, Walk

# It words a node for a message, given its id and its label.
Title = Callable[[str, str], str]


class _Drawn(NamedTuple):
    node: Node
    analysis: Analysis


class Starts:
    """Answers from a survey, which is a walk that has no starts and so reuses all it can."""

    def __init__(
        self,
        survey: Walk,
        package: LoadedPackage,
        analysis: Analysis | None,
        title: Title = node_title,
    ) -> None:
        self._survey, self._package, self._title = survey, package, title
        self._run_id = survey.original.run_id
        self._drawn: dict[str, _Drawn] = {}
        for drawn in _drawn_in(analysis) if analysis else ():
            self._drawn.setdefault(drawn.node.id, drawn)
        self._labels = {id_: drawn.node.label for id_, drawn in self._drawn.items()}
        # A team's parts are not drawn, and a package has no canvas.
        labelled = (visit.node.label for visit in survey.visits)
        for id_ in filter(None, [*survey.node_ids.values(), *labelled]):
            self._labels.setdefault(id_, id_)

    def title_of(self, node_id: str | None) -> str:
        id_ = node_id or "a step"
        return self._title(id_, self._labels.get(id_, id_))

    def analysis_of(self, visit: Visit) -> Analysis | None:
        """Returns the canvas that the visit is in, which may be a subflow's."""
        analysis = next((drawn.analysis for drawn in self._drawn.values()), None)
        for owner in reversed(visit.owners):
            if analysis and (node := analysis.topology.nodes.get(owner.node_id or "")):
                analysis = analysis.source.subflows.get(node, analysis)
        return analysis

    def find(self, start: Start) -> tuple[str, list[Visit]]:
        """Returns the node's id, and the visits with which its last run begins."""
        if start.step is not None:
            visit = self._at_row(start.step)
            # An element begins with a gate, which stands for its map.
            named = (v.node_id for v in (visit, *visit.owners) if v.node_id)
            return next(named, ""), [visit]
        try:
            id_ = id_meant_by(start.node, self._labels)
        except NoSuchNode as fault:
            raise CannotRun(*fault.args) from None
        drawn = self._drawn.get(id_)
        is_inner = drawn is not None and drawn.analysis.source.is_subflow
        visits = [v for v in self._survey.visits if _is_in_subflow(v) == is_inner]
        if not drawn:
            visits = self._survey.visits
        own = [v for v in visits if v.node_id == id_ and self._is_the_node(v, drawn)]
        if own:
            return id_, [self._last_of(own)]
        if entries := self._entries_of(id_, drawn, visits):
            return id_, entries
        raise self._not_reached(id_, drawn)

    def address_of(self, visit: Visit) -> Start:
        """Returns the simplest way to name the visit."""
        by_id = Start(visit.node_id or "")
        visits = [v for v in self._survey.visits if v.node_id == visit.node_id]
        is_only = sum(v.node.label == visit.node.label for v in visits) == 1
        if is_only or not (visit.step and visit.step.label):
            return by_id
        return by_id._replace(step=visit.step.number)

    def _is_the_node(self, visit: Visit, drawn: _Drawn | None) -> bool:
        """A gate may have the id of the node whose edges it follows."""
        if visit.node.label:
            return True
        is_choice = role_of_node(visit.node, self._package.shim) in (
            Role.CONDITION,
            Role.ROUTER,
        )
        return is_choice and (not drawn or drawn.node.type == "condition")

    def _last_of(self, visits: list[Visit]) -> Visit:
        """Returns the visit that has failed or waits, or else the last in canvas order."""
        original = self._survey.original
        begun = [v for v in visits if v.step or self._has_rows(v)] or visits
        unfinished = [v for v in begun if not v.step]
        # A map begins no element after a failure, so its first unfinished one has failed.
        last = unfinished[0] if unfinished else begun[-1]
        newest = max((v.step.number for v in visits if v.step), default=0)
        names = {agent_name(visit.node.name) for visit in visits}
        is_findable = original.is_linked or not last.owner
        for step in original.steps.values():
            is_missed = step.number > newest and step.number not in self._survey.taken
            if agent_name(step.node) in names and (is_missed or not is_findable):
                raise self._not_reached(last.node_id or "", None, has_run=True)
        return last

    def _has_rows(self, visit: Visit) -> bool:
        rows = self._survey.original.rows_after(visit.stored_after)
        return not visit.owner or any(r.node.endswith(visit.node.name) for r in rows)

    def _at_row(self, number: int) -> Visit:
        original = self._survey.original
        row = next((row for row in original.rows if row.number == number), None)
        if not row:
            raise CannotRun(f"the run {self._run_id} has no such step")
        for visit in self._survey.visits:
            is_own = visit.step is not None and visit.step.number == number
            # A failure, a pause and a note are stored under a prefix and their node's name.
            is_about = row.node.endswith(f" {visit.node.name}") or row.node == BODY
            afters = [visit.stored_after, *([visit.step.number] if visit.step else [])]
            is_noted = is_about and number not in original.steps and row.after in afters
            if is_own or is_noted:
                return visit
        id_ = row.label or self._survey.node_ids.get(agent_name(row.node))
        if id_ and id_ not in self._labels:
            message = f"{code_span(id_)} is no longer on the canvas"
            raise self._blocked(message)
        raise self._not_reached(id_ or "", None, has_run=True)

    def _entries_of(
        self, id_: str, drawn: _Drawn | None, visits: Sequence[Visit]
    ) -> list[Visit]:
        """Returns the visits by which the run last entered the container."""
        members = self._members_of(id_, drawn)
        # A loop edge around the container has gates with the container's id.
        has_own_gates = not drawn or drawn.node.type in (*REPEATING, "parallel")

        def is_inside(visit: Visit) -> bool:
            if visit.node_id == id_ and self._package.shim.is_graph():
                return has_own_gates
            return visit.node_id in members

        entries = [
            visit
            for visit in visits
            if is_inside(visit) and not (visit.before and is_inside(visit.before))
            if not any(map(is_inside, visit.owners))
        ]
        if not entries:
            return []
        begun = [v for v in entries if v.step or not v.owner] or entries
        last = begun[-1]
        return [v for v in entries if (v.before, v.place[:-2]) == _way_in(last)]

    def _members_of(self, id_: str, drawn: _Drawn | None) -> set[str]:
        if drawn:
            regions = (r for r in drawn.analysis.regions if r.node is drawn.node)
            inside = (
                drawn_node_of(r) for region in regions for r in regions_in(region)
            )
            return {id_, *(node.id for node in inside if node)}
        node_of = self._package.shim.node_of
        agents = (a for a in agents_used_by(self._package.root) if node_of(a) == id_)
        return {node_of(inner) or id_ for agent in agents for inner in walk(agent)}

    def _not_reached(
        self, id_: str, drawn: _Drawn | None, has_run: bool = False
    ) -> CannotRun:
        title, original = self.title_of(id_), self._survey.original
        names = {name for name, own in self._survey.node_ids.items() if own == id_}
        has_run = has_run or any(
            step.label == id_ or agent_name(step.node) in names
            for step in original.steps.values()
        )
        if not has_run and drawn and (callers := self._callers_of(drawn)):
            who = " or ".join(map(self.title_of, callers))
            message = f"{title} is a tool, and runs as a part of the step of {who}"
            starts = [Start(caller) for caller in callers[:1]]
            return StartsEarlier(message, "start at the node that calls it", starts)
        if not has_run:
            message = f"{title} has not run in {self._run_id}"
            return CannotRun(message, "start at a node that has, or at a condition")
        if not original.is_linked:
            message = (
                f"{self._run_id} ran on Temporal, which does not keep where {title} ran"
            )
            return CannotRun(message, "start at the map, subflow or team around it")
        return self._blocked(f"the canvas now leads to {title} in another way")

    def _blocked(self, reason: str) -> StartsEarlier:
        """Returns the error for a step that lies beyond where the survey has stopped."""
        survey = self._survey
        if failed := next((v for v in survey.unfinished if v.error), None):
            return StartsEarlier(f"{reason}: {failed.error}", "start a new run", [])
        first: dict[str, Visit] = {}
        for visit in survey.unfinished:
            is_owner = any(visit in other.owners for other in survey.unfinished)
            if visit.node_id and not (is_owner or only_steers(visit.node, survey.shim)):
                first.setdefault(visit.node_id, visit)
        if not first:
            return StartsEarlier(reason, "start at an earlier step", [])
        who = ", ".join(map(self.title_of, first))
        # A node in a map has yet to run for every element.
        visits = [outermost_map(visit) or visit for visit in first.values()]
        starts = list(dict.fromkeys(map(self.address_of, visits)))
        message = f"{reason}: {who} comes first, and has no result there to reuse"
        return StartsEarlier(message, "start there", starts)

    def _callers_of(self, drawn: _Drawn) -> list[str]:
        topology = drawn.analysis.topology
        return [
            caller.id
            for caller in topology.nodes.values()
            for tool, _ in topology.agent_tools(caller)
            if tool is drawn.node or topology.holds(tool, drawn.node)
        ]


def outermost_map(visit: Visit) -> Visit | None:
    maps = [owner for owner in visit.owners if hasattr(owner.node.body.nested, "over")]
    return maps[-1] if maps else None


def _way_in(visit: Visit) -> tuple[Visit | None, tuple[str | int, ...]]:
    """Returns what the branches of one fan-out have in common."""
    return visit.before, visit.place[:-2]


def _is_in_subflow(visit: Visit) -> bool:
    nested = (owner.node.body.nested for owner in visit.owners)
    return not all(getattr(agent, "joins_conversation", True) for agent in nested)


def _drawn_in(analysis: Analysis) -> Iterator[_Drawn]:
    """Yields the canvas's own nodes, and then those of its subflows."""
    analyses = [analysis]
    for each in analyses:
        yield from (_Drawn(node, each) for node in each.topology.nodes.values())
        analyses += [s for s in each.source.subflows.values() if s not in analyses]
