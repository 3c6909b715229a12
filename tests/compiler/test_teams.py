"""Tests the diagnostics for role-plays, hubs and workforces."""

import pytest

from ..support.canvases import (
    arrows,
    canvas,
    codes,
    compiled,
    each,
    hub,
    human,
    if_,
    llm,
    node,
    par,
    roleplay,
    seq,
    workforce,
)

ADD, REMOVE = node("in", "membership", add="b"), node("out", "membership", remove="b")
WRITES, READS = llm("b", key="k"), llm("reader", "{k}")
NEWS = node("news", "broadcast", message="Hi")


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (hub(llm("a"), ADD, WRITES, READS, REMOVE, rounds=2), ""),
        (seq(hub(WRITES, REMOVE, rounds=2), READS), ""),
        (hub(if_("user_input == 'x'", ADD), WRITES, READS), "MAYBE_UNSET_KEY"),
        (hub(if_("user_input == 'x'", REMOVE), WRITES, READS), "MAYBE_UNSET_KEY"),
        (hub(WRITES, ADD, READS, rounds=2), "MAYBE_UNSET_KEY"),
        (hub(WRITES, announcement="{k}"), "UNKNOWN_KEY"),
        (hub(llm("a"), maxIterations=3, rounds=2), ""),
        (hub(llm("a"), maxIterations=3), "INVALID_FIELD"),
        (workforce(llm("a", errorKey="e")), "INVALID_FIELD"),
        (hub(REMOVE, if_("user_input == 'x'", llm("a"), id_="b")), "INVALID_MEMBER"),
        (hub(llm("a"), rounds=501), "TOO_MANY_CALLS"),
        (seq(NEWS), "INVALID_MEMBER"),
        (hub(each("[1]", NEWS)), "INVALID_MEMBER"),
        (seq(hub(llm("a"), ADD), WRITES), "INVALID_MEMBER"),
        (hub(WRITES, node("m", "membership", add="b", remove="b")), "INVALID_MEMBER"),
        (
            hub(node("m", "membership"), node("n", "broadcast")),
            "MISSING_FIELD MISSING_FIELD",
        ),
        (roleplay(userRole=""), "MISSING_FIELD"),
        (roleplay(doneSignal="!"), "INVALID_FIELD"),
        (roleplay(modelConfig={"model": "gpt-5"}), "INVALID_MODEL"),
        (par(WRITES, roleplay(task="{k}")), "PARALLEL_READ"),
        (seq(roleplay(outputKey="t"), llm("a", "{t} {t_transcript}")), ""),
        (roleplay(outputKey="t", transcriptKey="t"), "INVALID_KEY"),
        (seq(llm("a", key="_task"), roleplay()), "INVALID_KEY"),
        (workforce(), "MISSING_FIELD"),
        (workforce(llm("a", key="k"), WRITES), ""),
        (workforce(WRITES, READS), "UNKNOWN_KEY"),
        (seq(workforce(WRITES), READS), "UNKNOWN_KEY"),
        (par(WRITES, workforce(llm("a"), composerInstruction="{k}")), "PARALLEL_READ"),
        (workforce(human("ask", "Well?")), "CANNOT_WAIT"),
        (workforce(llm("a", input="Hi")), "INVALID_FIELD"),
    ],
)
def test_diagnostics(drawn, expected):
    assert codes(canvas(drawn)) == expected.split()


@pytest.mark.parametrize(
    ("container", "edges"),
    [(hub, "box>a a>b b>a b>after"), (workforce, "box>a box>b a>after b>after")],
)
def test_edges_that_only_draw_what_the_node_does(container, edges):
    root = seq(container(llm("a"), llm("b"), id_="box"), llm("after"))
    assert (
        compiled(canvas(root, edges=arrows(edges))).files
        == compiled(canvas(root)).files
    )
