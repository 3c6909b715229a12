"""Tests which reads of keys are errors, and above all which are not."""

import pytest

from ..support.canvases import (
    assign,
    canvas,
    codes,
    edge,
    exiting,
    if_,
    llm,
    loop,
    node,
    par,
    record,
    seq,
)

W, W2, W3 = (llm(id_, key="notes") for id_ in ("w", "w2", "w3"))
R, OPTIONAL = llm("r", "{notes}"), llm("r", "{notes?}")
OTHER = llm("other")
ASKS = "user_input == 'a'"
LEAVE = node("leave", "exit", when=ASKS)
END = node("end", "end")
SWITCH = node("s", "condition", switch="user_input")
SCORED = llm("w", key="notes", outputSchema=record(score="integer"))

CORRECT = {
    "written before": canvas(seq(W, R)),
    "written on both branches": canvas(seq(if_(ASKS, W, W2), R)),
    "written on every nested branch": canvas(
        seq(if_(ASKS, W, if_(ASKS, W2, W3, id_="c")), R)
    ),
    "written in every case": canvas(
        seq(SWITCH, R), W, W2, edges=[edge("s", "w", "a"), edge("s", "w2", "b")]
    ),
    "two guards of which one must hold": canvas(
        seq(OTHER, R),
        W,
        W2,
        edges=[
            edge("other", "w", when=ASKS),
            edge("other", "w2", when="user_input != 'a'"),
        ],
    ),
    "the other branch ends": canvas(seq(if_(ASKS, W, END), R)),
    "the other branch leaves the loop": canvas(
        loop(if_(ASKS, W, node("x", "exit")), R)
    ),
    "written by one parallel branch": canvas(seq(par(W, OTHER), R)),
    "within one parallel branch": canvas(par(seq(W, R), OTHER)),
    "rewritten within one parallel branch": canvas(
        seq(W, par(seq(W2, R, id_="s"), OTHER))
    ),
    "by two fan-outs in turn": canvas(seq(par(W, OTHER), par(W2, "other", id_="f"), R)),
    "exclusive writers inside a fan-out": canvas(seq(par(if_(ASKS, W, W2), OTHER), R)),
    "a loop runs at least once": canvas(seq(loop(W, until=ASKS), R)),
    "so does while true": canvas(seq(loop(W, LEAVE, while_="true"), R)),
    "written before the exit": canvas(seq(loop(W, exiting("x")), R)),
    "a sibling finishes after an exit": canvas(seq(loop(par(W, LEAVE)), R)),
    "only the writing branch exits": canvas(
        seq(loop(if_(ASKS, seq(W, node("x", "exit"), id_="s")), while_="true"), R)
    ),
    "optional in a first round": canvas(loop(OPTIONAL, W)),
    "optional after a branch": canvas(seq(if_(ASKS, W), OPTIONAL)),
    "tested first": canvas(seq(if_(ASKS, W), if_("'notes' in state", R, id_="c"))),
    "tested for None": canvas(
        seq(if_(ASKS, W), if_("state.get('notes') != None", R, id_="c"))
    ),
    "tested in one condition": canvas(
        loop(W, while_="'notes' not in state or notes != 'ok'")
    ),
    "tested by an exit": canvas(
        seq(if_(ASKS, W), node("x", "exit", when="'notes' not in state"), R)
    ),
    "an input that is rewritten": canvas(loop(R, W), inputs={"notes": {}}),
    "kept from the last turn": canvas(seq(OPTIONAL, W), persist=["notes"]),
    "kept for the user": canvas(seq(llm("r", "{user:a}"), llm("w", key="user:a"))),
    "an optional read in a shared node": canvas(seq(OPTIONAL, W, "r")),
    "named on an edge": canvas(
        seq(llm("w"), R),
        edges=[{"source": "w", "target": "r", "data": {"outputKey": "notes"}}],
    ),
    "text made an object in a fan-out": canvas(
        seq(W2, par(SCORED, OTHER), llm("r", "{notes.score}"))
    ),
    "set, then read by the output": canvas(assign("a", notes=1), output="notes + 1"),
}

