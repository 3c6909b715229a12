"""Follows a rename into the canvas's scenarios, and into the canvases that run it."""

from collections.abc import Iterator
from typing import NamedTuple

from ..analysis import Analysis
from ..canvas.model import Node
from ..diagnostics import Location
from ..lower.names import identifier
from ..nodes.subflow import SubflowConfig
from ..syntax.tools import Tool
from . import scenarios
from .edits import Change
from .mentions import Kind, Mention
from .neighbours import Neighbours
from .scenarios import Found, Part
from .scopes import Scope


class Renaming(NamedTuple):
    """A renaming gives one thing in one canvas a new name."""

    analysis: Analysis
    kind: Kind
    old: str
    new: str
    # These are all the mentions of that thing, and the scopes in which it is known.
    mentions: list[Mention]
    scopes: set[Scope]


def changes_beyond(renaming: Renaming, neighbours: Neighbours) -> Iterator[Change]:
    old, new = renaming.old, renaming.new
    for path, file in neighbours.scenarios_of(renaming.analysis.source.path):
        for found, text in _in_scenarios(renaming, file):
            yield Change(path, found.location, found.text, text)
    for parent, nodes in neighbours.parents.items():
        if renaming.kind == "key" and None in renaming.scopes:
            for node in nodes:
                if neighbours.is_call(parent, node) and old in _inputs_of(node):
                    location = Location(node.field("inputs", old), on_name=True)
                    yield Change(parent, location, old, new)
        # A scenario names a subflow's nodes by their own ids.
        if renaming.kind == "node" and all(node.id != old for node in nodes):
            for path, file in neighbours.scenarios_of(parent):
                for found, text in _ids(scenarios.scripted_nodes(file), old, new):
                    yield Change(path, found.location, found.text, text)


def _inputs_of(node: Node) -> dict[str, str]:
    assert isinstance(node.config, SubflowConfig)
    return node.config.inputs or {}


def _in_scenarios(renaming: Renaming, file: Part) -> Iterator[tuple[Found, str]]:
    """Yields each place that has to change, with its new text."""
    old, new = renaming.old, renaming.new
    if renaming.kind == "key":
        yield from _equal(_keys(renaming, file), old, new)
    elif renaming.kind == "knowledge":
        before, after = (Tool("knowledge", name, ()).short_name for name in (old, new))
        yield from _equal(scenarios.tool_names(file), before, after)
    elif renaming.kind == "node":
        yield from _node(renaming, file)


def _keys(renaming: Renaming, file: Part) -> Iterator[Found]:
    analysis = renaming.analysis
    if None in renaming.scopes:
        yield from scenarios.state_keys(file)
    # What a node returns for its `outputKey` is a value, whose fields are no keys.
    steps = {
        mention.node.id
        for mention in renaming.mentions
        if mention.node and mention.defines and mention.path[-1] != "outputKey"
    }
    yield from scenarios.returned_keys(file, steps)
    for tool in renaming.scopes:
        if not (tool and tool.config.parameters):
            continue
        callers = [
            node.id
            for node in analysis.fields
            if any(own.node is tool for own in analysis.topology.agent_tools(node))
        ]
        name = tool.config.tool_name or _agent_name(tool.label, tool)
        yield from scenarios.arguments(file, callers, name)


def _node(renaming: Renaming, file: Part) -> Iterator[tuple[Found, str]]:
    analysis, old, new = renaming.analysis, renaming.old, renaming.new
    routers = [n.id for n, b in analysis.branchings.items() if b.form == "router"]
    yield from _ids(scenarios.scripted_nodes(file), old, new)
    yield from _ids(scenarios.expected_nodes(file), old, new)
    yield from _equal(scenarios.returned_texts(file, routers), old, new)
    for team, fields in analysis.fields.items():
        if team.type == "workforce" and fields.record_key:
            workers = scenarios.assigned_workers(file, team.id, fields.record_key.name)
            yield from _equal(workers, old, new)
    # Models know a node by its label. One that has none is known by its id.
    node = analysis.topology.nodes[old]
    if node.label == old and not _has_label(node, analysis):
        before, after = _agent_name(old, node), _agent_name(new, node)
        yield from _equal(scenarios.handoff_targets(file), before, after)
        is_tool = any("tools" in mention.path for mention in renaming.mentions)
        if is_tool and not node.config.tool_name:
            yield from _equal(scenarios.tool_names(file), before, after)


def _agent_name(label: str, node: Node) -> str:
    return identifier(label, node.id, node.type, start="node_")


def _has_label(node: Node, analysis: Analysis) -> bool:
    index = node.path[1]
    assert isinstance(index, int)
    entry = Part(analysis.canvas.settings.nodes[index])
    return bool(entry.field("data").field("label").value)


def _equal(places: Iterator[Found], old: str, new: str) -> Iterator[tuple[Found, str]]:
    return ((found, new) for found in places if found.text == old)


def _ids(places: Iterator[Found], old: str, new: str) -> Iterator[tuple[Found, str]]:
    """A part of a team has an id such as `team/planner`."""
    for found in places:
        if found.text == old or found.text.startswith(f"{old}/"):
            yield found, new + found.text.removeprefix(old)
