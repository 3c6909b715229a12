"""Tests edges that restate a container, that make branches, and that conflict."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ..support.canvases import (
    arrows,
    canvas,
    codes,
    compiled,
    diagnostics,
    edge,
    if_,
    llm,
    loop,
    node,
    par,
    seq,
)
from ..support.random_cases import cases

A, B, C, D = map(llm, "abcd")
ASKS = "user_input == 'a'"


def code(drawn):
    return compiled(drawn).files["agent.py"]


@pytest.mark.parametrize(
    ("root", "drawn"),
    [
        (seq(A, B, C), "main>a main>b a>b b>c a>c"),
        (seq(A, par(B, C), D), "a>fan fan>d a>b a>c b>d c>d fan>b main>c"),
        (seq(loop(A, B), C), "a>b b>a b>c again>c"),
        (seq(loop(A, B), C), "b~a b~again"),
        (loop(A), "a~a"),
        (loop(par(A, B), seq(C, D)), "d>a d~b d>fan main>fan"),
        (seq(if_(ASKS, A, B), C), "choice>a:Yes choice>b:no a>c b>c"),
        (seq(if_(ASKS, A, B), C), "choice>a choice>b choice>c"),
        (seq(if_(ASKS, A), C), "choice>c"),
        (seq(if_(ASKS, A), C), "choice>c:false"),
        (loop(A, if_(ASKS, B, C)), "b>a c~a"),
        (loop(A, if_(ASKS, node("stop", "exit"))), "choice~a:false"),
        (seq(loop(A, node("stop", "exit", when=ASKS), B), C), "stop>c"),
        (seq(loop(A, if_(ASKS, B, C)), D), "b>d c>d"),
    ],
)
def test_an_edge_that_restates_a_container_adds_nothing(root, drawn):
    assert code(canvas(root, edges=arrows(drawn))) == code(canvas(root))


def test_an_edge_of_a_shared_node_need_only_fit_one_of_its_uses():
    root = seq(seq(A, B, id_="one"), seq("b", "a", id_="two"))
    assert code(canvas(root, edges=arrows("a>b b>a"))) == code(canvas(root))


@pytest.mark.parametrize("edges", ["fan>c", "a>c b>c", "b>c"])
def test_an_edge_out_of_a_container_means_after_it_once(edges):
    drawn = canvas(par(A, B), C, edges=arrows(edges))
    assert code(drawn) == code(canvas(seq(par(A, B), C), target="workflow"))


def test_branches_by_handle_and_by_children_are_the_same():
    edges = [
        edge("choice", "b", sourceHandle="false"),
        edge("choice", "a", sourceHandle=True),
    ]
    assert code(canvas(if_(ASKS), A, B, edges=edges)) == code(canvas(if_(ASKS, A, B)))


@pytest.mark.parametrize(
    ("root", "inside", "edges"),
    [
        (seq(A, B, C), "cba", "a>b b>c"),
        (seq(A, B, C), "abc", ""),
        (loop(A, B, C), "cba", "a>b b>c c~a"),
        (loop(A, B, C), "cba", "again>a a>b b>c c>a"),
        (par(A, B, C), "cba", "fan>a fan>b fan>c"),
    ],
)
def test_children_by_parent_id_are_ordered_by_their_edges(root, inside, edges):
    bare = {**root, "data": {}}
    nodes = [llm(id_) | {"parentId": root["id"]} for id_ in inside]
    assert code(canvas(bare, *nodes, edges=arrows(edges))) == code(canvas(root))


def test_branches_drawn_inside_a_container_are_not_its_children():
    nodes = [child | {"parentNode": "main"} for child in (D, C, B, if_(ASKS), A)]
    edges = arrows("a>choice choice>b:true choice>c:false b>d c>d")
    assert code(canvas(seq(), *nodes, edges=edges)) == code(
        canvas(seq(A, if_(ASKS, B, C), D))
    )


def test_a_start_marker_that_points_at_the_root_is_no_orphan():
    assert codes(canvas(A, node("start", "start"), edges=arrows("start>a"))) == []


@pytest.mark.parametrize(
    ("nodes", "edges", "expected"),
    [
        ([seq(A, B)], "b>a", "CYCLE_DETECTED"),
        ([seq(A)], "a>a", "CYCLE_DETECTED"),
        ([seq(A)], "a>main", "CYCLE_DETECTED"),
        ([A, B, C], "a>b b>c c>a", "CYCLE_DETECTED"),
        ([loop(A, B, C)], "b>a", "CYCLE_DETECTED"),
        ([seq(A, seq("main", id_="inner"))], "", "CYCLE_DETECTED"),
        ([if_(ASKS, A, "choice")], "", "CYCLE_DETECTED"),
        ([par(A, B)], "a>b", "CONFLICTING_EDGE"),
        ([seq(if_(ASKS), A, B)], "choice>a:true choice>b:false", "CONFLICTING_EDGE"),
        ([seq(if_(ASKS, C), A, B)], "c>b", "CONFLICTING_EDGE"),
        ([node("end", "end"), A], "end>a", "CONFLICTING_EDGE"),
        ([seq(if_(ASKS), A)], "choice>a:true", "INVALID_BRANCH"),
        ([if_(ASKS, A, B, C)], "", "INVALID_BRANCH"),
        ([if_(ASKS, A, B), C], "choice>c:true", "INVALID_BRANCH"),
        ([if_(ASKS, A, B), C], "choice>c:false", "INVALID_BRANCH"),
        ([node("c", "condition", A, B)], "", "INVALID_BRANCH"),
        (
            [node("s", "condition", switch="user_input"), A, B],
            "s>a:X s>b:x.",
            "INVALID_BRANCH",
        ),
        ([seq(A, if_(ASKS, B))], "a>b", "UNCLEAR_FLOW"),
        ([A, B], "a~b", "CONFLICTING_EDGE"),
        ([A, B, C], "a>b b>c c>b c>a", "CYCLE_DETECTED CYCLE_DETECTED"),
        ([A, seq(B, C)], "a>main a>c", "CONFLICTING_EDGE"),
        ([A, B, C], "a>b a>c b>c c~b", "UNCLEAR_FLOW"),
        (
            [A, B, C, D, if_(ASKS)],
            "a>b a>choice b>c choice>c:false choice>d:true c~a",
            "UNCLEAR_FLOW",
        ),
        ([loop(A, if_(ASKS)), B], "choice>b:true choice>a:false", "INVALID_BRANCH"),
        ([node("s", "condition", switch="user_input"), A], "s>a", "INVALID_BRANCH"),
        ([A, B], "b>a", "ORPHAN_NODE"),
    ],
)
def test_an_edge_is_never_dropped_silently(nodes, edges, expected):
    assert codes(canvas(*nodes, edges=arrows(edges))) == expected.split()


def test_edges_from_leaf_to_leaf_order_the_containers_that_hold_them():
    children_of = {"main": [A, par(), loop()], "fan": [B, C], "again": [llm("e"), D]}
    edges = arrows("a>b a>c b>d c>d d>e e>d")
    expected = code(canvas(seq(A, par(B, C), loop(D, llm("e")))))
    for order in permutations(children_of["main"]):
        children_of["main"] = order
        nodes = [
            child | {"parentId": id_}
            for id_, inside in children_of.items()
            for child in inside
        ]
        assert code(canvas(seq(), *nodes, edges=edges)) == expected


@settings(max_examples=cases(150))
@given(st.randoms(use_true_random=False))
def test_any_graph_gets_diagnostics_or_code(random):
    ids = "abcdef"
    kinds = [
        ("llm", {"outputKey": "k", "instruction": "{k?}"}),
        ("end", {}),
        ("exit", {}),
    ]
    kinds += [
        ("condition", {"condition": ASKS}),
        ("sequential", {}),
        ("parallel", {}),
        ("loop", {}),
    ]
    nodes = []
    for id_ in ids:
        type_, config = random.choice(kinds)
        children = random.sample(ids, random.randint(0, 2)) if not config else []
        parent = {"parentId": random.choice(ids)} if random.random() < 0.2 else {}
        nodes.append(node(id_, type_, *children, **config) | parent)
    extras = [
        {},
        {},
        {"when": ASKS},
        {"label": "true"},
        {"label": "false"},
        {"type": "loop"},
    ]
    edges = [
        edge(random.choice(ids), random.choice(ids), **random.choice(extras))
        for _ in range(random.randint(0, 6))
    ]
    drawn = canvas(*nodes, edges=edges)
    assert codes(drawn) or code(drawn)


def test_a_fan_out_among_children_given_by_parent_id_is_a_flow():
    nodes = [child | {"parentId": "main"} for child in (A, B, C, D)]
    edges = arrows("a>b a>c b>d c>d")
    assert code(canvas(seq(), *nodes, edges=edges)) == code(
        canvas(A, B, C, D, edges=edges)
    )


def test_the_target_defaults_to_agents_which_reports_what_it_cannot_express():
    assert compiled(canvas(if_(ASKS, A), B, edges=arrows("a>b"))).manifest.target == (
        "agents"
    )
    graph = canvas(A, B, edges=arrows("a>b"))
    reason = "the edge from `a` to `b` makes it a free graph"
    package = compiled(graph)
    assert (package.manifest.target, package.target_reason) == ("workflow", reason)
    (found,) = diagnostics(graph | {"target": "agents"})
    assert (found.code, reason in found.message) == ("WRONG_TARGET", True)


def test_max_iterations_on_a_branch_that_goes_back_is_not_dropped():
    back = {
        "source": "b",
        "target": "a",
        "data": {"condition": ASKS, "maxIterations": 2},
    }
    assert codes(canvas(A, B, edges=[*arrows("a>b"), back])) == ["CONFLICTING_EDGE"]


def test_an_edge_may_restate_the_order_before_a_child_that_starts_a_graph():
    choice = node("b", "condition")
    edges = [edge("b", "c", when=ASKS), *arrows("a>b c>d c>e")]
    assert codes(canvas(seq(A, choice), C, D, llm("e"), edges=edges)) == []
