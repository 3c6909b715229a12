"""Prepares a flow for its converters: which nodes run, in which order, and where each is drawn."""

import json
import math
import re
from functools import partial
from typing import NamedTuple

from ...compiler.diagnostics import code_span
from ...shim.core.secret_detection import is_secret
from ..canvas.graph import Point
from ..reading.fields import as_text
from ..result import CannotImport, Origin
from .conversion import Chain, Conversion
from .export import Edge, Node, pairs
from .memory import reads_chat, speaks
from .order import Order
from .rich_text import as_markdown
from .variables import state_changed_by_code

_MAX_NESTING = 8
_ROUNDS_OF_A_CYCLE = 25


def plan(conversion: Conversion) -> None:
    flow = conversion.flow
    starts = [n for n in flow.nodes.values() if n.kind == "start" and not n.parent]
    if not starts:
        raise CannotImport(f"{flow.path}: the flow has no Start node")
    for node in flow.nodes.values():
        origin = Origin(node.place, node.id, "label")
        node.label = conversion.steps.vault.clean_prose(node.label, origin)
    _take_secrets_out_of_state(conversion, starts[0])
    _add_scope(conversion, "", starts[:1], depth=0)
    footprints = {node: _footprint(conversion, node) for node in conversion.chains}
    for order in conversion.orders.values():
        order.keep_order(partial(_depends_on, order, footprints))
    for node in conversion.chains:
        if _needs_a_loop(conversion, node):
            conversion.looping_iterations.add(node.id)
        if conversion.order_of(node).runs_twice_in_flowise(node):
            text = "it waits for its paths and runs once. After a branch, Flowise runs it once for each"
            conversion.note("differs", node, text)
    _place_other_nodes(conversion)


class _Footprint(NamedTuple):
    """What a node reads and writes: keys of the state, nodes' results, and the chat."""

    reads: set[str]
    writes: set[str]

    def depends_on(self, earlier: "_Footprint") -> bool:
        # A later reply replaces no earlier one, so writing the chat is no conflict.
        replaced = self.writes - {"chat"}
        return bool(
            self.reads & earlier.writes or replaced & (earlier.reads | earlier.writes)
        )


def _depends_on(
    order: Order, footprints: dict[Node, _Footprint], later: Node, earlier: Node
) -> bool:
    if footprints[later].depends_on(footprints[earlier]):
        return True
    # Replies that begin side by side have the same order on the canvas anyway.
    if not (speaks(later) and speaks(earlier)) or order.are_siblings(later, earlier):
        return False
    readers = (node for node in order.nodes if "chat" in footprints[node].reads)
    return any({later, earlier} <= order.before[reader] for reader in readers)


def _footprint(conversion: Conversion, node: Node) -> _Footprint:
    reads, writes = set(), {"chat"} if speaks(node) else set()
    if reads_chat(node):
        reads.add("chat")
    for inner in (node, *conversion.body_of(node)):
        reads |= set(re.findall(r"\{\{\s*([\w-]+)", inner.text))
        reads |= set(re.findall(r"\$flow\.state\.\w+", inner.text))
        if re.search(r"\$flow\.state(?!\.\w)", inner.text):
            names = (name for other in conversion.chains for name in other.updates)
            reads |= {f"$flow.state.{name}" for name in names}
        names_written = [*inner.updates, *state_changed_by_code(inner)]
        writes |= {inner.id, *(f"$flow.state.{name}" for name in names_written)}
    return _Footprint(reads, writes)


def _needs_a_loop(conversion: Conversion, node: Node) -> bool:
    """A map's elements cannot ask a person, and nothing that they write is seen outside."""
    body = conversion.body_of(node)
    if not body:
        return False
    outside = " ".join(other.text for other in conversion.chains if other not in body)
    return any(
        inner.updates
        or state_changed_by_code(inner)
        or inner.kind == "humanInput"
        or re.search(r'RequiresHumanInput": "?true', inner.text)
        or re.search(rf"\{{\{{\s*{re.escape(inner.id)}\b", outside)
        for inner in body
    )


