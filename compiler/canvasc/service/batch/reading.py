"""Reads a data file in whichever format it has, for a batch or an evaluation."""

import io
import json
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

from ...errors import CannotRun
from ..reporting import SILENT, Reporter
from .lines import rows_of_json_lines
from .rows import Row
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
    try:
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
            reporter.warning(title, warning)
    except UnicodeError as error:
        raise CannotRun(f"{title} is not text: {error}", "save it as UTF-8") from None
    except BadTable as fault:
        place = f"{title}, {fault.place}" if fault.place else title
        raise CannotRun(f"{place}: {fault.cause}", fault.hint) from None


def _is_json_lines(start: bytes, name: Path) -> bool:
    """The file's start decides, and its suffix only where the start leaves a doubt."""
    if start.startswith((_ZIP_START, _OLD_OFFICE_START)):
        return False
    text = start.decode(json.detect_encoding(start[:4]), "ignore").lstrip()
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
