"""Cuts a canvas down to one node, so that the node can be run alone.

The cut is made in what has been read, so messages still point into the user's file, and
faults elsewhere in it do not count. Each key that the node takes from earlier nodes keeps
the type and the voice that they give it, so a condition compares it as it does in a run.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .analysis import Analysis, Source, analyse
from .canvas.document import InputSpec
from .canvas.model import REPEATING, Canvas, Edge, LocatedName, Node
from .cfg.regions import Group, Leaf, drawn_node_of, regions_in
from .dataflow.fields import MESSAGE_KEYS
from .dataflow.read_status import values_in_expression
from .dataflow.types import UNKNOWN, GivenKey, Value, WrittenValues
from .diagnostics import Diagnostic, Report, closest, code_span, listed
from .ir.schemas import Either, options_of
from .nodes.hub import BroadcastConfig
from .nodes.llm import LlmConfig
from .nodes.registry import SPECS


class NoSuchNode(Exception):
    """A person has named no node, or several. Its arguments are a message and a hint."""


def id_meant_by(name: str, labels: Mapping[str, str]) -> str:
    """Returns the id of the node with this id or label, in any case if that is clear."""
    if name in labels:
        return name
    folded = name.strip().casefold()
    exact = [id_ for id_, label in labels.items() if label == name]
    found = exact or [
        id_
        for id_, label in labels.items()
        if folded in (id_.casefold(), label.strip().casefold())
    ]
    if len(found) == 1:
        return found[0]
    if found:
        message = f"{len(found)} nodes have the label {code_span(name)}"
        raise NoSuchNode(message, f"give the id of one: {listed(found, 'or')}")
    hint = f"the nodes are {listed(labels)}"
    if meant := closest(name, [*labels, *labels.values()]):
        hint = f"did you mean {code_span(meant)}?"
    raise NoSuchNode(f"there is no node {code_span(name)}", hint)


def only_node(canvas: Canvas, name: str, source: Source, report: Report) -> Canvas:
    """Returns a canvas that runs only this node, and drops the other parts' faults."""
    whole = analyse(canvas, source, None, [])
    node = whole.topology.nodes[id_meant_by(name, canvas.labels)]
    if node.type == "condition":
        inside = [node]
        others, edges = _named_branches(node, whole)
    else:
        inside, others = _with_all_inside(node, whole), []
        ids = {inner.id for inner in inside}
        edges = [e for e in canvas.edges if e.source in ids and e.target in ids]
        edges = [e for e in edges if e.target != node.id]
    root = _as_root(node, whole)
    kept = [root, *inside[1:]]
    if all(inner.type != "hub" for inner in kept):
        kept = [_without_hub(inner) for inner in kept]
    kept = [_without_other_replies(inner, kept) for inner in kept]
    containers = list(_containers_around(node, whole))
    settings = canvas.settings.model_copy(
        update={
            "root_agent_id": (containers[-1] if containers else root).id,
            "output": "",
            "persist": (),
        }
    )
    configs = " ".join(repr(inner.config) for inner in inside)
    cut = canvas._replace(
        settings=settings,
        servers={k: v for k, v in canvas.servers.items() if k in configs},
        knowledge={k: v for k, v in canvas.knowledge.items() if k in configs},
        nodes=[*containers, *kept, *others],
        edges=edges,
    )
    cut = cut._replace(inputs=_inputs_of(cut, inside, whole))
    paths = {part.path for part in inside} | {edge.path for edge in edges}
    paths |= {("mcpServers", name) for name in cut.servers}
    paths |= {("knowledge", name) for name in cut.knowledge}
    paths |= {("defaults", "modelConfig")}
    report[:] = [fault for fault in report if (fault.location.path or ())[:2] in paths]
    return cut


def matters_alone(fault: Diagnostic) -> bool:
    """Warnings are about the whole flow, and the file has not declared these inputs."""
    return fault.severity == "error" and (fault.location.path or ())[:1] != ("inputs",)


