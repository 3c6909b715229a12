"""Builds a `Canvas` from parsed JSON.

An invalid part is reported and then replaced or left out, so the rest is still checked.
"""

from typing import Any, Literal

from ..diagnostics import (
    Code,
    Diagnostic,
    JsonPath,
    Location,
    Report,
    closest,
    code_span,
    collect_diagnostics,
    did_you_mean,
    listed,
)
from ..limits import MAX_NODES
from ..nodes.config import Config, ContainerConfig
from ..nodes.control_flow import ConditionConfig
from ..nodes.custom import CustomConfig
from ..nodes.registry import SPECS
from ..nodes.spec import NodeSpec
from .document import (
    Document,
    EdgeData,
    EdgeEntry,
    InputSpec,
    KnowledgeSpec,
    McpServer,
    NodeData,
    NodeEntry,
)
from .fields import normalise_fields, read_object, validate
from .model import Canvas, Edge, LocatedName, Node

# These edge types of React Flow only say how the line is drawn.
_DRAWING_STYLES = (
    "default",
    "smoothstep",
    "step",
    "straight",
    "bezier",
    "simplebezier",
)
_UNKNOWN_TYPE = NodeSpec("unknown", CustomConfig, "")
# These replace the required fields that are invalid.
_FALLBACKS = {"name": "", "rootAgentId": "", "nodes": ()}


def read_canvas(raw: Any, report: Report) -> Canvas | None:
    """Returns as much of the canvas as can be read, or None if nothing can be checked."""
    if (fields := normalise_fields(Document, raw, (), report)) is None:
        return None
    settings = _read_settings(fields, report)
    if len(settings.nodes) > MAX_NODES:
        report.append(too_many_nodes(Location(("nodes", MAX_NODES))))
        return None

    inputs = {
        key: read_object(InputSpec, spec or {}, ("inputs", key), report)
        or InputSpec.model_validate({})
        for key, spec in (settings.inputs or {}).items()
    }
    servers = {
        name: read_object(McpServer, entry, ("mcpServers", name), report)
        or McpServer.model_validate({"command": "refused"})
        for name, entry in (settings.mcp_servers or {}).items()
    }
    knowledge = {
        name: read_object(KnowledgeSpec, entry, ("knowledge", name), report)
        or KnowledgeSpec.model_validate({"retriever": "refused:refused"})
        for name, entry in (settings.knowledge or {}).items()
    }
    nodes = [_read_node(n, ("nodes", i), report) for i, n in enumerate(settings.nodes)]
    labels = {node.id: node.label for node in reversed(nodes) if node}
    edges = [
        _read_edge(raw, ("edges", index), labels, report)
        for index, raw in enumerate(settings.edges)
    ]
    canvas = Canvas(
        settings,
        inputs,
        servers,
        knowledge,
        [node for node in nodes if node],
        [edge for edge in edges if edge],
        labels,
    )
    _retype_decided_loop_edges(canvas)
    return canvas


def _read_settings(fields: dict[str, Any], report: Report) -> Document:
    """Validates the top-level fields, with fallbacks for invalid required ones."""
    if settings := validate(Document, fields, (), report):
        return settings
    for name, fallback in _FALLBACKS.items():
        if settings := validate(Document, fields | {name: fallback}, (), []):
            return settings
    settings = validate(Document, fields | _FALLBACKS, (), [])
    assert settings
    return settings


def _retype_decided_loop_edges(canvas: Canvas) -> None:
    """Makes a branch of each loop edge that a router or a switch decides on."""
    configs = {node.id: node.config for node in canvas.nodes}
    for edge in canvas.edges:
        if edge.type != "loop" or edge.condition:
            continue
        config = configs.get(edge.source)
        if isinstance(config, ConditionConfig) and (
            config.router or (config.switch and edge.label)
        ):
            edge.type = "conditional"


def too_many_nodes(location: Location) -> Diagnostic:
    message = f"the workflow has more than {MAX_NODES:,} nodes"
    hint = "split it. A shared node counts once for each use"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, location, hint)


