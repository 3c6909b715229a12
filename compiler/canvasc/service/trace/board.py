"""Says how a run looks on a canvas: each node's status and cost, and the edges taken.

A scope is what the board shows. It is the whole run, one run of a subflow, or one element
of a map.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...bsp.usage import total_of
from ...compiler.outline import MAIN, fingerprints_in
from .building import Trace
from .decisions import arms_taken, has_exited
from .details import usage_json
from .steps import Status, TraceStep

_Json = dict[str, Any]

_PASSED = ("done", "warned")
# These nodes have steps of their own, though they hold others.
_WORKING_CONTAINERS = ("map", "workforce")


def subflow_around(step: TraceStep) -> TraceStep | None:
    """Returns the subflow on whose canvas the inside of this step is drawn."""
    return next((outer for outer in step.with_ancestors() if outer.subflow), None)


def file_of(scope: TraceStep) -> str:
    subflow = subflow_around(scope)
    return subflow.subflow if subflow and subflow.subflow else MAIN


class Board:
    def __init__(self, trace: Trace, scope: TraceStep, last: TraceStep | None) -> None:
        """With `last`, it shows the run as far as that step."""
        self._trace, self._outline, self._scope = trace, trace.outline, scope
        self._file = file_of(scope)
        self._nodes = self._outline.nodes_in(self._file)
        self.steps: dict[str, list[TraceStep]] = defaultdict(list)
        self._collect(subflow_around(scope) or trace.root, last)
        self.statuses: dict[str, Status] = {}
        self._fatal: set[str] = set()
        for node, steps in self.steps.items():
            self.statuses[node] = self._status_of(node, steps)
        self._add_containers(is_live=trace.status == "running" and not last)
        # A map shows the status of the element that the board is in.
        for step in scope.with_ancestors():
            if step.subflow:
                break
            if step.kind == "element":
                self.statuses[step.node] = step.status

    def _collect(self, top: TraceStep, last: TraceStep | None) -> None:
        elements = (s for s in self._scope.with_ancestors() if s.kind == "element")
        chosen = {element.agent: element for element in elements}
        self._latest: TraceStep | None = None
        waiting = list(reversed(top.children))
        while waiting:
            step = waiting.pop()
            if last and step.position > last.position:
                return
            if step.kind == "element" and chosen.get(step.agent, step) is not step:
                continue
            if step.kind in ("node", "decision") and step.file == self._file:
                self.steps[step.node].append(step)
                self._latest = step
            if not step.subflow:
                waiting += reversed(step.children)

    def runs_of(self, node: str) -> list[TraceStep]:
        """Returns the node's runs, without a team's parts or the choices after a node."""
        steps = self.steps.get(node, [])
        own = [
            s for s in steps if s.kind == "node" and s.agent not in self._outline.parts
        ]
        if own or self._nodes.get(node, {}).get("type") != "condition":
            return own
        deciders = self._outline.deciders
        return [s for s in steps if deciders[s.agent].form != "edge"] or steps

    def _status_of(self, node: str, steps: Sequence[TraceStep]) -> Status:
        statuses = {step.status for step in steps}
        if "running" in statuses or "waiting" in statuses:
            return "running" if "running" in statuses else "waiting"
        if any(map(self._is_fatal, steps)):
            self._fatal.add(node)
            return "failed"
        runs = self.runs_of(node) or steps[-1:]
        if all(step.status == "failed" for step in runs):
            return "failed"
        if "stopped" in statuses:
            return "stopped"
        return "warned" if statuses & {"failed", "warned"} else "done"

    def _is_fatal(self, step: TraceStep) -> bool:
        """Says whether the step's failure has ended all around it, as far as the scope."""
        for outer in step.with_ancestors():
            if outer.status != "failed" or (outer is step and step.is_caught):
                return False
            if outer is self._scope:
                break
        return True

    def _add_containers(self, is_live: bool) -> None:
        # Each is settled after the containers inside it, which have fewer members.
        containers = [
            (id_, n["members"]) for id_, n in self._nodes.items() if "members" in n
        ]
        for id_, members in sorted(containers, key=lambda pair: len(pair[1])):
            type_, own = self._nodes[id_]["type"], self.statuses.get(id_)
            inside = {self.statuses[m] for m in members if m in self.statuses}
            if not inside or (own and type_ in _WORKING_CONTAINERS):
                continue
            is_latest = self._latest and self._latest.node in (id_, *members)
            if "running" in inside or (is_live and is_latest):
                self.statuses[id_] = "running"
            elif "waiting" in inside:
                self.statuses[id_] = "waiting"
            elif own == "failed" or self._has_failed_in(members):
                self.statuses[id_] = "failed"
            elif "stopped" in inside:
                self.statuses[id_] = "stopped"
            elif inside & {"failed", "warned"}:
                self.statuses[id_] = "warned"
            else:
                self.statuses[id_] = own or "done"

    def _has_failed_in(self, members: Sequence[str]) -> bool:
        """An element's failure ends a container around its map only if the map has failed."""
        for step in self._scope.with_ancestors():
            if step.subflow:
                break
            if step.node in members and step.status != "failed":
                return False
        return bool(self._fatal.intersection(members))

    def to_json(self, text: str) -> _Json:
        """`text` is the canvas that the page draws, which may have changed since the run."""
        node_prints, edge_prints = fingerprints_in(text)
        taken, links, went_on = self._ways_taken()
        edges = self._outline.canvases.get(self._file, {}).get("edgePrints", ())
        marks = {print_: index in taken for index, print_ in enumerate(edges)}
        ran = {node: self._node_json(node) for node in self.statuses}
        unvisited = self._nodes.keys() - ran.keys()
        return {
            "nodes": ran | {node: {"status": "unvisited"} for node in unvisited},
            "edges": [marks.get(print_) for print_ in edge_prints],
            "links": sorted(links),
            "wentOn": sorted(went_on),
            "changes": _changes_json(
                self._nodes, node_prints, {*marks}, {*edge_prints}
            ),
        }

    def _node_json(self, node: str) -> _Json:
        runs = self.runs_of(node)
        usages = [run.usage for run in runs]
        if self._nodes.get(node, {}).get("tools"):
            # What its tools have spent is on their own cards.
            attempts = [c for run in runs for c in run.children if c.kind == "attempt"]
            usages = [step.own_usage for step in (*runs, *attempts)]
        return {
            "status": self.statuses[node],
            "runs": len(runs),
            "failures": sum(run.status == "failed" for run in runs),
            "seconds": round(sum(run.seconds for run in runs), 4),
            "usage": usage_json(total_of(usages)),
        }

    def _ways_taken(self) -> tuple[set[int], set[tuple[str, str]], set[str]]:
        """Returns the edges taken, the pairs of nodes joined by none, and who went on."""
        edges: set[int] = set()
        links: set[tuple[str, str]] = set()
        went_on: set[str] = set()
        for node, status in self.statuses.items():
            steps = self.steps.get(node, [])
            chosen_edges, chosen_links, goes_on = self._ways_from(node, steps)
            edges |= chosen_edges
            links |= chosen_links
            if goes_on or (status in _PASSED and not self.runs_of(node) and not steps):
                went_on.add(node)
        outline, decided = self._outline, dict[int, str]()
        ran = self.statuses
        for agent, decider in outline.deciders.items():
            if outline.file_of(agent) == self._file:
                decided |= {i: decider.form for arm in decider.arms for i in arm.edges}
        for index, source, target in outline.canvases.get(self._file, {}).get(
            "edges", ()
        ):
            is_inside = target in self._nodes.get(source, {}).get("members", ())
            is_left = source in went_on or (is_inside and source in self.statuses)
            if index not in decided:
                is_taken = (source, target) in links or (is_left and target in ran)
            else:
                # Without the choice itself, that both ends have run is all that is known.
                is_known = self._knows_choice(decided[index])
                is_taken = not is_known and source in ran and target in ran
            if is_taken:
                edges.add(index)
        return edges, links, went_on

    def _knows_choice(self, form: str) -> bool:
        """Only a note tells of a loop edge, and only the scheduler stores a branch's route."""
        return self._trace.has_notes or (
            self._trace.runtime == "bsp" and form != "edge"
        )

    def _ways_from(
        self, node: str, steps: Iterable[TraceStep]
    ) -> tuple[set[int], set[tuple[str, str]], bool]:
        outline, edges, targets = self._outline, set[int](), set[str]()
        tools = self._nodes.get(node, {}).get("tools", ())
        # This says of each of the node's runs whether it went on by no branch.
        goes_on: list[bool] = []
        for step in steps:
            if tools:
                targets.update(self._tools_called(step, tools))
            decider = outline.deciders.get(step.agent)
            has_passed = step.status in _PASSED or step.is_caught
            if step.handoff:
                targets.add(step.handoff)
                has_passed = False
            if decider and decider.arms:
                arms = arms_taken(step, decider)
                for arm in arms:
                    edges.update(arm.edges)
                    targets.update(arm.targets if decider.form != "edge" else ())
                if goes_on and self._nodes[node]["type"] != "condition":
                    # The choice comes after the node's own step, and has the last word.
                    goes_on.pop()
                has_passed = has_passed and not any(arm.targets for arm in arms)
            if decider and has_exited(step, decider):
                has_passed = False
            goes_on.append(has_passed)
        return edges, {(node, target) for target in targets}, any(goes_on)

    def _tools_called(self, model: TraceStep, tools: Sequence[str]) -> set[str]:
        inside = self._trace.steps[model.position + 1 : model.end]
        ran = {step.node for step in inside if step.file == self._file}
        members = {tool: self._nodes[tool].get("members", ()) for tool in tools}
        return {tool for tool in tools if ran.intersection((tool, *members[tool]))}


