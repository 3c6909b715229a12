"""Reads the records of the one sheet of an Excel workbook that has the workflow's columns.

openpyxl's read-only sheets show neither merged cells nor whether a value is a formula's.
So this uses the parser beneath them, which is why pyproject.toml pins the minor version.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from itertools import islice
from typing import IO, Any

from openpyxl import load_workbook  # type: ignore[import-untyped]
from openpyxl.cell.read_only import ReadOnlyCell  # type: ignore[import-untyped]
from openpyxl.utils.escape import unescape  # type: ignore[import-untyped]
from openpyxl.worksheet._reader import (  # type: ignore[import-untyped]
    FORMULA_TAG,
    WorkSheetParser,
)

from ....compiler.diagnostics import code_span, listed
from ....shim.files.formats import cell_text
from .cells import StoredNumber
from .header import ROWS_SEARCHED, BadTable, KnownColumns, Record, Table, column_letter

# Sheets are read a row at a time. All other parts, such as the texts, are held in memory.
_MAX_SHEET_BYTES = 1000 * 1024 * 1024
_MAX_OTHER_BYTES = 200 * 1024 * 1024
_IS_NOT_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_SAVE_AGAIN = "open the workbook in Excel or LibreOffice, and save it as .xlsx"


@contextmanager
def workbook_table(file: IO[bytes], known: KnownColumns) -> Iterator[Table]:
    with warnings.catch_warnings():
        # openpyxl warns of each feature that it would not write back.
        warnings.filterwarnings("ignore", module="openpyxl")
        with _refusing_damage():
            is_calculated = _is_calculated(file)
            workbook = load_workbook(file, read_only=True, keep_links=False)
        with closing(workbook):
            sheets = [_Sheet(sheet, is_calculated) for sheet in workbook.worksheets]
            sheet, header = _sheet_and_header(sheets, known)
            known.check_is_only_header(header, sheet.top)
            above = [record for record in sheet.top if record.number < header.number]
            records = sheet.records_from(header.number)
            others = [
                other.title for other in sheets if other is not sheet and other.top
            ]
            yield Table(above, next(records), records, None, others)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except BadTable:
        raise
    # A damaged file makes openpyxl raise errors of any class.
    except Exception as error:
        cause = f"it is damaged, or is no Excel workbook ({error})"
        raise BadTable("", cause, _SAVE_AGAIN) from error


def _is_calculated(file: IO[bytes]) -> bool:
    """Says whether the formulas were worked out on saving, and refuses too large a file."""
    with zipfile.ZipFile(file) as archive:
        parts = [p for p in archive.infolist() if "/media/" not in p.filename]
        sheets = sum(p.file_size for p in parts if "/worksheets/" in p.filename)
        others = sum(part.file_size for part in parts) - sheets
        if sheets > _MAX_SHEET_BYTES or others > _MAX_OTHER_BYTES:
            cause = (
                f"unpacked, it has over {_MAX_SHEET_BYTES >> 20:,} MB of sheets "
                f"or {_MAX_OTHER_BYTES >> 20} MB of texts"
            )
            raise BadTable("", cause, 'save the sheet as "CSV UTF-8"')
        if "xl/workbook.xml" not in archive.namelist():
            raise BadTable("", "it is an archive, but no .xlsx workbook", _SAVE_AGAIN)
        return not _IS_NOT_CALCULATED.search(archive.read("xl/workbook.xml"))


def _sheet_and_header(
    sheets: list["_Sheet"], known: KnownColumns
) -> tuple["_Sheet", Record]:
    visible = [sheet for sheet in sheets if sheet.is_visible]
    found = [
        (sheet, header)
        for sheet in visible
        if (header := known.header_among(sheet.top))
    ]
    if not found:
        raise known.no_header(record for sheet in visible for record in sheet.top)
    if len(found) > 1:
        titles = listed(sheet.title for sheet, _ in found)
        cause = f"several sheets have data for this workflow: {titles}"
        raise BadTable("", cause, "hide or delete all but one, or save that one as CSV")
    return found[0]


class _Parser(WorkSheetParser):  # type: ignore[misc]
    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        cell["has_formula"] = element.find(FORMULA_TAG) is not None
        return cell


class _Sheet:
    def __init__(self, sheet: Any, is_calculated: bool) -> None:
        self._sheet, self._is_calculated = sheet, is_calculated
        self.title: str = sheet.title
        self.is_visible: bool = sheet.sheet_state == "visible"
        # A format such as 00000 shows leading zeros, which a postal code needs.
        self._digits_by_style: dict[int, int] = {}
        with _refusing_damage(), self._parser() as parser:
            rows = islice(parser.parse(), ROWS_SEARCHED)
            records = (self._record(*row) for row in rows)
            self.top = [record for record in records if record.filled]

    def records_from(self, first: int) -> Iterator[Record]:
        """Yields the row with this number, and all later ones."""
        with _refusing_damage(), self._parser() as parser:
            last = first
            for number, cells in parser.parse():
                parser.row_dimensions.clear()
                if number >= first:
                    self._check_formulas(cells)
                    record = self._record(number, cells)
                    last = number if any(record.cells) else last
                    yield record
            # A sheet lists its merged cells after its rows.
            for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
                if merged.max_row >= first and merged.min_row <= last:
                    hint = "unmerge them, and give each cell its own value"
                    raise BadTable(
                        self._place(merged.ref), "these cells are merged", hint
                    )

    @contextmanager
    def _parser(self) -> Iterator[Any]:
        sheet, workbook = self._sheet, self._sheet.parent
        with sheet._get_source() as source:
            yield _Parser(
                source,
                sheet._shared_strings,
                data_only=True,
                epoch=workbook.epoch,
                date_formats=workbook._date_formats,
                timedelta_formats=workbook._timedelta_formats,
            )

    def _check_formulas(self, cells: list[dict[str, Any]]) -> None:
        for cell in cells:
            if not cell["has_formula"] or cell["data_type"] != "n":
                continue
            # A library that cannot calculate stores either nothing or a zero.
            if cell["value"] is None or not (cell["value"] or self._is_calculated):
                place = self._place(f"{column_letter(cell['column'] - 1)}{cell['row']}")
                raise BadTable(place, "its formula has no stored value", _SAVE_AGAIN)

    def _record(self, number: int, cells: list[dict[str, Any]]) -> Record:
        texts = {c["column"]: self._text_of(c) for c in cells if c["value"] is not None}
        columns = range(1, max(texts, default=0) + 1)
        return Record(number, [texts.get(column, "") for column in columns])

    def _text_of(self, cell: dict[str, Any]) -> str:
        value = cell["value"]
        if isinstance(value, str):
            # Excel stores a carriage return as _x000D_.
            return str(unescape(value))
        if cell["data_type"] != "n":
            return cell_text(value)
        digits = format(Decimal(cell_text(value)), "f")
        if digits.isdecimal():
            digits = digits.zfill(self._least_digits(cell["style_id"]))
        return StoredNumber(digits)

    def _least_digits(self, style: int) -> int:
        if style not in self._digits_by_style:
            cell = ReadOnlyCell(self._sheet, 1, 1, None, style_id=style)
            pattern = cell.number_format if style else ""
            self._digits_by_style[style] = 0 if pattern.strip("0") else len(pattern)
        return self._digits_by_style[style]

    def _place(self, cells: str) -> str:
        return f"sheet {code_span(self.title)}, {cells}"
