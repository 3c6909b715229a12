"""Guards a batch's file of results, which each start of the batch writes afresh."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ...bsp import Store
from ...errors import CannotRun
from ...run.metadata import RunMetadata
from .tables.results import RESULT_COLUMNS, SEPARATORS, place_of_results

_RESULT_START = b'{"runId"'
_RUN_ID = re.compile(rb'\{"runId": ("(?:[^"\\]|\\.)*")')


def check_output(output: Path, lines: Path) -> None:
    """Raises unless the file is new, empty, or holds the results of some batch."""
    if output.suffix.lower() in (".xls", ".xlsx"):
        hint = "name a .csv file, which Excel opens"
        raise CannotRun(
            f"{output} would be a workbook, which a batch cannot write", hint
        )
    if not output.is_file():
        return
    with output.open("rb") as file:
        start = file.read(len(_RESULT_START))
    is_the_input = lines.is_file() and output.samefile(lines)
    has_results = _RESULT_START.startswith(start) or _is_result_table(output)
    if is_the_input or not has_results:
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


def _is_result_table(output: Path) -> bool:
    """A table to which somebody has added columns is theirs, and no longer ours."""
    header = next(_records_of(output), [])
    return place_of_results(header) == len(header) - len(RESULT_COLUMNS)


def _records_of(output: Path) -> Iterator[list[str]]:
    if separator := SEPARATORS.get(output.suffix.lower()):
        # A cell is as long as a run's state, which has no limit.
        csv.field_size_limit(2**31 - 1)
        with output.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            yield from csv.reader(file, delimiter=separator)


def _first_run_id(output: Path) -> str | None:
    if _is_result_table(output):
        records = _records_of(output)
        place = len(next(records)) - len(RESULT_COLUMNS)
        return next(
            (row[place] for row in records if any(row[place : place + 1])), None
        )
    with output.open("rb") as file:
        for line in file:
            if match := _RUN_ID.match(line):
                return str(json.loads(match[1]))
    return None
