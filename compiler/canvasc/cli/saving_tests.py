"""`canvasc runs RUN_ID --save-test FILE`."""

import os
from pathlib import Path
from typing import Any

from ..bsp import Store, StoreError
from ..compiler import json_layout
from ..compiler.canvas import json_text
from ..compiler.diagnostics import Report
from ..errors import CannotRun
from ..run.metadata import RunMetadata
from ..service.files import TEST_SUFFIX, CanvasFile, canvas_beside, replace_file
from ..testing.recorded import scenario_of
from .terminal import show_error, show_status


def save_test(run_id: str, folder: Path, file: Path) -> int:
    try:
        scenario, source = _recorded(Store(folder), run_id)
        document = _with_scenario(file, scenario, source)
    except CannotRun as fault:
        show_error(fault.message, fault.hint)
        return 1
    except StoreError as fault:
        show_error(str(fault))
        return 1
    replace_file(file, json_layout.dumps(document))
    show_status(
        "Saved",
        f"`{scenario['name']}` in {file}. It has the run's own texts: read it before you commit it",
    )
    return 0


def _recorded(store: Store, run_id: str) -> tuple[dict[str, Any], Path]:
    run = store.find(run_id)
    metadata = RunMetadata.of(run)
    if metadata.resets is None or not metadata.options:
        raise CannotRun(
            f"the replies of {run_id} were not recorded",
            "run the workflow with `canvasc run`",
        )
    with store.read(run) as journal:
        if not (summary := journal.summary()):
            raise CannotRun(f"{run_id} is {run.status}", "let it end, or resume it")
        with journal.reading("its record"):
            return scenario_of(run, journal, summary), Path(metadata.options.source)


def _with_scenario(
    file: Path, scenario: dict[str, Any], source: Path
) -> dict[str, Any]:
    """A file that is there keeps all that it has."""
    is_canvas, tested = (
        source.suffix != ".py" and not source.is_dir(),
        canvas_beside(file),
    )
    if not file.exists():
        if is_canvas and tested.resolve() != source.resolve():
            return {
                "canvas": Path(os.path.relpath(source, file.parent)).as_posix(),
                "scenarios": [scenario],
            }
        if not tested.is_file():
            raise CannotRun(
                f"there is no canvas {tested}",
                f"save it as NAME{TEST_SUFFIX}, beside the canvas NAME.json",
            )
        return {"scenarios": [scenario]}
    report: Report = []
    text = json_text.decode(CanvasFile(file).read(), report)
    document: Any = None if report else json_text.parse(text, report)
    if report or not (
        isinstance(document, dict) and isinstance(document.get("scenarios"), list)
    ):
        raise CannotRun(
            f"{file} is there, and is no scenario file", "mend it, or name another"
        )
    tested = file.parent / str(document["canvas"]) if document.get("canvas") else tested
    if is_canvas and tested.resolve() != source.resolve():
        raise CannotRun(
            f"{file} is for {tested}, and the run is of {source}", "name another file"
        )
    if any(
        isinstance(one, dict) and one.get("name") == scenario["name"]
        for one in document["scenarios"]
    ):
        raise CannotRun(
            f"{file} has a scenario `{scenario['name']}` already",
            "rename or remove that one",
        )
    return document | {"scenarios": [*document["scenarios"], scenario]}
