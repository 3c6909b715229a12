"""Tests what the key check and the type check make of compound expressions."""

import pytest

from ..support.canvases import (
    assign,
    canvas,
    codes,
    diagnostics,
    if_,
    llm,
    par,
    record,
    seq,
)

ROWS = record(rows={"type": "array", "items": record(name="string", amount="number")})
IS_LONG = "len(user_input) > 9"


def with_output(output, *nodes):
    return canvas(seq(*nodes), output=output)


def after_branches(output):
    """`a` or `b` is set, `maybe` is set on some paths, and `always` on all."""
    either = if_(IS_LONG, llm("one", key="a"), llm("two", key="b"))
    perhaps = if_(IS_LONG, llm("three", key="maybe", outputSchema=ROWS), id_="perhaps")
    beside = par(either, assign("set", always="x"))
    return with_output(output, beside, perhaps)


@pytest.mark.parametrize(
    "output",
    [
        "first(a, always)",
        "first(a, b)",
        "first(exact(a), exact(b))",
        "first(first(maybe, a), always)",
        "first(maybe.rows[0].name, b, a)",
        "first(a, state.get('maybe'))",
        "a if 'a' in state else always",
        "a if 'a' in state else b",
        "'none' if 'a' not in state else a",
        "[a for a in [1, 2]]",
        "[a for n in [1, 2] if 'a' in state]",
    ],
)
def test_a_read_that_cannot_fail_is_accepted(output):
    assert codes(after_branches(output)) == []


@pytest.mark.parametrize(
    ("output", "key"),
    [
        ("first(a, maybe)", "maybe"),
        ("first(a.strip(), always)", "a"),
        ("always if 'a' in state else a", "a"),
        ("a if 'b' in state else always", "a"),
        ("[[a for a in [1]], a]", "a"),
        ("[a for a in [a]]", "a"),
        ("{'k': always[:len(b)]}", "b"),
        ("max([], default=b)", "b"),
    ],
)
def test_a_read_that_can_fail_is_reported(output, key):
    (found,) = diagnostics(after_branches(output))
    assert found.code == "MAYBE_UNSET_KEY"
    assert found.message.startswith(f"`{key}` is not set")


def test_a_test_of_the_error_key_guards_a_branch():
    risky = llm("try", key="text", errorKey="error")
    assert codes(with_output("error if error else text", risky)) == []
    assert codes(with_output("text if error else error", risky)) == ["MAYBE_UNSET_KEY"]


def test_first_accepts_a_result_or_its_fallback():
    risky = llm("try", key="text", errorKey="error")
    fallback = if_("error", assign("instead", other="x"))
    assert codes(with_output("first(text, other)", risky, fallback)) == []


@pytest.mark.parametrize(
    "output",
    [
        "[row.amont for row in found.rows]",
        "sum(row.amount for row in found.rows if row.amont > 1)",
        "found.rows[1:][0].amont",
        "[row for row in found.rows][0].amont",
        "first(found.rows[0], found.rows[1]).amont",
        "(found.rows[0] if found.rows else {'amount': 0}).amont",
        "[{'amount': row.amount} for row in found.rows][0].amont",
    ],
)
def test_a_misspelt_field_is_caught_once(output):
    drawn = with_output(output, llm("find", key="found", outputSchema=ROWS))
    (found,) = diagnostics(drawn)
    assert (found.code, found.hint) == ("UNKNOWN_KEY", "did you mean `amount`?")
