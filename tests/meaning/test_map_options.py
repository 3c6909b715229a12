"""Tests a map's `index`, `flatten` and `onError`."""

import pytest

from ..support.canvases import canvas, codes, each, llm, node, seq

DIVIDE = node("divide", "custom", assign={"n": "6 // item"})


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"onError": "null"}, [[0, 6], None, [2, 2]]),
        ({"onError": "skip"}, [[0, 6], [2, 2]]),
        ({"onError": "null", "flatten": True}, [0, 6, None, 2, 2]),
    ],
)
def test_a_failed_element_is_null_or_left_out_and_is_logged(
    graph_chat, caplog, config, expected
):
    drawn = each(
        "[1, 0, 3]", DIVIDE, index="at", output="[at, n]", outputKey="all", **config
    )
    assert graph_chat(canvas(drawn)).say().state == {"all": expected}
    assert "each goes on: on `[1, 0, 3][1]`, divide failed" in caplog.text


def test_flatten_goes_one_level_deep_and_leaves_text_whole(graph_chat):
    drawn = each(
        [[[1], 2], [], "ab"],
        node("n", "noop"),
        output="item",
        flatten=True,
        outputKey="all",
    )
    assert graph_chat(canvas(drawn)).say().state == {"all": [[1], 2, "ab"]}


@pytest.mark.parametrize("attempts", [{}, {"timeout": 30}], ids=str)
def test_a_model_s_failure_is_tolerated(graph_chat, models, attempts):
    models.script(a=["one", "", "three"])
    body = seq(llm("a", "{item}"), **attempts)
    drawn = each([1, 2, 3], body, onError="skip", maxConcurrency=1, outputKey="all")
    assert graph_chat(canvas(drawn)).say().state == {"all": ["one", "three"]}


def test_the_index_is_a_number_that_exists_only_inside():
    inside = each([1], llm("a", "{at}"), index="at")
    assert codes(canvas(seq(inside, llm("b", "{at}")))) == ["UNKNOWN_KEY"]
    assert codes(canvas(each([1], llm("a"), index="at", output="len(at)"))) == [
        "INVALID_CONDITION"
    ]
    assert codes(canvas(each([1], llm("a"), index="item"))) == ["INVALID_KEY"]
