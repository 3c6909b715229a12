"""Converts the graph of an ADK `Workflow` to nodes and edges.

A nested workflow is drawn flat, between a `noop` to enter it by and one to leave it by.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from .conversion import Conversion, FieldReader
from .custom_nodes import code_run_by
from .joins import fill_join
from .objects import AdkEdge, AdkObject

_DEFAULT_ROUTE = "__DEFAULT__"

# This gives the edges out of each node, where None is ADK's START.
_Outgoing = dict[AdkObject | None, list[AdkEdge]]


class Ends(NamedTuple):
    """The ids of the nodes by which a converted agent is entered and left."""

    entry: str
    exit: str


def convert_workflow(
    workflow: FieldReader,
    conversion: Conversion,
    add_nodes: Callable[[AdkObject], Ends],
    is_nested: bool,
) -> Ends:
    """Adds the workflow's edges, and calls `add_nodes` once for each of its nodes."""
    builder, name = conversion.builder, workflow.source.name
    start = conversion.add_node(
        name, "noop" if is_nested else "start", description=workflow.take_description()
    )
    ends: dict[AdkObject | None, Ends] = {None: Ends(start.id, start.id)}
    outgoing: _Outgoing = defaultdict(list)
    edges = workflow.take("edges", list, [])
    for edge in edges:
        outgoing[edge.source].append(edge)
        for node in (edge.source, edge.target):
            if node and node not in ends:
                ends[node] = add_nodes(node)

    last_ids = []
    for node, (_, exit_id) in ends.items():
        targets_by_route: dict[object, list[str]] = defaultdict(list)
        for edge in outgoing[node]:
            if not edge.routes:
                builder.add_edge(exit_id, ends[edge.target].entry)
            for route in edge.routes:
                targets_by_route[route].append(ends[edge.target].entry)
        if node and node.kind == "JoinNode":
            fill_join(node, edges, conversion)
        if node and targets_by_route:
            last_ids += _add_branch(node, exit_id, targets_by_route, conversion)
        if not outgoing[node]:
            last_ids.append(exit_id)
    _note_differences(outgoing, conversion)

    if is_nested:
        done = conversion.add_node(f"{name}_done", "noop")
        for id_ in last_ids:
            builder.add_edge(id_, done.id)
        return Ends(start.id, done.id)
    if any(node and node.kind != "LlmAgent" and not outgoing[node] for node in ends):
        workflow.note_differs(
            "edges",
            "its last output is said to the user, also one that ADK would only return",
        )
    return Ends(start.id, start.id)


def _add_branch(
    node: AdkObject,
    id_: str,
    targets_by_route: dict[object, list[str]],
    conversion: Conversion,
) -> list[str]:
    """Adds a condition that follows the node's route, and returns the ids of any new dead end.

    Without a default route, ADK ends the path where no route matches. The routes become guards
    and not a switch, since a switch ignores case and has its own meaning for `default`.
    """
    builder = conversion.builder
    key = _store_route(node, conversion.own_ids.get(node, id_), conversion)
    branch = conversion.add_node(f"after_{id_}", "condition")
    builder.add_edge(id_, branch.id)
    dead_ends = []
    if _DEFAULT_ROUTE not in targets_by_route:
        dead_ends.append(conversion.add_node(f"{id_}_done", "noop").id)
        targets_by_route[_DEFAULT_ROUTE] = dead_ends
    for route, targets in targets_by_route.items():
        guard = "" if route == _DEFAULT_ROUTE else f"state[{key!r}] in [{route!r}]"
        if len(targets) == 1:
            builder.add_edge(branch.id, targets[0], condition=guard)
            continue
        # Only the first guard that holds is followed, so a fan-out starts after it.
        fan_out = conversion.add_node(f"{id_}_fan_out", "noop")
        builder.add_edge(branch.id, fan_out.id, condition=guard)
        for target in targets:
            builder.add_edge(fan_out.id, target)
    return dead_ends


def _store_route(node: AdkObject, id_: str, conversion: Conversion) -> str:
    """Has the node write the route that it names to a key, and returns that key."""
    key, agent = f"{id_}_route", conversion.reader_for(node)
    config = conversion.builder.nodes[id_].config
    if "adkNode" not in config:
        agent.note_lost("", f"how it names its route. Have it write the key `{key}`")
        return key
    config["routeKey"] = key
    for code in code_run_by(node):
        effects = conversion.effects.get(code)
        if effects and (effects.computed_route_at or not effects.has_source):
            agent.note_differs_at(
                effects.computed_route_at or node.place,
                "if it names several routes at once the run fails, where ADK follows them all",
            )
    return key


def _note_differences(outgoing: _Outgoing, conversion: Conversion) -> None:
    """Notes the shapes of graph that a canvas runs differently."""
    for source, edges in outgoing.items():
        code = (
            source.implementation if source and source.kind == "FunctionNode" else None
        )
        is_silent = (
            source and source.kind.endswith("Agent") and source.kind != "LlmAgent"
        )
        if code and not conversion.effects_of(code).may_return_value:
            is_silent = True
        if (
            source
            and is_silent
            and any(_takes_input(edge.target, conversion) for edge in edges)
        ):
            conversion.reader_for(source).note_differs(
                "",
                "it has no output, so the node after it is given the last one that there was",
            )
        for edge in edges:
            if edge.routes and source in _reachable(edge.target, outgoing):
                conversion.reader_for(edge.target).note_differs(
                    "",
                    "the cycle through it is unbounded in ADK, and here fails after `maxVisits` rounds (25)",
                )
        if merge := _merge_without_join(source, outgoing):
            conversion.reader_for(merge).note_differs(
                "",
                "it runs once, when its paths have met, where ADK without a JoinNode runs it once for each",
            )


def _takes_input(node: AdkObject, conversion: Conversion) -> bool:
    code = node.implementation
    return node.kind == "LlmAgent" or bool(
        code and "node_input" in conversion.effects_of(code).uses
    )


def _merge_without_join(
    source: AdkObject | None, outgoing: _Outgoing
) -> AdkObject | None:
    """Returns the first node at which parallel paths out of `source` meet with no JoinNode."""

    def ends_path(node: AdkObject) -> bool:
        return node is source or node.kind == "JoinNode"

    routes = [edge.routes for edge in outgoing[source]]
    paths = [
        _reachable(edge.target, outgoing, ends_path)
        for edge in outgoing[source]
        if not edge.routes or routes.count(edge.routes) > 1
    ]
    for path in paths:
        for node in path:
            if not ends_path(node) and sum(node in other for other in paths) > 1:
                return node
    return None


def _reachable(
    start: AdkObject,
    outgoing: _Outgoing,
    stops_at: Callable[[AdkObject], bool] = lambda node: False,
) -> list[AdkObject]:
    """Returns `start` and the nodes that it leads to, nearest first."""
    reached = [start]
    for node in reached:
        if stops_at(node):
            continue
        for edge in outgoing.get(node, ()):
            if edge.target not in reached:
                reached.append(edge.target)
    return reached
