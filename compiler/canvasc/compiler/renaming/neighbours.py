"""Reads the files around a canvas that a rename may concern.

These are its scenarios, the canvases that have it as a subflow or share a template file with
it, its Python, and tables of data. The last two are only searched, and never changed.
"""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ..analysis import Analysis
from ..canvas import json_text
from ..canvas.model import Node
from ..canvas.reader import read_canvas
from ..nodes.subflow import SubflowConfig
from ..user_code.file_patterns import ListFolder
from .edits import Texts
from .scenarios import Part

_TEST_SUFFIX = ".test.json"
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")


class Unreached(NamedTuple):
    """This is a place that still has the old name, and that a person has to look at."""

    file: str
    line: int
    # This says why it was left, unless the kind of file does.
    reason: str = ""


class Neighbours:
    """Every path is from `home`, the folder of the canvas, whose own is `path`."""

    def __init__(
        self,
        path: str,
        home: str,
        texts: Texts,
        list_folder: ListFolder,
        known: Iterable[str],
    ) -> None:
        """The folders of the canvas and of the `known` canvases are searched for more."""
        self._path, self._home, self._texts = path, home, texts
        folders = dict.fromkeys(map(posixpath.dirname, [path, *known]))
        self._files = sorted(
            posixpath.join(folder, entry.name)
            for folder in folders
            for entry in list_folder(folder)
            if not (entry.is_folder or entry.is_env_link)
        )

    def scenarios_of(self, canvas: str) -> Iterator[tuple[str, Part]]:
        for path in self._files:
            if not path.endswith(_TEST_SUFFIX):
                continue
            file = self._parsed(path)
            beside = posixpath.basename(path).removesuffix(_TEST_SUFFIX) + ".json"
            if self._leads_to(canvas, path, file.field("canvas").value or beside):
                yield path, file

    def broken_scenarios(self, name: str) -> Iterator[Unreached]:
        path = self._path.removesuffix(".json") + _TEST_SUFFIX
        if path in self._files and self._parsed(path).value is None:
            for line in _lines_with(name, self._texts[path].text)[:1]:
                yield Unreached(path, line, "its JSON is broken")

    @cached_property
    def parents(self) -> dict[str, list[Node]]:
        """Returns all the nodes of each canvas that has this one as a subflow."""
        parents = {}
        for path in self._canvases_naming(self._path):
            canvas = read_canvas(self._parsed(path).value, [])
            if canvas and any(self.is_call(path, node) for node in canvas.nodes):
                parents[path] = canvas.nodes
        return parents

    def is_call(self, parent: str, node: Node) -> bool:
        """Says whether this node of another canvas runs ours."""
        config = node.config
        return isinstance(config, SubflowConfig) and self._leads_to(
            self._path, parent, config.canvas
        )

    def sharing(self, template: str) -> str | None:
        """Returns another canvas that uses this template file, if there is one."""
        for path in self._canvases_naming(template):
            files = _template_files(self._parsed(path).value)
            if any(self._leads_to(template, path, file) for file in files):
                return path
        return None

    def tables_with(self, name: str) -> Iterator[Unreached]:
        """Yields the data for batches and evaluations whose first line names an input."""
        for path in self._files:
            if not path.lower().endswith(_TABLE_SUFFIXES):
                continue
            if _lines_with(name, self._texts[path].text.partition("\n")[0]):
                yield Unreached(path, 1)

    def _canvases_naming(self, file: str) -> Iterator[str]:
        for path in self._files:
            if not path.endswith(".json") or path.endswith(_TEST_SUFFIX):
                continue
            if (
                path != self._path
                and posixpath.basename(file) in self._texts[path].text
            ):
                yield path

    def _leads_to(self, file: str, holder: str, written: Any) -> bool:
        """Says whether a path that is written in the file `holder` leads to `file`."""
        relative = str(written).strip().replace("\\", "/")
        found = posixpath.join(self._home, posixpath.dirname(holder), relative)
        wanted = posixpath.join(self._home, file)
        return posixpath.normpath(found) == posixpath.normpath(wanted)

    def _parsed(self, path: str) -> Part:
        return Part(json_text.parse(self._texts[path].text, []))


def python_with(name: str, analysis: Analysis) -> Iterator[Unreached]:
    """Yields the lines of the canvas's Python that have the name as a text or a placeholder."""
    own = {ref.source for ref in analysis.refs}
    subflows = analysis.source.subflows.values()
    foreign = {ref.source for subflow in subflows for ref in subflow.refs} - own
    placeholder = re.compile(rf"\{{\s*{re.escape(name)}\b")
    for path in analysis.source.user_code.originals():
        if path in foreign:
            continue
        lines = set()
        for node in ast.walk(analysis.source.user_code.load(path).tree):
            match node:
                case ast.Constant(value=str(text)):
                    if text == name or placeholder.search(text):
                        lines.add(node.lineno)
                case ast.Call(func=ast.Name(id="dict") | ast.Attribute(attr="update")):
                    lines.update(k.lineno for k in node.keywords if k.arg == name)
        yield from (Unreached(path, line) for line in sorted(lines))


def _template_files(value: Any) -> Iterator[str]:
    match value:
        case {"file": str(file)} if len(value) == 1:
            yield file
        case dict() | list():
            for item in value.values() if isinstance(value, dict) else value:
                yield from _template_files(item)


def _lines_with(name: str, text: str) -> list[int]:
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    lines = enumerate(text.splitlines(), 1)
    return [number for number, line in lines if word.search(line)]
