"""Finds the types of a data file's columns, and lets its cells stand for booleans.

A table's cells are all text. Beside a number the compiler reads text as one already. But
it knows only `true` and `false` as booleans, and spreadsheets have `yes` and `1` too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ....compiler.dataflow.derived_types import merged
from ....compiler.dataflow.types import Value, literal_value
from ....compiler.ir.schemas import Property, Record
from ....service.batch.tables.cells import BOOLEANS
from ....shim.core import loose


class _FalseCell(str):
    """This is a cell such as `FALSE` or `no`. It is text, and yet `not row.flag` holds."""

    def __bool__(self) -> bool:
        return False


class Columns:
    """Knows what the rows' fields hold, from one pass over all of them."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        values: dict[str, dict[Value, None]] = defaultdict(dict)
        rows_with: Counter[str] = Counter()
        self._with_other_text: set[str] = set()
        row_count = 0
        for row in rows:
            row_count += 1
            rows_with.update(row.keys())
            for name, cell in row.items():
                values[name][literal_value(cell)] = None
                if name not in self._with_other_text and _is_other_text(cell):
                    self._with_other_text.add(name)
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
            is_flag = isinstance(cell, str) and name not in self._with_other_text
            if is_flag and truth_in(cell) is False:
                cells[name] = _FalseCell(cell)
        return cells


def truth_in(text: str) -> bool | None:
    return BOOLEANS.get(loose.as_case(text))


def same_text(left: Any, right: Any) -> bool:
    """Takes the place of the shim's function in a score."""
    return loose.same_text(_read_beside(left, right), _read_beside(right, left))


def compare(left: Any, symbol: str, right: Any, *options: Any) -> bool:
    """Takes the place of the shim's function in a score."""
    left, right = _read_beside(left, right), _read_beside(right, left)
    return loose.compare(left, symbol, right, *options)


def _read_beside(value: Any, other: Any) -> Any:
    """Reads text as a boolean, if it is compared with one and can be."""
    if isinstance(value, str) and isinstance(other, bool):
        truth = truth_in(value)
        return value if truth is None else truth
    return value


def _is_other_text(cell: Any) -> bool:
    return isinstance(cell, str) and bool(cell.strip()) and truth_in(cell) is None
