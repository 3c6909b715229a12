"""Tests building and running graphs of plain functions."""

import asyncio
import copy
import json
import subprocess
import sys
import threading
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from canvasc.bsp import END, START, Graph, GraphError, NodeFinished, RunFailed

from ..support.random_cases import cases


def graph(edges, **functions):
    """ "START>a a>b" has two edges. A node with no function writes its own name."""
    built, pairs = Graph(), [arrow.split(">") for arrow in edges.split()]
    for name in dict.fromkeys([*(name for pair in pairs for name in pair), *functions]):
        if name not in (START, END):
            built.add_node(name, functions.get(name) or writing(name))
    for source, target in pairs:
        built.add_edge(source, target)
    return built


def writing(key, delay=0):
    async def write(state):
        await asyncio.sleep(delay)
        return {key: sorted(state)}

    return write


def test_it_needs_neither_adk_nor_the_compiler():
    code = "import sys, canvasc.bsp; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"google.adk", "pydantic", "canvasc.compiler.pipeline"} & set(modules)


def test_a_result_has_the_state_each_nodes_result_and_the_path():
    def whole_state(state):
        state["n"] += 1
        del state["spent"]
        return state

    built = graph(
        "START>a a>b b>c c>END", a=whole_state, b=lambda s: s["n"] * 2, c=lambda s: None
    )
    result = built.compile().invoke({"n": 1, "other": [1], "spent": 0})
    assert result.state == {"n": 2, "other": [1]}
    assert result.results == {"a": {"n": 2}, "b": 4, "c": None}
    assert result.path == ["a", "b", "c"]


def test_a_join_runs_once_after_paths_of_any_length_and_sees_them_all():
    built = graph("START>a START>b a>a2 a2>a3 a3>j b>j", b=writing("b", 0.05))
    result = built.compile().invoke()
    assert result.path == ["a", "a2", "a3", "b", "j"]
    assert (result.state["b"], result.state["j"]) == ([], ["a", "a2", "a3", "b"])


def test_a_branch_does_not_wait_for_its_sibling():
    reached = asyncio.Event()

    async def last(state):
        reached.set()

    async def waits(state):
        await asyncio.wait_for(reached.wait(), 10)

    assert graph("START>slow START>a a>b", slow=waits, b=last).compile().invoke().path


def test_functions_that_block_all_run_at_once():
    barrier, names = threading.Barrier(60, timeout=10), [f"n{i}" for i in range(60)]
    built = graph("", **dict.fromkeys(names, lambda state: barrier.wait()))
    results = built.add_parallel(START, names).compile().invoke().results
    assert sorted(results.values()) == list(range(60))


@pytest.mark.parametrize(
    "reach",
    [
        lambda s: s["k"],
        lambda s: s.get("k"),
        lambda s: s.pop("k"),
        lambda s: s.popitem()[1],
        lambda s: s.setdefault("k"),
        lambda s: next(iter(s.values())),
        lambda s: next(iter(s.items()))[1],
        lambda s: dict(s)["k"],
        lambda s: {**s}["k"],
        lambda s: s.copy()["k"],
        lambda s: (s | {})["k"],
        lambda s: ({} | s)["k"],
        lambda s: copy.copy(s)["k"],
        lambda s: SimpleNamespace(**s).k,
    ],
)
def test_changing_a_nested_list_reaches_no_sibling_and_not_the_past(reach):
    async def spoil(state):
        reach(state)["list"].append(2)

    async def look(state):
        await asyncio.sleep(0.001)
        return json.dumps(state)

    start = {"k": {"list": [1]}}
    result = graph("START>a START>b", a=spoil, b=look).compile().invoke(start)
    assert (
        start == result.state == json.loads(result.results["b"]) == {"k": {"list": [1]}}
    )


def test_what_a_node_returned_is_no_longer_its_to_change():
    kept = [1]
    built = graph("START>a a>b", a=lambda s: {"k": kept}, b=lambda s: kept.append(2))
    assert built.compile().invoke().state == {"k": [1]}


def test_two_writes_to_one_key_fail_the_run_naming_both():
    built = graph("START>a START>b a>a2 a2>j b>j", a2=writing("k"), b=writing("k"))
    with pytest.raises(RunFailed, match="a2 and b wrote the key `k`") as failure:
        built.compile().invoke()
    assert "j" not in failure.value.result.path


def test_when_a_branch_fails_its_siblings_run_to_the_join():
    built = graph(
        "START>a START>b b>b2 a>j b2>j", a=lambda s: 1 / 0, b=writing("b", 0.02)
    )
    with pytest.raises(RunFailed, match="a failed: ZeroDivisionError") as failure:
        built.compile().invoke()
    assert failure.value.result.path == ["b", "b2"]
    assert isinstance(failure.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda state: {"k": {1}}, "must be JSON data"),
        (lambda state: next(iter([])), "StopIteration"),
        (lambda state: sys.exit(0), "SystemExit"),
    ],
)
def test_odd_ways_to_fail(function, cause):
    with pytest.raises(RunFailed, match=cause):
        graph("START>a", a=function).compile().invoke()


