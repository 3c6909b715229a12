"""Tests canvases that are drawn with edges: joins, cycles and loop edges."""

import json
import warnings

import pytest

from ..support.canvases import (
    arrows,
    canvas,
    edge,
    exiting,
    if_,
    llm,
    loop,
    node,
    par,
    seq,
)
from ..support.model_server import EXIT, Reply
from ..support.running import import_package

A, B, C, D = map(llm, "abcd")
YES = "user_input == 'yes'"


@pytest.fixture
def chat(graph_chat):
    return graph_chat


def back(source, target, **data):
    return {"source": source, "target": target, "type": "loop", "data": data}


def test_paths_of_unequal_length_join_once(run, models):
    models.script(d=Reply("d 1", delay=0.2))
    run(canvas(A, B, C, D, llm("j"), edges=arrows("a>d a>b b>c c>j d>j")))
    assert models.order.count("j") == 1
    assert models.last("j").shown == ["Hello", "a 1", "d 1", "b 1", "c 1"]
    assert models.last("c").shown == ["Hello", "a 1", "b 1"]


def test_several_ends_give_a_list_and_an_end_ends_only_its_path(run, models):
    models.script(c=Reply("c 1", delay=0.2))
    result = run(
        canvas(A, B, C, D, node("end", "end"), edges=arrows("a>b a>c b>end c>d"))
    )
    assert json.loads(result.output) == ["b 1", "d 1"]


@pytest.mark.parametrize(
    ("said", "ran"), [("yes", ["a", "b", "c", "j"]), ("no", ["a", "c", "j"])]
)
def test_a_join_runs_when_one_of_its_paths_is_skipped(chat, models, said, ran):
    edges = arrows("a>choice a>c choice>b:true b>j c>j")
    chat(canvas(A, if_(YES), B, C, llm("j"), edges=edges)).say(said)
    assert sorted(models.order) == ran


def test_a_join_is_skipped_when_all_its_paths_are(chat, models):
    edges = arrows("a>choice a>other choice>b:true other>c:true b>j c>j j>d")
    result = chat(
        canvas(A, if_(YES), if_(YES, id_="other"), B, C, D, llm("j"), edges=edges)
    ).say("no")
    assert (models.order, result.output) == (["a"], "a 1")


def test_an_inner_loop_edge_counts_afresh_when_the_outer_comes_round(run, models):
    edges = [*arrows("a>b b>c c>d"), back("b", "a", maxIterations=2), back("c", "a")]
    run(canvas(A, B, C, D, edges=edges))
    assert "".join(models.order) == "ababc" * 3 + "d"


@pytest.mark.parametrize(
    ("loops", "ran"),
    [("ba cb", "ababcbcd"), ("ba bb", "ababbcd"), ("ba cb da", "ababcbcd" * 2)],
)
def test_loop_edges_that_overlap_do_not_reset_each_other(run, models, loops, ran):
    edges = [back(*ends, maxIterations=2) for ends in loops.split()]
    run(canvas(A, B, C, D, edges=[*arrows("a>b b>c c>d"), *edges]))
    assert "".join(models.order) == ran


def test_a_loop_edges_output_skips_the_model_that_its_condition_reads(run, models):
    models.script(judge=["no", "Yes."])
    edges = [edge("a", "judge"), back("judge", "a", condition="ok != 'yes'")]
    assert run(canvas(A, llm("judge", key="ok"), edges=edges)).output == "a 2"


@pytest.mark.parametrize(
    ("config", "edges"),
    [
        ({"condition": "ok == 'yes'"}, "q~a:false q>b:true"),
        ({"switch": "ok"}, "q~a:no q>b:yes"),
        ({"router": "r.py:pick"}, "q~a q>b"),
    ],
)
def test_a_loop_edge_out_of_a_condition_is_decided_by_it(run, models, config, edges):
    models.script(a=["no", "yes"])
    code = "def pick(state):\n    return 'b' if state['ok'] == 'yes' else 'a'"
    nodes = llm("a", key="ok"), node("q", "condition", **config), B
    run(canvas(*nodes, edges=arrows(f"a>q {edges}")), {"r.py": code})
    assert models.order == ["a", "a", "b"]


@pytest.mark.parametrize("edges", ["a>b b~b b>j", "a>choice choice>b:true b>j"])
def test_the_output_after_a_join_is_no_list(run, edges):
    nodes = [A, B, C, llm("j")]
    if "choice" in edges:
        nodes.append(if_(YES))
    assert run(canvas(*nodes, edges=arrows(f"{edges} a>c c>j"))).output == "j 1"


