"""Turns the records of a table into rows, each with the request that its cells make.

A fault in the table's shape refuses the whole file, because the rows around it may have
been misread too. A cell that is no value of its input fails only its own row.
"""

import pickle
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from tempfile import TemporaryFile
from typing import Any

from ....compiler.diagnostics import closest, code_span, listed
from ....shim.core.inputs import Input
from ...reporting import counted
from ..rows import BadLine, Request, Row
from . import cells
from .header import BadTable, KnownColumns, Record, Table, column_letter
from .results import place_of_results, unescaped

# No spreadsheet has more.
_MAX_COLUMNS = 16_384
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


class TableRows:
    """The rows of one table, as one workflow takes them."""

    def __init__(
        self,
        table: Table,
        known: KnownColumns,
        declared: Mapping[str, Input],
        file_inputs: Mapping[str, str],
    ) -> None:
        self._table, self._known = table, known
        self._declared, self._file_inputs = declared, file_inputs
        self._names = [cell.strip() for cell in table.header.cells]
        while not self._names[-1]:
            self._names.pop()
        self._is_results = place_of_results(self._names) is not None
        if self._is_results:
            self._names = [unescaped(name) for name in self._names]
        meanings = known.meanings_of(self._names)
        self._check_header(meanings)
        # This has the index of the message's column, and of each input's.
        self._columns = {key: index for index, key in enumerate(meanings) if key}
        decimal_marks: set[str] = set()
        self._numbers = {
            key: cells.NumberColumn(
                declared[key].type == "integer", table.separator, decimal_marks
            )
            for key in self._columns
            if key in declared and cells.takes_numbers(declared[key])
        }
        self._unnamed = [index for index, name in enumerate(self._names) if not name]
        # This is the first error cell, such as #N/A, of a column that is only carried.
        self._carried_error = ""
        self._empty_messages = 0

    def _check_header(self, meanings: list[str | None]) -> None:
        place = f"line {self._table.header.number}"
        if len(self._names) > _MAX_COLUMNS:
            cause = f"it has more than {_MAX_COLUMNS:,} columns"
            raise BadTable(place, cause, "see that this is the right file")
        names = [key or name for key, name in zip(meanings, self._names, strict=True)]
        for name, times in Counter(filter(None, names)).items():
            if times > 1:
                letters = [column_letter(i) for i, n in enumerate(names) if n == name]
                cause = f"the header has a duplicate: the columns {listed(letters)} are each called {code_span(name)}"
                raise BadTable(place, cause, "rename or remove all but one")

    def require_columns(self, given: Collection[str]) -> None:
        """Refuses a table that lacks a required input, unless that is given otherwise."""
        if "inputs" in self._columns and "inputs" not in self._declared:
            return
        for key, declared in self._declared.items():
            if declared.required and key not in self._columns and key not in given:
                hint = f"add one, or give all rows one value with `--input {key}=VALUE`"
                if name := closest(key, self._carried_names()):
                    hint = f"did you mean `{key}` for {code_span(name)}?"
                cause = f"the input `{key}` is missing, as it has no column"
                raise BadTable(f"line {self._table.header.number}", cause, hint)

    def warnings(self) -> Iterator[str]:
        """Yields all that was left unread, or may be a mistake, once the rows have been read."""
        table = self._table
        if skipped := [record for record in table.above if record.filled]:
            yield (
                f"the header is line {table.header.number}, so {counted(len(skipped), 'line')} "
                f"above it did not run, from {code_span(skipped[0].filled[0])}"
            )
        if table.other_sheets:
            yield (
                "sheets that are hidden, or have no column for this workflow, "
                f"are not read: {listed(table.other_sheets)}"
            )
        absent = [name for name in self._known.names if name not in self._columns]
        for name in self._carried_names():
            if not self._is_results and (meant := closest(name, absent)):
                yield f"the column {code_span(name)} is only carried; did you mean `{meant}`?"
        if "message" not in self._columns and self._carried_names():
            carried = listed(self._carried_names())
            yield f"no column is called `message`, so each message is empty. These are only carried: {carried}"
        if self._empty_messages:
            yield f"the message is empty in {counted(self._empty_messages, 'row')}, which will run on the inputs alone"
        if self._carried_error:
            yield self._carried_error

    def _carried_names(self) -> list[str]:
        used = set(self._columns.values())
        return [name for i, name in enumerate(self._names) if name and i not in used]

    def __iter__(self) -> Iterator[Row]:
        """Reads the whole table before it yields a row, and keeps it on disk meanwhile."""
        with TemporaryFile() as kept:
            size = 0
            for record in self._fitted_records():
                self._learn_from(record)
                pickle.dump(tuple(record), kept)
                size += 1
            if not size:
                place = f"line {self._table.header.number}"
                raise BadTable(place, "the header has no rows beneath it", "add some")
            kept.seek(0)
            for place_in_table in range(1, size + 1):
                record = Record(*pickle.load(kept))
                yield self._row(record, is_last=place_in_table == size)

    def _fitted_records(self) -> Iterator[Record]:
        """Yields the records that are not empty.

        Separators may trail all the rows. If they trail only some, a cell may have been
        split, which has pushed an empty cell out past the header.
        """
        first = None
        for record in self._table.body:
            if not record.filled:
                continue
            fitted, first = self._fitted(record), first or record
            longer = record if len(record.cells) > len(first.cells) else first
            is_uneven = len(record.cells) != len(first.cells)
            is_too_long = len(longer.cells) > len(self._table.header.cells)
            if self._table.separator and is_uneven and is_too_long:
                raise self._ragged(longer)
            yield fitted

    def _fitted(self, record: Record) -> Record:
        """Returns the record with one cell for each column, unless it is ragged."""
        texts, width = record.cells, len(self._names)
        # A workbook leaves out the empty cells at a row's end.
        is_short = self._table.separator and len(texts) < width
        if is_short or any(text.strip() for text in texts[width:]):
            raise self._ragged(record)
        texts = texts[:width] + [""] * (width - len(texts))
        if self._is_results:
            texts = [unescaped(text) for text in texts]
        return Record(record.number, texts)

    def _ragged(self, record: Record) -> BadTable:
        place, width = f"line {record.number}", len(self._names)
        if self._table.separator:
            cause = f"it has {counted(len(record.cells), 'cell')}, and the header has {width}"
            hint = "give each column one cell, in quotes if it has a separator or a line break"
            return BadTable(place, cause, hint)
        last = column_letter(len(record.cells) - 1)
        cause = f"the cell {last}{record.number} has no header above it"
        return BadTable(place, cause, "give that column a header, or empty it")

    def _learn_from(self, record: Record) -> None:
        for key, numbers in self._numbers.items():
            numbers.learn_from(record.cells[self._columns[key]])
        # A column with values and no header, such as the index that pandas writes, is carried.
        for index in self._unnamed:
            if record.cells[index].strip() and not self._names[index]:
                name = f"column {column_letter(index)}"
                while name in self._names:
                    name += "_"
                self._names[index] = name

    def _row(self, record: Record, is_last: bool) -> Row:
        named = zip(self._names, record.cells, strict=True)
        fields = {name: str(cell) for name, cell in named if name}
        try:
            self._check_is_data(record, is_last)
            request = self._request(record)
        except BadLine as fault:
            return Row(record.number, fault, fields, self._table.separator)
        if "message" in self._columns and not request.message:
            self._empty_messages += 1
        for name, cell in fields.items():
            if cell in cells.SPREADSHEET_ERRORS and not self._carried_error:
                self._carried_error = f"in line {record.number}, the column {code_span(name)} has the error {cell}, which is carried as text"
        return Row(record.number, request, fields, self._table.separator)

    def _check_is_data(self, record: Record, is_last: bool) -> None:
        first, *others = filled = record.filled
        # Files that were joined with `cat` have a byte order mark and a header each.
        filled[0] = first.removeprefix("\ufeff")
        if others and filled == self._table.header.filled:
            raise BadLine("it repeats the header; remove it")
        is_total = is_last and others and _TOTAL.fullmatch(first)
        if is_total and all(map(cells.readings_of, others)):
            raise BadLine(
                "it looks like a row of totals; remove it, or move it up if it is data"
            )

    def _request(self, record: Record) -> Request:
        message, inputs, files, is_empty = "", {}, [], True
        for key, index in self._columns.items():
            cell = record.cells[index]
            if not cell.strip():
                continue
            is_empty = False
            try:
                if cell.strip() in cells.SPREADSHEET_ERRORS:
                    raise cells.BadCell(f"it has the spreadsheet error {cell}")
                if key == "message":
                    message = str(cell)
                if key in self._declared:
                    inputs[key] = self._input(key, cell)
                elif key == "files":
                    files = cells.paths_in(cell)
                elif key == "inputs":
                    inputs.update(cells.object_in(cell))
            except cells.BadCell as fault:
                name = code_span(self._names[index])
                raise BadLine(f"in the column {name}, {fault}") from None
        if is_empty:
            names = [self._names[index] for index in self._columns.values()]
            raise BadLine(f"it has nothing in {listed(names, 'or')}")
        # A row's run is named after its request, which the columns' order must not change.
        return Request(message, dict(sorted(inputs.items())), files)

    def _input(self, key: str, cell: str) -> Any:
        if self._file_inputs.get(key) == "files":
            return cells.paths_in(cell)
        if key in self._file_inputs:
            return cell.strip()
        return cells.value_of(cell, self._declared[key], self._numbers.get(key))
