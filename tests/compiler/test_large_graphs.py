"""Wide choices and crossing branches cost about as much as they have edges."""

import asyncio
import json
from random import Random

import pytest

from canvasc.compiler.cfg.path_conditions import PathConditions
from canvasc.compiler.checking import check_canvas
from canvasc.compiler.lower.module import lower
from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime

from ..support.canvases import arrows, assign, canvas, codes, edge, node, seq
from ..support.running import import_package

RUNTIMES = (Runner, AdkRuntime)
INPUTS = {"x": {"type": "integer"}}


def noop(id_):
    return node(id_, "noop")


def beside_a_path(nodes, edges):
    """Returns a graph whose first node runs beside `side`, which leads to `join`."""
    first = nodes[0]["id"]
    own = [noop("start"), noop("side"), assign("join", seen="{answer?}")]
    edges = [*arrows(f"start>{first} start>side side>join"), *edges]
    return canvas(*own, *nodes, edges=edges, inputs=INPUTS)


def wide(count):
    """Returns one node with conditional edges, whose targets all lead to the join."""
    targets = [assign(f"b{n}", answer=n) for n in range(count)]
    edges = [edge("a", f"b{n}", when=f"x == {n}") for n in range(count)]
    edges += [edge(target["id"], "join") for target in targets]
    return beside_a_path([noop("a"), *targets], edges)


def direct(count):
    edges = [edge("a", "join", when=f"x == {n}") for n in range(count)]
    return beside_a_path([noop("a")], edges)


def forking(count):
    """Returns branches that each fork and join by themselves, with nothing beside them."""
    nodes, edges = [noop("a"), noop("join")], []
    for n in range(count):
        nodes += [
            noop(f"b{n}"),
            assign(f"c{n}", answer=n),
            noop(f"d{n}"),
            noop(f"e{n}"),
        ]
        edges.append(edge("a", f"b{n}", when=f"x == {n}"))
        edges += arrows(f"b{n}>c{n} b{n}>d{n} c{n}>e{n} d{n}>e{n} e{n}>join")
    return canvas(*nodes, edges=edges, inputs=INPUTS)


def ladder(count):
    """Returns a row of nodes, each of which may go to the join instead of the next."""
    edges = [edge(f"b{n}", "join", when=f"x == {n}") for n in range(count)]
    edges += [edge(f"b{n}", f"b{n + 1}") for n in range(count)]
    edges.append(edge(f"b{count}", "join"))
    return beside_a_path([assign(f"b{n}", answer=n) for n in range(count + 1)], edges)


def retried(count):
    drawn = wide(count)
    drawn["nodes"] += canvas(seq("start", noop("last"), retry=2))["nodes"]
    return drawn | {"rootAgentId": "main"}


@pytest.mark.parametrize("shape", [wide, direct, forking, ladder, retried])
def test_four_times_the_branches_take_about_four_times_the_work(shape, monkeypatch):
    calls, answer = [], PathConditions._known_result
    monkeypatch.setattr(
        PathConditions,
        "_known_result",
        lambda *given: calls.append(1) or answer(*given),
    )
    work = []
    for count in (40, 160):
        calls.clear()
        _, analysis = check_canvas(json.dumps(shape(count)).encode(), "c.json", {}.get)
        work.append((len(calls), len(lower(analysis).root.edges)))
    (few_steps, few_edges), (steps, edges) = work
    assert steps < 7 * few_steps and edges < 7 * few_edges


def paths_taken(folder, x):
    """Runs the canvas on each runtime, and gives each path with its final state."""
    root = import_package(folder).root_agent
    runs = (kind(root, store=None).ainvoke("Hi", inputs={"x": x}) for kind in RUNTIMES)
    return [(result.path, result.state) for result in map(asyncio.run, runs)]


@pytest.mark.parametrize("shape", [wide, ladder, retried])
def test_the_join_runs_once_whichever_of_many_branches_is_taken(shape, build):
    folder = build(shape(20))
    for x in (0, 17, 99):
        last = "20" if shape is ladder else ""
        for path, state in paths_taken(folder, x):
            assert path.count("join") == 1
            assert state["seen"] == (str(x) if x < 20 else last)


def crossing(width, depth):
    """Returns layers of if/else nodes with their two targets. The last are `end*`."""
    random, layers = Random(1), {}
    for layer in range(depth):
        onward = "end" if layer == depth - 1 else f"c{layer + 1}_"
        for own in range(width):
            other = random.choice([n for n in range(width) if n != own])
            layers[f"c{layer}_{own}"] = f"{onward}{own}", f"{onward}{other}"
    nodes = [
        node(id_, "condition", condition=f"x % {n + 2} == 0")
        for n, id_ in enumerate(layers)
    ]
    edges = [
        edge(id_, target, mark)
        for id_, targets in layers.items()
        for target, mark in zip(targets, ("true", "false"), strict=True)
    ]
    return layers, nodes, edges


def end_of(id_, layers, x):
    while id_ in layers:
        id_ = layers[id_][x % (list(layers).index(id_) + 2) != 0]
    return id_


def test_crossing_layers_that_run_in_parallel(build):
    layers, nodes, edges = crossing(8, 7)
    firsts = list(layers)[:8]
    edges += [edge("start", first) for first in firsts]
    ends = [noop(f"end{n}") for n in range(8)]
    folder = build(canvas(noop("start"), *nodes, *ends, edges=edges, inputs=INPUTS))
    for path, _ in paths_taken(folder, 360):
        assert sorted(path[1:]) == sorted({end_of(id_, layers, 360) for id_ in firsts})


@pytest.mark.parametrize("is_concurrent", [False, True])
def test_crossing_layers_on_one_path_may_all_write_one_key(is_concurrent, build):
    layers, nodes, edges = crossing(8, 16)
    edges += [edge("route", first, str(n)) for n, first in enumerate(list(layers)[:8])]
    edges += [edge(f"end{n}", "join") for n in range(8)]
    nodes = [node("route", "condition", switch="x % 8"), *nodes]
    nodes += [assign(f"end{n}", answer=f"end{n}") for n in range(8)]
    drawn = canvas(*nodes, assign("join", seen="{answer}"), edges=edges, inputs=INPUTS)
    folder = build(beside_a_path(nodes, edges) if is_concurrent else drawn)
    for _, state in paths_taken(folder, 363):
        assert state["seen"] == end_of("c0_3", layers, 363)


def test_a_race_among_crossing_layers_is_still_found():
    layers, nodes, edges = crossing(8, 7)
    edges += [edge("start", first) for first in list(layers)[:8]]
    ends = [assign(f"end{n}", answer=n) for n in range(8)]
    drawn = canvas(noop("start"), *nodes, *ends, edges=edges, inputs=INPUTS)
    assert set(codes(drawn)) == {"DUPLICATE_OUTPUT_KEY"}
