"""`canvasc.load` returns a workflow that runs inside somebody else's program."""

import atexit
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from google.adk.plugins import BasePlugin
from google.adk.workflow import BaseNode
from google.genai.types import Content

from ..compiler.diagnostics.located import LocatedDiagnostic
from ..errors import CannotRun, InvalidInputs
from ..run import Runner, TurnResult
from ..run.mock.offline import offline_here
from ..run.overrides import Overrides
from .loading import loaded, parse_replies, read_replies
from .reporting import SILENT, Diagnostic, Reporter

# A program may keep only the `root_agent`, whose package has to stay on disk and
# imported. So a workflow stays open until it is closed, and not until it is collected.
_open_workflows: set["LoadedWorkflow"] = set()


class LoadedWorkflow:
    """An imported workflow. It can be used until it is closed, or the program ends."""

    def __init__(
        self,
        source: Path,
        *,
        target: str | None,
        mock: bool,
        model: str | None,
        replies: Path | Mapping[str, Sequence[Any]] | None,
        offline: bool,
    ) -> None:
        collector = _DiagnosticCollector()
        with ExitStack() as stack, offline_here(True) if offline else nullcontext():
            loading = loaded(source, target, collector, is_embedded=True)
            package = stack.enter_context(loading).package
            script = None
            if isinstance(replies, Path):
                script = read_replies(replies, package.scriptable, SILENT)
            elif replies is not None:
                data = json.dumps(dict(replies), indent=2).encode()
                script = parse_replies(data, "replies", package.scriptable, SILENT)
            if model:
                # This raises for a name that no provider has.
                package.model_named(model)
            self._overrides = Overrides(
                package, mock=mock, script=script, model=model, offline=offline
            )
            # Any ADK Runner can run this, with the mocks or the model that were asked for.
            self.root_agent: BaseNode = self._overrides.bound_root()
            self._resources = stack.pop_all()
        self.name: str = package.folder.name
        # A hand-written `agent.py` may have an `App`, whose plugins these are.
        self.plugins: list[BasePlugin] = list(package.plugins)
        self.warnings: list[Diagnostic] = collector.found
        _open_workflows.add(self)

    def run(
        self,
        message: str | Content = "",
        *,
        inputs: Mapping[str, Any] | None = None,
        files: Iterable[Path | str] = (),
    ) -> TurnResult:
        """Runs one turn of a new conversation, and stores nothing. See `arun`."""
        runner = self._single_turn_runner(inputs or {})
        return runner.invoke(message, inputs=inputs, files=files)

    async def arun(
        self,
        message: str | Content = "",
        *,
        inputs: Mapping[str, Any] | None = None,
        files: Iterable[Path | str] = (),
    ) -> TurnResult:
        """Runs one turn. Calls share nothing, so any number can go on at once.

        `files` are attached to the message, and the value of a file input is a `Path`.
        It raises CannotRun for a missing input or API key, before any model is called,
        and RunFailed if a node fails.
        """
        runner = self._single_turn_runner(inputs or {})
        return await runner.ainvoke(message, inputs=inputs, files=files)

    def runner(self, **options: Any) -> Runner:
        """Returns a `Runner` with these options, for conversations, streaming and resuming."""
        options["plugins"] = [*self.plugins, *options.get("plugins", ())]
        return Runner(self.root_agent, overrides=self._checked({}), **options)

    def close(self) -> None:
        """Unloads the package, and deletes it if it was built from a canvas."""
        _open_workflows.discard(self)
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<LoadedWorkflow {self.name}>"

    def _single_turn_runner(self, inputs: Mapping[str, Any]) -> Runner:
        if faults := self._overrides.package.faults_in(inputs):
            raise InvalidInputs(faults, "give each input in `inputs`")
        overrides = self._checked(inputs)
        return self._unstored_runner.isolated(overrides)

    @cached_property
    def _unstored_runner(self) -> Runner:
        """All single turns share its graph, which takes longer to make than most runs."""
        return Runner(self.root_agent, store=None, plugins=self.plugins)

    def _checked(self, inputs: Mapping[str, Any]) -> Overrides:
        """Returns the overrides for a new run, unless that could not be run."""
        if self not in _open_workflows:
            raise CannotRun(
                f"the workflow {self.name} has been closed", "load it again"
            )
        overrides = self._overrides.for_another_run(inputs)
        overrides.check()
        return overrides


@atexit.register
def _close_open_workflows() -> None:
    """Later on, the interpreter would be too far gone to unload them."""
    for workflow in list(_open_workflows):
        workflow.close()


class _DiagnosticCollector(Reporter):
    def __init__(self) -> None:
        self.found: list[Diagnostic] = []

    def diagnostics(self, found: Sequence[LocatedDiagnostic], file_name: str) -> None:
        self.found += map(Diagnostic.of, found)
