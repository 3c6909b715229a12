"""Plans a rename, and refuses one that would change what the canvas means.

Too many things can capture a name to list them: another key, a map's element, a variable of
a comprehension or of Jinja, a keyword. So the edited canvas is read again, and the rename
stands only if the new name then has exactly the mentions that the old one had.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ..analysis import Analysis
from ..canvas import json_text
from ..checking import examine_canvas
from ..dataflow.fields import MESSAGE_KEYS
from ..diagnostics import Code, JsonPath, Location, Report, code_span
from ..diagnostics.located import LocatedDiagnostic
from ..user_code.data_files import ReadFile
from ..user_code.file_patterns import ListFolder
from . import fields
from .edits import Change, TextEdit, Texts, apply_edits
from .mentions import Mention, mentions_in, texts_in
from .neighbours import Neighbours, Unreached, python_with
from .other_files import Renaming, changes_beyond
from .refusals import RenameRefused, check_spelling, is_word, title_at
from .scenarios import Part
from .scopes import is_second_with_id, same_as

# An expression gives these words a meaning of its own.
_SPECIAL_WORDS = ("true", "false", "null", "state", "undefined")
_NOUNS = {
    "key": "a key",
    "node": "a node with the id",
    "server": "an MCP server",
    "knowledge": "a knowledge base",
}


class Renamed(NamedTuple):
    old: str
    # These are each file's edits, by its path from the canvas's folder.
    edits: dict[str, list[TextEdit]]
    # This has the number of scenarios that change in each scenario file.
    scenarios: dict[str, int]
    unreached: list[Unreached]
    # These are the labels of the other nodes that write the key, under its new name.
    other_writers: list[str]
    # It is true if the field's node has changed, and at most those that were copied with it.
    is_alone: bool
    # These are the labels of the nodes that still write the old key.
    old_writers: tuple[str, ...] = ()


def rename(
    canvas: str,
    field: JsonPath,
    new: str,
    read_file: ReadFile,
    list_folder: ListFolder,
    alone: bool = False,
    known: Iterable[str] = (),
    home: str = "",
    copies: Collection[str] = (),
) -> Renamed | None:
    """Renames what a field defines, or returns None if it defines nothing.

    `field` is the path of a name such as an `outputKey`, or of an entry such as an input. With
    `alone`, nothing follows: the node writes another key from now on. `copies` are the ids of
    nodes that were just added with the key in them. If an older node writes it too, the
    rename stays among those.

    `canvas` is the file's name, and the two functions take paths from its folder. `known` are
    canvases in other folders that may have this one as a subflow. They name it by way of its
    folder, whose whole path is `home`.
    """
    planner = _Planner(canvas, read_file, list_folder, known, home)
    chosen = next((m for m in planner.mentions if m.defines and m.path == field), None)
    if not chosen:
        return planner.plan_field(field, new) if fields.is_schema_field(field) else None
    check_spelling(chosen, new)
    return planner.plan(chosen, new, alone, copies)


class _Planner:
    def __init__(
        self,
        canvas: str,
        read_file: ReadFile,
        list_folder: ListFolder,
        known: Iterable[str],
        home: str,
    ) -> None:
        self._canvas, self._list_folder = canvas, list_folder
        self._read_file, self._texts = read_file, Texts(read_file)
        data = read_file(canvas) or b""
        self._faults, analysis = examine_canvas(
            data, canvas, read_file, None, list_folder
        )
        if not analysis:
            raise RenameRefused("The canvas cannot be read, so nothing can be renamed.")
        self._analysis, self.mentions = analysis, mentions_in(analysis)
        subflows = [inner.source.path for inner in analysis.source.subflows.values()]
        self._neighbours = Neighbours(
            canvas, home, self._texts, list_folder, [*known, *subflows]
        )

    def plan(
        self, chosen: Mention, new: str, alone: bool, copies: Collection[str]
    ) -> Renamed:
        renaming = self._renaming(chosen, new)
        beyond = list(changes_beyond(renaming, self._neighbours))
        if chosen.kind == "key":
            is_used = (
                bool(beyond)
                or any(not mention.defines for mention in renaming.mentions)
                or any(derived.mentions for derived in self._derived(renaming))
            )
            if alone or not is_used or self._is_faulty(chosen):
                return self._plan_apart(renaming, chosen, copies)
            writes = (mention for mention in renaming.mentions if mention.defines)
            if copies and not all(_is_among(write, copies) for write in writes):
                return self._plan_apart(renaming, chosen, copies)
        if chosen.kind == "node" and is_second_with_id(chosen, self._analysis):
            beyond = []

        changes = list(self._changes(renaming))
        for derived in self._derived(renaming):
            changes += self._changes(derived)
            beyond += changes_beyond(derived, self._neighbours)
        self._check_meaning(renaming, chosen, changes)
        edits = self._edits([*changes, *beyond], new)
        unreached = [*self._withhold_shared(edits, changes), *self._unreached(renaming)]
        writers = _other_writers(renaming.mentions, chosen)
        return Renamed(
            chosen.name, edits, _scenarios(beyond), unreached, writers, False
        )

    def _plan_apart(
        self, renaming: Renaming, chosen: Mention, copies: Collection[str]
    ) -> Renamed:
        """Gives the node, and those copied with it, a key apart from the rest of the canvas."""
        old, new = renaming.old, renaming.new
        own: list[Mention] = []
        rest: list[Mention] = []
        for mention in renaming.mentions:
            if mention.node is chosen.node:
                # What the node itself reads is from before it.
                follows = mention.defines
            else:
                follows = _is_among(mention, copies) and not mention.location.file
            (own if follows else rest).append(mention)
        edits = self._edits(self._changes(renaming._replace(mentions=own)), new)
        sharing = [m for m in self.mentions if (m.kind, m.name) == ("key", new)]
        old_writers = tuple(_other_writers(rest, chosen))
        # While another node writes the old key, Python that names it may well be right.
        unreached = [] if old_writers else list(python_with(old, self._analysis))
        writers = _other_writers(sharing, chosen)
        return Renamed(old, edits, {}, unreached, writers, True, old_writers)

    def plan_field(self, path: JsonPath, new: str) -> Renamed:
        canvas, old = self._canvas, str(path[-1])
        if not new:
            raise RenameRefused("It needs a name.")
        document = Part(json_text.parse(self._texts[canvas].text, []))
        changes = list(fields.changes_in_schema(canvas, document, path, new))
        after, _ = self._examined_after(self._edits(changes, new))
        broken = fields.new_errors(self._faults, after)
        readers = list(fields.changes_at(canvas, broken, self._texts, old, new))
        if readers and not is_word(new):
            raise RenameRefused(
                f"{title_at(self._analysis.canvas, readers[0].location.path or ())} could not read a field "
                f"called {code_span(new)}. Use letters, digits and `_`."
            )
        after, _ = self._examined_after(self._edits([*changes, *readers], new))
        # Where a field has another of its name inside it, a read may be of either.
        unsure = fields.in_sound_fields(self._faults, after)
        changes += (
            c for c in readers if all(c.location.path != f.path for f in unsure)
        )
        beyond: list[Change] = []
        for node, parsed in self._analysis.fields.items():
            if node.path != path[:2]:
                continue
            key = parsed.output_key.name if parsed.output_key else ""
            for file, scenarios in self._neighbours.scenarios_of(canvas):
                beyond += fields.changes_in_scenarios(
                    file, scenarios, node, key, path, new
                )
        edits = self._edits([*changes, *beyond], new)
        unreached = [
            *self._withhold_shared(edits, changes),
            *dict.fromkeys(Unreached(fault.file, fault.main.line) for fault in unsure),
            *python_with(old, self._analysis),
        ]
        return Renamed(
            old,
            edits,
            _scenarios(beyond),
            unreached,
            [],
            is_alone=not (readers or beyond),
        )

    def _examined_after(
        self, edits: dict[str, list[TextEdit]]
    ) -> tuple[list[LocatedDiagnostic], Analysis | None]:
        def read_file(path: str) -> bytes | None:
            if path not in edits:
                return self._read_file(path)
            return apply_edits(self._texts[path].text, edits[path]).encode()

        data = read_file(self._canvas) or b""
        return examine_canvas(data, self._canvas, read_file, None, self._list_folder)

    def _renaming(self, chosen: Mention, new: str) -> Renaming:
        mentions, scopes = same_as(chosen, self.mentions, self._analysis)
        return Renaming(self._analysis, chosen.kind, chosen.name, new, mentions, scopes)

    def _is_faulty(self, chosen: Mention) -> bool:
        """Says whether the node should not have this key, so that its readers mean another."""
        return chosen.name in MESSAGE_KEYS or any(
            fault.code == Code.DUPLICATE_OUTPUT_KEY.value
            and (fault.file, fault.path) == (self._canvas, chosen.path)
            for fault in self._faults
        )

    def _derived(self, renaming: Renaming) -> Iterator[Renaming]:
        """Yields the keys that teams name after their `outputKey`, or else after their id."""
        for node, parsed in self._analysis.fields.items():
            record = parsed.record_key
            if not record or self._texts[self._canvas].string_at(record.path):
                continue
            stem = parsed.output_key.path if parsed.output_key else node.location.path
            if any(mention.path == stem for mention in renaming.mentions):
                chosen = next(m for m in self.mentions if m.path == record.path)
                new = renaming.new + record.name.removeprefix(renaming.old)
                derived = self._renaming(chosen, new)
                yield derived._replace(
                    mentions=[m for m in derived.mentions if m != chosen]
                )

    def _changes(self, renaming: Renaming) -> Iterator[Change]:
        new = renaming.new
        needs_no_quotes = is_word(new) and new not in _SPECIAL_WORDS
        for mention in renaming.mentions:
            text = f"state['{new}']" if mention.is_bare and not needs_no_quotes else new
            yield Change(self._canvas, mention.location, mention.name, text)

    def _edits(self, changes: Iterable[Change], new: str) -> dict[str, list[TextEdit]]:
        """Returns the edits, unless one would give an object the same member twice."""
        edits = self._texts.edits_for(changes)
        for path in edits:
            faults: Report = []
            if path == self._canvas or path.endswith(".json"):
                json_text.parse(
                    apply_edits(self._texts[path].text, edits[path]), faults
                )
            if faults:
                place = "" if path == self._canvas else f" in {path}"
                raise RenameRefused(f"There is a {code_span(new)}{place} already.")
        return edits

    def _check_meaning(
        self, renaming: Renaming, chosen: Mention, changes: list[Change]
    ) -> None:
        new, name = renaming.new, code_span(renaming.new)
        others = [m for m in self.mentions if (m.kind, m.name) == (chosen.kind, new)]
        if chosen.kind != "key":
            if any(mention.defines for mention in others):
                raise RenameRefused(f"There is {_NOUNS[chosen.kind]} {name} already.")
            return
        after = self._mentions_after(chosen, new, self._edits(changes, new))
        expected = Counter(mention.path[:2] for mention in renaming.mentions)
        found = Counter(mention.path[:2] for mention in after)
        if ("inputs", chosen.name) in expected:
            expected["inputs", new] = expected.pop(("inputs", chosen.name))
        if found == expected:
            return
        if captured := [m for m in others if m.path[:2] in found - expected]:
            first = max(captured, key=lambda mention: mention.defines)
            verb = "has the key" if first.defines else "reads"
            message = (
                f"{title_at(self._analysis.canvas, first.path)} {verb} {name} already."
            )
        else:
            place = title_at(
                self._analysis.canvas,
                next(iter((expected - found) or (found - expected))),
            )
            message = (
                f"{place} would take {name} for something else. Choose another name."
            )
        raise RenameRefused(message, can_be_alone=True)

    def _mentions_after(
        self, chosen: Mention, new: str, edits: dict[str, list[TextEdit]]
    ) -> list[Mention]:
        _, analysis = self._examined_after(edits)
        if not analysis:
            return []
        path = (*chosen.path[:-1], new) if chosen.location.on_name else chosen.path
        mentions = mentions_in(analysis)
        for mention in mentions:
            if mention.defines and (mention.path, mention.name) == (path, new):
                return same_as(mention, mentions, analysis)[0]
        return []

    def _withhold_shared(
        self, edits: dict[str, list[TextEdit]], changes: list[Change]
    ) -> list[Unreached]:
        """Leaves alone the template files that another canvas uses too."""
        templates = {c.location.file.path for c in changes if c.location.file}
        unreached = []
        for path in sorted(templates):
            if other := self._neighbours.sharing(path):
                lines = {self._texts[path].line_at(e.start)[0] for e in edits.pop(path)}
                reason = f"{other} uses it too"
                unreached += [Unreached(path, line, reason) for line in sorted(lines)]
        return unreached

    def _unreached(self, renaming: Renaming) -> Iterator[Unreached]:
        old = renaming.old
        if renaming.kind != "server":
            yield from python_with(old, self._analysis)
        if any(mention.path[0] == "inputs" for mention in renaming.mentions):
            yield from self._neighbours.tables_with(old)
        yield from self._neighbours.broken_scenarios(old)
        if renaming.kind == "key":
            yield from self._in_unread_fields(old)

    def _in_unread_fields(self, key: str) -> Iterator[Unreached]:
        """Yields what looks like a read of the key in a field that is too faulty to be read."""
        source = self._texts[self._canvas]
        placeholder = re.compile(rf"\{{\s*{re.escape(key)}\b")
        codes = (Code.INVALID_FIELD.value, Code.UNKNOWN_FIELD.value)
        parts = {
            f.path[:2]
            for f in self._faults
            if f.code in codes and f.file == self._canvas
        }
        was_read = {mention.path for mention in self.mentions}
        for path, text in texts_in(json_text.parse(source.text, []), ()):
            if (
                path[:2] in parts
                and path not in was_read
                and placeholder.search(str(text))
            ):
                line, _ = source.line_at(source.span_of(Location(path))[0])
                yield Unreached(self._canvas, line, "that field has an error")


def _is_among(mention: Mention, ids: Collection[str]) -> bool:
    return mention.node is not None and mention.node.id in ids


def _other_writers(mentions: list[Mention], chosen: Mention) -> list[str]:
    writers = (m.node for m in mentions if m.kind == "key" and m.defines)
    labels = (node.label for node in writers if node and node is not chosen.node)
    return list(dict.fromkeys(labels))


def _scenarios(changes: list[Change]) -> dict[str, int]:
    scenarios = {
        (change.file, path[1])
        for change in changes
        if (path := change.location.path) and path[0] == "scenarios"
    }
    return dict(Counter(file for file, _ in sorted(scenarios)))
