"""A diagnostic as text: the message, the source lines with carets, and what to do."""

import unicodedata
from collections.abc import Callable, Iterator
from itertools import groupby

from .located import Excerpt, LocatedDiagnostic

# Takes text and its role: "error", "warning", "frame" or "message".
Paint = Callable[[str, str], str]


def render(
    diagnostic: LocatedDiagnostic, paint: Paint = lambda text, role: text
) -> str:
    main, severity = diagnostic.main, diagnostic.severity
    faulty = {place.main for place in (diagnostic, *diagnostic.repeats)}
    excerpts = [main, *(repeat.main for repeat in diagnostic.repeats)]
    excerpts = sorted(
        [*excerpts, *diagnostic.related], key=lambda e: (e.line, e.column)
    )
    margin = " " * len(str(excerpts[-1].line))
    bar = paint(f"{margin} |", "frame")
    lines = [
        paint(f"{severity}[{diagnostic.code}]", severity)
        + paint(f": {printable(diagnostic.message)}", "message"),
        paint(f"{margin}--> ", "frame")
        + f"{printable(diagnostic.file)}:{main.line}:{main.column}",
        bar,
    ]
    previous = excerpts[0].line
    for (number, text), on_line in groupby(excerpts, _numbered_text):
        if number > previous + 1:
            lines.append(paint("...", "frame"))
        previous = number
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
    """Text that cannot move the cursor, recolour or reorder a terminal's line."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() else " " if c in "\t\xa0" else ascii(c)[1:-1] for c in text
    )


def _numbered_text(excerpt: Excerpt) -> tuple[int, str]:
    return excerpt.line, printable(excerpt.before + excerpt.marked + excerpt.after)


def _notes(diagnostic: LocatedDiagnostic) -> Iterator[tuple[str, str]]:
    places = (diagnostic, *diagnostic.repeats)
    nodes = {p.node_id: p.node_label for p in places if p.node_id is not None}
    for id_, label in nodes.items():
        yield "node", f'{id_[:80]} ("{label}")' if label else id_[:80]
    for id_ in dict.fromkeys(p.edge_id for p in places if p.edge_id is not None):
        yield "edge", id_[:80]
    yield "help", diagnostic.hint


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in printable(text)
        if not unicodedata.combining(c)
    )
