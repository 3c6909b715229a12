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
        "x[1:] == 'a'",
        "1 if x == 'a' else 2",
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