def values_before(key: str, nodes: list[Node], analysis: Analysis) -> list[Value]:
    """Returns the types that the key may have when these nodes run."""
    values: list[Value] = []
    if flow := analysis.flow:
        for point in flow.graph.points:
            if point.node in nodes and flow.graph.has_definition(key, point.before):
                values += values_in_expression(point, key, flow.graph)
    written = WrittenValues(analysis.fields, analysis.canvas.inputs)
    return list(dict.fromkeys(values)) or written.anywhere(key)


def _with_all_inside(node: Node, whole: Analysis) -> list[Node]:
    """Returns the node, and then its children, its tools and its sub-agents at any depth."""
    topology, found = whole.topology, {node: None}
    for region in whole.regions:
        if region.node is node and isinstance(region, Leaf | Group):
            drawn = filter(None, map(drawn_node_of, regions_in(region)))
            found.update(dict.fromkeys(drawn))
    waiting = list(found)
    for outer in waiting:
        named = topology.children(outer) + topology.sub_agents(outer)
        inner = [child.node for child in named + topology.agent_tools(outer)]
        if outer is not node and node not in whole.nodes_in_tree:
            inner += [topology.nodes[edge.target] for edge in topology.outgoing(outer)]
        waiting += [each for each in inner if each not in found]
        found.update(dict.fromkeys(inner))
    return list(found)


def _as_root(node: Node, whole: Analysis) -> Node:
    """Returns the node as it is when no model calls it or hands off to it, and no edge gives it its key."""
    left_out = {"parameters", "tool_name", "handoff_to"}
    if not whole.topology.sub_agents(node):
        left_out.add("handoff")
    given = node.config.model_fields_set - left_out
    fields = {name: getattr(node.config, name) for name in given}
    if output_key := whole.fields[node].output_key:
        fields["output_key"] = output_key.name
    children = node.children
    if node.type == "condition":
        drawn_in = whole.topology.children(node)
        children = tuple(LocatedName(c.node.id, c.mention.path) for c in drawn_in)
    config = type(node.config).model_construct(**fields)
    return replace(node, config=config, parent=None, children=children)


def _without_hub(node: Node) -> Node:
    """Outside a hub, a broadcast only gives its text, and a membership does nothing."""
    if isinstance(node.config, BroadcastConfig):
        stand_in = _made_up(node.id, "template", node, template="")
        config = stand_in.config.model_copy(update={"template": node.config.message})
    elif node.type == "membership":
        stand_in = _made_up(node.id, "noop", node)
        config = stand_in.config
    else:
        return node
    return replace(node, type=stand_in.type, spec=stand_in.spec, config=config)


def _without_other_replies(node: Node, kept: list[Node]) -> Node:
    """A model's `messages` may ask for the replies of nodes that are now left out."""
    if not (isinstance(node.config, LlmConfig) and node.config.messages):
        return node
    ids, messages = {inner.id for inner in kept}, []
    for entry in node.config.messages:
        replies = {id_: role for id_, role in entry.replies.items() if id_ in ids}
        messages.append(entry.model_copy(update={"replies": replies}))
    config = node.config.model_copy(update={"messages": tuple(messages)})
    return replace(node, config=config)


def _named_branches(condition: Node, whole: Analysis) -> tuple[list[Node], list[Edge]]:
    """Returns stand-ins for a condition's targets, each of which only says its label."""
    topology = whole.topology
    edges = [e for e in topology.outgoing(condition) if e.target != condition.id]
    targets = [topology.nodes[edge.target] for edge in edges]
    targets += [child.node for child in topology.children(condition)]
    nodes = []
    for target in dict.fromkeys(targets):
        # The container has the id that a router answers with, and is in no run's path.
        text = target.label.replace("{", "\\{")
        says = _made_up(
            f"{condition.id} -> {target.id}", "template", target, template=text
        )
        nodes += [_made_up(target.id, "sequential", target, says), says]
    forwards = [replace(e, type="default") if e.type == "loop" else e for e in edges]
    return nodes, [replace(edge, max_iterations=None) for edge in forwards]


