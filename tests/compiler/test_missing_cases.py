"""A switch with no default has a branch for each value that it is known to be given."""

import re

import pytest

from ..support.canvases import (
    assign,
    canvas,
    diagnostics,
    each,
    edge,
    human,
    if_,
    llm,
    loop,
    node,
    par,
    record,
    seq,
)

KIND = {"enum": ["a", "b", "c"]}
SCHEMA = record(
    kind=KIND,
    flag="boolean",
    level={"enum": [1, 2, 3]},
    maybe={"enum": ["a", None]},
    nullable={"enum": ["a"], "nullable": True},
    text={"type": ["string", "null"]},
    inner=record(kind=KIND),
    tags={"type": "array", "items": KIND},
)
SCHEMA["properties"] |= {
    "optional": {"enum": ["a"]},
    "usual": {"const": "a", "default": "a"},
}
MODEL = llm("model", key="r", outputSchema=SCHEMA)
ASK = human("ask", "Which?", "answer", choices=["A", "b", "c"])
INPUTS = {"on": {"type": "boolean"}, "unsure": {"type": "boolean", "default": None}}


def stop(when):
    return node("stop", "exit", when=when, scope="workflow")


def missing_in(drawn):
    """Returns the values that the diagnostics name."""
    found = diagnostics(drawn)
    errors = {diagnostic.code for diagnostic in found if diagnostic.severity == "error"}
    lists = (
        diagnostic.message.rpartition("` is ")[2]
        for diagnostic in found
        if diagnostic.code == "MISSING_CASE"
    )
    missing = " ".join(name for text in lists for name in re.findall("`(.*?)`", text))
    assert errors == (set() if missing in ("", "null") else {"MISSING_CASE"}), found
    return missing


def switching(subject, cases, *before, around=seq, **config):
    route = node("route", "condition", switch=subject, **config)
    targets = [node(f"to {case}", "noop") for case in cases.split()]
    edges = [edge("route", f"to {case}", case) for case in cases.split()]
    steps = seq(MODEL, around(*before, route, id_="inner"))
    return canvas(steps, *targets, edges=edges, inputs=INPUTS)


@pytest.mark.parametrize(
    ("subject", "cases", "before", "missing"),
    [
        ("r.kind", "a", [], "b c"),
        ("r.kind", "A **b** c.", [], ""),
        ("r.kind", "a default", [], ""),
        ("r['inner'].kind.lower()", "a b", [], "c"),
        ("r.tags[0]", "a b", [], "c"),
        ("r.level", "1 3", [], "2"),
        ("r.flag", "true", [], "false"),
        ("r.flag", "True False", [], ""),
        ("str(r.flag)", "false", [], "True"),
        ("on", "false", [], "true"),
        ("unsure", "true false", [], "null"),
        ("r.level > 1", "true", [], "false"),
        ("r.flag and on", "false", [], "true"),
        ("r.maybe", "a", [], "null"),
        ("r.maybe", "a null", [], ""),
        ("r.maybe or 'none'", "a", [], "none"),
        ("r.kind or 'none'", "a b c", [], ""),
        ("r.nullable", "a", [], "null"),
        ("r.optional", "a", [], "null"),
        ("r.usual", "a", [], ""),
        ("r.text", "a", [], ""),
        ("user_input", "a", [], ""),
        ("answer", "a b", [ASK], "c"),
        ("state.get('answer')", "a b c", [if_("on", ASK)], "null"),
        ("state.get('answer', 'a')", "a b c", [if_("on", ASK)], ""),
        ("state.get('answer', 'z')", "a b c", [ASK], ""),
        # What `set` writes and copies
        ("k", "a", [assign("s", k="{r.kind}")], "b c"),
        ("k", "true", [assign("s", k="{r.flag}")], "false"),
        ("k", "a null", [assign("s", k="{r.maybe}")], '""'),
        ("k", "x_a x_b", [assign("s", k="x_{r.kind}")], "x_c"),
        ("k", "b c", [ASK, assign("s", j="{answer}"), assign("t", k="{j}")], "A"),
        ("k.x[0]", "a b", [assign("s", k={"x": ["{r.kind}"]})], "c"),
        ("k", "true", [assign("s", k=True)], ""),
        ("k", "a", [assign("s", k="a"), if_("on", assign("t", k="b"))], "b"),
        ("k", "b", [assign("s", k="a"), assign("t", k="b")], ""),
        ("k", "b", [assign("s", k="a"), par(assign("t", k="b"), llm("u"))], ""),
        ("k", "a", [assign("s", k="a"), loop(assign("t", k="{k}"))], ""),
        # What earlier tests rule out
        ("r.kind", "a", [stop("r.kind == 'C'")], "b"),
        ("r.kind", "a", [stop("r.kind in ['b', 'c']")], ""),
        ("r.kind", "a", [stop("r.kind != 'a' and on")], "b c"),
        ("r.kind", "a", [stop("not r.kind.startswith('a') or on")], ""),
        ("r.kind", "a", [stop("r.inner.kind != 'a'")], "b c"),
        ("r.kind", "a b", [stop("r.kind == 'c'"), MODEL | {"id": "again"}], "c"),
        ("r.level", "1", [stop("r.level >= 2")], ""),
        ("r.maybe", "a", [stop("r.maybe is None")], ""),
        ("answer", "a b", [loop(ASK, until="answer != 'c'")], ""),
        ("answer", "a b", [loop(ASK, until="answer != 'c'", maxIterations=2)], "c"),
        ("k", "a b", [stop("r.kind == 'c'"), assign("s", k="{r.kind}")], ""),
        (
            "state.get('answer')",
            "a b c",
            [if_("on", ASK), stop("'answer' not in state")],
            "",
        ),
    ],
)
def test_the_values_that_have_no_branch(subject, cases, before, missing):
    assert missing_in(switching(subject, cases, *before)) == missing


def test_an_element_of_a_map():
    drawn = switching(
        "item", "a b", around=lambda *inside, id_: each("r.tags", *inside)
    )
    assert missing_in(drawn) == "c"


def test_an_error_key_takes_the_rest():
    assert missing_in(switching("r.kind", "a", errorKey="fault")) == ""


@pytest.mark.parametrize(("last", "missing"), [("b", "c"), ("c", "b")])
def test_a_switch_in_the_default_of_another_needs_only_the_rest(last, missing):
    switches = [node(id_, "condition", switch="r.kind") for id_ in ("one", "two")]
    edges = [
        edge("model", "one"),
        edge("one", "done", "a"),
        edge("one", "two", "default"),
        edge("two", "done", last),
    ]
    assert missing_in(canvas(MODEL, *switches, llm("done"), edges=edges)) == missing


def test_a_container_that_catches_failures_needs_no_case():
    def catching(*children, id_):
        return seq(*children, id_=id_, errorKey="why")

    assert missing_in(switching("r.kind", "a", around=catching)) == ""