def _add_scope(conversion: Conversion, id_: str, roots: list[Node], depth: int) -> None:
    """Adds the flow's own nodes, or those in the iteration with this id."""
    flow = conversion.flow
    order = Order(flow, roots)
    if order.cyclic_edges:
        _replace_cycles(conversion, order)
        order = Order(flow, roots)
    conversion.orders[id_] = order
    parent = conversion.chains[flow.nodes[id_]].main.id if id_ else ""
    for node in order.nodes:
        size = node.size if node.kind == "iteration" else None
        conversion.chains[node] = Chain(
            conversion.builder.add_node(
                node.label, "noop", parent=parent, position=node.position, size=size
            )
        )
        if node.kind == "iteration" and node.id:
            if depth == _MAX_NESTING:
                raise CannotImport(f"{node.place}: iterations are over {depth} deep")
            _add_scope(conversion, node.id, _roots_inside(conversion, node), depth + 1)


def _roots_inside(conversion: Conversion, iteration: Node) -> list[Node]:
    flow = conversion.flow
    inside = {n.id: n for n in flow.nodes.values() if n.parent == iteration.id}
    entered = {edge.target for edge in flow.edges if edge.source in inside}
    return [
        n for n in inside.values() if n.id not in entered and n.kind != "stickyNote"
    ]


def _replace_cycles(conversion: Conversion, order: Order) -> None:
    """Puts a Loop node in the place of each edge that goes back, which only programs draw."""
    flow = conversion.flow
    for edge in order.cyclic_edges:
        flow.edges.remove(edge)
        source = flow.nodes[edge.source]
        if source.kind == "loop":
            if not source.inputs.get("loopBackToNode"):
                source.inputs["loopBackToNode"] = edge.target
            continue
        at = source.position
        loop = Node(
            f"{edge.source} {edge.output} {edge.target}",
            "loop",
            f"Back to {flow.nodes[edge.target].label}",
            source.place,
            {"loopBackToNode": edge.target, "maxLoopCount": _ROUNDS_OF_A_CYCLE},
            source.parent,
            Point(at.x + 120, at.y + 120) if at else None,
        )
        flow.nodes[loop.id] = loop
        flow.edges.append(Edge(source.id, edge.output, loop.id))
        text = (
            f"an edge that goes back is a loop of at most {_ROUNDS_OF_A_CYCLE} rounds"
        )
        conversion.note("differs", source, text)


def _place_other_nodes(conversion: Conversion) -> None:
    """Makes each sticky note the description of the node nearest to it."""
    flow, builder = conversion.flow, conversion.builder
    if flow.description:
        origin = conversion.start.origin("description")
        builder.settings["description"] = conversion.steps.vault.clean_prose(
            flow.description, origin
        )
    for node in flow.nodes.values():
        if node.kind != "stickyNote":
            if node not in conversion.chains:
                conversion.note(
                    "not carried over", node, "no edges lead to it from Start"
                )
        elif text := as_text(node.inputs.get("note")).strip():
            beside = [
                other for other in conversion.chains if other.parent == node.parent
            ]
            nearest = min(
                beside or [conversion.start], key=lambda n: _distance(n, node)
            )
            config = conversion.chains[nearest].main.config
            text = conversion.steps.vault.clean_prose(text, node.origin("note"))
            config["description"] = f"{config.get('description', '')}\n\n{text}".strip()


def _distance(one: Node, other: Node) -> float:
    return math.dist(one.position or (0, 0), other.position or (0, 0))


def _take_secrets_out_of_state(conversion: Conversion, start: Node) -> None:
    """Turns a secret in Start's state into one of `$vars`, since a run's state is stored."""
    state = pairs(start.setting("State"))
    nodes = conversion.flow.nodes.values()
    for name, written in list(state.items()):
        secret = as_markdown(as_text(written))
        if "{{" in secret or not is_secret(name, secret):
            continue
        variable = conversion.steps.vault.remember(secret, name, start.origin(name))
        del state[name]
        if any(name in node.updates for node in nodes):
            state[name] = ""
            text = f"the state's {code_span(name)} begins empty, as it held a secret"
            conversion.note("to do", start, text)
            continue
        conversion.steps.vault.require([variable], start.origin(name))
        for node in nodes:
            read = rf"\$flow\.state\.{re.escape(name)}\b"
            node.inputs = json.loads(
                re.sub(read, f"$vars.{variable}", json.dumps(node.inputs))
            )
    start.inputs["startState"] = [{"key": key, "value": state[key]} for key in state]
