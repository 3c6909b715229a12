"""Renders a diagnostic as text: its message, the source lines with carets, and its hint."""

import unicodedata
from collections.abc import Callable, Iterator
from itertools import groupby

from .located import Excerpt, LocatedDiagnostic

# A painter takes text and its role, which is a severity, "frame" or "message".
Paint = Callable[[str, str], str]


def render(
    diagnostic: LocatedDiagnostic, paint: Paint = lambda text, role: text
) -> str:
    """Returns the diagnostic's lines. `paint` may add colours to them."""
    main, severity = diagnostic.main, diagnostic.severity
    primary = [main, *(repeat.main for repeat in diagnostic.repeats)]
    excerpts = sorted(
        [*primary, *diagnostic.related],
        key=lambda e: (e.file != main.file, e.file, e.line, e.column),
    )
    faulty = set(primary)
    margin = " " * len(str(max(excerpt.line for excerpt in excerpts)))
    bar = paint(f"{margin} |", "frame")
    lines = [
        paint(f"{severity}[{diagnostic.code}]", severity)
        + paint(f": {printable(diagnostic.message)}", "message"),
        paint(f"{margin}--> ", "frame")
        + f"{printable(diagnostic.file)}:{main.line}:{main.column}",
        bar,
    ]
    previous = excerpts[0]
    for (_, number, text), group in groupby(excerpts, _source_line):
        on_line = list(group)
        first = on_line[0]
        if first.file != previous.file:
            place = f"{printable(first.file)}:{number}:{first.column}"
            lines += [bar, paint(f"{margin}::: ", "frame") + place, bar]
        elif number > previous.line + 1:
            lines.append(paint("...", "frame"))
        previous = first
        lines.append(paint(f"{number:>{len(margin)}} |", "frame") + f" {text}".rstrip())
        for excerpt in on_line:
            mark, role = ("^", severity) if excerpt in faulty else ("-", "frame")
            marks = mark * max(_width(excerpt.marked), 1)
            underline = f"{marks} {printable(excerpt.label)}".rstrip()
            lines.append(
                f"{bar} {' ' * _width(excerpt.before)}{paint(underline, role)}"
            )
    lines.append(bar)
    for name, note in _notes(diagnostic):
        lines.append(f"{paint(f'{margin} =', 'frame')} {name}: {printable(note)}")
    return "\n".join(lines) + "\n"


def printable(text: str) -> str:
    """Escapes whatever could move a terminal's cursor, or recolour or reorder its line."""
    if text.isprintable():
        return text
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    if character.isprintable():
        return character
    if character in "\t\xa0":
        return " "
    return ascii(character)[1:-1]


def _source_line(excerpt: Excerpt) -> tuple[str, int, str]:
    text = printable(excerpt.before + excerpt.marked + excerpt.after)
    return excerpt.file, excerpt.line, text


def _notes(diagnostic: LocatedDiagnostic) -> Iterator[tuple[str, str]]:
    """Yields the name and the text of each note that follows the source lines."""
    occurrences = (diagnostic, *diagnostic.repeats)
    node_labels = {found.node_id: found.node_label for found in occurrences}
    for id_, label in node_labels.items():
        if id_ is not None:
            yield "node", f'{id_[:80]} ("{label}")' if label else id_[:80]
    for id_ in dict.fromkeys(found.edge_id for found in occurrences):
        if id_ is not None:
            yield "edge", id_[:80]
    yield "help", diagnostic.hint


def _width(text: str) -> int:
    """Returns the number of terminal columns that the text takes."""
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in printable(text)
        if not unicodedata.combining(c)
    )
