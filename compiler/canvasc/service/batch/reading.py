"""Reads a data file in whichever format it has, for a batch or an evaluation."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import CannotRun
from .lines import rows_of_json_lines
from .rows import Row

if TYPE_CHECKING:
    from ...run.package.loaded import LoadedPackage


def rows_in(
    file: io.BufferedReader, name: Path, package: "LoadedPackage"
) -> Iterator[Row]:
    """Yields each row, with what it asks of this workflow.

    A fault in one row becomes that row's request. A fault in the file raises `CannotRun`.
    """
    try:
        yield from rows_of_json_lines(file, package.declared, package.takes_files)
    except UnicodeError as error:
        raise CannotRun(f"{name} is not text: {error}", "save it as UTF-8") from None
