"""Diagnostics with their lines and columns: all that a terminal or an editor needs."""

from itertools import pairwise
from typing import Any, NamedTuple

from .diagnostic import Diagnostic, JsonPath, Label, Report
from .secrets import masked
from .source import Source

# A canvas may be saved as one long line, so an excerpt has only the part around a spot.
_BEFORE, _MARKED, _AFTER = 56, 60, 28
_LONGEST_SECRET = 300


class Excerpt(NamedTuple):
    line: int
    column: int
    before: str
    marked: str
    after: str
    label: str


class Located(NamedTuple):
    code: str
    severity: str
    message: str
    hint: str
    file: str
    node_id: str | None
    edge_id: str | None
    main: Excerpt
    others: tuple[Excerpt, ...]
    path: JsonPath

    def as_json(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            "hint": self.hint,
            "file": self.file,
            "line": self.main.line,
            "column": self.main.column,
            "nodeId": self.node_id,
            "edgeId": self.edge_id,
        }


def locate(report: Report, text: str, file: str) -> list[Located]:
    """The report in file order. A fault that was met in several places is given once."""
    if not report:
        return []
    source = Source(text)
    unique = {(d.code, d.spot, d.message): d for d in reversed(report)}
    located = [_located(d, source, file) for d in unique.values()]
    return sorted(located, key=lambda d: (d.main.line, d.main.column, d.code))


def _located(diagnostic: Diagnostic, source: Source, file: str) -> Located:
    node_id, edge_id = diagnostic.node_id, None
    match diagnostic.spot.path:
        case ("nodes", index, *_):
            node_id = node_id or source.string_at(("nodes", index, "id"))
        case ("edges", index, *_):
            node_id = node_id or source.string_at(("edges", index, "source"))
            edge_id = source.string_at(("edges", index, "id"))
    return Located(
        code=diagnostic.code.value,
        severity=diagnostic.severity,
        message=masked(diagnostic.message),
        hint=masked(diagnostic.hint),
        file=file,
        node_id=node_id,
        edge_id=edge_id,
        main=_excerpt(Label(diagnostic.spot, diagnostic.label), source),
        others=tuple(_excerpt(label, source) for label in diagnostic.others),
        path=diagnostic.spot.path or (),
    )


def _excerpt(label: Label, source: Source) -> Excerpt:
    start, end = source.span_of(label.spot)
    line, (line_start, line_end) = source.line_at(start)
    end = max(start, min(end, line_end, start + _MARKED))
    first, last = line_start, line_end
    if line_end - line_start > _BEFORE + _MARKED:
        first, last = max(first, start - _BEFORE), min(last, end + _AFTER)
    # A key may begin or end outside the excerpt.
    origin = max(first - _LONGEST_SECRET, 0)
    shown = masked(source.text[origin : last + _LONGEST_SECRET])
    before, marked, after = (
        shown[a - origin : b - origin] for a, b in pairwise((first, start, end, last))
    )
    return Excerpt(
        line=line,
        column=start - line_start + 1,
        before=("..." if first > line_start else "") + before,
        marked=marked,
        after=after + ("..." if last < line_end else ""),
        label=label.text,
    )