def _containers_around(node: Node, whole: Analysis) -> Iterator[Node]:
    """Yields, innermost first, containers that give it its model and a loop to leave."""
    topology, inner, outer = whole.topology, node, node
    seen = {node}
    while True:
        drawn_in = topology.nodes.get(outer.parent.name) if outer.parent else None
        around = next(iter(topology.containers_of(outer)), drawn_in)
        if not around or around in seen:
            return
        seen.add(outer := around)
        model = getattr(outer.config, "llm", None)
        if outer.type in REPEATING:
            inner = _made_up(
                f"around {outer.id}", "loop", outer, inner, maxIterations=1
            )
        elif model:
            inner = _made_up(f"around {outer.id}", "sequential", outer, inner)
        else:
            continue
        inner.config = inner.config.model_copy(update={"llm": model})
        yield inner


def _made_up(id_: str, type_: str, at: Node, *children: Node, **fields: Any) -> Node:
    """Returns a node that is not in the file. Its faults are reported `at` one that is."""
    config = SPECS[type_].config.model_validate(fields)
    named = tuple(LocatedName(child.id, child.path) for child in children)
    spec = SPECS[type_].form_of(config)
    return Node(id_, type_, spec, id_, config, named, None, at.path)


def _inputs_of(
    cut: Canvas, inside: list[Node], whole: Analysis
) -> dict[str, InputSpec]:
    """Returns the keys that the node may read before it has written them itself."""
    local = {key.name for node in inside[1:] for key in whole.fields[node].local_keys}
    known = [*whole.canvas.inputs, *whole.written, *whole.implicit_inputs]
    known += (read.key for node in inside for read in whole.fields[node].reads)
    everything: dict[str, InputSpec] = {
        key: GivenKey.model_validate({}) for key in known if key not in MESSAGE_KEYS
    }
    flow = analyse(cut._replace(inputs=everything), whole.source, None, []).flow
    is_needed: dict[str, bool] = {}
    for point in flow.graph.points if flow else ():
        for read in point.reads:
            assert flow
            writes = flow.graph.definitions(read.key, point.before)
            if read.key in everything and any(not write.point for write in writes):
                is_sure = not (read.optional or read.alternatives or read.empty_keys)
                is_needed[read.key] = is_needed.get(read.key, False) or is_sure
    if any(_sees_whole_state(node, whole) for node in inside):
        own = {key.name for node in inside for key in whole.fields[node].writes} | local
        for key in everything:
            if key not in own or _is_set_before(key, inside[0], whole):
                is_needed.setdefault(key, False)
    return {key: _given(key, is_needed[key], inside, whole) for key in is_needed}


def _sees_whole_state(node: Node, whole: Analysis) -> bool:
    fields = whole.fields[node]
    return bool(fields.functions or (fields.ref and fields.keys_given is None))


def _is_set_before(key: str, node: Node, whole: Analysis) -> bool:
    if not (flow := whole.flow):
        return True
    points = (point for point in flow.graph.points if point.node is node)
    return any(flow.graph.has_definition(key, point.before) for point in points)


def _given(key: str, is_needed: bool, inside: list[Node], whole: Analysis) -> InputSpec:
    declared = whole.canvas.inputs.get(key)
    if declared and (is_needed or declared.is_optional):
        return declared
    values = values_before(key, inside, whole) or [UNKNOWN]
    options = tuple(dict.fromkeys(o for v in values for o in options_of(v.schema)))
    voices = [value.voice for value in values if value.voice != "exact"]
    schema = options[0] if len(options) == 1 else Either(options)
    value = Value(schema, voices[0] if voices else "exact")
    return GivenKey.model_construct(value=value, is_needed=is_needed)
