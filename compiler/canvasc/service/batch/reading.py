"""Reads a data file in whichever format it has, for a batch or an evaluation."""

import io
import json
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

from ...compiler.limits import MAX_ERRORS
from ...errors import CannotRun
from ..reporting import SILENT, Reporter
from .lines import rows_of_json_lines
from .rows import BadLine, Row
from .tables.delimited import delimited_table
from .tables.header import BadTable, KnownColumns, Table
from .tables.requests import TableRows

if TYPE_CHECKING:
    from ...run.package.loaded import LoadedPackage

_BYTES_PEEKED = 4096
_ZIP_START, _OLD_OFFICE_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx")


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
    title = "standard input" if str(name) == "-" else str(name)
    warn, bad_in_a_row = partial(reporter.warning, title), 0
    try:
        for row in _rows(file, name, package, warn, given):
            bad_in_a_row = bad_in_a_row + 1 if isinstance(row.request, BadLine) else 0
            if bad_in_a_row > MAX_ERRORS:
                raise CannotRun(
                    f"the batch has more than {MAX_ERRORS:,} bad lines in a row. "
                    f"In line {row.number}, {row.request}",
                    "see that this is the right file",
                )
            yield row
    except UnicodeError as error:
        raise CannotRun(f"{title} is not text: {error}", "save it as UTF-8") from None
    except BadTable as fault:
        place = f"{title}, {fault.place}" if fault.place else title
        raise CannotRun(f"{place}: {fault.cause}", fault.hint) from None


def _rows(
    file: io.BufferedReader,
    name: Path,
    package: "LoadedPackage",
    warn: Callable[[str], None],
    given: Collection[str] | None,
) -> Iterator[Row]:
    start = file.peek(_BYTES_PEEKED)[:_BYTES_PEEKED]
    if _is_json_lines(start, name):
        text = _decoded(file, start, newline=None)
        yield from rows_of_json_lines(text, package.declared, package.takes_files)
        return
    known = KnownColumns(package.declared, package.takes_files)
    with _table_in(file, start, known) as table:
        rows = TableRows(table, known, package.declared, package.file_inputs)
        if given is not None:
            rows.require_columns(given)
        yield from rows
    for warning in rows.warnings():
        warn(warning)


def _is_json_lines(start: bytes, name: Path) -> bool:
    """The file's start decides, and its suffix only where the start leaves a doubt."""
    if start.startswith((_ZIP_START, _OLD_OFFICE_START)):
        return False
    text = start.decode(json.detect_encoding(start[:4]), "ignore").lstrip()
    if re.match(r"\[\s*\{", text):
        hint = "write one object on each line, as `jq -c '.[]'` does"
        raise BadTable("", "it is one JSON array, and not JSON Lines", hint)
    if name.suffix.lower() in _TABLE_SUFFIXES:
        return bool(re.match(r'\{\s*"', text))
    has_object = bool(re.search(r"^\s*\{", text, re.MULTILINE))
    return name.suffix.lower() in _JSON_SUFFIXES or has_object or text[:1] in ("", "[")


@contextmanager
def _table_in(
    file: io.BufferedReader, start: bytes, known: KnownColumns
) -> Iterator[Table]:
    hint = 'save it as .xlsx with no password, or as "CSV UTF-8"'
    if start.startswith(_OLD_OFFICE_START):
        raise BadTable("", "it is an old .xls workbook, or has a password", hint)
    if not start.startswith(_ZIP_START):
        yield delimited_table(_decoded(file, start, newline=""), known)
        return
    from .tables.workbook import workbook_table

    # An archive is read from its end, which a pipe does not allow.
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        with workbook_table(copy, known) as table:
            yield table


def _decoded(file: io.BufferedReader, start: bytes, newline: str | None) -> IO[str]:
    """A byte that is not UTF-8 is let through, so that the reader can name its line."""
    encoding = json.detect_encoding(start[:4])
    return io.TextIOWrapper(file, encoding, "surrogateescape", newline)
