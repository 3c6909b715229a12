"""Recognises and reads an exported Agentflow. Any field may be missing or oddly typed."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ...compiler.canvas import json_text
from ...compiler.canvas.other_formats import other_format_of
from ...compiler.diagnostics import Report
from ...compiler.limits import MAX_BYTES
from ..canvas.graph import Point, Size
from ..reading.fields import as_number, as_object, as_objects, as_text
from ..result import CannotImport, Json, Origin

# Flowise itself ends a run after so many steps.
_MAX_STEPS = 1000
_HINT = "export the flow again, with Export Chatflow in its settings menu"


@dataclass(eq=False)
class Node:
    """A node of the flow."""

    id: str
    # This is Flowise's name for its type without `Agentflow`, such as `llm` or `directReply`.
    kind: str
    label: str
    place: str
    inputs: Json = field(default_factory=dict)
    # This is the id of the iteration that it is in.
    parent: str = ""
    position: Point | None = None
    size: Size | None = None
    has_credential: bool = False

    def setting(self, name: str) -> Any:
        """Returns an input whose name begins with the node's kind, as `llmMessages` does."""
        return self.inputs.get(self.kind + name)

    def origin(self, field: str = "") -> Origin:
        return Origin(self.place, self.label, field)

    @property
    def updates(self) -> dict[str, Any]:
        """Returns the values of its "Update Flow State", by their keys."""
        return pairs(self.setting("UpdateState"))

    @cached_property
    def text(self) -> str:
        """Returns all of its inputs as one text, in which to look for variables."""
        return json.dumps(self.inputs, ensure_ascii=False)


class Edge(NamedTuple):
    source: str
    # This is the number of the source's output, if it has several.
    output: int
    target: str


class Flow(NamedTuple):
    path: Path
    name: str
    description: str
    nodes: dict[str, Node]
    edges: list[Edge]


def is_agentflow(source: str) -> bool:
    path = Path(source)
    if path.suffix == ".py" or not path.is_file():
        return False
    other = other_format_of(_text_of(path, []))
    return other is not None and other.title == "a Flowise Agentflow"


def read_flow(path: Path) -> Flow:
    report: Report = []
    text = _text_of(path, report)
    document = as_object(_parsed(text, path, report))
    name = as_text(document.get("name")).strip() or path.stem.removesuffix(" Agents")
    if isinstance(document.get("flowData"), str):
        # Flowise's API gives a flow in this form.
        document = as_object(_parsed(document["flowData"], path, report))
    entries = as_objects(document.get("nodes"))
    if not entries:
        raise CannotImport(f"{path}: it is not the export of one flow", _HINT)
    if len(entries) > _MAX_STEPS:
        raise CannotImport(f"{path}: it has over {_MAX_STEPS:,} nodes")
    lines = _lines_of_ids(text)
    nodes: dict[str, Node] = {}
    for number, entry in enumerate(entries):
        id_ = as_text(entry.get("id")) or f"node {number}"
        place = f"{path}:{lines[id_]}" if id_ in lines else str(path)
        nodes.setdefault(id_, _node(id_, entry, place))
    for node in nodes.values():
        if node.parent not in nodes or nodes[node.parent].kind != "iteration":
            node.parent = ""
    edges = [_edge(entry) for entry in as_objects(document.get("edges"))]
    edges = [e for e in edges if e.source in nodes and e.target in nodes]
    description = as_text(document.get("description")).strip()
    return Flow(path, name, description, nodes, list(dict.fromkeys(edges)))


def decoded(value: Any) -> Any:
    """Reads a list or an object that the editor has saved as JSON text."""
    if isinstance(value, str):
        report: Report = []
        parsed = json_text.parse(value, report)
        return None if report else parsed
    return value


def rows(value: Any) -> list[Json]:
    """Returns the entries of an input that is a table. An empty one is saved as ""."""
    return as_objects(decoded(value))


def pairs(value: Any, name: str = "key", content: str = "value") -> dict[str, Any]:
    """Returns a table of two columns as an object, without the rows that have no name."""
    named = {as_text(row.get(name)).strip(): row.get(content) for row in rows(value)}
    return {key: entry for key, entry in named.items() if key}


def is_on(value: Any) -> bool:
    return value is True or value == "true"


def count_of(value: Any, default: int) -> int:
    """Reads a positive whole number, which the editor may have saved as text."""
    with suppress(ValueError, OverflowError):
        if (count := int(float(as_text(value)))) > 0:
            return min(count, _MAX_STEPS)
    return default


def _text_of(path: Path, report: Report) -> str:
    with path.open("rb") as file:
        return json_text.decode(file.read(MAX_BYTES + 1), report)


def _parsed(text: str, path: Path, report: Report) -> Any:
    value = None if report else json_text.parse(text, report)
    if report:
        span = report[0].location.span
        line = text.count("\n", 0, span[0] if span else 0) + 1
        raise CannotImport(f"{path}:{line}: {report[0].message}", _HINT)
    return value


def _lines_of_ids(text: str) -> dict[str, int]:
    lines: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for id_ in re.findall(r'"id"\s*:\s*"([^"]*)"', line):
            lines.setdefault(id_, number)
    return lines


def _node(id_: str, entry: Json, place: str) -> Node:
    data = as_object(entry.get("data"))
    inputs = as_object(data.get("inputs"))
    kind = as_text(data.get("name")).removesuffix("Agentflow")
    position = as_object(entry.get("position"))
    x, y, width, height = (
        round(as_number(value) or 0)
        for value in (
            position.get("x"),
            position.get("y"),
            entry.get("width"),
            entry.get("height"),
        )
    )
    credentials = (
        data.get("credential"),
        inputs.get("credential"),
        inputs.get("FLOWISE_CREDENTIAL_ID"),
    )
    return Node(
        id_,
        kind,
        label=" ".join(as_text(data.get("label")).split()) or kind or "Node",
        place=place,
        inputs=inputs,
        parent=as_text(entry.get("parentNode") or entry.get("parentId")),
        position=Point(x, y) if position else None,
        size=Size(width, height) if width > 0 and height > 0 else None,
        has_credential=any(credentials),
    )


def _edge(entry: Json) -> Edge:
    output = as_text(entry.get("sourceHandle")).rpartition("-")[2]
    number = int(output) if re.fullmatch("[0-9]{1,4}", output) else 0
    return Edge(
        as_text(entry.get("source")),
        1 if output == "reject" else number,
        as_text(entry.get("target")),
    )
