"""CSV, TSV and Excel as the rows of a batch, and its results as a table."""

import csv
import datetime
import io
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from openpyxl import Workbook

from canvasc.errors import CannotRun
from canvasc.service.batch.output_file import check_output
from canvasc.service.batch.reading import rows_in
from canvasc.service.batch.rows import Request
from canvasc.service.batch.tables.results import ResultTable
from canvasc.service.reporting import SILENT
from canvasc.shim.core.inputs import Input

INPUTS = {
    "max_size": Input("number", default=0),
    "count": Input("integer", default=0),
    "urgent": Input("boolean", default=False),
    "tags": Input("array", default=[]),
    "tone": Input("string", default="Dry", enum=["Dry", "Warm"]),
    "code": Input("string", default=""),
    "scans": Input("array", default=[]),
}


def read(data, name="d.csv", inputs=INPUTS, warnings=None):
    package = SimpleNamespace(
        declared=inputs, takes_files=True, file_inputs={"scans": "files"}
    )
    heard = [] if warnings is None else warnings
    reporter = SimpleNamespace(warning=lambda place, text: heard.append(text))
    file = io.BufferedReader(
        io.BytesIO(data.encode() if isinstance(data, str) else data)
    )
    return list(rows_in(file, Path(name), package, reporter, given=()))


def requests(data, name="d.csv"):
    return [row.request for row in read(data, name)]


