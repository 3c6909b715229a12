"""Turns a cell's text into a value of its input's type, as people and spreadsheets write them."""

import math
import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any, NamedTuple

from ....compiler.canvas import json_text
from ....compiler.diagnostics import Report, code_span
from ....shim.core.inputs import Input

SPREADSHEET_ERRORS = frozenset(
    {
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
        *("#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#GETTING_DATA", "#ERROR!"),
    }
)
# A spreadsheet exports TRUE and FALSE in the language of its menus.
BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "t", "on", "1"), True),
    **dict.fromkeys(("false", "no", "n", "f", "off", "0"), False),
    **dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar"), False),
}


# Locales have their own spaces between thousands, minus signs and full-width digits.
_PLAIN_CHARACTERS = str.maketrans(
    "\u00a0\u2009\u202f\u2212０１２３４５６７８９．，－＋", "   -0123456789.,-+"
)
_AS_ACCOUNTANTS_WRITE = re.compile(r"\((.+)\)|(.+)-")


def _number_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands_mark} '’])\d{{3}}(?:(?P=mark)\d{{3}}){{0,30}}"
    fraction = rf"[{decimal_mark}]\d{{1,99}}"
    digits = rf"(?:{grouped}|\d{{1,99}})(?:{fraction})?|{fraction}"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d{{1,3}})?")


_NUMBER_BY_DECIMAL_MARK = {
    ".": _number_pattern(".", ","),
    ",": _number_pattern(",", "."),
}


class StoredNumber(str):
    """The text of a workbook's numeric cell, in which a point is always the decimal mark."""


class BadCell(Exception):
    """A cell is no value of its input's type, and the message says why."""


class AmbiguousNumber(BadCell):
    """A cell is one number with a decimal point, and another with a decimal comma."""


def decimal_marks_shown_by(cell: str) -> set[str]:
    """Returns the cell's decimal mark, if it is a number with only one of them."""
    readings = readings_of(cell)
    is_telling = len(readings) == 1 and not isinstance(cell, StoredNumber)
    return set(readings) if is_telling else set()


def readings_of(cell: str) -> dict[str, Decimal]:
    """Returns the number that the cell is with each decimal mark that makes one of it."""
    if isinstance(cell, StoredNumber):
        return {".": Decimal(cell)}
    text = cell.strip().translate(_PLAIN_CHARACTERS)
    if negative := _AS_ACCOUNTANTS_WRITE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    readings = {}
    for mark, pattern in _NUMBER_BY_DECIMAL_MARK.items():
        if match := pattern.fullmatch(text):
            digits = text.replace(match["mark"], "") if match["mark"] else text
            readings[mark] = Decimal(digits.replace(",", "."))
    return readings


class NumberColumn:
    """Reads one column's numbers. Only other cells can tell what 1,234 or 1.234 is."""

    def __init__(
        self, is_integer: bool, separator: str | None, marks_in_table: set[str]
    ) -> None:
        """All the columns of a table share `marks_in_table`, and add their decimal marks to it."""
        self._is_integer, self._separator = is_integer, separator
        self._decimal_marks: set[str] = set()
        self._marks_in_table = marks_in_table

    def learn_from(self, cell: str) -> None:
        marks = decimal_marks_shown_by(cell)
        self._decimal_marks |= marks
        self._marks_in_table.update(marks)

    def value_of(self, cell: str) -> int | float:
        readings = readings_of(cell)
        if len(set(readings.values())) > 1:
            number = readings[self._decimal_mark_in(cell, readings)]
        else:
            number = next(iter(readings.values()), Decimal("NaN"))
        if not math.isfinite(number):
            raise BadCell(f"{code_span(cell)} is not a number")
        return int(number) if number == int(number) else float(number)

    def _decimal_mark_in(self, cell: str, readings: dict[str, Decimal]) -> str:
        marks = self._decimal_marks or self._marks_in_table or self._likely_marks(cell)
        if len(marks) == 1:
            return next(iter(marks))
        small, large = sorted(readings.values())
        raise AmbiguousNumber(
            f"{code_span(cell)} is ambiguous, as it may be {small} or {large}; "
            "leave out a thousands mark, or add a zero to the decimals"
        )

    def _likely_marks(self, cell: str) -> set[str]:
        """Returns the decimal mark that can be assumed where no cell of the table shows one."""
        has_point = "." in cell.translate(_PLAIN_CHARACTERS)
        # Semicolons separate cells where the comma is the decimal mark.
        if self._separator == ";":
            return {","} if self._is_integer and has_point else set()
        if self._is_integer:
            return set() if has_point else {"."}
        return {"."} if has_point else set()


class Notation(NamedTuple):
    """What a file shows of the way in which one of its columns writes numbers."""

    separator: str | None
    decimal_marks: set[str]


def value_of_lone_cell(cell: str, declared: Input, notation: Notation) -> Any:
    """Reads a cell that is not empty, apart from its table. It raises `BadCell`."""
    numbers = None
    if takes_numbers(declared):
        numbers = NumberColumn(declared.type == "integer", *notation)
    return value_of(cell, declared, numbers)


def value_of(cell: str, declared: Input, numbers: NumberColumn | None) -> Any:
    """Reads a cell that is not empty. `Input.fault_in` judges the result."""
    text = str(cell)
    if (choice := _choice_for(text, declared.enum)) is not None:
        return choice
    if numbers:
        return numbers.value_of(cell)
    if declared.type == "boolean" or _are_all(declared, bool):
        if (boolean := BOOLEANS.get(text.strip().casefold())) is None:
            raise BadCell(f"{code_span(text)} is neither true nor false")
        return boolean
    if declared.type in ("array", "object"):
        return json_in(text)
    return declared.from_text(text)


def takes_numbers(declared: Input) -> bool:
    return declared.type in ("integer", "number") or _are_all(declared, int, float)


def paths_in(cell: str) -> list[str]:
    """Reads the cell of several files, which is a JSON list or has a path on each line."""
    if not re.match(r'\s*\[\s*["\]]', cell):
        return [line.strip() for line in cell.splitlines() if line.strip()]
    paths: list[str] = json_in(cell)
    if not all(isinstance(path, str) for path in paths):
        raise BadCell(f"{code_span(cell)} is not a list of paths")
    return paths


def json_in(cell: str) -> Any:
    report: Report = []
    value = json_text.parse(cell, report)
    if report:
        forms = '["a", "b"] or {"a": 1}'
        raise BadCell(
            f"{code_span(cell)} must be JSON, such as {forms} ({report[0].message})"
        )
    return value


def object_in(cell: str) -> dict[str, Any]:
    if not isinstance(value := json_in(cell), dict):
        raise BadCell(f"{code_span(cell)} is not an object")
    return value


def _choice_for(text: str, choices: Collection[Any]) -> str | None:
    """Returns the one choice that the text is, apart from letter case and outer spaces."""
    if text in choices:
        return text
    wanted = text.strip().casefold()
    same = [c for c in choices if isinstance(c, str) and c.casefold() == wanted]
    return same[0] if len(same) == 1 else None


def _are_all(declared: Input, *types: type) -> bool:
    return bool(declared.enum) and all(type(c) in types for c in declared.enum)
