"""Guards a batch's file of results, which each start of the batch writes afresh."""

import json
import re
from itertools import count
from pathlib import Path

from ...bsp import Store
from ...errors import CannotRun
from ...run.metadata import RunMetadata

_RESULT_START = b'{"runId"'
_RUN_ID = re.compile(rb'\{"runId": ("(?:[^"\\]|\\.)*")')


def check_output(output: Path, lines: Path) -> None:
    """Raises unless the file is new, empty, or holds the results of some batch."""
    if not output.is_file():
        return
    with output.open("rb") as file:
        start = file.read(len(_RESULT_START))
    is_the_input = lines.is_file() and output.samefile(lines)
    if is_the_input or not _RESULT_START.startswith(start):
        raise CannotRun(
            f"{output} is there already, and is not a batch's results",
            "name another file, or remove it",
        )


def set_aside_other_results(output: Path, batch: str, store: Store) -> Path | None:
    """Renames the file if it has another batch's results, and returns its new name.

    This batch's own results need no copy, as they are in the store.
    """
    run_id = _first_run_id(output) if output.is_file() else None
    if run_id is None:
        return None
    run = store.get(run_id)
    if run and RunMetadata.of(run).batch == batch:
        return None
    names = (output.with_name(f"{output.name}.{number}") for number in count(1))
    free_name = next(name for name in names if not name.exists())
    output.resolve().rename(free_name)
    return free_name


def _first_run_id(output: Path) -> str | None:
    with output.open("rb") as file:
        for line in file:
            if match := _RUN_ID.match(line):
                return str(json.loads(match[1]))
    return None
