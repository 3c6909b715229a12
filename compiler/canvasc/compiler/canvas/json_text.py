"""Parses JSON strictly, and says where and why it is invalid.

Python's parser does the work. The text is scanned a second time only if it has an error
that the parser accepts or does not locate, such as a duplicate key.
"""

import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..diagnostics import Code, Diagnostic, Label, Location, Report, code_span
from ..limits import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_ERRORS,
    MAX_VALUES,
    offset_of_excess_value,
)

# This skips plain strings, short numbers and words, because they cannot be invalid.
_TOKEN = re.compile(
    r"""(?:[\s,:a-z]++|"[^"\\]*+"(?!\s*+:)|-?\d{1,99}+(?:\.\d++)?+(?![\deE]))*+"""
    r'(?:(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?'
    r"|(?P<number>NaN|-?Infinity|-?\d[\d.eE+-]*+)|(?P<bracket>[\[\]{}])|.?)"
)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes, report: Report) -> str:
    """Returns the file's text. After an error, it returns enough text to show that error."""
    encoding = json.detect_encoding(data)
    if len(data) > MAX_BYTES:
        message = f"the file is larger than {MAX_BYTES >> 20} MB"
        hint = "move large data out of the canvas, and pass it as an input"
        report.append(Diagnostic(Code.LIMIT_EXCEEDED, message, Location(None), hint))
        return data[:200].decode(encoding, "replace")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        at = len(error.object[: error.start].decode(encoding, "replace"))
        message = f"the file is not valid {error.encoding.upper()} text"
        report.append(
            _invalid(message, (at, at + 1), "save it with the encoding UTF-8")
        )
        return data.decode(encoding, "replace")


def parse(text: str, report: Report) -> Any:
    """Returns the JSON value, which must be ignored if an error was added to the report."""
    if (at := offset_of_excess_value(text, MAX_VALUES)) is not None:
        message = f"the JSON has more than {MAX_VALUES:,} values"
        hint = "keep large data in a file of its own, which a step reads"
        report.append(
            Diagnostic(Code.LIMIT_EXCEEDED, message, Location(None, (at, at + 1)), hint)
        )
        return None
    try:
        value = json.loads(
            text,
            object_pairs_hook=_without_duplicates,
            parse_float=_finite,
            parse_constant=_finite,
        )
    except json.JSONDecodeError as error:
        report.append(_syntax_error(error))
        return None
    except (ValueError, RecursionError):
        report.extend(islice(_unreported_errors(text), MAX_ERRORS))
        return None
    if _is_too_deep(value) or _ESCAPED_SURROGATE.search(text):
        report.extend(islice(_unreported_errors(text), MAX_ERRORS))
    return value


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a repeated key")
    return members


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError("not a finite number")
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in (dict, list)
        ]
    return bool(level)


def _syntax_error(error: json.JSONDecodeError) -> Diagnostic:
    """Explains the parser's error by its likely cause."""
    text, at = error.doc, error.pos
    before, after = text[:at].rstrip(), text[at:].lstrip()
    cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
    hint = "look for a missing comma, quote or bracket here or just before"
    if not text.strip():
        cause, hint = "the file is empty", "`canvasc init` writes a starter canvas"
    elif not after or cause.startswith("unterminated"):
        cause, hint = "the file ends too soon", "close each string, list and object"
        at = min(at, len(text.rstrip()))
    elif "trailing comma" in cause or (before.endswith(",") and after[0] in "]}"):
        cause, hint = "a comma has nothing after it", "remove the comma"
        at = at if "," in after[:1] else len(before) - 1
    elif cause.startswith("invalid control"):
        cause = "a string has a raw line break or control character in it"
        hint = r"close the string, or write a line break as \n and a tab as \t"
    elif cause.startswith("invalid \\"):
        cause = "a backslash does not start an escape"
        hint = r"write a backslash as \\, so a template's \{key} is \\{key}"
    elif after.startswith(("//", "/*", "#")):
        cause, hint = "JSON has no comments", "move it to the node's `description`"
    elif after.startswith("```"):
        cause, hint = "it is in a Markdown code fence", "remove the lines of backticks"
    elif after[0] in "'“”‘’":
        cause, hint = "JSON needs straight double quotes", 'write "text"'
    elif after.startswith(("True", "False", "None")):
        cause, hint = "this is Python's spelling", "write true, false or null"
    elif after.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        cause, hint = "a merge conflict is not resolved", "keep one of its two sides"
    elif cause == "extra data":
        cause, hint = "there is more after the canvas ends", "keep one canvas per file"
    return _invalid(f"broken JSON: {cause}", (at, at + 1), hint)


def _unreported_errors(text: str) -> Iterator[Diagnostic]:
    """Yields the errors that Python's parser accepts, or rejects without a position."""
    # Each open object or list has an entry, with the spans of its keys so far.
    open_brackets: list[dict[str, tuple[int, int]]] = []
    for token in _TOKEN.finditer(text):
        if token["bracket"] in ("[", "{"):
            open_brackets.append({})
            if len(open_brackets) > MAX_DEPTH:
                message = f"the JSON is nested more than {MAX_DEPTH} levels deep"
                location = Location(None, token.span("bracket"))
                yield Diagnostic(Code.LIMIT_EXCEEDED, message, location, "flatten it")
                return
        elif token["bracket"]:
            del open_brackets[-1:]
        elif token.lastgroup:
            try:
                yield from _errors_in_token(
                    token, open_brackets[-1] if open_brackets else {}
                )
            except ValueError:
                # The parser stopped before this token, which is reported on the next run.
                return


def _errors_in_token(
    token: re.Match[str], names: dict[str, tuple[int, int]]
) -> Iterator[Diagnostic]:
    """Checks a number or a string. `names` has the keys seen so far in its object."""
    if number := token["number"]:
        if not math.isfinite(float(number)):
            message = f"{code_span(number)} is not a number that JSON can hold"
            hint = "write an ordinary number, or null"
            yield _invalid(message, token.span("number"), hint)
        return
    written, span = token["string"], token.span("string")
    string = json.loads(written) if "\\" in written else written[1:-1]
    if _SURROGATE.search(string):
        message = "this string has half of a surrogate pair, which is not a character"
        yield _invalid(message, span, "an emoji was probably cut in two: retype it")
    elif token["colon"] and (first := names.setdefault(string, span)) != span:
        message = f"duplicate key {code_span(string)}: it is repeated in one object"
        duplicate = _invalid(message, span, "keep one of the two")
        yield duplicate._replace(
            label="given again",
            related=(Label(Location(None, first), "first given here"),),
        )


def _invalid(message: str, span: tuple[int, int], hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_JSON, message, Location(None, span), hint)
