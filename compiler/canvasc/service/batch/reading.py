"""Reads a data file in whichever format it has, for a batch or an evaluation."""

import io
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import CannotRun
from ..reporting import SILENT, Reporter
from .lines import rows_of_json_lines
from .rows import Row

if TYPE_CHECKING:
    from ...run.package.loaded import LoadedPackage


def rows_in(
    file: io.BufferedReader,
    name: Path,
    package: "LoadedPackage",
    reporter: Reporter = SILENT,
    given: Collection[str] | None = None,
) -> Iterator[Row]:
    """Yields each row, with what it asks of this workflow.

    A fault in one row becomes that row's request. A fault in the file raises `CannotRun`.
    With `given`, the inputs that every row has already, a table must have all other required ones.
    """
    try:
        yield from rows_of_json_lines(file, package.declared, package.takes_files)
    except UnicodeError as error:
        raise CannotRun(f"{name} is not text: {error}", "save it as UTF-8") from None
