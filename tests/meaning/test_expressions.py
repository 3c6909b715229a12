"""Tests what expressions give: Python's own results, but for a model's loose text."""

import json
import random

import pytest

from canvasc.compiler.dataflow.coercion import coerce
from canvasc.compiler.dataflow.types import UNKNOWN, Value
from canvasc.compiler.emit.expressions import python_for
from canvasc.compiler.emit.imports import Imports
from canvasc.compiler.ir.schemas import TEXT, Collection, Scalar
from canvasc.compiler.syntax.conditions import parse_condition
from canvasc.shim.core import expressions, loose
from canvasc.shim.core.errors import Unusable

from ..support.canvases import assign, canvas, edge, if_, llm, node, seq


class Shim:
    def __getattr__(self, name):
        return getattr(expressions, name, None) or getattr(loose, name)


def evaluate(text, state, types):
    """Evaluates the code that is generated for an expression."""
    report = []
    typed = coerce(parse_condition(text, (), report, "value"), lambda key: [types[key]])
    assert (report, typed.misuses) == ([], []), text
    code = python_for(typed.expression, Imports())
    return eval(code, {"state": state, "rt": Shim()})


# Each type has the forms of its expressions. A part in <> is an expression of that type.
GRAMMAR = {
    "int": "n; 2; 0; -1; len(<ints>); len(<text>); (<int> + <int>); <int> * <int>; -<int>; "
    "sum(<ints>); sum(<int> for VAR in <ints>); min(<int>, <int>); <object>['a']; "
    "max(<ints>, default=<int>); round(<int> / 4); round(<int>, -1); <ints>[<int>]; "
    "(<int> if <bool> else <int>); first(None, <int>); exact(<int>)",
    "text": "s; 'a,b'; ''; ' B '; <text>[<int>:]; <text>[::-1]; (<text> + <text>); "
    "<text>.replace(<text>, <text>); <text>.join(<texts>); <text>.strip(); str(<int>); "
    "(<text> if <bool> else <text>); max(<texts>); <text>.upper()",
    "bool": "True; False; (<int> < <int>); (<text> == <text>); (not <bool>); "
    "any(<bool> for VAR in <ints>); all(<ints>); (<text> in <texts>); "
    "(<bool> and <bool> or <bool>); (<bool> if <bool> else <bool>)",
    "ints": "ns; [3, 1]; [<int>, <int>]; sorted(<ints>); sorted(<ints>, reverse=<bool>); "
    "<ints>[<int>:<int>]; [<int> for VAR in <ints> if <bool>]; (<ints> + <ints>); "
    "[<int> for VAR in <ints> for VAR in <ints>]; (<ints> if <bool> else <ints>)",
    "texts": "words; ['10', '9']; <text>.split(','); <text>.split(); sorted(<texts>); "
    "[<text> for VAR in <ints>]; <text>.split(',', <int>)",
    "object": "{'a': 1}; {'a': 2, 'b': s}; {'a': <int>, 'b': <texts>}; "
    "from_json('{\"a\": 5}')",
}
STATE = {"n": 3, "s": "x, y", "ns": [2, -1, 7], "words": ["b", "A", "c"]}
TYPES = {
    "n": Value(Scalar("integer")),
    "s": Value(TEXT),
    "ns": Value(Collection("array", Scalar("integer"))),
    "words": Value(Collection("array", TEXT)),
}
OUR_FUNCTIONS = {
    "first": lambda *values: next(value for value in values if value is not None),
    "exact": lambda value: value,
    "from_json": json.loads,
}


def random_expression(chance, type_, depth, variables=()):
    forms = GRAMMAR[type_].split("; ")
    if type_ == "int":
        forms += variables * 3
    form = chance.choice([f for f in forms if depth or "<" not in f])
    # The generated code uses some of these names itself.
    variable = chance.choice(["i", "n", "state", "state_", "rt"])
    inside = (*variables, variable) if "VAR" in form else variables
    head, *rest = form.replace("VAR", variable).replace(" < ", " LESS ").split("<")
    for part in rest:
        inner, after = part.split(">", 1)
        known = variables if head.endswith(" in ") else inside
        head += random_expression(chance, inner, depth - 1, known) + after
    return head.replace(" LESS ", " < ")


