"""Tests how Jinja templates, template files and indexes are rendered."""

import asyncio
from types import SimpleNamespace

import pytest
from google.adk.plugins import BasePlugin

from canvasc.run import Runner
from canvasc.shim.core import jinja_sandbox
from canvasc.shim.core.errors import WorkflowError
from canvasc.shim.core.jinja_template import JinjaTemplate
from canvasc.shim.core.template import Template

from ..support.canvases import (
    assign,
    canvas,
    human,
    llm,
    node,
    record,
    roleplay,
    seq,
    subflow,
)
from ..support.running import import_package

ROWS = [{"name": "a", "price": 2}, {"name": "{{ 7 * 7 }} {rows}", "price": 3}]
STATE = {"rows": ROWS, "order": {"items": [1]}, "user:name": "Ann", "n": 10**9}


def context_with(state):
    return SimpleNamespace(agent_name="a", state=state)


@pytest.fixture
def render(monkeypatch):
    """Renders with canvasc's own copy of the shim, which has no manifest."""
    monkeypatch.setattr("canvasc.shim.core.errors.manifest", dict)
    return lambda text: asyncio.run(JinjaTemplate(text)(context_with(STATE)))


@pytest.mark.parametrize(
    ("template", "rendered"),
    [
        (
            "{% for r in rows %}{{ loop.index }}/{{ loop.length }} {% endfor %}",
            "1/2 2/2 ",
        ),
        ("{{ rows[1].name }}", "{{ 7 * 7 }} {rows}"),
        ("{{ rows | sum(attribute='price') }} {{ order }}", "5 {'items': [1]}"),
        ("{{ order.items }} {{ order.items() | list }}", "[1] [('items', [1])]"),
        ("{{ state['user:name'] }} {{ state['app:x'] | default('-') }}", "Ann -"),
        ("{% if no %}x{% endif %}{{ no.a | default('d') }}{{ no or 'e' }}", "de"),
        ("{{ {'é': '<', 'a': none} | json }}", '{"é": "<", "a": null}'),
        ("{{ order.items | json(indent=1) }}", "[\n 1\n]"),
        ("{# lenient #}[{{ no }}{{ order.no }}{% for x in no %}x{% endfor %}]", "[]"),
        ("{% set _ = rows.append(1) %}{{ rows | length }}", "3"),
        ("{% filter upper | trim %} a{{ rows[0].name }}{% endfilter %}", "AA"),
        (
            "{% set x | upper %}a{% endset %}{{ x | center(3) }}{{ 'a' | indent }}",
            " A a",
        ),
        (
            "{% macro m() %}<{{ caller() }}>{% endmacro %}{% call m() %}c{% endcall %}",
            "<c>",
        ),
        ("{% autoescape true %}<b>{{ '<' }}{% endautoescape %}", "<b>&lt;"),
        (
            "{{ [1, 2, 3] | batch(2) | list }}{{ [1, 2] | slice(2) | list }}",
            "[[1, 2], [3]][[1], [2]]",
        ),
        (
            "{% for x in [[1], 2] recursive %}{{ loop(x) if x is iterable else x }}{% endfor %}",
            "12",
        ),
    ],
)
def test_rendering(render, template, rendered):
    assert render(template) == rendered
    assert len(STATE["rows"]) == 2


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ rows[0].nmae }}", r"`rows\[0\].nmae` is not set, .* no field `nmae`"),
        ("{{ rows[2].name }}", r"`rows\[2\].name` is not set, .* length is 2"),
        ("{{ rows[2:][0].name.strip() }}", r"\[0\].name` is not set, .* list is empty"),
        ("{% for r in no %}{% endfor %}", "`no` is not set"),
        ("{{ rows.__class__ }}", "unsafe"),
        ("{{ '-' * n }}", "more than 10,000,000"),
        ("{{ 'a' | center(n) }}", "more than 10,000,000"),
        ("{{ 'a'.ljust(n) }}", "more than 10,000,000"),
        ("{{ 9 ** n }}", "too large a number"),
        (
            "{% for _ in range(999) %}{{ 'a' * 99999 }}{% endfor %}",
            "more than 10,000,000",
        ),
        (
            "{% set s = namespace(a='a') %}{% for _ in range(99) %}"
            + "{% set s.a = s.a ~ s.a %}{% endfor %}",
            "more than 10,000,000",
        ),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "without end"),
    ],
)
def test_a_fault_fails_the_node(render, template, cause):
    with pytest.raises(WorkflowError, match=f"a failed: .*{cause}"):
        render(template)


