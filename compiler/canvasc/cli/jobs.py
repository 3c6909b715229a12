"""What the command line asked to have run. It is stored with the run, for `resume`."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..bsp.fingerprints import Fingerprints
from ..drawing import Picture
from ..errors import CannotRun
from .files import CanvasFile, shortened
from .terminal import show_diagnostics

if TYPE_CHECKING:
    from ..run.stand_ins import Rehearsal
    from ..run.workflow import Workflow


class Job(NamedTuple):
    # Paths are absolute, so that a run can be resumed from any folder.
    source: str
    runtime: str
    inputs: dict[str, str]
    model: str | None
    mock: bool
    replies: str | None
    target: str | None = None


class Prepared(NamedTuple):
    workflow: "Workflow"
    inputs: dict[str, Any]
    rehearsal: "Rehearsal"
    # The canvas as it was drawn, since it may have changed when the run is looked at.
    picture: Picture | None

    @property
    def script_mark(self) -> str:
        return Fingerprints().of(self.rehearsal.script)

    @property
    def for_scenario(self) -> dict[str, Any]:
        """What `--save-test` needs to know, besides a run's start and its calls."""
        needs_mock = any(
            self.rehearsal.writes_for(node) for _, node in self.workflow.callers
        )
        return {"resets": self.workflow.resets, "needs_mock": needs_mock}


@contextmanager
def prepared(job: Job) -> Iterator[Prepared]:
    """The workflow, imported and with its models. Raises CannotRun before any is called."""
    source = Path(job.source)
    if not source.exists():
        raise CannotRun(
            f"{source} is no longer there", "put it back, or start a new run"
        )
    with tempfile.TemporaryDirectory(prefix="canvasc-") as scratch:
        picture = None
        if source.name == "agent.py" or source.is_dir():
            if job.target:
                raise CannotRun(
                    "a package has its target already", "leave out `--target`"
                )
            folder = home = source if source.is_dir() else source.parent
        else:
            folder, picture = _built(source, job.target, Path(scratch))
            home = source.parent
        # Imported only now, as ADK takes a second and the canvas may have errors.
        from ..run.loading import prepare_environment
        from ..run.script import read_script
        from ..run.workflow import Workflow

        prepare_environment(Path(os.path.abspath(home)), Path.cwd())
        workflow = Workflow(Path(os.path.abspath(folder)))
        inputs, script = workflow.inputs_from(job.inputs), None
        if job.replies:
            file = CanvasFile(shortened(Path(job.replies)))
            script, faults = read_script(file.read(), file.name, workflow.scriptable)
            show_diagnostics(faults, file.name)
            if faults:
                raise CannotRun(f"{file.name}: {faults[0].message}", "")
        rehearsal = workflow.cast(job.model, job.mock, script, inputs)
        workflow.record(rehearsal)
        yield Prepared(workflow, inputs, rehearsal, picture)


def _built(canvas: Path, target: str | None, scratch: Path) -> tuple[Path, Picture]:
    from ..checking import check_canvas
    from ..compile import package_of
    from ..picture import picture_of
    from .package_folder import carry_out, plan

    file = CanvasFile(shortened(canvas))
    found, analysis = check_canvas(
        file.read(), file.name, file.read_beside, target=target
    )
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
