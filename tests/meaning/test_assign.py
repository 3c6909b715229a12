"""Tests a `custom` node's `assign`, and its function's `arguments`."""

import pytest

from ..support.canvases import (
    canvas,
    codes,
    diagnostics,
    each,
    edge,
    if_,
    llm,
    loop,
    node,
    par,
    record,
    seq,
)

STEPS = {
    "s.py": """
def total(prices, *, rate=1):
    prices.append(0)
    return {"result": sum(prices) * rate}

async def nothing():
    return None

def anything(**named):
    return set(named)

def by_position(a, /): ...
"""
}
PRICES = {"prices": {"default": [1, 2]}}


def let(id_, **values):
    return node(id_, "custom", assign=values)


def calling(function, arguments, **config):
    called = node(function, "custom", function=f"s.py:{function}", **config)
    called["data"]["config"]["arguments"] = arguments
    return called


def test_keys_are_assigned_at_once_and_keep_their_types_and_voices(run, models):
    models.script(judge=["**Yes.**"])
    steps = (
        llm("judge", key="said"),
        let("start", n=0, seen=[], a="'a'", b="'b'", none=None),
        loop(let("count", n="n + 1", seen="seen + [n]"), until="n == 3"),
        let(
            "swap", a="b", b="a", both="{'said': said, 'own': 'No'}", raw="exact(said)"
        ),
        node("copy", "custom", set={"text": "{both.said}"}),
        let(
            "test",
            tests="[both.said == 'yes', both.own == 'no', raw == 'yes', text == 'yes']",
        ),
    )
    state = run(canvas(seq(*steps))).state
    assert [state[key] for key in ("n", "seen", "a", "b")] == [3, [0, 1, 2], "b", "a"]
    assert state["tests"] == [True, False, False, True]


def test_a_function_gets_copies_and_all_that_it_returns_is_its_result(run):
    steps = par(
        calling("total", {"prices": "prices", "rate": 2}, outputKey="sum"),
        calling("nothing", {}, outputKey="none"),
    )
    state = run(
        canvas(seq(steps, let("z", isNull="none is None")), inputs=PRICES), STEPS
    ).state
    assert state == {"prices": [1, 2], "sum": {"result": 6}, "isNull": True}


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (
            let("pick", x="prices[5]"),
            "pick failed: in the expression for `x`: IndexError",
        ),
        (let("big", x="1e299 * 1e299"), "big failed: `x` must be JSON data"),
        (
            calling("total", {"prices": "from_json(user_input)"}),
            "`prices`: `user_input` is not JSON",
        ),
        (calling("anything", {"a": 1}), "anything failed: `result` must be JSON data"),
    ],
)
def test_a_failure_names_the_node_and_the_cause(graph_chat, step, cause):
    with pytest.raises(Exception, match=cause):
        graph_chat(canvas(seq(step), inputs=PRICES), STEPS).say()


FIND = llm("find", key="found", outputSchema=record(name="string", ok="boolean"))


@pytest.mark.parametrize(
    "reader",
    [
        llm("use", "{copy.nme}"),
        llm("use", "{rows[0].nme}"),
        let("use", x="made.nme"),
        each("rows", each("[item]", llm("use", "{inner.nme}"), id_="in", as_="inner")),
    ],
)
def test_a_misspelt_field_of_an_assigned_key_is_caught(reader):
    first = let("a", copy="found", made="{'name': 1}", rows=[])
    grow = loop(let("b", rows="[copy for n in [1, 2]]"))
    (found,) = diagnostics(canvas(seq(FIND, first, grow, reader)))
    assert (found.code, found.hint) == ("UNKNOWN_KEY", "did you mean `name`?")


def test_an_assigned_reply_is_no_truth_value_but_a_test_of_it_is():
    drawn = [
        canvas(seq(FIND, let("a", x=value), if_("x", llm("b"))))
        for value in ("found.name", "found.name == 'a'")
    ]
    assert [codes(one) for one in drawn] == [["INVALID_CONDITION"], []]


def test_a_type_that_grows_in_a_loop_is_given_up_on():
    grow = loop(let("b", x="[x, {'deeper': x}]"))
    assert codes(canvas(seq(let("a", x=0), grow, llm("c", "{x[1].deeper}")))) == []


@pytest.mark.parametrize(
    ("value", "expected"), [("true", []), ("found.ok", ["MISSING_CASE"])]
)
def test_a_switch_needs_the_cases_that_can_be_assigned(value, expected):
    steps = seq(FIND, let("a", x=value), node("route", "condition", switch="x"))
    assert (
        codes(canvas(steps, llm("b"), edges=[edge("route", "b", "true")])) == expected
    )


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        (
            calling("total", {"price": "prices"}),
            "INVALID_REF",
            "did you mean `prices`?",
        ),
        (calling("total", {"rate": 1}), "INVALID_REF", "`total` needs `prices`"),
        (calling("nothing", {"a": 1}), "INVALID_REF", "it takes none"),
        (calling("by_position", {"a": 1}), "INVALID_REF", "only by position"),
        (
            calling("total", {"prices": "price"}),
            "UNKNOWN_KEY",
            "did you mean `prices`?",
        ),
        (
            calling("nothing", {}, outputs=["a"]),
            "INVALID_FIELD",
            "cannot have `outputs`",
        ),
        (calling("nothing", None), "INVALID_REF", "give the node `arguments`"),
        (
            node("a", "custom", arguments={"a": 1}),
            "INVALID_FIELD",
            "needs a `function`",
        ),
        (
            node("a", "custom", assign={"a": 1}, set={"b": 1}),
            "INVALID_FIELD",
            "keep one",
        ),
    ],
)
def test_a_fault_is_reported_when_compiling(step, code, words):
    (found,) = diagnostics(canvas(step, inputs=PRICES), STEPS)
    assert found.code == code
    assert words in f"{found.message} {found.hint}"


def test_an_unset_key_is_gone_and_reads_as_none(run):
    steps = (
        node("give", "custom", assign={"a": 1}),
        node("take", "custom", unset=["a"]),
        node("look", "custom", assign={"seen": "['a' in state, a]"}),
    )
    assert run(canvas(seq(*steps))).state == {"seen": [False, None]}
