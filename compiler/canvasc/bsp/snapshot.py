"""Writes an unfinished run as JSON data, for a driver that cannot replay every step.

A finished step keeps only what later ones can see of it: what it said, and its place in
the path. The values that it wrote, and that have been written over since, are gone.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .nodes import GraphError, Lane, Node, Outcome
from .scheduler import Failure, Position, Scheduler
from .usage import NO_USAGE, Usage, stored_usage


def snapshot(
    scheduler: Scheduler, unfinished: Sequence[Lane], kept: Callable[[Any], Any]
) -> dict[str, Any]:
    """Returns the run's position. `kept` returns what is to be kept of a message."""
    position = scheduler.position()
    arrived = (lane for at_join in position.arrived.values() for lane in at_join)
    lanes = _with_ancestors([*unfinished, *arrived, *position.stopped])
    index = {lane: number for number, lane in enumerate(lanes)}
    # Parallel lanes share most of their values.
    values = {id(value): value for lane in lanes for value in lane.state.values()}
    places = {id_: place for place, id_ in enumerate(values)}
    return {
        "values": list(values.values()),
        "lanes": [
            {
                "node": lane.node.name,
                "after": lane.after,
                "route": lane.route,
                "progress": lane.progress and lane.progress.as_json(),
                "parents": [index[parent] for parent in lane.parents],
                "state": {key: places[id(value)] for key, value in lane.state.items()},
                "writers": {key: node.name for key, node in lane.writers.items()},
                "log": [
                    [
                        node.name,
                        [*map(kept, done.messages)],
                        _usage_to_keep(done),
                        done.path,
                    ]
                    for node, done in lane.log
                ],
            }
            for lane in lanes
        ],
        "unfinished": [index[lane] for lane in unfinished],
        "counts": [position.steps, position.lanes],
        "expected": {
            join.name: count for join, count in position.expected.items() if count
        },
        "arrived": {
            join.name: [index[lane] for lane in at_join]
            for join, at_join in position.arrived.items()
        },
        "stopped": [index[lane] for lane in position.stopped],
        "failures": [
            [failure.node.name, failure.message] for failure in position.failures
        ],
    }


def restore(
    scheduler: Scheduler, data: Mapping[str, Any], nodes: Mapping[str, Node], scope: Any
) -> list[Lane]:
    """Puts a new scheduler where the old one was, and returns the unfinished lanes."""
    lanes: list[Lane] = []
    for old in data["lanes"]:
        state = {key: data["values"][place] for key, place in old["state"].items()}
        parents = [lanes[number] for number in old["parents"]]
        lane = Lane(nodes[old["node"]], state, scope, parents, old["after"])
        lane.route = old["route"]
        lane.progress = (
            Outcome.from_json(old["progress"]) if old.get("progress") else None
        )
        lane.writers = {key: nodes[name] for key, name in old["writers"].items()}
        lane.log = [
            (
                nodes[name],
                Outcome(messages=list(messages), usage=stored_usage(usage), path=path),
            )
            for name, messages, usage, path in old["log"]
        ]
        lanes.append(lane)
    steps, count = data["counts"]
    scheduler.start_at(
        Position(
            steps,
            count,
            Counter({nodes[name]: n for name, n in data["expected"].items()}),
            {
                nodes[name]: [lanes[n] for n in at_join]
                for name, at_join in data["arrived"].items()
            },
            [lanes[number] for number in data["stopped"]],
            [Failure(nodes[name], GraphError(text)) for name, text in data["failures"]],
        )
    )
    return [lanes[number] for number in data["unfinished"]]


def _usage_to_keep(outcome: Outcome) -> Usage | int:
    """Most steps have none, and a zero says so in the fewest bytes."""
    return 0 if outcome.usage == NO_USAGE else outcome.usage


def _with_ancestors(heads: list[Lane]) -> list[Lane]:
    """Returns the lanes and their ancestors, in the order of making that merging needs."""
    found = set(heads)
    while heads:
        parents = [lane for lane in heads.pop().parents if lane not in found]
        found.update(parents)
        heads += parents
    return sorted(found, key=lambda lane: lane.number)
