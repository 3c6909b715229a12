"""Finds a table's header, and says what each of its columns is for."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ....compiler.diagnostics import closest, code_span, listed
from .results import folded, place_of_results

# The header must be among this many rows at the top.
ROWS_SEARCHED = 100


class Record(NamedTuple):
    """A row as the file has it, before any cell has a meaning."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class Table(NamedTuple):
    # These rows, such as a title, are above the header.
    above: list[Record]
    header: Record
    body: Iterator[Record]
    # A workbook has none.
    separator: str | None
    # These are the titles of a workbook's other sheets that are not empty.
    other_sheets: Sequence[str] = ()


class BadTable(Exception):
    """A table cannot be read. `place` is empty if the fault is the whole file's."""

    def __init__(self, place: str, cause: str, hint: str) -> None:
        super().__init__(cause)
        self.place, self.cause, self.hint = place, cause, hint


class KnownColumns:
    """The names of the columns that mean something to one workflow."""

    def __init__(self, inputs: Collection[str], takes_files: bool) -> None:
        self.names = list(dict.fromkeys(["message", *inputs]))
        if takes_files and "files" not in inputs:
            self.names.append("files")
        self._by_folded = {folded(name): name for name in reversed(self.names)}

    def meanings_of(self, cells: Sequence[str]) -> list[str | None]:
        """Returns the known name of each cell of a header, or None if it has none."""
        names = [cell.strip() for cell in cells]
        meanings = [
            name if name in self.names else self._by_folded.get(folded(name))
            for name in names
        ]
        # The results of JSON Lines have all of a line's inputs in one column.
        if "inputs" in names and place_of_results(names) is not None:
            meanings[names.index("inputs")] = "inputs"
        return meanings

    def count_in(self, record: Record) -> int:
        return len(set(self.meanings_of(record.cells)) - {None})

    def header_among(self, records: Iterable[Record]) -> Record | None:
        return next((record for record in records if self.count_in(record)), None)

    def check_is_only_header(self, header: Record, records: Iterable[Record]) -> None:
        """Refuses what may be a title such as "Message", or a note, above the real header."""
        known, width = self.count_in(header), len(header.filled)
        for record in records:
            if record.number <= header.number or not (count := self.count_in(record)):
                continue
            if (count, len(record.filled)) > (known, width):
                raise BadTable(
                    "",
                    f"line {header.number} and line {record.number} both look like the header",
                    "remove what is above the header, or put the later line's text in quotes",
                )

    def no_header(self, records: Iterable[Record]) -> BadTable:
        """Returns the error for a table whose top rows are these."""
        wanted = listed(self.names, "or")
        widest = max(records, key=lambda record: len(record.filled), default=None)
        if not (widest and widest.filled):
            return BadTable("", "it is empty", f"write a header with {wanted}")
        hint = "give one of these names to the column that is meant"
        for cell in widest.filled:
            if meant := closest(cell, self.names):
                hint = f"did you mean `{meant}` for {code_span(cell)}?"
        found = f"line {widest.number} has {listed(widest.filled)}"
        return BadTable("", f"no column is called {wanted}; {found}", hint)


def column_letter(index: int) -> str:
    """Returns a spreadsheet's name for the column, which is A for the index 0."""
    before, last = divmod(index, 26)
    return (column_letter(before - 1) if before else "") + chr(ord("A") + last)
