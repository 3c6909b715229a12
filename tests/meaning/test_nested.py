"""Tests maps and subflows."""

import json

import pytest

from ..support.canvases import (
    assign,
    canvas,
    each,
    if_,
    llm,
    loop,
    node,
    par,
    record,
    seq,
    subflow,
)
from ..support.model_server import Reply

STEPS = {
    "s.py": """
import asyncio

running = peak = 0

async def slow(state):
    global running, peak
    running += 1
    peak = max(peak, running)
    await asyncio.sleep(0.05 * (4 - state["item"]))
    running -= 1
    return {"result": [state["item"], peak]}

def spoil(state):
    state["shared"].append(state["item"])
    return {"result": state["shared"]} if state["item"] else 1 / 0
"""
}


@pytest.fixture
def chat(graph_chat):
    return graph_chat


def step(name, **config):
    return node(name, "custom", function=f"s.py:{name}", **config)


def test_results_come_in_input_order_with_bounded_concurrency(run):
    drawn = canvas(
        each("[0, 1, 2, 3]", step("slow"), maxConcurrency=2, outputKey="all")
    )
    assert run(drawn, STEPS).state == {"all": [[0, 2], [1, 2], [2, 2], [3, 2]]}


def test_each_element_has_its_own_state_and_conversation(run, models):
    body = (
        llm("b", "On {topic.name} for {x}", "note"),
        llm("c", "{note}", context="previous"),
    )
    mapped = each("plan.topics", *body, as_="topic", maxConcurrency=1, outputKey="all")
    topics = {"type": "array", "items": record(name="string")}
    models.script(plan={"topics": [{"name": "cats"}, {"name": "dogs"}]})
    plan = llm("plan", key="plan", outputSchema=record(topics=topics))
    result = run(canvas(seq(llm("a", key="x"), plan, mapped, llm("z"))))
    assert [call.instruction for call in models.calls_of("b")] == [
        "On cats for a 1",
        "On dogs for a 1",
    ]
    assert models.last("b").shown == models.last("z").shown[:3]
    assert models.last("c").shown == ["b 2"]
    assert models.last("z").shown[3:] == ['["c 1", "c 2"]']
    assert result.state.keys() == {"x", "plan", "all"}


def test_a_bodys_first_node_has_what_came_before_the_map_as_previous(run, models):
    run(
        canvas(
            seq(
                llm("a"),
                each("[1]", each("[2]", llm("b", context="previous"), id_="inner")),
            )
        )
    )
    assert models.last("b").shown == ["a 1"]


def test_changing_a_list_in_place_reaches_no_other_element(run):
    result = run(
        canvas(each("[1, 2]", step("spoil")), inputs={"shared": {"default": []}}), STEPS
    )
    assert (json.loads(result.output), result.state) == ([[1], [2]], {"shared": []})


def test_nested_maps_and_an_empty_list(run):
    inner = each("item", assign("set", cell="{item}{mark}"), id_="inner", output="cell")
    drawn = canvas(
        each("rows", inner, outputKey="cells"), inputs={"rows": {}, "mark": {}}
    )
    assert run(drawn, rows=[[1, 2], [], [3]], mark="!").state["cells"] == [
        ["1!", "2!"],
        [],
        ["3!"],
    ]
    assert run(drawn, rows=[], mark="!").output == "[]"


def test_a_value_that_is_no_list_fails_with_its_name(run, models):
    with pytest.raises(
        Exception, match="each failed: `rows` should be a list, but it is 'abc'"
    ):
        run(canvas(each("rows", llm("a")), inputs={"rows": {}}), rows="abc")
    assert not models.calls


def test_a_failure_names_its_element_and_can_be_caught(run):
    inputs = {"shared": {"default": []}}
    with pytest.raises(
        Exception, match=r"each failed: on `\[1, 0\]\[1\]`, spoil failed: Zero"
    ):
        run(canvas(each("[1, 0]", step("spoil")), inputs=inputs), STEPS)
    caught = each("[1, 0]", step("spoil"), errorKey="error")
    assert "spoil failed" in run(canvas(caught, inputs=inputs), STEPS).state["error"]
    inside = each("[0, 1]", step("spoil", errorKey="error"), output="error is None")
    assert run(canvas(inside, inputs=inputs), STEPS).output == "[false, true]"