FAULTY = {
    "one branch only": ("MAYBE_UNSET_KEY", canvas(seq(if_(ASKS, W, OTHER), R))),
    "no else": ("MAYBE_UNSET_KEY", canvas(seq(if_(ASKS, W), R))),
    "guards with no else": (
        "MAYBE_UNSET_KEY",
        canvas(
            seq(OTHER, R),
            W,
            W2,
            edges=[edge("other", w, when=ASKS) for w in ("w", "w2")],
        ),
    ),
    "a first round": ("MAYBE_UNSET_KEY", canvas(loop(R, W))),
    "its own key": ("MAYBE_UNSET_KEY", canvas(loop(llm("w", "{notes}", "notes")))),
    "a while before its first round": (
        "MAYBE_UNSET_KEY",
        canvas(loop(W, while_="notes == 1")),
    ),
    "a while that never runs": (
        "MAYBE_UNSET_KEY",
        canvas(seq(loop(W, while_=ASKS), R)),
    ),
    "an exit before the write": ("MAYBE_UNSET_KEY", canvas(seq(loop(LEAVE, W), R))),
    "exit_loop writes nothing": (
        "MAYBE_UNSET_KEY",
        canvas(seq(loop(exiting("w", key="notes")), R)),
    ),
    "an exit in the writer's branch": (
        "MAYBE_UNSET_KEY",
        canvas(seq(loop(par(seq(LEAVE, W, id_="s"), OTHER)), R)),
    ),
    "an early end and the output": (
        "MAYBE_UNSET_KEY",
        canvas(seq(LEAVE, W), output="notes"),
    ),
    "the first turn": ("MAYBE_UNSET_KEY", canvas(seq(R, W), persist=["notes"])),
    "one use of a shared node": ("MAYBE_UNSET_KEY", canvas(seq(R, W, "r"))),
    "a field of one writer only": (
        "MAYBE_UNSET_KEY",
        canvas(seq(if_(ASKS, SCORED, W2), llm("r", "{notes.score}"))),
    ),
    "written after": ("UNKNOWN_KEY", canvas(seq(R, W))),
    "written after, read optionally": ("UNKNOWN_KEY", canvas(seq(OPTIONAL, W))),
    "written on the other branch": ("UNKNOWN_KEY", canvas(if_(ASKS, W, R))),
    "a loop of one round": ("UNKNOWN_KEY", canvas(loop(R, W, maxIterations=1))),
    "misspelt": ("UNKNOWN_KEY", canvas(seq(W, llm("r", "{ntoes?}")))),
    "a misspelt user_input": ("UNKNOWN_KEY", canvas(llm("r", "{userInput}"))),
    "a misspelt field": (
        "UNKNOWN_KEY",
        canvas(seq(SCORED, if_("notes.scor > 1", OTHER))),
    ),
    "a field of text": ("UNKNOWN_KEY", canvas(seq(W, llm("r", "{notes.score}")))),
    "beside its writer": ("PARALLEL_READ", canvas(par(W, R))),
    "beside it, deep down": (
        "PARALLEL_READ",
        canvas(par(loop(if_(ASKS, W)), seq(OPTIONAL))),
    ),
    "beside a second writer": ("PARALLEL_READ", canvas(seq(W, par(W2, R)))),
    "by a loop's condition": (
        "PARALLEL_READ",
        canvas(par(W, loop(OTHER, until="notes == 1"))),
    ),
    "by a function": (
        "PARALLEL_READ",
        canvas(par(W, node("f", "custom", function="a:b", reads=["notes"]))),
    ),
    "two writers, deep down": (
        "DUPLICATE_OUTPUT_KEY",
        canvas(par(loop(if_(ASKS, W)), par(assign("a", notes=1), OTHER, id_="inner"))),
    ),
    "two writers in a loop": ("DUPLICATE_OUTPUT_KEY", canvas(loop(par(W, W2)))),
    "one writer in two branches": ("DUPLICATE_OUTPUT_KEY", canvas(par(W, seq("w")))),
    "a boolean copied into text": (
        "INVALID_CONDITION",
        canvas(
            seq(assign("a", on=False), assign("b", copy="{on}"), if_("copy", OTHER))
        ),
    ),
    "nothing writes it": ("IMPLICIT_INPUT", canvas(seq(R, llm("again", "{notes}")))),
}


@pytest.mark.parametrize("name", CORRECT)
def test_no_false_alarm(name):
    assert codes(CORRECT[name]) == []


@pytest.mark.parametrize("name", FAULTY)
def test_one_mistake_gets_one_code(name):
    code, drawn = FAULTY[name]
    assert codes(drawn) == [code]


def test_a_missing_root_hides_no_other_error():
    assert codes(canvas(par(W, W2), rootAgentId="x")) == [
        "MISSING_ROOT",
        "DUPLICATE_OUTPUT_KEY",
    ]
