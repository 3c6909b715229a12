"""Writes a batch's results as a table that a spreadsheet opens, and that a batch can read.

A spreadsheet runs a cell that starts like a formula, and a model may have written that
cell. So such a cell gets an apostrophe in front, which reading the results takes off.
"""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from ...reporting import Reporter

SEPARATORS = {".csv": ",", ".tsv": "\t"}
# These follow the row's own columns. The last four are the fields of `usage`.
RESULT_COLUMNS = (
    *("runId", "status", "output", "error", "state", "questions", "savedFiles"),
    *("calls", "inputTokens", "outputTokens", "cost"),
)
# Excel takes a file without this mark to be in the machine's legacy encoding.
_BYTE_ORDER_MARK = "\ufeff"
_LONGEST_CELL_IN_EXCEL = 32_767
# Text that has apostrophes already gets one more, so that taking one off is always right.
_NEEDS_APOSTROPHE = re.compile(r"'*+(?:[\t\r\n]|[\s\0]*+[=+\-@＝＋－＠])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:[.,][0-9]+)?")


class ResultTable:
    """Turns the documents of a batch's results into the lines of a CSV or a TSV file."""

    def __init__(
        self,
        file_name: str,
        separator: str,
        columns: Sequence[str],
        inputs: Collection[str],
        reporter: Reporter,
        result_columns: Sequence[str] = RESULT_COLUMNS,
    ) -> None:
        self._result_columns = result_columns
        self._file_name, self._separator = file_name, separator
        self._columns, self._reporter = columns, reporter
        self._has_long_cell = False
        # If the results are fed back in, none of our columns may pass for an input.
        taken = {folded(name) for name in (*columns, *inputs)}
        names = [_free_name(name, taken) for name in result_columns]
        self.header = _BYTE_ORDER_MARK + self._line([*columns, *names])

    def line_for(self, result: Mapping[str, Any]) -> str:
        values = {**result, **result["usage"], "savedFiles": result.get("files")}
        own = [result["row"].get(name) for name in self._columns]
        return self._line([*own, *map(values.get, self._result_columns)])

    def _line(self, values: Iterable[Any]) -> str:
        cells = [_escaped(_as_cell(value)) for value in values]
        if not self._has_long_cell and max(map(len, cells)) > _LONGEST_CELL_IN_EXCEL:
            self._has_long_cell = True
            self._reporter.warning(
                self._file_name,
                f"a cell has over {_LONGEST_CELL_IN_EXCEL:,} characters. It is written "
                "whole, but Excel cannot hold it, and will break its row",
            )
        text = io.StringIO()
        csv.writer(text, delimiter=self._separator).writerow(cells)
        return text.getvalue()


def folded(name: str) -> str:
    """Returns a column's name without its letter case and the marks between its words."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def place_of_results(header: Sequence[str]) -> int | None:
    """Returns the index of `runId` if this is the header of a batch's results."""
    names = tuple(re.sub(r"_\d+$", "", name) for name in header)
    # Results that were fed back in have an earlier batch's columns among their own.
    for place in reversed(range(len(names))):
        if names[place : place + len(RESULT_COLUMNS)] == RESULT_COLUMNS:
            return place
    return None


def unescaped(cell: str) -> str:
    """Returns a cell of a batch's results as it was before it was written."""
    return cell[1:] if cell.startswith("'") and _NEEDS_APOSTROPHE.match(cell) else cell


def _escaped(cell: str) -> str:
    if _NEEDS_APOSTROPHE.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def _as_cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _free_name(name: str, taken: Collection[str]) -> str:
    if folded(name) not in taken:
        return name
    numbered = (f"{name}_{number}" for number in count(2))
    return next(other for other in numbered if folded(other) not in taken)
