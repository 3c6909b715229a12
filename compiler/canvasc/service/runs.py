"""Starts and resumes the runs of a workflow, on any of the three runtimes.

A `PreparedWorkflow` is loaded once, and any number of `WorkflowSession`s can then take
turns on it at the same time. A process may hold several of them.
"""

import traceback
from collections.abc import Awaitable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..bsp import RunFailed, Store
from ..bsp.fingerprints import Fingerprints
from ..bsp.journal import Summary
from ..bsp.progress import Listener
from ..bsp.store import StoredRun
from ..errors import InvalidInputs
from ..run.metadata import RunMetadata, RunOptions
from ..run.mock.offline import offline_here
from ..run.runtime import RunAborted, Runtime
from .environment import is_offline_here, require_temporal
from .loading import LoadedSource, loaded, read_replies
from .reporting import SILENT, Reporter
from .spending import Spending
from .stored_runs import Answer

if TYPE_CHECKING:
    from google.genai.types import Content

    from ..run import TurnResult
    from ..run.calls.throttle import Throttle
    from ..run.conversations.given_history import History
    from ..run.mock.script import Script


class TurnOutcome(NamedTuple):
    """An outcome says that a turn has finished, waits for an answer, or has failed."""

    result: "TurnResult"
    failure: RunFailed | None

    @property
    def summary(self) -> Summary:
        return self.result.summary(None if self.failure is None else str(self.failure))

    @property
    def is_aborted(self) -> bool:
        """Says whether it failed in a way that cannot be resumed."""
        return isinstance(self.failure, RunAborted)

    @property
    def is_stopped(self) -> bool:
        """Says whether `failure` only means that a limit on cost was reached."""
        return self.result.is_stopped

    @property
    def has_failed_in_user_code(self) -> bool:
        return self.failure is not None and bool(_raised_at(self.failure))

    @property
    def located_error(self) -> str | None:
        """Returns the failure's message, with the line of the user's code that raised it."""
        if self.failure is None:
            return None
        place = _raised_at(self.failure)
        return f"{self.failure} (at {place})" if place else str(self.failure)


@contextmanager
def prepared(
    options: RunOptions,
    store: Store,
    reporter: Reporter = SILENT,
    *,
    checks_inputs: bool = True,
    records_prompts: bool = True,
    is_resumed: bool = False,
    shares_replies: bool = False,
    spending: Spending | None = None,
    name: str | None = None,
) -> Iterator["PreparedWorkflow"]:
    """Loads a workflow and chooses its models. It raises before any model is called.

    Turn `checks_inputs` off if the inputs in `options` need not be complete. With
    `shares_replies`, its script may name the nodes of other workflows too. Its
    conversations are stored under `name`, or else under its canvas's.
    """
    if spending:
        spending.check_runtime(options.runtime)
    with ExitStack() as stack:
        with _network_of(options):
            source = stack.enter_context(
                loaded(
                    Path(options.source),
                    options.target,
                    reporter,
                    is_resumed=is_resumed,
                    node=options.node,
                )
            )
        package = source.package
        inputs = package.inputs_from(options.inputs)
        if checks_inputs and (faults := package.faults_in(inputs)):
            raise InvalidInputs(faults)
        script = None
        if options.replies:
            nodes = package.scriptable._replace(allows_more=shares_replies)
            script = read_replies(Path(options.replies), nodes, reporter)
        yield PreparedWorkflow(
            source, options, store, inputs, script, records_prompts, spending, name
        )


@contextmanager
def prepared_to_resume(
    run: StoredRun,
    options: RunOptions,
    store: Store,
    reporter: Reporter = SILENT,
    spending: Spending | None = None,
) -> Iterator["WorkflowSession"]:
    """Loads the workflow of a stored run, and gives a session that can resume it."""
    metadata = RunMetadata.of(run)
    with prepared(
        options,
        store,
        reporter,
        checks_inputs=False,
        records_prompts=metadata.batch is None,
        is_resumed=True,
        spending=spending,
    ) as workflow:
        yield WorkflowSession(workflow, metadata.inputs, repeat=metadata.repeat or 0)