@pytest.mark.parametrize(("n", "taken"), [(9, ["high"]), (6, ["mid"]), (0, ["x", "y"])])
def test_conditional_edges_are_tried_in_order_and_plain_ones_are_the_else(n, taken):
    built = graph("START>a a>x a>y high>j mid>j x>j y>j")
    built.add_conditional_edge("a", "high", lambda state: state["n"] > 8)
    built.add_conditional_edge("a", "mid", lambda state: state["n"] > 5)
    assert built.compile().invoke({"n": n}).path == ["a", *taken, "j"]


def counting(state):
    return {"n": state.get("n", 0) + 1}


@pytest.mark.parametrize("targets", [None, ["a"]])
def test_a_dynamic_edge_goes_back_round_a_fan_out(targets):
    built = graph("START>a", a=counting, b=None, c=None, j=None).add_parallel(
        "a", "bc", "j"
    )
    built.add_dynamic_edge("j", lambda state: "a" if state["n"] < 3 else END, targets)
    assert built.compile().invoke().path == ["a", "b", "c", "j"] * 3


def test_a_join_waits_for_a_branch_that_goes_round_a_loop():
    built = graph("START>head START>b b>j body>head", head=counting)
    built.add_dynamic_edge(
        "head", lambda s: "body" if s["n"] < 3 else "j", ["body", "j"]
    )
    assert built.compile().invoke().path == ["head", "body"] * 2 + ["head", "b", "j"]


def test_a_router_that_names_no_target_and_a_loop_without_end():
    with pytest.raises(RunFailed, match="returned 'z'"):
        graph("START>a").add_dynamic_edge("a", lambda state: "z").compile().invoke()
    with pytest.raises(RunFailed, match="not ended in 50 steps"):
        graph("START>a a>a").compile(max_steps=50).invoke()


@pytest.mark.parametrize(
    ("build", "fault"),
    [
        (lambda: graph("a>b"), "out of START"),
        (lambda: graph("START>a b>a"), "to 'b'"),
        (lambda: graph("START>a").add_edge("a", "z"), "names no node: 'z'"),
        (lambda: graph("START>a").add_node("a", print), "already a node"),
        (lambda: graph("START>a a>END").add_dynamic_edge("a", print), "no other"),
    ],
)
def test_a_graph_that_is_drawn_wrongly(build, fault):
    with pytest.raises(GraphError, match=fault):
        build().compile()


def test_stream_gives_progress_and_then_the_result():
    *progress, result = graph("START>a a>b").compile().stream()
    assert [(type(report).__name__, report.node) for report in progress] == [
        (kind, node) for node in "ab" for kind in ("NodeStarted", "NodeFinished")
    ]
    assert result.path == ["a", "b"]


def test_leaving_a_stream_stops_the_run():
    ran = []
    built = graph("START>a a>b b>c", b=writing("b", 0.05), c=ran.append).compile()
    stream = built.stream()
    next(report for report in stream if isinstance(report, NodeFinished))
    stream.close()
    assert not ran


@settings(max_examples=cases(80))
@given(st.randoms(use_true_random=False))
def test_in_any_acyclic_graph_a_node_runs_once_and_sees_exactly_its_ancestors(random):
    names = [f"n{i}" for i in range(random.randint(2, 9))]
    sources = {
        name: random.sample([START, *names[:i]], random.randint(1, min(i + 1, 3)))
        for i, name in enumerate(names)
    }
    edges = [(source, name) for name in names for source in sources[name]]
    # These nodes take only the last of their edges.
    choices = {source: target for source, target in edges if random.random() < 0.15}
    choices.pop(START, None)
    ancestors = {START: set()}
    for name in names:
        taken = [
            s for s in sources[name] if s in ancestors and choices.get(s, name) == name
        ]
        if taken:
            ancestors[name] = set().union(*(ancestors[s] | {s} for s in taken)) - {
                START
            }
    del ancestors[START]

    def run():
        async def step(name, state):
            for _ in range(random.randint(0, 4)):
                await asyncio.sleep(0)
            return {name: sorted(state)}

        built = Graph()
        for name in names:
            built.add_node(name, partial(step, name))
        for source, target in (edge for edge in edges if edge[0] not in choices):
            built.add_edge(source, target)
        for source, chosen in choices.items():
            targets = [target for start, target in edges if start == source]
            built.add_dynamic_edge(source, lambda state, chosen=chosen: chosen, targets)
        return built.compile().invoke()

    first, second = run(), run()
    assert first.state == {name: sorted(before) for name, before in ancestors.items()}
    assert sorted(first.path) == sorted(ancestors)
    assert (first.path, list(first.state)) == (second.path, list(second.state))
