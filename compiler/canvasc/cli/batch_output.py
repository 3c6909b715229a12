"""A batch's `-o FILE`, which is written afresh at each start and must lose nothing by that."""

import json
import re
from itertools import count
from pathlib import Path

from ..bsp import Store
from ..errors import CannotRun
from ..run.metadata import RunMetadata
from .terminal import show_remark

_RESULT = b'{"runId"'
_RUN_ID = re.compile(rb'\{"runId": ("(?:[^"\\]|\\.)*")')


def check_output(output: Path | None, lines: Path) -> None:
    if not (output and output.is_file()):
        return
    with output.open("rb") as file:
        start = file.read(len(_RESULT))
    if not _RESULT.startswith(start) or (lines.is_file() and output.samefile(lines)):
        raise CannotRun(
            f"{output} is there already, and is not a batch's results",
            "name another file, or remove it",
        )


def keep_others_results(output: Path, batch: str, store: Store) -> None:
    """This batch's own are in the store, and will be written again."""
    if not output.is_file():
        return
    with output.open("rb") as file:
        first = next(filter(None, map(_RUN_ID.match, file)), None)
    run = first and store.get(json.loads(first[1]))
    if first and not (run and RunMetadata.of(run).batch == batch):
        names = (output.with_name(f"{output.name}.{n}") for n in count(1))
        output.resolve().rename(
            kept := next(name for name in names if not name.exists())
        )
        text = f"it was for another workflow, data or options, so every line runs afresh. It is now {kept}"
        show_remark("warning", str(output), text)
