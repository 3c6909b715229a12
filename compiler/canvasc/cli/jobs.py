"""What the command line asked to have run. It is stored with the run, for `resume`."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..bsp import Store
from ..bsp.fingerprints import Fingerprints
from ..compiler import manifest
from ..compiler.diagnostics import Code
from ..compiler.limits import MAX_MANIFEST_BYTES, MAX_MANIFEST_VALUES
from ..diagram import Picture
from ..errors import CannotRun, InvalidInputs, TargetAlreadyChosen
from ..run.metadata import RunMetadata, RunOptions
from ..run.mock.offline import offline_command
from ..run.runtime import Runtime
from ..service.files import CanvasFile, read_at_most, shortened
from .environment import export_traces_if_asked, read_environment, require_temporal
from .terminal import show_diagnostics

if TYPE_CHECKING:
    from ..run.mock.models import MockSession
    from ..run.package.loaded import LoadedPackage


# A run may have begun before these checks existed, and the code is sound in spite of them.
_NO_BAR_TO_RESUMING = (Code.MISSING_CASE, Code.MISSING_FILES, Code.LITERAL_API_KEY)


class Prepared(NamedTuple):
    workflow: "LoadedPackage"
    inputs: dict[str, Any]
    mocks: "MockSession"
    # The canvas as it was drawn, since it may have changed when the run is looked at.
    picture: Picture | None

    @property
    def script_mark(self) -> str:
        return Fingerprints().of(self.mocks.script)

    def metadata(self, job: RunOptions) -> RunMetadata:
        needs_mock = any(
            self.mocks.writes_for(node) for _, node in self.workflow.callers
        )
        return RunMetadata(
            options=job,
            resets=self.workflow.resets,
            needs_mock=needs_mock,
            script_fingerprint=self.script_mark,
        )


@contextmanager
def prepared(
    job: RunOptions, line: Mapping[str, Any] | None = None, is_resumed: bool = False
) -> Iterator[Prepared]:
    """The workflow, imported and with its models. Raises CannotRun before any is called.

    In a batch each `line` has inputs of its own, and those are checked for it.
    """
    with (
        _network_of(job),
        loaded(Path(job.source), job.target, is_resumed) as (workflow, picture),
    ):
        from ..run.mock.script import read_script

        inputs, script = workflow.inputs_from(job.inputs) | dict(line or {}), None
        if line is None and (message := workflow.faults_in(inputs)):
            raise InvalidInputs(message)
        if job.replies:
            file = CanvasFile(shortened(Path(job.replies)))
            script, faults = read_script(file.read(), file.name, workflow.scriptable)
            show_diagnostics(faults, file.name)
            if faults:
                raise CannotRun(f"{file.name}: {faults[0].message}", "")
        if job.runtime == "temporal":
            # The models, and their keys, are the workers'.
            mocks = workflow.mocks(script or {}, job.mock, inputs)
        else:
            mocks = workflow.cast(job.model, job.mock, script, inputs, job.is_offline)
            workflow.record(mocks)
            if line is None:
                workflow.record_prompts()
        yield Prepared(workflow, inputs, mocks, picture)


@contextmanager
def loaded(
    source: Path, target: str | None, is_resumed: bool = False
) -> Iterator[tuple["LoadedPackage", Picture | None]]:
    """Imports a package, or a canvas's. Its `.env` is read first, and may ask for traces."""
    if not source.exists():
        raise CannotRun(
            f"{source} is no longer there", "put it back, or start a new run"
        )
    with tempfile.TemporaryDirectory(prefix="canvasc-") as scratch:
        picture = None
        if source.name == "agent.py" or source.is_dir():
            if target:
                raise TargetAlreadyChosen("a package has its target already")
            folder = source if source.is_dir() else source.parent
            _check_manifest(folder / manifest.FILE_NAME)
        else:
            folder, picture = _built(source, target, Path(scratch), is_resumed)
        # Imported only now, as ADK takes a second and the canvas may have errors.
        from ..run.package.loaded import LoadedPackage

        read_environment(source)
        export_traces_if_asked()
        yield LoadedPackage(Path(os.path.abspath(folder))), picture


def runner_for(job: RunOptions, ready: Prepared, store: Store) -> Runtime:
    from ..run import Runner
    from ..run.adk.runtime import AdkRuntime
    from ..run.calls.recording import ToolRecorder
    from ..run.mock.models import MockPlugin

    if job.runtime == "temporal":
        require_temporal()
        from ..run.temporal.connection import Server
        from ..run.temporal.runtime import TemporalRuntime

        server = Server.named(job.server or {})
        return TemporalRuntime(
            ready.workflow,
            server,
            store,
            ready.mocks,
            job.model,
            job.is_offline,
        )
    kind = Runner if job.runtime == "bsp" else AdkRuntime
    return kind(
        ready.workflow.root,
        store=store,
        plugins=[*ready.workflow.plugins, ToolRecorder(), MockPlugin(ready.mocks)],
    )


def _check_manifest(file: Path) -> None:
    """The package reads it as it is imported, whatever its size."""
    if file.is_file() and manifest.is_too_large(read_at_most(file, MAX_MANIFEST_BYTES)):
        message = f"{file} is over {MAX_MANIFEST_BYTES >> 20} MB or {MAX_MANIFEST_VALUES:,} values"
        raise CannotRun(message, "write it again with `canvasc build --force`")


def _network_of(job: RunOptions) -> AbstractContextManager[None]:
    """On Temporal the workers run the user's code, and keep it offline."""
    if not job.is_offline or job.runtime == "temporal":
        return nullcontext()
    return offline_command()


def _built(
    canvas: Path, target: str | None, scratch: Path, is_resumed: bool
) -> tuple[Path, Picture]:
    from ..compiler.diagram import picture_of
    from ..compiler.pipeline import package_of
    from ..service.building.package_folder import carry_out, plan

    file = CanvasFile(shortened(canvas))
    found, analysis = file.check(target, _NO_BAR_TO_RESUMING if is_resumed else ())
    show_diagnostics(found, file.name)
    if not analysis:
        first = next(one for one in found if one.severity == "error")
        raise CannotRun(
            f"{file.name} does not compile: {first.code}: {first.message}", ""
        )
    package = package_of(analysis)
    folder = scratch / package.name
    carry_out(plan(package, folder), folder)
    return folder, picture_of(analysis)
