"""Tests conditions, switches, routers and conditional edges."""

import pytest

from ..support.canvases import assign, canvas, edge, if_, llm, node, par, record, seq

ROUTER = {"r.py": "def pick(state):\n    return state['user_input']  # or END\n"}


def switch(*edges):
    targets = dict.fromkeys(entry["target"] for entry in edges)
    route = node("route", "condition", switch="kind")
    root = seq(llm("ask", key="kind"), route, llm("after"))
    return canvas(root, *map(llm, targets), edges=edges)


@pytest.mark.parametrize(("answer", "ran"), [("Yes.\n", ["x", "y"]), ("no", ["b"])])
def test_if_else_with_any_node_as_a_branch(run, models, answer, ran):
    models.script(ask=answer)
    run(
        canvas(
            seq(
                llm("ask", key="ok"),
                if_("ok == 'yes'", par(llm("x"), llm("y")), llm("b")),
            )
        )
    )
    assert sorted(models.order[1:]) == ran


@pytest.mark.parametrize(
    ("answer", "branch"),
    [
        ("billing\n", "a"),
        ('"BILLING".', "a"),
        ("*Tech Support*", "b"),
        ("?", "c"),
        ("bills", "a"),
    ],
)
def test_a_switch_reads_loose_text(run, models, answer, branch):
    models.script(ask=answer)
    cases = {"Billing": "a", "bills": "a", "tech support": "b", None: "c"}
    run(switch(*(edge("route", target, case) for case, target in cases.items())))
    assert models.order == ["ask", branch, "after"]


def test_a_switch_that_matches_nothing_fails_with_the_value(run, models):
    models.script(ask="refunds")
    with pytest.raises(Exception, match="route failed: `kind` is 'refunds'.*'billing'"):
        run(switch(edge("route", "a", "billing")))
    assert models.order == ["ask"]


@pytest.mark.parametrize(("score", "ran"), [("9", ["high"]), ("6", ["mid"]), ("1", [])])
def test_conditional_edges_from_any_node_are_tried_in_order(run, models, score, ran):
    models.script(ask=score)
    guards = [edge("ask", "high", when="n > 8"), edge("ask", "mid", when="n > 5")]
    run(
        canvas(
            seq(llm("ask", key="n"), llm("after")),
            llm("high"),
            llm("mid"),
            edges=guards,
        )
    )
    assert models.order == ["ask", *ran, "after"]


@pytest.mark.parametrize(
    ("answer", "ran"), [("a", ["a", "a2", "j"]), ("b", ["b", "j"]), ("c", ["c"])]
)
def test_branches_that_are_chains_and_join_again(run, models, answer, ran):
    models.script(ask=answer)
    cases = [edge("route", name, name) for name in "abc"]
    chains = [edge("a", "a2"), edge("a2", "j"), edge("b", "j")]
    drawn = switch(*cases, *chains)
    drawn["edges"] += [edge("j", "after"), edge("c", "after")]
    run(drawn)
    assert [name.removesuffix("_2") for name in models.order] == ["ask", *ran, "after"]


@pytest.mark.parametrize(
    ("answer", "ran"), [("a", ["a", "after"]), ("second", ["b", "after"]), ("END", [])]
)
def test_a_router_names_a_target_a_label_or_the_end(chat, models, answer, ran):
    route = node("route", "condition", router="r.py:pick")
    edges = [edge("route", "a"), edge("route", "b", "second")]
    chat(canvas(seq(route, llm("after")), llm("a"), llm("b"), edges=edges), ROUTER).say(
        answer
    )
    assert models.order == ran


def test_a_router_that_names_nothing_fails_with_the_value(chat):
    drawn = canvas(node("route", "condition", llm("a"), router="r.py:pick"))
    with pytest.raises(Exception, match="route failed: its router returned 'z'"):
        chat(drawn, ROUTER).say("z")


@pytest.mark.parametrize(
    ("condition", "reply", "expected"),
    [
        ("x != 'yes'", "YES.", False),
        ("x in ['a', 'b']", " `B`\n", True),
        ("x not in ('a', 'b')", "c", True),
        ("'good' in x.lower()", "All GOOD", True),
        ("x == true", "True.", True),
        ("x == 8", "8.0", True),
        ("x in [7, 8]", "**8**", True),
        ("5 < x < 10", "9", True),
        ("x + 1 == 10", "9", True),
        ("x + x > 17", "9", True),
        ("x * 2 == 18", "9", True),
        ("-x < 0", "9", True),
        ("x > limit", "10", True),
        ("x > '9'", "10", True),
        ("int(x) % 2 == 1", "9.", True),
        ("x.strip().startswith(['a', 'b'])", " bee", True),
        ("state.get('other', 3) - (2 - 1) == 2 and len(x) == 1", "9", True),
        ("exact == 'yes'", "-", False),
        ("not (x == 'a' or x == 'b')", "b", False),
        ("copy == 'yes'", "Yes.", True),
        ("x is not None", "a", True),
    ],
)
def test_conditions_on_a_models_text(run, models, condition, reply, expected):
    models.script(ask=reply)
    choice = if_(condition, assign("then", got=True), assign("otherwise", got=False))
    inputs = {"limit": {"default": 9}, "exact": {"type": "string", "default": "Yes"}}
    root = seq(llm("ask", key="x"), assign("copier", copy="{x}"), choice)
    assert run(canvas(root, inputs=inputs)).state["got"] is expected


def test_text_that_is_not_a_number_fails_with_the_key_and_its_value(run, models):
    models.script(ask="about 8 of 10")
    with pytest.raises(Exception, match="`score` should be a number.*'about 8 of 10'"):
        run(canvas(seq(llm("ask", key="score"), if_("score > 5", llm("a")))))


def test_conditions_on_a_schemas_fields(run, models):
    models.script(ask={"ok": True, "tags": ["Urgent"], "note": None})
    tags = {"type": "array", "items": {"type": "string"}}
    schema = record(ok="boolean", tags=tags, note={"type": ["string", "null"]})
    test = "r.ok and 'urgent' in r.tags and r.tags[0] == 'urgent' and r['note'] == null"
    run(
        canvas(
            seq(
                llm("ask", key="r", outputSchema=schema),
                if_(test, llm("a", "[{r.note}]")),
            )
        )
    )
    assert models.last("a").instruction == "[]"
