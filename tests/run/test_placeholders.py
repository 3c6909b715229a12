"""Placeholder replies fit their schemas, match switches, and end loops."""

import pytest

from canvasc.run import Runner
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage

from ..meaning.test_replies import RICH_SCHEMA
from ..support.canvases import (
    assign,
    canvas,
    each,
    edge,
    exiting,
    if_,
    llm,
    loop,
    node,
    record,
    seq,
)


def run_with(overrides):
    runner = Runner(overrides.package.root, store=None, overrides=overrides)
    return runner.invoke("Hi", inputs=overrides.inputs)


@pytest.fixture
def mock_run(build):
    def run(drawn, **inputs):
        return run_with(
            Overrides(LoadedPackage(build(drawn)), mock=True, inputs=inputs)
        )

    return run


@pytest.mark.parametrize(
    "field",
    [
        RICH_SCHEMA,
        {"type": "string", "pattern": r"^[A-Z]{3}-\d{4}$"},
        {"type": "string", "pattern": "^[a-z]+$", "minLength": 20, "maxLength": 40},
        {"type": "string", "minLength": 50},
        {"type": "string", "maxLength": 2},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.5},
        {"type": "integer", "minimum": 11, "multipleOf": 7},
        {"type": "integer", "maximum": -5},
        {"type": "array", "minItems": 3, "items": record(a="boolean")},
        {"type": "array", "items": {"type": "array"}},
    ],
)
def test_it_fits_the_schema_and_no_list_is_empty(mock_run, field):
    schema = field if field is RICH_SCHEMA else record(value=field)
    value = mock_run(canvas(llm("a", key="x", outputSchema=schema))).state["x"]
    assert value
    assert "[]" not in repr(value)


TYPED = record(
    ok="boolean",
    score={"type": "number", "minimum": 0, "maximum": 1},
    bar={"type": "number", "minimum": 0, "maximum": 1},
    mood={"enum": ["sad", "glad"]},
    faults={"type": "array", "items": record(kind="string")},
)


@pytest.mark.parametrize(
    "condition",
    [
        "x == 'approved'",
        "x in ['done', 'good']",
        "'LGTM' in x",
        "'ok' in x.lower()",
        "x.startswith('Yes')",
        "x >= 8",
        "0.2 < x < 0.4",
        "x < -3",
        "float(x) > limit",
        "len(x) > 200",
        "x * 2 > 0",
        "copy == 'yes'",
        "not r.ok",
        "r.score * 10 >= 8",
        "r.score + r.bar >= 1.9",
        "r.score > r.bar",
        "r.score - r.bar > 0.5",
        "'APPROVED' in x and 'FINAL' in x",
        "r.faults[1].kind == 'minor'",
        "r.ok and r.score > 0.9",
        "r.mood != 'sad'",
        "len(r.faults) == 0",
        "not r.faults",
        "r.faults[0].kind == 'minor'",
    ],
)
def test_a_loop_ends_in_its_first_round(mock_run, condition):
    body = [
        llm("a", key="x"),
        llm("b", key="r", outputSchema=TYPED),
        assign("c", copy="{x}"),
    ]
    drawn = canvas(loop(*body, until=condition), inputs={"limit": {"default": 5}})
    assert mock_run(drawn, limit=500).path == ["a", "b", "c"]


def test_other_ways_out_of_a_loop(mock_run):
    ask, stop = llm("ask", key="x"), node("stop", "exit")
    for body in (
        [exiting("ask")],
        [ask, node("stop", "exit", when="x == 'enough'")],
        [ask, if_("x != 'enough'", llm("more"), stop)],
    ):
        assert mock_run(canvas(loop(*body, while_="true"))).path.count("ask") <= 2
    assert mock_run(canvas(loop(ask, while_="state.get('x', 0) < 7"))).path == ["ask"]


def test_a_switch_matches_the_case_that_ends_its_loop(mock_run):
    route = node("route", "condition", switch="x")
    edges = [edge("route", "more", "retry"), edge("route", "stop", "Ship it")]
    root = loop(llm("ask", key="x"), route, while_="true")
    assert mock_run(
        canvas(root, llm("more"), node("stop", "exit"), edges=edges)
    ).path == ["ask", "stop"]


def test_two_loops_may_want_different_things_of_one_key(mock_run):
    first = loop(llm("a", key="x"), until="x == 'yes'", id_="first")
    assert mock_run(
        canvas(seq(first, loop(llm("b", key="x"), until="x == 'done'")))
    ).path == ["a", "b"]


def test_an_agent_that_is_a_tool_is_mocked_too_and_search_is_no_obstacle(
    tmp_path, models
):
    (tmp_path / "agent.py").write_text(
        "from google.adk.agents import LlmAgent\n"
        "from google.adk.tools import AgentTool, google_search\n"
        "inner = LlmAgent(name='inner', tools=[google_search])\n"
        "root_agent = LlmAgent(name='outer', tools=[AgentTool(inner)])\n"
    )
    script = {"outer": [{"tool": "inner", "args": {"request": "Look"}}]}
    overrides = Overrides(LoadedPackage(tmp_path), mock=True, script=script)
    run_with(overrides)
    assert (overrides.mocks.calls, models.calls) == ({"outer": 2, "inner": 1}, [])


def test_what_tools_would_write_is_filled_in(build):
    finder = llm("a", tools=["t.py:find"], outputs=["order", "rows"])
    drawn = canvas(
        seq(finder, if_("order.total > 0", each("rows", llm("b", "{item} {order.id}"))))
    )
    workflow = LoadedPackage(build(drawn, {"t.py": "def find(): raise SystemError"}))
    assert run_with(Overrides(workflow, mock=True)).path == ["a", "b"]
