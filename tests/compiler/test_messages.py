"""Tests what a diagnostic marks, and how it names nodes."""

import pytest

from canvasc.compiler.diagnostics.render import render
from canvasc.service.annotations import annotations_for

from ..support.canvases import (
    canvas,
    diagnostics,
    edge,
    hub,
    llm,
    node,
    par,
    record,
    seq,
)

WRITER = llm("w", key="research", outputSchema=record(title="string"))
READERS = [f"r{number}" for number in range(11)]


@pytest.mark.parametrize(
    ("read", "code"),
    [
        ("reserch", "UNKNOWN_KEY"),
        ("research.titel", "UNKNOWN_KEY"),
        ("later", "UNKNOWN_KEY"),
        ("topic", "IMPLICIT_INPUT"),
    ],
)
def test_one_diagnostic_marks_all_the_readers_of_a_key(read, code):
    readers = [llm(id_, f"See {{{read}}}.") for id_ in READERS]
    stop = node("stop", "exit", when=f"{read} == 'x'")
    drawn = canvas(seq(WRITER, *readers, stop, llm("last", key="later")))
    (found,) = diagnostics(drawn)
    assert found.code == code
    marked = [found.as_json(), *found.as_json()["alsoAt"]]
    assert [position["nodeId"] for position in marked] == [*READERS, "stop"]
    assert render(found).count("^" * len(read)) == len(marked)
    assert len(set(annotations_for([found]))) == len(marked)


def test_a_misspelt_key_that_persists_is_still_one_diagnostic():
    drawn = canvas(seq(WRITER, llm("r", "{reserch}")), persist=["reserch"])
    (found,) = diagnostics(drawn)
    assert [repeat.path for repeat in found.repeats] == [("persist", 0)]


def test_two_keys_get_two_diagnostics():
    drawn = canvas(seq(WRITER, llm("r", "{reserch} {researh} {reserch}")))
    assert [len(found.repeats) for found in diagnostics(drawn)] == [1, 0]


FIRST, SECOND = llm("a", label="First\nstep", key="x"), llm("b", label="Second")


@pytest.mark.parametrize(
    "drawn",
    [
        canvas(par(FIRST, llm("b", key="x"))),
        canvas(par(FIRST, SECOND), edges=[edge("a", "b")]),
        canvas(seq(hub(node("m", "membership", add="a")), FIRST)),
        canvas(SECOND, FIRST),
    ],
)
def test_a_message_gives_a_nodes_label_with_its_id(drawn):
    (found,) = diagnostics(drawn)
    assert '`a` ("First step")' in found.message


def test_a_note_gives_the_label_if_the_message_names_no_node():
    drawn = canvas(FIRST, SECOND, edges=[edge("a", "b", when="x ===")])
    (found,) = diagnostics(drawn)
    assert '= node: a ("First step")' in render(found)
    assert found.as_json()["nodeLabel"] == "First step"