class PreparedWorkflow:
    """A loaded workflow, with the models, the runtime and the store that its runs use."""

    def __init__(
        self,
        source: LoadedSource,
        options: RunOptions,
        store: Store,
        inputs: dict[str, Any],
        script: "Script | None",
        records_prompts: bool,
        spending: Spending | None = None,
        name: str | None = None,
    ) -> None:
        self._name = name
        self.package, self.picture, self.analysis, outline = source
        # A batch or a server keeps no details, and so has no use for it.
        self.outline = outline if records_prompts else None
        self.options, self.store, self.spending = options, store, spending
        # These are the inputs in `options`, read by their declared types.
        self.inputs = inputs
        self.script = script or {}
        self.script_fingerprint = Fingerprints().of(self.script)
        from ..run.overrides import Overrides

        # Each session starts from these, at the beginning of the script.
        self.overrides = Overrides(
            self.package,
            mock=options.mock,
            script=script,
            model=options.model,
            offline=options.is_offline,
            inputs=inputs,
            records_calls=True,
            records_prompts=records_prompts,
        )
        if spending:
            self.overrides = spending.added_to(self.overrides)
        # On Temporal the workers have the models and their keys.
        if options.runtime != "temporal":
            self.overrides.check()

    @cached_property
    def runtime(self) -> Runtime:
        options, package = self.options, self.package
        if options.runtime == "temporal":
            require_temporal()
            from ..run.temporal.connection import Server
            from ..run.temporal.runtime import TemporalRuntime

            server = Server.named(options.server or {})
            return TemporalRuntime(self.overrides, server, self.store)
        from ..run import Runner
        from ..run.adk.runtime import AdkRuntime
        from ..run.conversations.owners import workflow_name

        runtime_class = Runner if options.runtime == "bsp" else AdkRuntime
        return runtime_class(
            package.root,
            store=self.store,
            plugins=self.overrides.plugins,
            overrides=self.overrides,
            # The roots of hand-written agents often have one name, and their folders not.
            workflow=self._name or workflow_name(package.root, package.folder.name),
        )

    @cached_property
    def metadata(self) -> RunMetadata:
        """Holds what is stored with every run of this workflow."""
        nodes = (node for _, node in self.package.model_agents)
        return RunMetadata(
            options=self.options,
            picture=self.picture,
            outline=self.outline,
            subflow_steps=self.package.subflow_steps,
            resets=self.package.resets,
            needs_mock=any(map(self.overrides.mocks.writes_for, nodes)),
            script_fingerprint=self.script_fingerprint,
        )

    async def share_model_calls(self, throttle: "Throttle", runs_at_once: int) -> None:
        """Bounds the model calls in flight, among that many runs that go on at once."""
        if self.options.runtime != "temporal":
            self.overrides = replace(self.overrides, throttle=throttle)
            return
        runtime = self.runtime
        from ..run.temporal.runtime import TemporalRuntime

        assert isinstance(runtime, TemporalRuntime)
        # No one process sees all the calls, so each run gets its share of the bound.
        runtime.most_models = throttle.limit // runs_at_once
        await runtime.check_workers()


