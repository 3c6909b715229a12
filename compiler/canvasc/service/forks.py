"""Runs a stored run again from one of its steps, as a new run on the canvas as it is now.

`prepared_to_fork` loads the workflow. A `Forking` then plans the fork, which runs none of
the user's work and stores nothing, and carries the plan out.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..bsp import Store
from ..bsp.nodes import NOTHING, Outcome
from ..bsp.progress import Listener
from ..bsp.store import StoredRun
from ..compiler.diagnostics import code_span, node_title
from ..compiler.ir.schemas import TEXT, Schema
from ..compiler.single_node import values_before
from ..errors import InvalidState, StaleSteps, Start
from ..run.conversations.owners import workflow_name
from ..run.conversations.turns import Conversations
from ..run.forks.edited_replies import with_message
from ..run.forks.mock_position import mock_position
from ..run.forks.original import Original, has_workflow_target
from ..run.forks.starts import Starts, Title, outermost_map
from ..run.forks.storing import store_fork
from ..run.forks.walk import Reached, Visit, Walk
from ..run.metadata import Fork, RunMetadata, RunOptions
from ..run.migration.steps import migrate
from ..run.scheduler.invocation import Invocation
from ..run.turn import Conversation, context_at, graph_for, new_services
from ..shim.core.events import text_of
from ..shim.core.state import BOOKKEEPING
from .reporting import SILENT, Reporter, counted
from .runs import PreparedWorkflow, TurnOutcome, WorkflowSession, prepared
from .spending import Spending
from .state_values import check_is_known, last_of, value_from
from .stored_runs import Answer


class Rerun(NamedTuple):
    """This is what a person asks for."""

    starts: Sequence[Start]
    # These keys get new values, each as it was typed: see `state_values`.
    texts: Mapping[str, str | list[str]] = {}
    unset: Sequence[str] = ()
    # With this, it reuses the steps of nodes that have been edited since they ran.
    keeps_stale: bool = False


class Plan(NamedTuple):
    walk: Walk
    start: Conversation
    # These are the ids of the nodes that it starts at.
    nodes: list[str]
    # These name the edited nodes whose earlier results it reuses.
    stale_titles: list[str]

    @property
    def summary(self) -> str:
        """Says what it reuses, as in "3 steps of RUN_ID"."""
        count = sum(1 for row in self.walk.rows if row.node.label)
        text = f"{counted(count, 'step')} of {self.walk.original.run_id}"
        if self.stale_titles:
            text += f", with what {', '.join(self.stale_titles)} gave before the edit"
        return text


@contextmanager
def prepared_to_fork(
    run: StoredRun,
    options: RunOptions,
    store: Store,
    reporter: Reporter = SILENT,
    spending: Spending | None = None,
    title: Title = node_title,
) -> Iterator["Forking"]:
    """Loads the workflow of a stored run. `title` words a node for a message."""
    with store.read(run) as journal:
        is_workflow = has_workflow_target(journal.steps())
    if Path(options.source).suffix == ".json":
        # A Workflow can express any canvas, and the other target may no longer do.
        options = options._replace(target="workflow" if is_workflow else None)
    with prepared(
        options,
        store,
        reporter,
        checks_inputs=False,
        is_resumed=True,
        spending=spending,
        name=_workflow_of(run, store),
    ) as workflow:
        yield Forking(workflow, run, title)


class Forking:
    """Plans and starts forks of one run."""

    def __init__(
        self, workflow: PreparedWorkflow, run: StoredRun, title: Title
    ) -> None:
        self.workflow, self._run, self._title = workflow, run, title
        package, store = workflow.package, workflow.store
        name = _workflow_of(run, store) or workflow_name(
            package.root, package.folder.name
        )
        self._conversations = Conversations(package.root, store, name)
        self._graph, self._metadata = graph_for(package.root), RunMetadata.of(run)
        with store.read(run) as journal:
            migrate(journal, package.root, self._graph, workflow.overrides)
            self._original = Original(run, journal, self._conversations)

    async def keys_at(self, start: Start) -> dict[str, tuple[list[Any], list[Schema]]]:
        """Returns each key's value at this start, in a list that may be empty, and its types."""
        starts = await self._starts(self._original.start)
        walk = await self._walk(self._original.start, starts.find(start)[1])
        return self._keys_at(walk.reached[0], starts)

    async def plan(self, rerun: Rerun) -> Plan:
        """Raises StaleSteps if a node whose step it would reuse has been edited."""
        start = self._with_new_inputs(rerun.texts)
        starts = await self._starts(start)
        found = [starts.find(each) for each in rerun.starts]
        visits = [visit for _, entries in found for visit in entries]
        walk = await self._walk(start, visits)
        if rerun.texts or rerun.unset:
            edit = self._edit_for(rerun, walk, starts)
            if "user_input" in edit.writes:
                said = with_message(start.events[-1], edit.writes["user_input"])
                start = start._replace(events=[*start.events[:-1], said])
            walk = await self._walk(start, visits, edit)
        stale = [v for v in walk.visits if v.is_reused and (v.is_stale or v.has_moved)]
        if not rerun.keeps_stale:
            _check_none_is_stale(stale, walk, starts)
        reached = {each.visit.place for each in walk.reached}
        nodes = [id_ for id_, own in found if any(v.place in reached for v in own)]
        titles = (starts.title_of(v.node_id) for v in _without_owners(stale))
        return Plan(walk, start, nodes, list(dict.fromkeys(titles)))

    def label_of(self, node_id: str) -> str:
        analysis = self.workflow.analysis
        return analysis.canvas.labels.get(node_id, node_id) if analysis else node_id

    def session(self, **options: Any) -> WorkflowSession:
        return WorkflowSession(self.workflow, self._metadata.inputs, **options)

    async def start(
        self,
        plan: Plan,
        session: WorkflowSession,
        run_id: str,
        listener: Listener | None = None,
        answer: Answer | None = None,
    ) -> TurnOutcome:
        """Stores the fork under this id, and runs what it does not reuse.

        `answer` is given once, if the fork comes to wait for one.
        """
        walk, reused = plan.walk, [v for v in plan.walk.visits if v.is_reused]
        numbers = {visit.step.number for visit in reused if visit.step}
        calls, taken = mock_position(self._original.rows, numbers, self.workflow.script)
        metadata = replace(
            self.workflow.metadata,
            message=text_of(plan.start.events[-1].content),
            inputs=self._metadata.inputs,
            mock_calls=calls,
            taken_calls=taken or None,
            fork=self._description_of(plan),
        )
        store_fork(walk, plan.start, self._conversations, run_id, metadata)
        outcome = await session.resume(run_id, None, listener)
        if answer and outcome.result.questions:
            return await session.resume(run_id, answer, listener)
        return outcome

    async def _walk(
        self, start: Conversation, starts: Sequence[Visit], edit: Outcome = NOTHING
    ) -> Walk:
        package = self.workflow.package
        ids = package.manifest.nodes if package.manifest else {}
        places = [visit.place for visit in starts]
        walk = Walk(self._original, self._graph, package.shim, ids, places, edit)
        context = context_at(start, package.root, new_services(package.root))
        await walk.run(start.state, Invocation(context, None, None))
        return walk

    async def _starts(self, start: Conversation) -> Starts:
        survey, workflow = await self._walk(start, ()), self.workflow
        return Starts(survey, workflow.package, workflow.analysis, self._title)

    def _with_new_inputs(self, texts: Mapping[str, str | list[str]]) -> Conversation:
        """Returns the original's start, with any input that the canvas has required since."""
        start, inputs = self._original.start, {}
        for key, declared in self.workflow.package.declared.items():
            if declared.required and key not in start.state:
                if key in texts:
                    inputs[key] = declared.from_text(last_of(texts[key]))
                if fault := declared.fault_in(inputs, key):
                    raise InvalidState(fault, "set it, as the original had none")
        return start._replace(state=start.state | inputs)

    def _keys_at(
        self, reached: Reached, starts: Starts
    ) -> dict[str, tuple[list[Any], list[Schema]]]:
        state, analysis = reached.state, starts.analysis_of(reached.visit)
        keys = [key for key in state if not key.startswith((BOOKKEEPING, "canvasc:"))]
        if analysis:
            outside = analysis.written.keys() - analysis.isolated_keys.keys()
            own = analysis.written if reached.visit.owner else outside
            keys += sorted({*own, *analysis.canvas.inputs, *analysis.implicit_inputs})
        described: dict[str, tuple[list[Any], list[Schema]]] = {}
        for key in keys:
            schemas: list[Schema] = [TEXT] if key == "user_input" else []
            if analysis and not schemas:
                node = analysis.topology.nodes.get(reached.visit.node_id or "")
                values = values_before(key, [node] if node else [], analysis)
                schemas = [value.schema for value in values]
            described[key] = [state[key]] if key in state else [], schemas
        return described

    def _edit_for(self, rerun: Rerun, walk: Walk, starts: Starts) -> Outcome:
        first = walk.reached[0]
        keys, analysis = self._keys_at(first, starts), starts.analysis_of(first.visit)
        writes = {}
        for key in (*rerun.texts, *rerun.unset):
            check_is_known(key, keys, may_be_other=not analysis or bool(analysis.refs))
            if key in rerun.texts and key in rerun.unset:
                raise InvalidState(f"{code_span(key)} is both set and unset")
            _check_not_written_beside(key, walk, starts)
        for key, text in rerun.texts.items():
            now, schemas = keys.get(key, ([], []))
            writes[key] = value_from(key, last_of(text), schemas, *now)
        return Outcome(writes, list(rerun.unset) or ())

    def _description_of(self, plan: Plan) -> Fork:
        walk, earlier = plan.walk, self._metadata.fork
        was_stale = earlier["staleRows"] if earlier else []
        turns = earlier["earlierRunIds"] if earlier else []
        if name := self._run.conversation:
            conversation = self.workflow.store.get_conversation(name)
            ids = conversation.runs if conversation else [self._run.id]
            first = RunMetadata.of(self.workflow.store.find(ids[0])).fork
            before = first["earlierRunIds"] if first else []
            turns = before + ids[: ids.index(self._run.id)]
        return Fork(
            runId=self._run.id,
            nodes=plan.nodes,
            reusedRows=len(walk.rows),
            staleRows=[
                number
                for number, (_, _, _, visit) in enumerate(walk.rows, 1)
                if visit and visit.step
                if visit.is_stale or visit.step.number in was_stale
            ],
            editedKeys=[*walk.edit.writes, *walk.edit.removed],
            earlierRunIds=turns,
        )


