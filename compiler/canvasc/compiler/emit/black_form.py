"""Recognises generated code that is already as black would leave it.

Most statements are, and a build that has only those need not even import black. This is
no formatter: it relies on the emitter for the spaces between tokens and for blank lines,
and it says no to all that is unusual. A property test holds it to black.
"""

import re
from collections import deque
from typing import NamedTuple

from .literals import WIDTH

# Black changes neither a comment nor a module's docstring that is as plain as these.
_PLAIN_PROSE = re.compile(r'\A"""\n?\w[^"\\]*\n"""\n|^# \w.*\S\n', re.MULTILINE)
# Black may choose other quotes for a string that has an escaped one, so that is no match.
_TEXT = re.compile(
    r'"""\\\n(?:[^"\\]+|\\.|"(?!""))*+"""|"(?:[^"\\\n]+|\\[^"])*+"|\'[^\'\n]*\'',
    re.DOTALL,
)
_LINE = re.compile(rf"(?:[^\n\"']+|{_TEXT.pattern}|[^\n])+", re.DOTALL)
# In a line's shape, these stand for a string and for a triple-quoted one.
_STRING, _BLOCK = "§", "¶"
# Black may respell these: another character, an exponent, a power, a slice, a trailing
# comma, adjacent strings, and parentheses that are neither a call's nor a tuple's.
_UNUSUAL = re.compile(
    r"[^\w .,:=<>!|@+*/%()\[\]{}§-]|\de\+|\*\* |:[^ ]|,[)\]}]|§§"
    r"|(?<![\w\])])\((?!\(?\w+, )"
)
_OPENING = re.compile(r"[^()\[\]{}]*[(\[{]")
_CLOSING = re.compile(r"[)\]}],?")
# Black finds nowhere to break these, however long they are.
_UNBREAKABLE = re.compile(r"(\w+=)?§,?")
_BLOCK_ARGUMENT = re.compile(r"\w+=(¶|[\w.]+\(¶\)),")
_MAYBE_NO_WIDTH = re.compile("[^ -~\u4e00-\u9fff]")


class _Line(NamedTuple):
    indent: int
    # This is the line without its indentation, and `shape` has a sign for each string.
    text: str
    shape: str


def is_in_black_form(code: str) -> bool:
    """Returns True only if black would not change the code. False means that it may."""
    lines = deque(map(_parsed, _LINE.findall(_PLAIN_PROSE.sub("", code))))
    while lines:
        if not _take_item(lines, is_nested=False):
            return False
    return not code.endswith("\n\n")


def _parsed(line: str) -> _Line:
    text = line.lstrip(" ")
    shape = _TEXT.sub(lambda found: _BLOCK if "\n" in found[0] else _STRING, text)
    return _Line(len(line) - len(text), text, shape)


def _take_item(lines: deque[_Line], is_nested: bool) -> _Line | None:
    """Removes a statement or an argument, and returns its last line if black keeps it."""
    first = lines.popleft()
    if not _OPENING.fullmatch(first.shape):
        return first if _stays_on_one_line(first, is_nested) else None
    is_call = re.search(r"\w\($", first.shape)
    if not (_fits(first) and (is_nested or is_call)):
        return None
    ends = []
    while lines and lines[0].indent == first.indent + 4:
        if not (end := _take_item(lines, is_nested=True)):
            return None
        ends.append(end)
    if not (ends and lines):
        return None
    last = lines.popleft()
    is_closed = last.indent == first.indent and _CLOSING.fullmatch(last.shape)
    return last if is_closed and _stays_broken(first, ends, last) else None


def _stays_on_one_line(line: _Line, is_nested: bool) -> bool:
    if is_nested and _UNBREAKABLE.fullmatch(line.shape):
        return True
    if is_nested and _BLOCK_ARGUMENT.fullmatch(line.shape):
        return _fits(line)
    openings, closings = (sum(map(line.shape.count, kind)) for kind in ("([{", ")]}"))
    return openings == closings and not _UNUSUAL.search(line.shape) and _fits(line)


def _stays_broken(first: _Line, ends: list[_Line], last: _Line) -> bool:
    """`ends` has the last line of each item between the brackets of `first` and `last`."""
    # A trailing comma makes black give each item a line.
    if all(end.shape.endswith(",") for end in ends):
        return all(_is_one_item(end.shape) for end in ends)
    body = " ".join(end.text for end in ends)
    if all(end.shape == _STRING for end in ends) and len(ends) > 1:
        return _overflows(first.indent + 4, body)
    [only, *others] = ends
    is_flat = not (others or _CLOSING.fullmatch(only.shape) or _BLOCK in only.shape)
    # Black adds a trailing comma to a collection that it has had to break.
    is_collection = not re.search(r"\w\($", first.shape) and only.shape != _STRING
    joined = first.text + body + last.text
    return (
        is_flat
        and not is_collection
        and _fits(only)
        and _overflows(first.indent, joined)
    )


def _is_one_item(shape: str) -> bool:
    depth = 0
    for character in shape[:-1]:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            return False
    return True


# A character beyond ASCII takes from none to two columns, so each test assumes the worst.


def _fits(line: _Line) -> bool:
    """Of a triple-quoted string, only the first line and the last have to fit."""
    rows = (" " * line.indent + line.text).split("\n")
    return max(_most_columns(rows[0]), _most_columns(rows[-1])) <= WIDTH


def _overflows(indent: int, text: str) -> bool:
    return indent + len(_MAYBE_NO_WIDTH.sub("", text)) > WIDTH


def _most_columns(text: str) -> int:
    return 2 * len(text) - len(text.encode("ascii", "ignore"))
