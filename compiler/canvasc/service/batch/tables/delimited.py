"""Reads the records of CSV and TSV, with the separator that gives the table a header."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from ....compiler.limits import MAX_BYTES
from .header import ROWS_SEARCHED, BadTable, KnownColumns, Record, Table

_SEPARATORS = (",", ";", "\t", "|")
# Decoded text never has this, so with it as the separator each record is one cell.
_NO_SEPARATOR = "\ud800"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*\s*', re.IGNORECASE)
_CHARACTERS_SEARCHED = 1_000_000
_HOW_TO_QUOTE = 'put the cell in quotes, and double each quote inside it: "a ""b"" c"'


def delimited_table(text: IO[str], known: KnownColumns) -> Table:
    lines = _lines_of(text)
    top = _top_of(lines)
    separators: Iterable[str] = _SEPARATORS
    if top and (named := _SEPARATOR_LINE.fullmatch(top[0])):
        separators, top[0] = [named[1]], "\n"
    readings = {mark: list(_records(top, mark)) for mark in separators}
    separator, header = _separator_and_header(readings, known)
    above = [record for record in readings[separator] if record.number < header.number]
    rivals = readings[separator]
    if len(header.cells) == 1:
        separator, rivals = _NO_SEPARATOR, list(chain(*readings.values()))
    known.check_is_only_header(header, rivals)

    # Spaces after a separator are padding only if the header has them too.
    rest = top[header.number - 1 :]
    as_written = next(_records(rest, separator, is_padded=False)).cells
    is_padded = any(cell.startswith(" ") for cell in as_written[1:])
    records = _records(
        chain(rest, lines), separator, header.number, is_padded, is_strict=True
    )
    return Table(above, next(records), records, separator)


def _separator_and_header(
    readings: dict[str, list[Record]], known: KnownColumns
) -> tuple[str, Record]:
    """Chooses the earliest header, and among its readings the one that means the most."""
    headers = {
        separator: header
        for separator, records in readings.items()
        if (header := known.header_among(records))
    }
    if not headers:
        raise known.no_header(chain(*readings.values()))

    def rank(separator: str) -> tuple[int, int, int]:
        header = headers[separator]
        return -header.number, known.count_in(header), len(header.cells)

    best = max(headers, key=rank)
    return best, headers[best]


def _lines_of(text: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, MAX_BYTES + 1), ""), 1):
        if len(line) > MAX_BYTES:
            cause = f"it is longer than {MAX_BYTES >> 20} million characters"
            raise BadTable(f"line {number}", cause, "see that this is the right file")
        try:
            line.encode()
        except UnicodeEncodeError:
            cause = "it is not UTF-8 text, and may be in a legacy encoding such as Windows-1252"
            hint = 'save the file as "CSV UTF-8", or as .xlsx'
            raise BadTable(f"line {number}", cause, hint) from None
        yield line


def _top_of(lines: Iterator[str]) -> list[str]:
    """Takes the lines among which the header is looked for."""
    top, size = [], 0
    for line in lines:
        top.append(line)
        size += len(line)
        if len(top) == ROWS_SEARCHED or size > _CHARACTERS_SEARCHED:
            break
    return top


def _records(
    lines: Iterable[str],
    separator: str,
    first_number: int = 1,
    is_padded: bool = True,
    is_strict: bool = False,
) -> Iterator[Record]:
    # The limit is the whole process's, and is 128 kB unless it is raised.
    csv.field_size_limit(2 * MAX_BYTES)
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=is_padded, strict=is_strict
    )
    number = first_number
    try:
        for cells in reader:
            yield Record(number, cells)
            number = first_number + reader.line_num
    except csv.Error as error:
        cause = "a quote is opened and never closed"
        if "expected after" in str(error):
            cause = "a cell starts with a quote, and goes on after the closing one"
            if (last := first_number + reader.line_num - 1) > number:
                cause = f"a quote is not closed, or its cell goes on after the quote in line {last}"
        raise BadTable(f"line {number}", cause, _HOW_TO_QUOTE) from None