def workbook(*rows, change=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_replaced(data, old, new):
    with (
        zipfile.ZipFile(io.BytesIO(data)) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w") as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


CLEAN = 'message,max_size\n"a, é;\tb|",1.5\nc,\n'
ROWS = [["message", "max_size"], ["a, é;\tb|", 1.5], ["c"]]
SAME = {
    "clean": CLEAN,
    "semicolons": 'message;max_size\n"a, é;\tb|";1,5\nc;\n',
    "tabs": 'message\tmax_size\n"a, é;\tb|"\t1.5\nc\t\n',
    "pipes": 'message|max_size\n"a, é;\tb|"|1.5\nc|\n',
    "sep line": "sep=~\nmessage~max_size\na, é;\tb|~1.5\nc~",
    "spelling": CLEAN.replace("message,max_size", " MESSAGE ,Max Size"),
    "padding": 'max_size, message\n1.5, "a, é;\tb|"\n, c\n',
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows and columns": '\n,message,,max_size,\n,,,,\n,"a, é;\tb|",,1.5,\n\n,c,,,\n',
    "trailing separators": 'message,max_size\n"a, é;\tb|",1.5,\nc,,\n',
    "title": f'"Q3" tickets; all, of them\n\n{CLEAN}',
    "workbook": workbook(*ROWS),
    "merged title": workbook(
        ["Q3"], [], *ROWS, change=lambda b: b.active.merge_cells("A1:B1")
    ),
    "notes": workbook(
        *ROWS, change=lambda b: b.create_sheet("Notes", 0).append(["Hi"])
    ),
    "lines": '{"message": "a, é;\\tb|", "max_size": 1.5}\n{"message": "c", "expected": 1}',
}


@pytest.mark.parametrize("name", ["d.csv", "-"])
@pytest.mark.parametrize("form", SAME)
def test_each_way_of_saving_gives_the_same_requests(form, name):
    found = [
        (request.message, request.inputs) for request in requests(SAME[form], name)
    ]
    assert found == [("a, é;\tb|", {"max_size": 1.5}), ("c", {})]


def test_one_column_has_no_separator():
    found = read('Message\nHi, you; there\n"Two\nlines, ""quoted"""\n Last,\n')
    assert [(row.number, row.fields["Message"]) for row in found] == [
        (2, "Hi, you; there"),
        (3, 'Two\nlines, "quoted"'),
        (5, " Last,"),
    ]


def test_other_columns_are_carried_and_what_is_not_read_is_told():
    data, warnings = "Q3\n,Message,tnoe,Expected\n0,a,Dry,#N/A\n", []
    (row,) = read(data, warnings=warnings)
    assert row.fields == {
        "column A": "0",
        "Message": "a",
        "tnoe": "Dry",
        "Expected": "#N/A",
    }
    title, misspelt, error = warnings
    assert "`Q3`" in title and "did you mean `tone`?" in misspelt and "#N/A" in error


FORMULA = workbook(["message"], ["=1+1"])
REFUSED = {
    "line 3: a quote is opened and never closed": 'message\na\n"b\nc\n',
    "line 2: a quote is not closed": 'message,x\n"a,1\n"b",2\n',
    "line 2: a cell starts with a quote": 'message\n"Hi" he said\n',
    "line 2: it has 3 cells, and the header has 2": "message,x\na,b,c\n",
    "line 3: it has 3 cells": "message,code\na,1\nHi, you,\n",
    "line 2: it has 1 cell,": "message,x\na\nb,1\n",
    "`A` and `C` are each called `message`": "message,x,Message\na,b,c\n",
    "are each called `x`": "message,x,x\na,b,c\n",
    "no column is called `message`, .* line 1 has `id` and `text`": "id;text\n1;a\n",
    "line 1 and line 2 both look like the header": "Message\nid,message\n1,a\n",
    "line 1: the header has no rows": "message\n\n",
    "it is empty": "",
    "it is one JSON array": '[\n  {"message": "a"}\n]',
    "line 2: it is not UTF-8": "message\ncafé\n".encode("cp1252"),
    "old .xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "it is damaged": FORMULA[:200],
    "`Sheet`, A2: its formula has no stored value": FORMULA,
    "A2: its formula has no": with_replaced(FORMULA, b"<v></v>", b"<v>0</v>"),
    "the cell C2 has no header": workbook(["message"], ["a", None, "b"]),
    "B2:B3: these cells are merged": workbook(
        *ROWS, change=lambda b: b.active.merge_cells("B2:B3")
    ),
    "several sheets .* `Sheet` and `Sheet Copy`": workbook(
        *ROWS, change=lambda b: b.copy_worksheet(b.active)
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_could_be_misread_is_refused(cause):
    with pytest.raises(CannotRun, match=f"^d.csv.*{cause}"):
        read(REFUSED[cause])


def test_another_column_may_show_the_decimal_mark():
    (request,) = requests("count\tmax_size\n2,0\t1.234")
    assert request.inputs == {"count": 2, "max_size": 1234}


def test_rows_with_no_message_are_told():
    warnings = []
    (
        read("text,count\na,1", warnings=warnings),
        read("message,count\n,1", warnings=warnings),
    )
    assert "each message is empty" in warnings[0] and "in 1 row" in warnings[1]


def test_a_required_input_needs_a_column():
    with pytest.raises(CannotRun, match="the input `topic` is missing"):
        read("message\na\n", inputs={"topic": Input("string")})


@pytest.mark.parametrize(
    "separator, key, cells, values",
    [
        (",", "max_size", ["1.234", "−2e3", " 007 "], [1.234, -2000, 7]),
        (",", "max_size", ["1,234", "1,234.5", "1'000"], [1234, 1234.5, 1000]),
        (";", "max_size", ["1.234", "1,234", "1\u00a0234,5"], [1234, 1.234, 1234.5]),
        (";", "max_size", ["1.234", "0.5"], [1.234, 0.5]),
        (",", "max_size", ["(1.5)", "2-", "１２．５"], [-1.5, -2, 12.5]),
        ("\t", "count", ["1,500"], [1500]),
        (",", "count", ["1,234", "7"], [1234, 7]),
        (";", "count", ["1.234", "12345678901234567891"], [1234, 12345678901234567891]),
        (",", "urgent", ["TRUE", "no", "WAHR", "0"], [True, False, True, False]),
        (",", "tags", ['["a", 1]'], [["a", 1]]),
        (",", "tone", ["warm "], ["Warm"]),
        (",", "code", ["007", "7.0", " a"], ["007", "7.0", " a"]),
        (
            ",",
            "scans",
            ["a, b.pdf\nc.pdf", '["d.pdf"]'],
            [["a, b.pdf", "c.pdf"], ["d.pdf"]],
        ),
    ],
)
def test_a_cell_becomes_its_inputs_type(separator, key, cells, values):
    rows = [["id", key], *enumerate(cells)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    assert repr([request.inputs[key] for request in requests(text.getvalue())]) == repr(
        values
    )


@pytest.mark.parametrize(
    "data, cause",
    [
        ("id;max_size\n1;1.234", "`max_size`, `1.234` is ambiguous"),
        ('id,max_size\n1,"1,234"', "it may be 1.234 or 1234"),
        ("id;max_size\n1;1.5\n2;1,5\n3;1,234", "is ambiguous"),
        ("id,count\n1,1.000", "is ambiguous"),
        ("max_size\n15%", "`15%` is not a number"),
        ("max_size\n1e999", "is not a number"),
        ("urgent\nmaybe", "neither true nor false"),
        ("tags\na, b", "must be JSON"),
        ("id,message\n1,", "it has nothing in `message`"),
        ("id,message\n1,a\n\ufeffid,message", "repeats the header"),
        ("id,count\n1,2\nTotal,2", "row of totals"),
        (workbook(["message"], ["#DIV/0!"]), "spreadsheet error #DIV/0!"),
    ],
    ids=lambda value: value if isinstance(value, str) else "workbook",
)
def test_a_bad_cell_fails_its_own_row(data, cause):
    assert cause in str(requests(data)[-1])


def test_a_workbooks_values_as_text_and_as_numbers():
    def pad(book):
        book.active["A2"].number_format = "00000"

    day = datetime.datetime(2024, 1, 31)
    values = [
        501,
        7.0,
        0.1 + 0.2,
        1e-7,
        day,
        day.replace(hour=9),
        True,
        "a_x000D_b",
        "=1+1",
    ]
    data = workbook(
        ["code", "max_size"], *([value, 1.234] for value in values), change=pad
    )
    found = requests(with_replaced(data, b"<v></v>", b"<v>2</v>"))
    assert [request.inputs["code"] for request in found] == [
        *("00501", "7", "0.3", "0.0000001", "2024-01-31", "2024-01-31 09:00:00"),
        *("TRUE", "a\rb", "2"),
    ]
    assert {request.inputs["max_size"] for request in found} == {1.234}


def results_for(rows, separator=",", inputs=INPUTS):
    table = ResultTable("out", separator, list(rows[0]), inputs, SILENT)
    results = ({"runId": "r", "output": "=A1", "usage": {}, "row": row} for row in rows)
    return table.header + "".join(map(table.line_for, results))


@pytest.mark.parametrize("separator", ",\t")
def test_no_result_is_a_formula_and_each_reads_back(separator):
    texts = [
        "=1",
        "+1",
        "-1+1",
        "@a",
        " =1",
        "\t1",
        "\r1",
        "'=1",
        "''+1",
        "'a",
        'a\n"b"',
    ]
    text = results_for(
        [{"message": t, "=h": "-5", "Status": ""} for t in texts], separator
    )
    header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    assert header[:5] == ["\ufeffmessage", "'=h", "Status", "runId", "status_2"]
    assert [row[0][0] for row in rows] == [*"'" * 10, "a"]
    assert {(row[1], row[5]) for row in rows} == {("-5", "'=A1")}
    assert [request.message for request in requests(text)] == texts


def test_the_results_of_json_lines_read_back_and_none_of_our_columns_is_an_input():
    inputs = {"cost": Input("number", default=0), "tags": Input("array")}
    text = results_for([{"inputs": {"tags": ["a"]}}], inputs=inputs)
    assert text.splitlines()[0].endswith(",cost_2")
    assert read(text, inputs=inputs)[0].request == Request("", {"tags": ["a"]}, [])


def test_only_results_are_written_over(tmp_path):
    output, results = tmp_path / "out.csv", results_for([{"message": "a"}])
    output.write_text(results)
    check_output(output, Path("-"))
    for text in (CLEAN, results.replace("cost", "cost,My notes")):
        output.write_text(text)
        with pytest.raises(CannotRun, match="is not a batch's results"):
            check_output(output, Path("-"))