def outcome_of(function, *arguments):
    try:
        return repr(function(*arguments))
    except (IndexError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize(
    "types", [TYPES, dict.fromkeys(TYPES, UNKNOWN)], ids=["typed", "any"]
)
def test_exact_data_gives_what_python_gives(types):
    chance = random.Random(0)
    for _ in range(1000):
        text = random_expression(chance, chance.choice(list(GRAMMAR)), depth=3)
        try:
            expected = outcome_of(eval, text, STATE | OUR_FUNCTIONS)
        except UnboundLocalError:
            # Python lets a later `for` hide a key from an earlier one.
            continue
        assert outcome_of(evaluate, text, STATE, types) == expected, text


SAID = {"nine": "9", "ten": " 10.", "yes": "**Yes.**", "list": "10, 9, 100"}
SAID |= {"data": 'Here:\n```json\n{"n": "3", "ok": "Yes"}\n```', "lines": "a\n\nb"}


def on_replies(text):
    return evaluate(text, SAID, dict.fromkeys(SAID, Value(TEXT, "model")))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("max(nine, ten)", 10),
        ("min(ten, 11)", 10),
        ("sum([nine, ten])", 19),
        ("sum(x for x in list.split(','))", 119),
        ("sorted(list.split(', '))", ["9", "10", "100"]),
        ("sorted(exact(list).split(', '))", ["10", "100", "9"]),
        ("round(nine)", 9),
        ("'abcdefghijk'[nine:]", "jk"),
        ("from_json(data).n + 1", 4),
        ("from_json(data).ok == 'yes'", True),
        ("first(None, yes) == 'yes'", True),
        ("first(from_json(data).none, nine, from_json(yes)) > 8", True),
        ("[first('', 1), first(0, 1), first([][0], 1)]", ["", 0, 1]),
        ("(yes if True else 'no') == 'yes'", True),
        ("{'said': yes, 'own': 'No'}.said == 'yes'", True),
        ("{'said': yes, 'own': 'No'}.own == 'no'", False),
        ("all(x == 'yes' for x in [yes])", True),
        ("[line for line in lines.split('\\n') if line.strip()]", ["a", "b"]),
        ("exact(yes) == 'yes'", False),
        ("exact(yes) == '**Yes.**'", True),
        ("exact(yes) == from_json(data).ok", False),
        ("exact(yes) in ['yes']", False),
        ("exact('9') in list.split(',')", False),
        ("exact(nine) < exact('10')", False),
    ],
)
def test_a_model_s_text_stays_loose_unless_it_is_made_exact(text, expected):
    assert on_replies(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "sum([nine, yes])",
            r"`\[nine, yes\]\[1\]` should be a number, but it is '\*\*Yes",
        ),
        ("from_json(yes)", r"`yes` is not JSON \(Expecting value"),
        (r"""from_json('"\\ud800"')""", "surrogates not allowed"),
        ("from_json('[NaN]')", "NaN is not a finite number"),
        ("max(from_json('[1, null]'))", "is not set, or is null"),
        ("sum(from_json('\"12\"'))", "should be a list, but it is '12'"),
    ],
)
def test_a_failure_names_its_cause(text, cause):
    with pytest.raises(Unusable, match=cause):
        on_replies(text)


def test_expressions_run_where_nodes_have_the_names_of_builtins(run, models):
    models.script(sum=["3, 4"], max=["long"])
    total = "sum(state for state in numbers.split(','))"
    choice = if_(
        f"{total} > 5 if True else False", llm("max", key="a"), assign("min", b="x")
    )
    output = f"{{'total': {total}, 'said': first(b, a), 'most': max(1, 2)}}"
    drawn = canvas(seq(llm("sum", key="numbers"), choice), output=output)
    assert json.loads(run(drawn).output) == {"total": 7, "said": "long", "most": 2}


def test_a_switch_on_exact_text_tells_cases_apart(chat, models):
    models.script(say=["Yes", "yes", "yes."])
    labels = {"upper": "Yes", "lower": "yes", "other": "default"}
    drawn = canvas(
        seq(llm("say", key="said"), node("route", "condition", switch="exact(said)")),
        *(assign(name, took=name) for name in labels),
        edges=[edge("route", name, label) for name, label in labels.items()],
    )
    talk = chat(drawn)
    assert [talk.say().state["took"] for _ in labels] == list(labels)
