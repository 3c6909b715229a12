"""Finds the types of a data file's columns, and reads its cells beside other values.

A table's cells are all text. The shim reads text as a number or a boolean only as a model
writes one, and spreadsheets have `1,5` and `yes` too. So a score has wider versions of
three of the shim's functions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ....compiler.dataflow.derived_types import merged
from ....compiler.dataflow.types import Value, literal_value
from ....compiler.ir.schemas import Property, Record
from ....service.batch.tables.cells import (
    BOOLEANS,
    AmbiguousNumber,
    BadCell,
    Notation,
    decimal_marks_shown_by,
    value_of_lone_cell,
)
from ....shim.core import loose
from ....shim.core.inputs import Input

_LEADING_ZERO = re.compile(r"\s*0\d")


class _Cell(str):
    """This is text from a row."""

    # This is its column's, and says whether `1.200` is more than a thousand.
    notation: Notation


class _FalseCell(_Cell):
    """This is a cell such as `FALSE` or `no`. It is text, and yet `not row.flag` holds."""

    def __bool__(self) -> bool:
        return False


class Columns:
    """Knows what the rows' fields hold, from one pass over all of them."""

    def __init__(
        self, rows: Iterable[Mapping[str, Any]], separator: str | None
    ) -> None:
        values: dict[str, dict[Value, None]] = defaultdict(dict)
        rows_with: Counter[str] = Counter()
        self._with_other_text: set[str] = set()
        self.notations: dict[str, Notation] = defaultdict(
            lambda: Notation(separator, set())
        )
        row_count = 0
        for row in rows:
            row_count += 1
            rows_with.update(row.keys())
            for name, cell in row.items():
                values[name][literal_value(cell)] = None
                if name not in self._with_other_text and _is_other_text(cell):
                    self._with_other_text.add(name)
                if isinstance(cell, str):
                    marks = decimal_marks_shown_by(cell)
                    self.notations[name].decimal_marks.update(marks)
        self.names = list(values)
        properties = {
            name: Property(
                merged(list(found)).schema, rows_with[name] == row_count, "", None
            )
            for name, found in values.items()
        }
        # This is the type that `row` has in an expression.
        self.row_type = Value(Record("", "", properties, "forbid", keeps_nulls=True))

    def for_expression(self, row: Mapping[str, Any]) -> dict[str, Any]:
        cells = dict(row)
        for name, cell in row.items():
            if isinstance(cell, str):
                is_flag = name not in self._with_other_text
                is_false = is_flag and truth_in(cell) is False
                cells[name] = _FalseCell(cell) if is_false else _Cell(cell)
                cells[name].notation = self.notations[name]
        return cells


def truth_in(text: str) -> bool | None:
    return BOOLEANS.get(loose.as_case(text))


def _same_text(left: Any, right: Any) -> bool:
    left, right = _read_beside(left, right), _read_beside(right, left)
    if loose.same_text(left, right):
        return True
    # Two objects may be equal, though their texts have the fields in different orders.
    if isinstance(left, dict | list):
        return bool(left == right)
    return _is_same_number(left, right) or _is_same_number(right, left)


def _compare(
    left: Any, symbol: str, right: Any, names: tuple[str, str], is_loose: bool = False
) -> bool:
    left, right = _read_beside(left, right), _read_beside(right, left)
    if is_loose and symbol in ("==", "!=") and _same_text(left, right):
        return symbol == "=="
    return loose.compare(left, symbol, right, names, is_loose)


def _as_number(value: Any, name: str) -> Any:
    return loose.as_number(_read_as_number(value), name)


WIDER_FUNCTIONS = {
    "same_text": _same_text,
    "compare": _compare,
    "as_number": _as_number,
}


def _read_beside(value: Any, other: Any) -> Any:
    """Reads text as a boolean or a number, if it is compared with one and can be."""
    if isinstance(value, str) and isinstance(other, bool):
        truth = truth_in(value)
        return value if truth is None else truth
    return _read_as_number(value) if loose.is_number(other) else value


def _read_as_number(value: Any) -> Any:
    """A cell that is no number stays text. One that may be two fails the score."""
    if not (isinstance(value, _Cell) and value.strip()):
        return value
    try:
        return value_of_lone_cell(value, Input("number"), value.notation)
    except AmbiguousNumber:
        raise
    except BadCell:
        return value


def _is_same_number(cell: Any, text: Any) -> bool:
    """Spreadsheets write one number in several ways, but every digit of `007` counts."""
    if not (isinstance(cell, _Cell) and isinstance(text, str)):
        return False
    if _LEADING_ZERO.match(cell) or _LEADING_ZERO.match(text):
        return False
    number = loose.number_in(text)
    return number is not None and _read_as_number(cell) == number


def _is_other_text(cell: Any) -> bool:
    return isinstance(cell, str) and bool(cell.strip()) and truth_in(cell) is None
