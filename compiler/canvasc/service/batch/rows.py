"""The rows of a data file, whatever its format, and what each asks of a workflow."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Request(NamedTuple):
    message: str
    inputs: dict[str, Any]
    # These paths are attached to the message.
    files: Sequence[str] = ()


class BadLine(Exception):
    """A line cannot be run, and the message says why."""


class Row(NamedTuple):
    # This is the line on which the row starts, or its number in a worksheet.
    number: int
    request: Request | BadLine
    # These are all the row's fields, named as in the file. A table's are all text.
    fields: dict[str, Any]
    # A CSV file's separator is a hint of its decimal mark.
    separator: str | None = None
