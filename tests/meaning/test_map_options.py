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


def carrying(**config):
    first = node("first", "custom", assign={"total": 0})
    add = node("add", "custom", assign={"total": "total + 6 // item"})
    config = {"carry": ["total"], "output": "total", "outputKey": "sums"} | config
    return canvas(seq(first, each([1, 0, 3], add, **config)))


def test_carried_keys_pass_through_each_element_that_succeeds_and_out(graph_chat):
    state = graph_chat(carrying(onError="null")).say().state
    assert state == {"total": 8, "sums": [6, None, 8]}


def test_a_carried_key_is_set_before_the_map_which_runs_one_element_at_a_time():
    assert codes(carrying(carry=["other"])) == ["UNKNOWN_KEY"]
    assert codes(carrying(maxConcurrency=2)) == ["INVALID_FIELD"]
    assert "INVALID_KEY" in codes(carrying(carry=["item"]))