class WorkflowSession:
    """Takes one caller's turns, one after another.

    It has its own place in the scripted replies. Its memory and artifacts are its own
    too, unless it names a user or a conversation: then they are that user's.
    """

    def __init__(
        self,
        workflow: PreparedWorkflow,
        inputs: Mapping[str, Any] | None = None,
        *,
        conversation: str | None = None,
        user: str | None = None,
        batch: str | None = None,
        streamed_nodes: Collection[str] = (),
        repeat: int = 0,
    ) -> None:
        """`inputs` are added to the workflow's, and `batch` names the batch that it is in.

        Its turns go on with the stored `conversation`, or begin that if it is new. On our
        scheduler, a listener gets the replies of `streamed_nodes` in pieces. It shares
        cached replies only with sessions that have the same `repeat`.
        """
        self.workflow, self._conversation, self._user = workflow, conversation, user
        self._inputs = {**workflow.inputs, **(inputs or {})}
        overrides = workflow.overrides.for_another_run(self._inputs, repeat)
        if streamed_nodes:
            from ..run.calls.streaming import streaming_only

            overrides = streaming_only(streamed_nodes, overrides)
        self._runtime = workflow.runtime.isolated(overrides)
        self._mocks = overrides.mocks
        # A resumed run needs these for its mocks, and has its files in the store.
        files = workflow.package.file_inputs
        stored = inputs and {key: inputs[key] for key in inputs if key not in files}
        self._metadata = replace(
            workflow.metadata, inputs=stored, batch=batch, repeat=repeat or None
        )
        if batch:
            # A batch may have a million lines, and each would store the same diagram.
            self._metadata = replace(self._metadata, picture=None, subflow_steps=None)
        self._last_result: TurnResult | None = None

    async def start(
        self,
        message: "str | Content",
        run_id: str | None = None,
        listener: Listener | None = None,
        *,
        files: Iterable[Path] = (),
        history: "History" = (),
    ) -> TurnOutcome:
        """Takes the next turn, as a run of its own. Only the first is given the inputs.

        `history` has the messages that a new conversation begins with.
        """
        from ..run.files import message_with
        from ..shim.core.events import text_of

        message = message_with(message, files)
        metadata = replace(
            self._metadata,
            message=message if isinstance(message, str) else text_of(message),
            mock_calls=self._mocks.calls,
        )
        return await self._take(
            self._runtime.ainvoke(
                message,
                inputs={} if self._last_result else self._inputs,
                conversation=self._conversation,
                user=self._user,
                after=self._last_result,
                history=history,
                run_id=run_id,
                listener=listener,
                metadata=metadata,
            )
        )

    async def resume(
        self,
        run_id: str,
        answer: Answer | None = None,
        listener: Listener | None = None,
    ) -> TurnOutcome:
        """Goes on with a stored run, which another process may have begun."""
        if not self._last_result or self._last_result.run_id != run_id:
            self._restore_script_position(run_id)
        text, node, question = answer or (None, None, None)
        outcome = await self._take(
            self._runtime.aresume(
                run_id, listener, answer=text, node=node, question=question
            )
        )
        if outline := self.workflow.outline:
            # The canvas may have been mended since the run began.
            self.workflow.store.amend(run_id, RunMetadata(outline=outline).to_json())
        return outcome

    async def _take(self, turn: Awaitable["TurnResult"]) -> TurnOutcome:
        try:
            outcome = TurnOutcome(await turn, None)
        except RunFailed as failure:
            outcome = TurnOutcome(failure.result, failure)
        self._last_result = result = outcome.result
        if result.run_id and (outcome.failure or result.questions):
            position = RunMetadata(
                script_fingerprint=self.workflow.script_fingerprint,
                mock_calls=self._mocks.calls,
            )
            self.workflow.store.amend(result.run_id, position.to_json())
        return outcome

    def _restore_script_position(self, run_id: str) -> None:
        options, store = self.workflow.options, self.workflow.store
        if not (options.mock or options.replies):
            return
        run = store.find(run_id)
        metadata = RunMetadata.of(run)
        # A scripted error has been used up, unless the script has changed since.
        if metadata.script_fingerprint == self.workflow.script_fingerprint:
            self._mocks.calls.update(metadata.mock_calls or {})
        self._mocks.taken = metadata.taken_calls or {}
        reused_rows = metadata.fork["reusedRows"] if metadata.fork else 0
        with store.read(run) as journal:
            self._mocks.skip_calls_of(journal.steps(reused_rows))


def _network_of(options: RunOptions) -> AbstractContextManager[None]:
    """Takes the current task offline if the run is, and leaves all other runs alone."""
    return offline_here(True) if is_offline_here(options) else nullcontext()


def _raised_at(error: BaseException) -> str:
    """Returns the innermost line of a step file. Its copy in a package has the same lines."""
    place, chain = "", [error]
    for link in chain:
        for frame, line in traceback.walk_tb(link.__traceback__):
            path = Path(frame.f_code.co_filename).as_posix()
            if "/user_code/" in path:
                place = f"{path.rpartition('/user_code/')[2]}:{line}"
        if link.__cause__ and link.__cause__ not in chain:
            chain.append(link.__cause__)
    return place
