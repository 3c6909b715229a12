"""Tests which conditions are accepted, and the hints for those that are not."""

import pytest

from ..support.canvases import canvas, diagnostics, if_, llm, record, seq


def diagnostics_for(condition):
    scored = llm("b", key="r", outputSchema=record(n="integer", note="string"))
    return diagnostics(canvas(seq(llm("a", key="x"), scored, if_(condition, llm("c")))))


@pytest.mark.parametrize(
    "condition",
    [
        "__import__('os').system('id')",
        "x.__class__",
        "open('f')",
        "(lambda: 1)()",
        "[y for y in x]",
        "(y := 1)",
        "f'{x}' == 'a'",
        "x.format(1) == 'a'",
        "r.n[1:] == 'a'",
        "1 if x else 2",
        "{y: 1 for y in [x]}",
        "{**r} == r",
        "{'a': 1, 'a': 2} == r",
        "{r.n: 1} == r",
        "[y for y.z in [r]]",
        "[y async for y in [r]]",
        "[1 " + "for y in [1] " * 30 + "]",
        "sorted([r], key=lambda y: y.n)",
        "max(1, 2, default=3)",
        "sum(x) > 1",
        "sum([r, r]) > 1",
        "max([r, r]) == r",
        "max(r.n, 'a') > 1",
        "any([x, r.note])",
        "all(y.note for y in [r])",
        "[y for y in [r] if y.note]",
        "[y for y in r.n]",
        "','.join([r.n]) == 'a'",
        "[x].join(',') == 'a'",
        "x.replace('a', 1) == 'a'",
        "from_json(r.n)",
        "first(x)",
        "round(r) > 1",
        "state[x] == 1",
        "len(*x)",
        "len(x, x)",
        "9 ** 9 ** 9",
        "'a' * 1000000000000 == x",
        "r.n | 1",
        "x is 'a'",
        "x == b'a'",
        "x == 'a'; x",
        "x == 'a') or (true",
        "x == '\0'",
        "r.n > 1e999",
        "(" * 300 + "1" + ")" * 300,
        "1" + " + 1" * 2000,
        " ",
        "x",
        "not x.strip()",
        "r.n > 1 and r.note",
        "state.get('x')",
        "r == 'yes'",
        "x == 'a' or 'b'",
        "'a' in r.n",
        "x.startswith(3)",
        "r.n.lower() == 'a'",
    ],
    ids=lambda condition: ascii(condition[:30]),
)
def test_a_condition_outside_the_subset_is_rejected(condition):
    assert {diagnostic.code for diagnostic in diagnostics_for(condition)} == {
        "INVALID_CONDITION"
    }


@pytest.mark.parametrize(
    ("condition", "spelling"),
    [
        ("x === 'a'", "`==`"),
        ("x !== 'a'", "`!=`"),
        ("x == '||' && r.n > 1", "write `and` for `&&`"),
        ("!(r.n > 1)", "`not`"),
        ("x.includes('a')", "`x in y`"),
        ("x.toLowerCase() == 'a'", "`.lower()`"),
        ("x.length > 1", "`len(x)`"),
        ("x = 'a'", "`==`"),
        ("r.n > 1 ? 1 : 2", "`a if c else b`"),
        ("(x ?? 'a') == 'a'", "`first(a, b)`"),
        ("JSON.parse(x)", "`from_json(...)`"),
        ("{x} == 'a'", "without braces"),
        ("user:tier == 'a'", "state['user:key']"),
    ],
)
def test_syntax_from_other_languages_gets_a_hint_with_the_python_spelling(
    condition, spelling
):
    (found,) = diagnostics_for(condition)
    assert spelling in found.hint


@pytest.mark.parametrize(
    "condition",
    [
        "\n  x == 'a'\n  or r.n ** 2 > 1",
        "state.x == state['x']",
        "r.n",
        "user_input",
        "len(x)",
    ],
)
def test_a_condition_in_the_subset_is_accepted(condition):
    assert diagnostics_for(condition) == []
