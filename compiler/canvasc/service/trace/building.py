"""Makes the tree of a run's steps from its rows, and settles each step's status.

A step's children are its attempts, its map's elements, its subflow's steps, and the nodes
that its model has called as tools. A run that has no notes, such as one of a batch, of
Temporal or of an earlier release, gets as much of that as its steps and its outline tell.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...bsp import notes
from ...bsp.journal import Summary
from ...bsp.replay import ATTEMPT, EDITED, PAUSED, SPENT, TOLERATED, is_finished_name
from ...bsp.usage import NO_USAGE, total_of
from ...compiler.lower.names import title_for
from ...compiler.outline import MAIN
from .decisions import outcome_of
from .rows import Digest, Row, preview_of
from .steps import Body, Kind, Outline, TraceStep

_TIMED_OUT = "It ran out of time."
# An `Attempts` takes these routes after a failure.
_FAILURE_ROUTES = ("failed", "caught")
_HOLDERS = ("map", "workforce", "roleplay", "subflow")


class Trace:
    """A trace is one run's tree, as it stood when its rows were read."""

    def __init__(
        self,
        rows: Sequence[Row],
        outline: Outline,
        status: str,
        summary: Summary | None,
        runtime: str,
        reused_rows: int = 0,
    ) -> None:
        """A fork has taken over its first `reused_rows` from another run."""
        self._reused_rows = reused_rows
        self.outline, self.status, self.runtime = outline, status, runtime
        self.root = TraceStep("", "run")
        self.top = Body(self.root)
        self.rows = {row.number: row for row in rows}
        # These have the lanes that met at each join, and the rows of a person's edits.
        self.joins: dict[int, Sequence[int]] = {}
        self.edits: dict[int, list[int]] = {}
        # This has the body that each `after` belongs to.
        self.bodies: dict[int, Body] = {0: self.top}
        self._unfinished: dict[tuple[str, int, Body], TraceStep] = {}
        self._finished: dict[int, TraceStep] = {}
        # A run that stores its outline also stores notes, if it is on the scheduler.
        self.has_notes = (outline.is_own and runtime == "bsp") or any(
            row.digest or row.name.startswith(notes.NOTE) for row in rows
        )
        for row in rows:
            self._take(row)
        self._add_unrecorded(summary)
        # These are all the steps, each before its children.
        self.steps: list[TraceStep] = []
        self._settle()
        self.by_id = {step.id: step for step in self.steps}
        spent = total_of(row.usage for row in rows if row.name.startswith(SPENT))
        self.root.usage = summary.usage if summary else spent
        self.root.seconds = _busy_seconds(rows)

    def _take(self, row: Row) -> None:
        name = row.name
        if name == notes.JOINED:
            heads = self.joins[row.after] = row.facts["heads"]
            self.bodies[row.after] = self._body_at(heads[0])
        elif name == notes.BODY:
            self._begin_body(row)
        elif name.startswith(notes.DECIDED):
            self._decide(row, notes.agent_in(name.removeprefix(notes.DECIDED)))
        elif name.startswith(EDITED):
            self.edits.setdefault(row.after, []).append(row.number)
        elif name == TOLERATED and self.has_notes:
            # A fork keeps this row of an element, and not that of its failed step.
            element = self._body_at(row.after).holder
            element.status, element.error = "failed", row.preview
            element.preview = row.preview
        elif name == TOLERATED:
            self._add_failures_in(row.preview, f"{row.number}")
        elif is_finished_name(name):
            self._finish(row)
        for prefix in (notes.BEGAN, notes.ENDED, PAUSED, ATTEMPT):
            if name.startswith(prefix):
                self._go_on(row, prefix)

    def _body_at(self, after: int) -> Body:
        # A join inside a join is noted after it.
        while after not in self.bodies and after in self.joins:
            after = self.joins[after][0]
        return self.bodies.get(after, self.top)

    def _new(self, id_: str, agent: str, own_id: str | None = None) -> TraceStep:
        """`own_id` is the id that a row has, which is right even if the outline is not."""
        outline = self.outline
        agent = outline.wrappers.get(agent, agent)
        file, node = outline.agents.get(agent, (MAIN, own_id or ""))
        part = outline.parts.get(agent)
        if own_id and not part:
            node = own_id
        label = outline.label_of(file, node) or agent
        kind: Kind = "node"
        if (decider := outline.deciders.get(agent)) and decider.form != "exit":
            kind = "decision"
        step = TraceStep(id_, kind, agent, file, node)
        step.label = f"{label} › {part}" if part else label
        is_condition = outline.node(file, node).get("type") == "condition"
        if decider and decider.arms and not is_condition:
            step.label = f"After {label}"
        if kind == "node":
            step.subflow = outline.node(file, node).get("subflow")
        return step

    def _place(self, step: TraceStep, row: Row, after: int) -> TraceStep:
        """Adds a step to the body that it has run in."""
        step.body = body = self._body_at(after)
        step.after, places = after, []
        if body.attempt > 1 and body.holder.kind != "element":
            places.append(f"attempt {body.attempt}")
        if self.has_notes:
            places += self._rounds_of(step, body)
        elif self._is_in(step, "map"):
            places += (f"element {index + 1}" for index in row.elements[-1:])
        step.places = places
        return body.holder.add(step)

    def _rounds_of(self, step: TraceStep, body: Body) -> list[str]:
        outline, texts = self.outline, []
        loops = outline.loops_around.get((step.file, step.node), ())
        edges = [agent for agent in loops if outline.deciders[agent].form == "edge"]
        for agent in loops:
            decider = outline.deciders[agent]
            # Where the loop is outside the body, the step that holds the body says so.
            is_here = not body.owner or body.owner.node not in decider.members
            is_here = is_here or step.file != (body.owner and body.owner.file)
            count = body.rounds.get(agent, int(edges == [agent] and is_here))
            label = outline.label_of(step.file, decider.node)
            if count and decider.form == "edge":
                texts.append(f"round {count}")
            elif count and decider.form == "loop":
                texts.append(f"{label}, round {count}")
            elif count and decider.limit != 1:
                texts.append(f"{label}, attempt {count}")
        return texts

    def _step_of(self, row: Row, name: str, after: int) -> TraceStep:
        """Returns the step that a node has begun there, or else a new one."""
        key = name, after, self._body_at(after)
        if not (step := self._unfinished.get(key)):
            own_id = row.label or (None if self.outline.agents else _named_in(row))
            step = self._new(str(row.number), notes.agent_in(name), own_id)
            self._unfinished[key] = self._place(step, row, after)
        elif step.status == "failed" and not self._ends_attempt(row, step):
            _keep_as_attempt(step)
        return step

    def _ends_attempt(self, row: Row, step: TraceStep) -> bool:
        """A failed step has a row with its calls, and then a note with its error."""
        latest = self.rows[step.rows[-1]].name
        return row.name.startswith(notes.ENDED) and latest.startswith(ATTEMPT)

    def _go_on(self, row: Row, prefix: str) -> None:
        step = self._step_of(row, row.name.removeprefix(prefix), row.after)
        step.rows.append(row.number)
        step.has_faults |= row.has_faults
        step.status = "failed" if prefix == ATTEMPT else "running"
        if row.digest:
            step.status = row.digest.status or "running"  # type: ignore[assignment]
            step.seconds += row.seconds
            step.preview = row.digest.preview
            self._add_visits(step, row)

    def _finish(self, row: Row) -> None:
        body = self.bodies[row.number] = self._body_at(row.after)
        agent = notes.agent_in(row.name)
        if agent in self.outline.returns and body.owner:
            body.has_returned = True
            if body.holder.kind == "element":
                body.holder.preview = row.preview
                body.holder.rows.append(row.number)
        decider = self.outline.deciders.get(self.outline.wrappers.get(agent, agent))
        key = row.name, row.after, body
        if not (row.label or (decider and decider.arms and decider.form != "edge")):
            # It only steers, and was taken for a step if it was slow or has failed before.
            if step := self._unfinished.pop(key, None):
                body.holder.children.remove(step)
            return
        step = self._finished[row.number] = self._step_of(row, row.name, row.after)
        del self._unfinished[key]
        step.rows.append(row.number)
        step.seconds += row.seconds
        step.status, step.route, step.preview = "done", row.route, row.preview
        step.has_faults |= row.has_faults
        step.handoff = self.outline.handoffs.get(step.file, {}).get(row.handoff or "")
        if step.handoff:
            step.preview = (
                f"Hands off to {self.outline.label_of(step.file, step.handoff)}"
            )
        route, _, cause = (row.route or "").partition("\n")
        if route in _FAILURE_ROUTES and row.name != agent:
            step.status, step.is_caught = "failed", True
            step.preview = preview_of(cause)
        if row.digest:
            self._add_visits(step, row)
        elif not self.has_notes:
            self._add_without_notes(step, row)

    def _add_visits(self, step: TraceStep, row: Row) -> None:
        assert row.digest
        step.own_usage += row.digest.usage
        step.has_faults |= row.digest.has_faults
        visits = list(enumerate(row.digest.inner))
        attempts = [visit for _, visit in visits if visit.agent == step.agent]
        if len(attempts) == len(visits) == 1:
            # The step is that one attempt.
            step.own_usage += attempts[0].usage
            step.has_faults |= attempts[0].has_faults
            self._add_inner(step, row, (0,), attempts[0])
        else:
            self._add_inner(step, row, (), row.digest)
        if step.is_caught and attempts and not step.preview:
            last = attempts[-1]
            step.preview = _TIMED_OUT if last.status == "stopped" else last.preview

    def _add_inner(
        self, step: TraceStep, row: Row, path: tuple[int, ...], visit: Digest
    ) -> None:
        for place, inner in enumerate(visit.inner):
            inner_path = (*path, place)
            id_ = ".".join(map(str, (row.number, *inner_path)))
            child = self._new(id_, inner.agent)
            decider = self.outline.deciders.get(inner.agent)
            if child.kind == "decision" and decider and decider.form == "retry":
                continue
            if inner.element is not None:
                child.kind, child.subflow = "element", None
                _name_element(child, inner.element, inner.item)
            elif inner.agent == step.agent:
                number = 1 + sum(other.kind == "attempt" for other in step.children)
                child.kind, child.subflow = "attempt", None
                child.places = [f"attempt {number}"]
            elif step.kind != "element" and not step.subflow:
                is_model = self.outline.node(step.file, step.node).get("tools")
                child.places = [f"called by {step.label}"] if is_model else []
            child.rows, child.path = [row.number], inner_path
            child.body, child.after = step.body, step.after
            child.status = inner.status or "done"  # type: ignore[assignment]
            child.seconds, child.own_usage = inner.seconds, inner.usage
            child.preview, child.has_faults = inner.preview, inner.has_faults
            child.route = inner.route
            if child.status == "stopped" and step.status != "stopped":
                child.status, child.error = "failed", _TIMED_OUT
                child.preview = _TIMED_OUT
            self._add_inner(step.add(child), row, inner_path, inner)

    def _begin_body(self, row: Row) -> None:
        facts = row.facts
        holder = owner = self._step_of(row, facts["owner"], facts["at"])
        owner.status, attempt = "running", facts.get("attempt", 1)
        if "index" in facts:
            element = TraceStep(str(row.number), "element", owner.agent, owner.file)
            element.node, element.label = owner.node, owner.label
            element.id += "e"
            _name_element(element, facts["index"], facts["item"])
            if attempt > 1:
                element.places = [f"attempt {attempt}", *element.places]
            holder = owner.add(element)
        body = self.bodies[row.after] = Body(holder, owner, row.number, attempt)
        if holder is not owner:
            holder.body, holder.after = body, row.after

    def _decide(self, row: Row, agent: str) -> None:
        decider, facts = self.outline.deciders.get(agent), row.facts
        body, route = self._body_at(row.after), facts.get("route")
        if not (decider or "error" in facts):
            return
        form = decider.form if decider else ""
        step = self._finished.get(row.after)
        if not (form == "exit" and step and step.agent == agent):
            step = None
        if not step and not (form == "retry" and route == "again"):
            step = self._place(self._new(str(row.number), agent), row, row.after)
            step.rows, step.status = [row.number], "done"
        if step:
            step.decided, step.route = facts, route
            if "error" in facts or form == "retry":
                step.status, step.error = "failed", facts.get("error")
                step.is_caught = route is not None
                step.preview = preview_of(step.error or "")
        if route == "again":
            body.rounds[agent] = facts["done"] + (2 if form == "edge" else 1)
        else:
            body.rounds.pop(agent, None)

    def _is_in(self, step: TraceStep, type_: str) -> bool:
        nodes = self.outline.nodes_in(step.file)
        loops = (node for node in nodes.values() if node["type"] == type_)
        return any(step.node in node.get("members", ()) for node in loops)

    def _add_without_notes(self, step: TraceStep, row: Row) -> None:
        """Finds the steps inside this one, which come before it and name no parent."""
        node = self.outline.node(step.file, step.node)
        if node.get("type") not in _HOLDERS or step.agent in self.outline.parts:
            step.own_usage = row.usage
            for place, tool in enumerate(node.get("tools", ())):
                if any(tool in self.rows[number].models for number in step.rows):
                    called = self._new(f"{step.id}.{place}", "", tool)
                    called.status, called.places = "done", [f"called by {step.label}"]
                    called.file = step.file
                    step.add(called)
            return
        members, outside = node.get("members", ()), []
        for other in self.root.children:
            is_part = other.node == step.node and other.agent in self.outline.parts
            is_member = other.file == step.file and (other.node in members or is_part)
            if other is not step and (is_member or other.file == step.subflow):
                step.add(other)
            else:
                outside.append(other)
        self.root.children = outside

    def _add_unrecorded(self, summary: Summary | None) -> None:
        """Adds the failure or the questions that have ended a run, if no row has them."""
        ended = {step.status for step in self._unfinished.values()}
        has_failed = summary and summary.status == "failed" and summary.error
        if summary and has_failed and not self.has_notes:
            self._add_failures_in(summary.error or "", "end")
        if summary and "waiting" not in ended:
            paused = {step.node: step for step in self._unfinished.values()}
            for place, question in enumerate(summary.questions):
                step = paused.get(question.node) or self.root.add(
                    self._new(f"question.{place}", "", question.node)
                )
                step.status, step.preview = "waiting", preview_of(question.prompt)

    def _add_failures_in(self, message: str, id_: str) -> None:
        """A failure's message names the node, and the maps and subflows around it."""
        failed = {s.node: s for s in self._unfinished.values() if s.status == "failed"}
        for place, (node, fields) in enumerate(self.outline.nodes_in(MAIN).items()):
            mention = f"{title_for(node, fields['label'])} failed: "
            if message.startswith(mention) or f", {mention}" in message:
                step = failed.get(node) or self.root.add(
                    self._new(f"{id_}.{place}", "", node)
                )
                step.status, step.error = "failed", message
                step.preview, step.is_caught = preview_of(message), id_ != "end"

    def _settle(self) -> None:
        """Puts the steps in order, and lets each status follow from those inside it."""
        waiting = [self.root]
        while waiting:
            step = waiting.pop()
            if step.parent:
                step.position, step.depth = len(self.steps), step.parent.depth + 1
                self.steps.append(step)
                self._settle_unfinished(step, step.parent)
                if step.rows and step.rows[-1] <= self._reused_rows:
                    step.is_reused, step.seconds, step.own_usage = True, 0, NO_USAGE
            waiting += reversed(step.children)
        for step in (*reversed(self.steps), self.root):
            children = step.children
            step.end = children[-1].end if children else step.position + 1
            step.usage = step.own_usage
            for child in children:
                if child.usage is not NO_USAGE:
                    step.usage += child.usage
            statuses = {child.status for child in children}
            if step.kind == "element" and not step.path:
                _settle_element(step)
            has_faults = step.has_faults or statuses & {"failed", "warned"}
            if step.status == "done" and has_faults:
                step.status = "warned"
            if step.agent in self.outline.deciders and step.kind != "attempt":
                step.preview = step.preview or outcome_of(step, self.outline)

    def _settle_unfinished(self, step: TraceStep, parent: TraceStep) -> None:
        is_going_on = parent.kind == "run" or parent.status == "running"
        if step.status == "running" and not (self.status == "running" and is_going_on):
            step.status = "stopped"
        # A parallel branch goes on while another waits.
        if step.status == "waiting" and self.status not in ("waiting", "running"):
            step.status = "stopped"