def test_a_loop_edge_may_lead_to_a_node_that_only_revises(run, models):
    models.script(judge=["no", "no", "yes"])
    edges = [
        *arrows("a>judge b>judge judge>c"),
        back("judge", "b", condition="ok == 'no'"),
    ]
    run(canvas(A, llm("judge", key="ok"), B, C, edges=edges))
    assert models.order == ["a", "judge", "b", "judge", "b", "judge", "c"]


def test_exit_loop_leaves_a_loop_edges_cycle(run, models):
    models.script(a=["Draft", EXIT])
    run(
        canvas(
            exiting("a"),
            B,
            C,
            edges=[*arrows("a>b b>c"), back("b", "a", maxIterations=9)],
        )
    )
    assert models.order == ["a", "b", "a", "c"]


@pytest.mark.parametrize(
    "edges",
    [[back("a", "a", condition="true")], [edge("a", "a", when="true")]],
    ids=["loop edge", "branch"],
)
def test_a_cycle_with_no_max_iterations_fails_at_max_visits(run, models, edges):
    with pytest.raises(Exception, match="^a failed: .*after 4 rounds"):
        run(canvas(A, edges=edges, maxVisits=4))
    assert len(models.calls) == 4


def test_what_forks_off_inside_a_cycle_runs_once_a_round(run, models):
    models.script(log=[Reply("log 1", delay=0.2)])
    edges = [*arrows("a>b a>log b>c"), back("b", "a", maxIterations=2)]
    run(canvas(A, B, C, llm("log", key="x"), edges=edges))
    assert models.last("a").shown == ["Hello", "a 1", "b 1", "log 1"]
    assert sorted(models.order) == ["a", "a", "b", "b", "c", "log", "log"]


def test_a_cycle_that_a_switch_enters_at_either_node(chat, models):
    models.script(b="hand over", a=["hand over"])
    handoff = [edge(x, y, when="said == 'hand over'") for x, y in ("ab", "ba")]
    nodes = [if_(YES), llm("a", key="said"), llm("b", key="said"), llm("c", "{said}")]
    chat(
        canvas(
            *nodes, edges=[*arrows("choice>a:true choice>b:false a>c b>c"), *handoff]
        )
    ).say("no")
    assert models.order == ["b", "a", "b", "c"]


def test_a_router_goes_back_or_ends_and_lets_a_parallel_path_finish(run, models):
    code = "def pick(state, history):\n    return 'b' if len(history) < 4 else 'END'"
    route = node("route", "condition", router="r.py:pick")
    models.script(c=Reply("c 1", delay=0.2))
    edges = arrows("a>b a>c b>route route>b route>j c>d d>j")
    run(canvas(A, B, C, D, route, llm("j"), edges=edges), {"r.py": code})
    assert sorted(models.order) == ["a", "b", "b", "c", "d"]


def test_containers_are_nodes_of_a_graph_and_flows_are_children(run, models):
    inner = seq(llm("e"), llm("h"), id_="inner")
    edges = arrows("a>fan b>inner c>inner e>f e>g f>h g>h")
    run(canvas(A, par(B, C), inner, llm("f"), llm("g"), edges=edges))
    assert models.last("h").shown == ["Hello", *(f"{name} 1" for name in "abcefg")]
    assert len(models.calls) == 7


def test_an_edge_back_to_an_earlier_child(run, models):
    run(canvas(seq(A, B, C, D), edges=[back("c", "b", maxIterations=2)]))
    assert "".join(models.order) == "abcbcd"


def test_an_exit_from_a_flow_leaves_the_loop_around_it(run, models):
    models.script(b=EXIT, c=Reply("c 1", delay=0.2))
    root = seq(loop(A, llm("skipped")), D)
    run(canvas(root, exiting("b"), C, llm("j"), edges=arrows("a>b a>c b>j c>j")))
    assert sorted(models.order) == ["a", "b", "c", "d"]


def test_the_workflow_target_uses_no_deprecated_class(build):
    drawn = canvas(seq(loop(par(A, exiting("b"))), if_(YES, C)), target="workflow")
    with warnings.catch_warnings(action="error"):
        assert type(import_package(build(drawn)).root_agent).__name__ == "Workflow"


def test_a_path_longer_than_pythons_recursion_limit(build):
    steps = [node(f"n{i}", "noop") for i in range(1200)]
    drawn = canvas(*steps, edges=[edge(f"n{i}", f"n{i + 1}") for i in range(1199)])
    assert len(import_package(build(drawn)).root_agent.graph.nodes) == 1203