def test_a_template_that_writes_nothing_is_stopped_by_the_clock(render, monkeypatch):
    monkeypatch.setattr(jinja_sandbox, "MAX_SECONDS", 0.01)
    loop = "{% for _ in range(99999) %}"
    with pytest.raises(WorkflowError, match="has computed for more than"):
        render(loop * 3 + "{% endfor %}" * 3)


def test_only_the_authors_own_text_is_literal():
    text = "a{% for r in rows[:1] %}b{{ r.name }}{% endfor %}{% filter upper %}c{{ n }}{% endfilter %}"
    pieces = asyncio.run(JinjaTemplate(text).pieces(context_with(STATE)))
    assert pieces == [("a", True), ("b", True), ("a", False), (f"C{10**9}", False)]


@pytest.mark.parametrize(
    ("template", "value"),
    [
        (Template("{rows}"), ROWS),
        (Template("{rows[-1].price}", ["rows"]), 3),
        (Template("{no?}"), None),
        (Template(" {n}"), f" {10**9}"),
        (JinjaTemplate("{{ rows[0].price + 1 }}"), 3),
        (JinjaTemplate("{{ [no] }}", optional_inputs=["no"]), [None]),
        (JinjaTemplate("{{ rows[0].price }}!"), "2!"),
    ],
)
def test_one_placeholder_gives_its_value(template, value):
    assert asyncio.run(template.value(context_with(STATE))) == value


def test_every_form_in_a_model_and_in_set(run, models):
    files = {
        "prompts/a.md": "\ufeffFirst: {rows[0].name}\r\n{code[0]} \\{rows[0]} [{rows[9]?}]\r\n",
        "list.j2": "{% for r in rows %}{{ r.price }};{% endfor %}\n",
    }
    item = record(name="string") | {
        "properties": {"name": {"type": "string"}, "note": {"type": "string"}}
    }
    models.script(w=[{"name": "N"}])
    values = {
        "x": {"file": "list.j2"},
        "y": [{"jinja": "{{ item.name }}({{ item.note }})"}],
        "z": {"file": "{rows[0].name}.pdf"},
    }
    drawn = canvas(
        seq(
            llm("w", key="item", outputSchema=item),
            llm(
                "a",
                {"file": "prompts/a.md"},
                input={"jinja": "{{ rows | length }} rows"},
            ),
            assign("s", **values),
        ),
        inputs={"rows": {"default": ROWS}},
    )
    state = run(drawn, files).state
    assert models.last("a").instruction == "First: a\n{code[0]} {rows[0]} []"
    assert "2 rows" in str(models.last("a").body)
    assert [state[key] for key in "xyz"] == ["2;3;", ["N()"], {"file": "a.pdf"}]


def test_a_team_a_question_and_a_subflow_take_them_too(graph_chat, models):
    files = {
        "part/flow.json": canvas(llm("inner", {"file": "p.j2"})),
        "part/p.j2": "{{ user_input | upper }}",
        "p.j2": "{{ 'outer' | upper }} {_task}",
    }
    team = roleplay(
        task={"jinja": "{{ 1 + 1 }} poems"},
        userInstruction={"file": "p.j2"},
        maxTurns=1,
    )
    question = human("ask", {"jinja": "{{ user_input | length }}?"})
    result = graph_chat(
        canvas(seq(subflow("s", "part/flow.json"), team, question)), files
    ).say()
    instructions = [request.instruction for request in models.calls]
    assert instructions[0] == "HELLO"
    assert instructions[1].startswith("OUTER {_task}\n\nYour role: Editor")
    assert "The task:\n2 poems" in instructions[1]
    assert result.questions == {"ask": "5?"}


def test_a_plugin_hears_of_a_template_on_the_scheduler(build):
    class Listening(BasePlugin):
        async def before_agent_callback(self, *, agent, callback_context):
            heard.append(agent.name)

    heard, drawn = [], canvas(seq(node("text", "template", template="Hi")))
    root = import_package(build(drawn)).root_agent
    runner = Runner(root, store=None, plugins=[Listening("listening")])
    assert runner.invoke("Hello").output == "Hi" and heard == ["text"]