def costs_json(trace: Trace, scope: TraceStep) -> _Json:
    """Returns each node's own time and usage in the scope, and the scope's totals."""
    by_node: dict[tuple[str, str], list[TraceStep]] = defaultdict(list)
    for step in trace.steps[scope.position + 1 : scope.end]:
        if step.kind in ("node", "attempt"):
            by_node[step.file, step.node].append(step)
    outline, shown_file, rows = trace.outline, file_of(scope), []
    for (file, node), steps in by_node.items():
        runs = [s for s in steps if s.kind == "node" and s.agent not in outline.parts]
        label = outline.label_of(file, node) or steps[0].label
        if file != shown_file and (subflow := subflow_around(steps[0].parent or scope)):
            label = f"{subflow.label} › {label}"
        fields = {"label": label, "runs": len(runs), "isHere": file == shown_file}
        seconds = round(sum(run.seconds for run in runs), 4)
        usage = usage_json(total_of(step.own_usage for step in steps))
        rows.append(
            {**fields, "node": node, "file": file, "seconds": seconds, "usage": usage}
        )
    seconds = round(scope.seconds, 4)
    return {"nodes": rows, "seconds": seconds, "usage": usage_json(scope.usage)}


def _changes_json(
    then: Mapping[str, Mapping[str, Any]],
    now: Mapping[str, int],
    edges_then: set[int],
    edges_now: set[int],
) -> _Json:
    drawn = [id_ for id_ in then if then[id_]["print"] is not None]
    return {
        "edited": [
            id_ for id_ in then if id_ in now and now[id_] != then[id_]["print"]
        ],
        "added": [id_ for id_ in now if then and id_ not in then],
        "removed": [then[id_]["label"] for id_ in drawn if id_ not in now],
        "hasOtherEdges": bool(then) and edges_then != edges_now,
    }
