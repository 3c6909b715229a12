"""Reads a batch's file, which has a JSON object on each line."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import IO, Any

from ...compiler.canvas import json_text
from ...compiler.diagnostics import Report, closest, code_span
from ...compiler.limits import MAX_BYTES, MAX_ENTRIES
from .rows import BadLine, Request, Row

_FIELDS = ("message", "inputs")
_FORM = 'write {"message": TEXT, "inputs": {...}} on one line'


def rows_of_json_lines(
    text: IO[str], inputs: Collection[str], takes_files: bool = False
) -> Iterator[Row]:
    """Yields each line as a row. `inputs` has the names that the workflow declares."""
    for number, line in _lines(text):
        fields: dict[str, Any] = {}
        try:
            if line is None:
                raise BadLine(f"it is longer than {MAX_BYTES >> 20} million characters")
            fields = _fields_in(line)
            yield Row(number, _request(fields, inputs, takes_files), fields)
        except BadLine as fault:
            yield Row(number, fault, fields)


def _lines(text: IO[str]) -> Iterator[tuple[int, str | None]]:
    """Yields the lines that are not blank, with their numbers, and None for one that is too long."""
    lines = iter(partial(text.readline, MAX_BYTES + 1), "")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_BYTES:
            yield number, None
            while len(line) > MAX_BYTES and not line.endswith("\n"):
                line = next(lines, "")
        # Files that were joined with `cat` have a byte order mark each.
        elif line := line.removeprefix("\ufeff").rstrip():
            yield number, line


def _fields_in(line: str) -> dict[str, Any]:
    try:
        line.encode()
    except UnicodeEncodeError:
        raise BadLine("it is not UTF-8 text; save the file as UTF-8") from None
    report: Report = []
    fields = json_text.parse(line, report)
    if report:
        raise BadLine(f"{report[0].message}; {_FORM}")
    if not isinstance(fields, dict):
        raise BadLine(f"it is not an object; {_FORM}")
    given = fields.get("inputs")
    if max(len(fields), len(given) if isinstance(given, dict) else 0) > MAX_ENTRIES:
        raise BadLine(f"it has more than {MAX_ENTRIES:,} fields or inputs")
    return fields


def _request(
    fields: dict[str, Any], declared: Collection[str], takes_files: bool
) -> Request:
    # Other fields, such as an id, are the user's own.
    for name in fields:
        if name in _FIELDS or name in declared:
            continue
        meant = closest(name, _FIELDS)
        if meant and meant not in fields:
            raise BadLine(
                f"there is no field {code_span(name)}; did you mean `{meant}`?"
            )
    message, inputs = fields.get("message"), fields.get("inputs")
    # To a workflow that reads no file, a field of this name is the user's own.
    files = fields.get("files") if takes_files and "files" not in declared else None
    if isinstance(files, str):
        files = [files]
    if files is not None and not _is_list_of_text(files):
        raise BadLine("`files` must be a list of paths")
    # As in a table, a field with an input's name is that input.
    beside = {
        key: fields[key] for key in fields if key in declared and key not in _FIELDS
    }
    if message is None and inputs is None and files is None and not beside:
        raise BadLine(f"it has no `message` and no `inputs`; {_FORM}")
    if not isinstance(message, str | None):
        raise BadLine("`message` must be text")
    if not isinstance(inputs, dict | None):
        raise BadLine("`inputs` must be an object")
    inputs = inputs or {}
    for key in inputs:
        if key not in declared and (meant := closest(key, declared)):
            raise BadLine(
                f"there is no input {code_span(key)}; did you mean `{meant}`?"
            )
        if key in beside:
            raise BadLine(
                f"the input {code_span(key)} is both in `inputs` and beside it"
            )
    return Request(message or "", inputs | beside, files or ())


def _is_list_of_text(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
