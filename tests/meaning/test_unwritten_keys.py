"""A key that a tool may have written, and has not, is None in every expression."""

import ast

import pytest

from canvasc.shim.core import loose
from canvasc.shim.core.errors import Unusable

from ..support.canvases import (
    canvas,
    codes,
    compiled,
    each,
    edge,
    hub,
    if_,
    llm,
    loop,
    node,
    record,
    seq,
    subflow,
)

FILES = {
    "steps.py": """
def ask(tool_context):
    tool_context.state["refund"] = 1

def silent(callback_context):
    pass
""",
    "sub.json": canvas(llm("inner", "Given: {given?}."), inputs={"given": {}}),
}
ASKER = llm("a", tools=["steps.py:ask"], outputs=["refund", "tags"])
# Each is the node that may leave `refund` unwritten, and the nodes that it has as tools.
WRITERS = {
    "tool": [ASKER],
    "helper": [llm("a", tools=["agent:h"]), llm("h", key="refund")],
    "helper's tool": [llm("a", tools=["agent:h"]), ASKER | {"id": "h"}],
    "adkNode": [node("a", "custom", adkNode="steps.py:silent", outputs=["refund"])],
}


@pytest.mark.parametrize("writer", ["tool", "helper"])
def test_it_is_none_in_each_kind_of_condition(run, models, writer):
    first, *tools = WRITERS[writer]
    steps = seq(
        first,
        if_("refund is not None", llm("never")),
        node("stop", "exit", when="refund == 'yes'"),
        loop(llm("once"), until="refund is None"),
        loop(llm("not_once"), id_="skipped", while_="refund == 1"),
        node("route", "condition", switch="refund"),
    )
    edges = [
        edge("a", "guarded", when="refund is not None"),
        edge("route", "unset", "null"),
        edge("route", "other", "default"),
    ]
    others = [llm(id_) for id_ in ("guarded", "unset", "other")]
    drawn = canvas(steps, *tools, *others, edges=edges, output="[refund]")
    assert run(drawn, FILES).output == "[null]"
    assert [call.agent for call in models.calls] == ["a", "once", "unset"]


def test_it_is_none_in_the_expressions_of_the_target_workflow(graph_chat, models):
    steps = seq(
        ASKER,
        subflow("sub", "sub.json", inputs={"given": "refund"}),
        each("tags or [1]", llm("b"), output="refund", outputKey="all"),
        hub(llm("c"), until="refund is None", output="[all, refund]"),
    )
    drawn = canvas(steps, edges=[edge("sub", "sub", when="refund == 1", type="loop")])
    assert graph_chat(drawn, FILES).say().output == "[[null], null]"
    assert models.last("inner").instruction.startswith("Given: .")


def test_where_none_cannot_be_used_the_failure_names_the_key(run):
    drawn = canvas(ASKER, llm("b"), edges=[edge("a", "b", when="refund > 3")])
    with pytest.raises(Exception, match="^a failed: `refund` is not set"):
        run(drawn, FILES)


@pytest.mark.parametrize("inputs", [{}, {"given": {}}, {"given": {"default": None}}])
def test_it_is_none_in_a_subflow_that_is_given_it(graph_chat, inputs):
    files = FILES | {"sub.json": canvas(if_("given > 3", llm("b")), inputs=inputs)}
    drawn = canvas(seq(ASKER, subflow("sub", "sub.json", inputs={"given": "refund"})))
    with pytest.raises(Exception, match="choice failed: `given` is not set"):
        graph_chat(drawn, files).say()


def evaluated(text, writer="tool", **state):
    """Returns the expression's value when the generated code computes it as the output."""
    review = record(author=record(name="string") | {"nullable": True})
    review["properties"]["score"] = {"type": "integer"}
    first, *tools = WRITERS[writer]
    steps = seq(first, llm("r", key="review", outputSchema=review))
    code = compiled(canvas(steps, *tools, output=text), FILES).files["agent.py"]
    (output,) = (
        syntax.value
        for syntax in ast.walk(ast.parse(code))
        if isinstance(syntax, ast.keyword) and syntax.arg == "output"
    )
    return eval(ast.unparse(output), {"rt": loose})({"review": {}, **state})


@pytest.mark.parametrize("writer", WRITERS)
def test_it_is_none_whatever_should_have_written_it(writer):
    assert evaluated("refund", writer) is None


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("refund == 3", False),
        ("refund != 'yes'", True),
        ("not refund", True),
        ("refund in [1, 2]", False),
        ("refund in tags", False),
        ("refund is not None and refund.amount > 3", False),
        ("(refund or 0) + 1", 1),
        ("state.get('refund', 2) * 2", 4),
        ("state['user:plan']", None),
        ("state['temp:plan']", None),
    ],
)
def test_what_none_can_do(text, value):
    assert evaluated(text, tags=["a"]) == value


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *[
            (text, "refund")
            for text in (
                "3 <= refund",
                "refund < tags",
                "-refund",
                "refund + tags",
                "refund % 2",
                "len(refund)",
                "int(refund)",
                "refund.lower()",
                "refund.amount",
                "refund[0]",
                "tags[refund]",
                "'a' in refund",
                "refund in 'abc'",
                "refund not in tags",
                "'abc'.startswith(refund)",
            )
        ],
        ("state.get('refund') > 1", "state.get('refund')"),
        ("state['user:n'] > 1", "state['user:n']"),
        ("review.score > 1", "review.score"),
        ("review.author.name", "review.author"),
    ],
)
def test_what_none_cannot_do(text, name):
    with pytest.raises(Unusable) as fault:
        evaluated(text, tags="abc")
    assert str(fault.value).startswith(f"`{name}` is not set")


def test_a_path_that_passes_no_tool_is_still_an_error():
    first, helper = WRITERS["helper"]
    steps = seq(
        if_("user_input == 'a'", first), node("stop", "exit", when="refund == 1")
    )
    assert codes(canvas(steps, helper)) == ["MAYBE_UNSET_KEY"]


def test_a_template_may_read_it_once_a_condition_has_found_it():
    first, helper = WRITERS["helper"]
    steps = seq(first, if_("refund is not None", llm("b", "{refund}")))
    assert codes(canvas(steps, helper)) == []