def _named_in(row: Row) -> str | None:
    """A failed attempt or a pause has no label, but its calls name their node."""
    return row.models[0] if row.models else None


def _name_element(element: TraceStep, index: int, item: str) -> None:
    shown = item if len(item) <= 30 else item[:30] + "…"
    element.places = [f"{element.label}, element {index + 1} ({shown})"]
    element.label = f"Element {index + 1}: {shown}"


def _keep_as_attempt(step: TraceStep) -> None:
    """Moves a failure out of a step that a resumed run takes up again."""
    visits = [child for child in step.children if child.path]
    attempt = replace(step, id=f"{step.rows[-1]}a", kind="attempt", children=[])
    attempt.subflow, attempt.places = None, ["before it was resumed"]
    step.children = [child for child in step.children if not child.path]
    for visit in visits:
        attempt.add(visit)
    step.add(attempt)
    step.status, step.rows, step.preview = "running", [], ""
    step.seconds, step.own_usage = 0, NO_USAGE


def _settle_element(element: TraceStep) -> None:
    assert element.body
    element.seconds = sum(child.seconds for child in element.children)
    failures = [child for child in element.children if child.status == "failed"]
    if element.body.has_returned:
        element.status = "done"
    elif failures and not all(child.is_caught for child in failures):
        element.status, element.preview = "failed", failures[-1].preview


def _busy_seconds(rows: Sequence[Row]) -> float:
    """Returns how long any step was running, which leaves out the waits for a person."""
    spans = sorted(
        (r.finished_at - r.seconds, r.finished_at) for r in rows if r.seconds
    )
    total, latest = 0.0, 0.0
    for began, ended in spans:
        total += max(ended - max(began, latest), 0)
        latest = max(latest, ended)
    return total