def _read_node(raw: Any, path: JsonPath, report: Report) -> Node | None:
    if (fields := normalise_fields(NodeEntry, raw, path, report)) is None:
        return None
    entry = validate(NodeEntry, fields, path, report)
    type_ = _node_type(entry.type, (*path, "type"), report) if entry else "unknown"
    entry = entry or validate(NodeEntry, fields | {"type": type_}, path, [])
    if not entry:
        return None
    data = entry.data or NodeData.model_validate({})
    config = _read_config(type_, data.config or {}, (*path, "data", "config"), report)

    children, at = data.children, (*path, "data", "children")
    if isinstance(config, ContainerConfig) and config.sub_agents:
        sub_agents_at = (*path, "data", "config", "subAgents")
        if not children:
            children, at = config.sub_agents, sub_agents_at
        elif children != config.sub_agents:
            message = "`subAgents` and `children` name different nodes or orders"
            location = Location(sub_agents_at)
            report.append(Diagnostic(Code.INVALID_CHILD, message, location, "keep one"))
    parent = None
    if entry.parent_id or entry.parent_node:
        field = "parentId" if entry.parent_id else "parentNode"
        parent = LocatedName(entry.parent_id or entry.parent_node, (*path, field))
    child_ids = tuple([LocatedName(id_, (*at, i)) for i, id_ in enumerate(children)])
    spec = SPECS.get(type_, _UNKNOWN_TYPE).form_of(config)
    label = data.label or entry.id
    return Node(entry.id, type_, spec, label, config, child_ids, parent, path)


def _node_type(written: str, path: JsonPath, report: Report) -> str:
    """Returns the node's type. An unknown one is reported, and corrected if it is a typo."""
    if written in SPECS:
        return written
    suggestion = closest(written.removesuffix("agent"), SPECS)
    message = f"unknown node type {code_span(written)}"
    hint = did_you_mean(suggestion, f"the types are {listed(SPECS)}")
    report.append(Diagnostic(Code.INVALID_FIELD, message, Location(path), hint))
    return suggestion or "unknown"


def _read_config(type_: str, raw: Any, path: JsonPath, report: Report) -> Config:
    if type_ == "unknown":
        # Its keys are kept, or every node that reads them would be reported too.
        config: Config | None = CustomConfig.model_validate({})
        with collect_diagnostics() as ignored:
            config = read_object(CustomConfig, raw, path, ignored)
    else:
        config = read_object(SPECS[type_].config, raw, path, report)
    assert config, "a config has no required field"
    return config


def _read_edge(
    raw: Any, path: JsonPath, labels: dict[str, str], report: Report
) -> Edge | None:
    if not (entry := read_object(EdgeEntry, raw, path, report)):
        return None
    data = entry.data or EdgeData.model_validate({})
    label = None
    if data.label:
        label = LocatedName(data.label, (*path, "data", "label"))
    elif entry.label:
        label = LocatedName(entry.label, (*path, "label"))
    return Edge(
        source=entry.source,
        target=entry.target,
        type=_edge_type(entry.type, (*path, "type"), report),
        handle=entry.source_handle,
        label=label,
        caption=entry.label,
        condition=data.condition,
        output_key=data.output_key,
        max_iterations=data.max_iterations,
        path=path,
        labels=labels,
    )


def _edge_type(
    written: str, path: JsonPath, report: Report
) -> Literal["default", "conditional", "loop"]:
    if written in _DRAWING_STYLES:
        return "default"
    # Editors name their own drawing styles, so only a near miss is a mistake.
    suggestion = closest(written, ("conditional", "loop"))
    if suggestion and suggestion != written:
        message = f"unknown edge type {code_span(written)}"
        hint = did_you_mean(suggestion, "")
        report.append(Diagnostic(Code.INVALID_FIELD, message, Location(path), hint))
    if not suggestion:
        return "default"
    return "loop" if suggestion == "loop" else "conditional"
