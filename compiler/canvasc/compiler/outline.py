"""An outline is what a stored run keeps of its canvas, so that it can be explained later.

It says which node each agent stands for, what each choice tests, and what holds what. It
has a fingerprint of each node and edge, by which later edits are noticed. It is JSON data.
"""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any
from zlib import crc32

from .analysis import Analysis
from .canvas.model import Node
from .cfg.regions import Composite, Group, Region, is_own_region
from .ir import module as ir

_Json = dict[str, Any]
# The file of the canvas that is run. A subflow's is its path from that one's folder.
MAIN = ""
# These fields of an edge decide where it leads and when, unlike its id or its style.
_EDGE_FIELDS = ("source", "target", "type", "sourceHandle", "label", "data")


def outline_of(analysis: Analysis, main: ir.Module) -> _Json:
    """`main` is what the analysis has been lowered to."""
    outline: _Json = {
        "agents": {},
        "wrappers": {},
        "parts": {},
        "returns": [],
        "deciders": {},
        "handoffs": {},
    }
    for module in (main, *main.subflows):
        file = MAIN if module is main else module.canvas_file
        outline["deciders"] |= module.deciders
        outline["handoffs"][file] = module.handoff_targets
        for name, node in module.owners.items():
            outline["agents"][name] = file, node
        for agent in ir.children_first(module.root):
            name, own_id = agent.names.agent, agent.names.node_id
            if own_id in module.parts:
                outline["agents"][name] = file, module.parts[own_id]
                outline["parts"][name] = own_id.rpartition("/")[2]
            elif own_id is not None:
                outline["agents"][name] = file, own_id
            if isinstance(agent, ir.Attempts):
                outline["wrappers"][name] = agent.children[0].names.agent
            elif isinstance(agent, ir.Gate) and agent.kind == "Return":
                outline["returns"].append(name)
    outline["canvases"] = {MAIN: _canvas_json(analysis)}
    for subflow in _subflows_of(analysis):
        outline["canvases"][subflow.source.path] = _canvas_json(subflow)
    return outline


def fingerprints_in(text: str) -> tuple[dict[str, int], list[int]]:
    """Returns those of a canvas's nodes by id, and those of its edges. It may have errors."""
    canvas = json.loads(text)
    nodes = {
        str(node.get("id")): _fingerprint([node.get("type"), node.get("data")])
        for node in _objects_in(canvas.get("nodes"))
    }
    edges = [
        _fingerprint([edge.get(name) for name in _EDGE_FIELDS])
        for edge in _objects_in(canvas.get("edges"))
    ]
    return nodes, edges


def _objects_in(items: Any) -> list[_Json]:
    items = items if isinstance(items, list) else []
    return [item if isinstance(item, dict) else {} for item in items]


def _fingerprint(value: Any) -> int:
    return crc32(json.dumps(value, sort_keys=True).encode())


def _subflows_of(analysis: Analysis) -> list[Analysis]:
    found = [analysis]
    for canvas in found:
        found += dict.fromkeys(
            inner for inner in canvas.source.subflows.values() if inner not in found
        )
    return found[1:]


def _canvas_json(analysis: Analysis) -> _Json:
    node_prints, edge_prints = fingerprints_in(analysis.source.text)
    nodes = {
        node.id: _node_json(node, analysis) | {"print": node_prints.get(node.id)}
        for node in analysis.fields
    }
    uses = Counter(region.node for region in analysis.regions if is_own_region(region))
    for region in analysis.regions:
        if isinstance(region, Group) and region.node:
            members = list(dict.fromkeys(_nodes_in(region)))
            # A node that runs in several places does not show that this container has run.
            own = [node for node in members if uses[node] <= uses[region.node]]
            nodes[region.node.id]["members"] = [node.id for node in own or members]
    # A node that runs alone has a canvas of its own, which has some other nodes.
    for id_ in node_prints.keys() - nodes.keys():
        nodes[id_] = {"label": id_, "type": "", "print": node_prints[id_]}
    edges = [[e.path[1], e.source, e.target] for e in analysis.canvas.edges]
    return {"nodes": nodes, "edges": edges, "edgePrints": edge_prints}


def _node_json(node: Node, analysis: Analysis) -> _Json:
    fields, topology = analysis.fields[node], analysis.topology
    reads = [*fields.reads]
    for expression in fields.expressions.values():
        reads += expression.reads
    subflow = analysis.source.subflows.get(node)
    optional = {
        "reads": list(dict.fromkeys(read.key for read in reads)),
        "readsAll": bool(fields.ref and fields.keys_given is None),
        "errorKey": fields.error_key and fields.error_key.name,
        "subflow": subflow and subflow.source.path,
        "tools": [child.node.id for child in topology.agent_tools(node)],
    }
    given = {name: value for name, value in optional.items() if value}
    return {"label": node.label, "type": node.type, **given}


def _nodes_in(region: Region) -> Iterator[Node]:
    """Yields the nodes that run in a region, but not those that are their tools."""
    waiting = [region]
    for current in waiting:
        if current.node and current is not region:
            yield current.node
        if isinstance(current, Composite):
            waiting += current.children