def test_a_maps_timeout_stops_its_elements(run, models):
    models.script(a=Reply("Late", delay=1))
    result = run(canvas(each("[1]", llm("a"), llm("b"), timeout=0.3, errorKey="error")))
    assert "timed out" in result.state["error"] and "b" not in models.order


def test_a_body_is_a_workflow_of_its_own(run, models):
    models.script(judge=["no", "yes"])
    refine = loop(llm("draft"), llm("judge", key="ok"), until="ok == 'yes'")
    skip = if_("item == 0", node("stop", "end"))
    result = run(canvas(seq(each("[0, 1]", skip, refine, outputKey="all"), llm("z"))))
    assert (result.state["all"], result.output) == ([None, "draft 2"], "z 1")


def test_maps_side_by_side_and_in_a_loop(run, models):
    first_map, second_map = (
        each(f"[{n}]", assign(f"set{n}", v="{item}"), id_=f"m{n}", output="v")
        for n in (1, 2)
    )
    assert (
        run(canvas(loop(par(first_map, second_map), maxIterations=2))).output
        == '[["1"], ["2"]]'
    )


SHOUT = canvas(
    seq(llm("a", "Shout {word} {times} times", "x"), if_("times > 1", llm("b"))),
    name="Shout",
    inputs={"word": {"type": "string"}, "times": {"default": 1}},
)


def test_a_subflow_is_private_and_can_be_used_twice(run, models):
    first = subflow("one", "parts/shout.json", inputs={"word": "x"}, outputKey="loud")
    second = subflow(
        "two",
        "parts/shout.json",
        inputs={"word": "loud", "times": 2, "user_input": "'Again'"},
    )
    drawn = canvas(seq(llm("a", key="x"), first, second, llm("z")))
    result = run(drawn, {"parts/shout.json": SHOUT})
    assert [(call.instruction, call.shown) for call in models.calls_of("a_2")] == [
        ("Shout a 1 1 times", ["Hello"]),
        ("Shout a_2 1 2 times", ["Again"]),
    ]
    assert models.last("z").shown == ["Hello", "a 1", "a_2 1", "b 1"]
    assert result.state == {"x": "a 1", "loud": "a_2 1"}


def test_a_subflow_has_its_own_files_output_and_end(run, models):
    inner = canvas(
        seq(step("spoil", outputKey="list"), node("end", "end"), id_="m"),
        output="list[0] * 2",
    )
    inner["inputs"] = {"shared": {"default": []}, "item": {}}
    middle = canvas(subflow("in", "deep/inner.json", inputs={"item": 21}))
    files = {
        "a/middle.json": middle,
        "a/deep/inner.json": inner,
        "a/deep/s.py": STEPS["s.py"],
    }
    drawn = canvas(seq(subflow("sub", "a/middle.json", outputKey="n"), llm("z", "{n}")))
    assert (run(drawn, files).state, models.last("z").instruction) == ({"n": 42}, "42")


def test_a_subflow_inherits_the_model_around_it(run, models):
    other = subflow("two", "s.json", modelConfig={"model": "gemini-3.5-pro"})
    drawn = canvas(
        seq(subflow("one", "s.json"), other),
        defaults={"modelConfig": {"model": "gemini-3-lite"}},
    )
    run(drawn, {"s.json": canvas(llm("a"))})
    assert [call.path.split("/")[-1].split(":")[0] for call in models.calls] == [
        "gemini-3-lite",
        "gemini-3.5-pro",
    ]


def test_an_input_of_the_wrong_type_fails_in_the_subflow(run):
    drawn = canvas(subflow("sub", "s.json", inputs={"word": 3}))
    with pytest.raises(
        Exception, match="sub failed: in Shout, the input `word` must be of type string"
    ):
        run(drawn, {"s.json": SHOUT})
