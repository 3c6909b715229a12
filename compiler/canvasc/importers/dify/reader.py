"""Recognises a Dify export, and reads one of any version into the current form."""

import json
import re
from pathlib import Path
from typing import Any

from ...compiler.limits import MAX_BYTES, MAX_DIFY_VALUES
from ..canvas.graph import Point, Size
from ..reading.yaml_files import parse_yaml, read_yaml
from ..result import Json
from ..secrets.vault import SecretVault
from .app import SOURCE, App, Edge, Node, StickyNote
from .basic_apps import add_graph
from .fields import as_list, as_number, as_object, as_objects, as_text
from .old_forms import add_container_starts, upgrade_node
from .secret_values import remove_secrets

_MODES_WITHOUT_GRAPH = ("chat", "agent-chat", "completion")
# Every export has `app` and one of the other two at its top, in YAML or in JSON.
_TOP_FIELDS = [
    re.compile(
        rf"""^["']?(?:{names})["']?[ \t]*:|"(?:{names})"\s*:\s*\{{""", re.MULTILINE
    )
    for names in ("app", "workflow|model_config")
]
# A script that exports apps through Dify's API gets each as the one text in a JSON object.
_WRAPPER = re.compile(r'\s*\{\s*"data"\s*:\s*"')


def is_dify_app(source: str) -> bool:
    """Tells an export by its content, so that a broken one still gets Dify's messages."""
    path = Path(source)
    if path.suffix == ".py" or not path.is_file():
        return False
    with path.open("rb") as file:
        data = file.read(MAX_BYTES)
    text = data.decode(json.detect_encoding(data), "replace").replace("\r", "\n")
    if wrapper := _WRAPPER.match(text):
        text = text[wrapper.end() :].replace("\\n", "\n")
    return all(field.search(text) for field in _TOP_FIELDS)


def read_app(path: Path, vault: SecretVault | None = None) -> App:
    hint = "export the app again, with Export DSL in Dify"
    # Dify accepts a key that is given twice, so a file that was edited by hand may have one.
    document = read_yaml(path, hint, MAX_DIFY_VALUES, allows_repeats=True)
    if "app" not in document and isinstance(document.get("data"), str):
        text = document["data"].encode()
        document = parse_yaml(text, path, hint, MAX_DIFY_VALUES, allows_repeats=True)
    about, workflow = (
        as_object(document.get("app")),
        as_object(document.get("workflow")),
    )
    graph = as_object(workflow.get("graph"))
    entries = as_objects(graph.get("nodes"))
    nodes = _nodes(entries, path)
    edges = _edges(graph, nodes)
    add_container_starts(nodes, edges)
    app = App(
        path,
        document,
        name=as_text(about.get("name")).strip() or path.stem,
        mode=_mode(as_text(about.get("mode")), nodes),
        description=as_text(about.get("description")).strip(),
        nodes=nodes,
        edges=edges,
        sticky_notes=[_sticky_note(entry) for entry in entries if _is_note(entry)],
        environment_variables=as_objects(workflow.get("environment_variables")),
        conversation_variables=as_objects(workflow.get("conversation_variables")),
        features=as_object(workflow.get("features")),
        vault=vault or SecretVault(),
    )
    remove_secrets(app)
    if not app.has_graph:
        add_graph(app)
    return app


def _mode(written: str, nodes: dict[str, Node]) -> str:
    if written in ("workflow", "advanced-chat", *_MODES_WITHOUT_GRAPH):
        return written
    has_answer = any(node.type == "answer" for node in nodes.values())
    return "advanced-chat" if has_answer else "workflow"


def _is_note(entry: Json) -> bool:
    data = as_object(entry.get("data"))
    return "custom-note" in (entry.get("type"), data.get("type"))


def _nodes(entries: list[Json], path: Path) -> dict[str, Node]:
    nodes = {}
    for entry in entries:
        id_, data = as_text(entry.get("id")), as_object(entry.get("data"))
        if not id_ or _is_note(entry):
            continue
        type_ = as_text(data.get("type"))
        parent = (
            entry.get("parentId") or data.get("iteration_id") or data.get("loop_id")
        )
        nodes[id_] = Node(
            id_,
            type_,
            title=" ".join(as_text(data.get("title")).split()) or type_ or id_,
            data=data,
            parent=as_text(parent),
            position=_position(entry),
            size=_size(entry),
            place=getattr(entry, "place", str(path)),
        )
        upgrade_node(nodes[id_])
    for node in nodes.values():
        container = nodes.get(node.parent)
        if not container or container.type not in ("iteration", "loop"):
            node.parent = ""
    return nodes


def _edges(graph: Json, nodes: dict[str, Node]) -> list[Edge]:
    """Leaves out what an editor leaves behind: repeats, and edges of deleted nodes."""
    edges = []
    for entry in as_objects(graph.get("edges")):
        source = nodes.get(as_text(entry.get("source")))
        target = nodes.get(as_text(entry.get("target")))
        if source and target and source.parent == target.parent:
            edges.append(Edge(source.id, _handle(entry.get("sourceHandle")), target.id))
    return list(dict.fromkeys(edges))


def _handle(written: Any) -> str:
    # YAML reads `true` without quotes as a boolean.
    if isinstance(written, bool):
        return str(written).lower()
    return as_text(written) or SOURCE


def _position(entry: Json) -> Point | None:
    position = as_object(entry.get("position"))
    x, y = as_number(position.get("x")), as_number(position.get("y"))
    return None if x is None or y is None else Point(round(x), round(y))


def _size(entry: Json) -> Size | None:
    width, height = as_number(entry.get("width")), as_number(entry.get("height"))
    return Size(round(width), round(height)) if width and height else None


def _sticky_note(entry: Json) -> StickyNote:
    """A note's text is the JSON of a rich-text editor, or in a made-up file plain text."""
    written = as_text(as_object(entry.get("data")).get("text"))
    try:
        text = _plain_text(as_object(json.loads(written)).get("root"))
    except (ValueError, RecursionError):
        text = written
    return StickyNote(text.strip(), _position(entry))


def _plain_text(part: Any) -> str:
    part = as_object(part)
    inner = "".join(map(_plain_text, as_list(part.get("children"))))
    ends_line = part.get("type") in ("paragraph", "listitem", "linebreak")
    return as_text(part.get("text")) + inner + ("\n" if ends_line else "")