def _workflow_of(run: StoredRun, store: Store) -> str | None:
    """A conversation stays under the name that its canvas had, and so does a fork of it."""
    conversation = (
        store.get_conversation(run.conversation) if run.conversation else None
    )
    return conversation.workflow if conversation else None


def _without_owners(stale: list[Visit]) -> list[Visit]:
    """Leaves out each map, subflow and team whose change is that of a node inside it."""
    owners = {owner for visit in stale for owner in visit.owners}
    return [visit for visit in stale if visit not in owners or visit.has_moved]


def _check_none_is_stale(stale: list[Visit], walk: Walk, starts: Starts) -> None:
    """The other visits of a node that it starts at are kept: that is what was asked for."""
    own = {v.node for each in walk.reached for v in (each.visit, *each.visit.owners)}
    first: dict[str | None, Visit] = {}
    for visit in _without_owners(stale):
        if visit.node not in own or visit.has_moved:
            first.setdefault(visit.node_id, visit)
    if not first:
        return
    reasons = [
        f"{starts.title_of(id_)} has been edited since it ran"
        if visit.is_stale
        else f"what comes before {starts.title_of(id_)} has changed since it ran"
        for id_, visit in first.items()
    ]
    places = (outermost_map(visit) or visit for visit in first.values())
    earlier = list(dict.fromkeys(map(starts.address_of, places)))
    message = f"{'; '.join(reasons)}. Its old result would be reused"
    if len(first) > 1:
        message = f"{'; '.join(reasons)}. Their old results would be reused"
    raise StaleSteps(message, "start there too, or keep what it gave", earlier)


def _check_not_written_beside(key: str, walk: Walk, starts: Starts) -> None:
    """A reused branch beside the start would overwrite the key where the two join."""
    for reached in walk.reached:
        before = {id(outcome) for outcome in reached.history}
        for _, _, outcome, visit in walk.rows:
            is_beside = id(outcome) not in before and key in outcome.writes
            if visit and is_beside and visit.place[:-2] == reached.visit.place[:-2]:
                title = starts.title_of(visit.node_id)
                message = (
                    f"{code_span(key)} is written by {title}, in a branch beside this"
                )
                raise InvalidState(
                    message, "start at a step after the branches have joined"
                )
