"""These functions write canvases briefly in tests, and compile them."""

import json
from pathlib import Path

from canvasc.compiler.checking import check_canvas
from canvasc.compiler.diagnostics.render import render
from canvasc.compiler.pipeline import compile_canvas
from canvasc.compiler.user_code.file_patterns import Entry

PROJECT = Path(__file__).parents[2]
EXAMPLES = sorted(
    p for p in PROJECT.glob("canvases/*.json") if ".test" not in p.suffixes
)


def node(id_, type_, *children, label=None, **config):
    """Returns a node. A child is an id, or a node that `canvas` moves into its list."""
    config = {name.removesuffix("_"): value for name, value in config.items()}
    data = {"label": label, "config": config, "children": list(children)}
    return {"id": id_, "type": type_, "data": {k: v for k, v in data.items() if v}}


def llm(id_, instruction="Go.", key=None, **config):
    return node(id_, "llm", instruction=instruction, outputKey=key, **config)


def exiting(id_, instruction="Go.", key=None, **config):
    return llm(id_, instruction, key, tools=["exit_loop"], **config)


def seq(*children, id_="main", **config):
    return node(id_, "sequential", *children, **config)


def par(*children, id_="fan", **config):
    return node(id_, "parallel", *children, **config)


def loop(*children, id_="again", **config):
    return node(id_, "loop", *children, **config)


def if_(condition, *children, id_="choice"):
    return node(id_, "condition", *children, condition=condition)


def each(over, *children, id_="each", **config):
    return node(id_, "map", *children, over=over, **config)


def subflow(id_, path, **config):
    return node(id_, "subflow", canvas=path, **config)


def human(id_, prompt, key=None, **config):
    return node(id_, "human", prompt=prompt, outputKey=key, **config)


def hub(*children, id_="talk", **config):
    return node(id_, "hub", *children, **config)


def roleplay(id_="pair", **config):
    usual = {
        "userRole": "Editor",
        "assistantRole": "Writer",
        "specifyTask": False,
        "planTask": False,
    }
    return node(id_, "roleplay", **usual | config)


def workforce(*workers, id_="team", **config):
    return node(id_, "workforce", *workers, **config)


def plan(**subtasks):
    """Returns a planner's reply. A subtask is its worker, then the ids that it needs."""
    words = {id_: text.split() for id_, text in subtasks.items()}
    return {
        "subtasks": [
            {"id": id_, "task": f"Do {id_}", "worker": worker, "depends_on": needs}
            for id_, (worker, *needs) in words.items()
        ]
    }


def assign(id_, **values):
    return node(id_, "custom", set=values)


def edge(source, target, label=None, *, when=None, **fields):
    data = {"data": {"condition": when}} if when else {}
    return {"source": source, "target": target, "label": label, **data, **fields}


def record(**types):
    properties = {k: {"type": t} if isinstance(t, str) else t for k, t in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


def canvas(root, *others, edges=(), **fields):
    nodes = []

    def add(entry):
        if isinstance(entry, str):
            return entry
        nodes.append(flat := {**entry, "data": dict(entry.get("data", {}))})
        if "children" in flat["data"]:
            flat["data"]["children"] = [
                add(child) for child in flat["data"]["children"]
            ]
        return entry["id"]

    ids = [add(entry) for entry in (root, *others)]
    return {
        "name": "Test",
        "rootAgentId": ids[0],
        "nodes": nodes,
        "edges": list(edges),
    } | fields


def diagnostics(drawn, files=None):
    return check_canvas(_bytes(drawn), "canvas.json", **_folder(files)).diagnostics


def codes(drawn, files=None):
    return [diagnostic.code for diagnostic in diagnostics(drawn, files)]


def compiled(drawn, files=None):
    found, package = compile_canvas(_bytes(drawn), "canvas.json", **_folder(files))
    assert package, "\n".join(map(render, found))
    return package


def _bytes(drawn):
    return drawn if isinstance(drawn, bytes) else json.dumps(drawn, indent=1).encode()


def _folder(files):
    """Returns the compiler's `read_file` and `list_folder` for files held in memory."""
    contents = {
        p: t.encode() if isinstance(t, str) else _bytes(t)
        for p, t in (files or {}).items()
    }

    def list_folder(folder):
        start = f"{folder}/" if folder else ""
        inside = (p.removeprefix(start) for p in contents if p.startswith(start))
        entries = {Entry(path.partition("/")[0], "/" in path) for path in inside}
        return [entry for entry in entries if entry.name != ".."]

    return {"read_file": contents.get, "list_folder": list_folder}


def arrows(text):
    """Parses edges: "a>b c>d:true" is two, the second with a label. "a~b" is a loop edge."""
    edges = []
    for arrow in text.split():
        ends, _, label = arrow.partition(":")
        source, target = ends.replace("~", ">").split(">")
        edges.append(
            edge(source, target, label, type="loop" if "~" in ends else "default")
        )
    return edges
