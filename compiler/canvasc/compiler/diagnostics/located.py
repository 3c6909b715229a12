"""Adds lines, columns and excerpts to diagnostics, for a terminal or an editor to show.

Secrets are masked on the way, because messages end up in build logs.
"""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

from ...shim.core.secret_detection import find_form, secrets_in_setting
from ..limits import MAX_NODES
from .diagnostic import Diagnostic, Hint, JsonPath, Label, Location, Report, one_line
from .source import Source

# A canvas may be saved as one long line, so an excerpt has at most this many characters
# before, inside and after the marked text.
_BEFORE, _MARKED, _AFTER = 56, 60, 28
_LONGEST_SECRET = 300
# At most this many repeats are marked in one file, which allows one in every node.
_MAX_REPEATS = MAX_NODES
# These patterns find secrets in JSON text. They have the form of
# `secret_detection.SURE_FORMS`.
_SECRET_FORMS = (
    # A key is often pasted where the name of its variable belongs.
    r'(?i)"api_?key_?env_?var"\s*:\s*"(?!(?-i:\$?\{?[A-Z_][A-Z0-9_]*\}?)")([^"]+)',
    # An excerpt may end before the closing quote.
    r'"(?P<name>[\w.-]{1,60})"\s*:\s*"((?:[^"\\\n]|\\.)+)',
    r'"(?P<name>[\w.-]{1,60})"\s*:\s*(\d+)',
    r'"(?P<name>--?[\w-]{1,60})"\s*,\s*"(?!--)((?:[^"\\\n]|\\.)+)',
    r'"(?P<name>[\w.-]{1,60})(?:=|: +|:(?!//))((?:[^"\\\n]|\\.)+)',
)


class Excerpt(NamedTuple):
    """An excerpt is the part of one source line around the text that is marked."""

    line: int
    column: int
    before: str
    marked: str
    after: str
    label: str
    file: str


class LocatedDiagnostic(NamedTuple):
    """This is a diagnostic with its position in a file, as tools and users receive it."""

    code: str
    severity: str
    message: str
    hint: str
    file: str
    node_id: str | None
    node_label: str | None
    edge_id: str | None
    main: Excerpt
    related: tuple[Excerpt, ...]
    path: JsonPath
    # These are the same problem at each of its other locations.
    repeats: tuple["LocatedDiagnostic", ...] = ()
    # `path` is in this file. It differs from `file` for a fault in a template's file.
    json_file: str = ""
    # An editor marks this range of the string at `path`, or of the template's file.
    span: tuple[int, int] | None = None
    on_name: bool = False
    # An editor with forms gives this hint instead, if there is one.
    form_hint: str = ""

    def as_json(self) -> dict[str, Any]:
        """Returns the diagnostic in the public format of the commands' JSON output."""
        return {
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            "hint": self.hint,
            **self._position_as_json(),
            "alsoAt": [repeat._position_as_json() for repeat in self.repeats],
        }

    def _position_as_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "line": self.main.line,
            "column": self.main.column,
            "nodeId": self.node_id,
            "nodeLabel": self.node_label,
            "edgeId": self.edge_id,
        }


def locate(
    report: Report,
    text: str,
    file: str,
    labels: Mapping[str, str] | None = None,
    folder: PurePath | None = None,
) -> list[LocatedDiagnostic]:
    """Returns the report's diagnostics in file order. `labels` maps node ids to labels.

    A shared node is checked once for each use, but each of its problems is returned once.
    The paths of other files are shown from `folder`, which by default is this file's.
    """
    if not report:
        return []
    folder = folder or PurePath(file).parent
    locator = _Locator(Source(text), file, labels or {}, folder, {})
    unique = {(d.code, d.location, d.message): d for d in reversed(report)}
    located, marks_left = [], _MAX_REPEATS
    for diagnostic in reversed(unique.values()):
        shown, hidden = diagnostic.repeats[:marks_left], diagnostic.repeats[marks_left:]
        marks_left -= len(shown)
        if hidden:
            hint = (
                f"{diagnostic.hint} ({len(hidden):,} more occurrences are not marked)"
            )
            diagnostic = diagnostic._replace(repeats=shown, hint=hint)
        located.append(locator.located(diagnostic))
    return sorted(
        located,
        key=lambda d: (d.file != file, d.file, d.main.line, d.main.column, d.code),
    )


class _Locator(NamedTuple):
    source: Source
    file: str
    labels: Mapping[str, str]
    folder: PurePath
    # This has the text files that diagnostics have pointed into, by their paths.
    others: dict[str, Source]

    def located(self, diagnostic: Diagnostic) -> LocatedDiagnostic:
        hint = diagnostic.hint
        first = LocatedDiagnostic(
            code=diagnostic.code.value,
            severity=diagnostic.severity,
            message=masked(diagnostic.message),
            hint=masked(str(hint)),
            form_hint=masked(hint.in_forms) if isinstance(hint, Hint) else "",
            related=tuple(map(self._excerpt, diagnostic.related)),
            **self._position(diagnostic.location, diagnostic),
        )
        repeats = (
            first._replace(related=(), **self._position(location, diagnostic))
            for location in diagnostic.repeats
        )
        return first._replace(repeats=tuple(repeats))

    def _position(self, location: Location, diagnostic: Diagnostic) -> dict[str, Any]:
        """Returns the fields of a `LocatedDiagnostic` that say where it is."""
        source, node_id, edge_id = self.source, diagnostic.node_id, None
        match location.path:
            case ("nodes", index, *_):
                node_id = node_id or source.string_at(("nodes", index, "id"))
            case ("edges", index, *_):
                node_id = node_id or source.string_at(("edges", index, "source"))
                edge_id = source.string_at(("edges", index, "id"))
        label = self.labels.get(node_id or "", node_id)
        node_label = None
        if label and label != node_id:
            node_label = one_line(masked(label[:400]))
        main = self._excerpt(Label(location, diagnostic.label))
        return {
            "file": main.file,
            "node_id": node_id,
            "node_label": node_label,
            "edge_id": edge_id,
            "main": main,
            "path": location.path or (),
            "json_file": self.file,
            "span": location.span if location.path else None,
            "on_name": location.on_name,
        }

    def _excerpt(self, label: Label) -> Excerpt:
        other, span = label.location.file, label.location.span
        if not other:
            return _excerpt(label, self.source, self.file)
        source = self.others.setdefault(other.path, Source(other.text))
        in_text = Label(Location(None, span), label.text)
        return _excerpt(in_text, source, str(self.folder / other.path))


def _excerpt(label: Label, source: Source, file: str) -> Excerpt:
    start, end = source.span_of(label.location)
    line, (line_start, line_end) = source.line_at(start)
    end = max(start, min(end, line_end, start + _MARKED))
    first, last = line_start, line_end
    if line_end - line_start > _BEFORE + _MARKED:
        first, last = max(first, start - _BEFORE), min(last, end + _AFTER)
    # A secret may begin or end outside the excerpt.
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
        file=file,
    )


def masked(text: str) -> str:
    """Returns the text with asterisks in place of each secret. Its length is unchanged."""
    spans = secrets_in_setting(text)
    spans += (span for form in _SECRET_FORMS for span in find_form(form, text))
    for start, end in spans:
        text = text[:start] + "*" * (end - start) + text[end:]
    return text
