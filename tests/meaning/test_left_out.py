"""Tests what an optional input, parameter or field means when it is left out."""

import pytest

from ..support.canvases import canvas, diagnostics, each, if_, llm, node, seq

TYPES = {"s": "string", "n": "integer", "f": "file", "rows": "array"}
INPUTS = {name: {"type": type_, "required": False} for name, type_ in TYPES.items()}
OPTIONAL = {"type": "object", "properties": {"q": {"type": "number"}}}


def compute(id_, expression):
    return node(id_, "custom", assign={id_: expression})


def jinja(text):
    return node("x", "template", template={"jinja": text})


def test_what_is_left_out_is_empty(run, models):
    rendered = {
        "[{{ s }}{{ f.name }}{% for r in rows %}x{% endfor %}]": "[]",
        "{{ s | default('D') }} {{ s is none }} {{ n == none }}": "D True True",
        "={{ {'a': s} | tojson }}": '={"a": null}',
        "[{{ null }}]": "[None]",
        "{% for r in copy %}[{{ r.q }}]{% endfor %}": "[2][]",
        "{{ copy | sum(attribute='q') }}": "2",
    }
    models.script(w=[{"q": 2}, {}])
    drawn = canvas(
        seq(
            each("rows", llm("never"), id_="none", outputKey="nothing"),
            each(
                "[1, 2]",
                llm("w", outputSchema=OPTIONAL),
                outputKey="found",
                maxConcurrency=1,
            ),
            node("a", "custom", assign={"copy": "found", "null": "None"}),
            node("read", "document", file="f", outputKey="text"),
            node(
                "write",
                "custom",
                set={
                    "jinja_texts": [{"jinja": text} for text in rendered],
                    "plain": "[{f.name}{rows[0]}{text}]",
                },
            ),
        ),
        inputs=INPUTS,
    )
    state = run(drawn).state
    assert state["jinja_texts"] == list(rendered.values())
    assert (state["plain"], state["nothing"]) == ("[]", [])


@pytest.mark.parametrize(
    ("root", "warnings"),
    [
        (compute("x", "n + 1"), 1),
        (compute("x", "[f.name, len(rows)]"), 2),
        (compute("x", "n + 1 if n is not None else 0"), 0),
        (compute("x", "n and n > 1"), 0),
        (compute("x", "[first(n, 0) + 1, first(f.name, '')]"), 0),
        (if_("n is not None", compute("x", "n + 1")), 0),
        (seq(compute("n", "1"), compute("x", "n + 1")), 0),
        (jinja("{{ n + 1 }}"), 1),
        (jinja("{% if 1 < n %}{{ s.upper() }}{% endif %}"), 2),
        (jinja("{{ n }} {{ n == 1 }} {{ s | upper }} {{ s ~ 'a' }}"), 0),
        (jinja("{{ n | default(0) + 1 }} {{ (n or 0) + 1 }}"), 0),
        (jinja("{% if n is not none %}{{ n + 1 }}{% endif %}"), 0),
        (jinja("{{ n + 1 if n else 0 }}"), 0),
        (if_("n is not None", jinja("{{ n + 1 }}")), 0),
    ],
)
def test_computing_with_an_untested_input_gets_a_warning(root, warnings):
    found = diagnostics(canvas(root, inputs=INPUTS))
    assert [d.severity for d in found] == ["warning"] * warnings
    assert all("fails if it is left out" in d.message for d in found)


@pytest.mark.parametrize(
    "reader",
    [
        compute("copy", "required(draft)"),
        node("copy", "template", template={"jinja": "{{ draft | required }}"}),
    ],
)
def test_a_required_key_fails_only_the_run_that_lacks_it(run, reader):
    drawn = canvas(seq(if_("user_input == 'go'", compute("draft", "'a'")), reader))
    assert run(drawn, text="go").state["draft"] == "a"
    with pytest.raises(Exception, match="copy failed: .*`draft` is required here"):
        run(drawn, text="stop")


def test_an_input_may_be_only_so_long(run):
    drawn = canvas(compute("copy", "code"), inputs={"code": {"maxLength": 2}})
    assert run(drawn, code="ab").state["copy"] == "ab"
    with pytest.raises(Exception, match="`code` may have 2 characters, and has 3"):
        run(drawn, code="abc")


def test_a_whole_number_in_a_reply_stays_whole(run, models):
    models.script(w=[{"q": 7}])
    write = node("write", "template", template="{w}")
    drawn = canvas(seq(llm("w", key="w", outputSchema=OPTIONAL), write))
    assert run(drawn).output == '{"q": 7}'
