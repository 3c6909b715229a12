"""Tests how Jinja templates and template files are checked."""

import pytest

from canvasc.compiler.diagnostics.render import render

from ..support.canvases import (
    assign,
    canvas,
    codes,
    compiled,
    diagnostics,
    if_,
    llm,
    node,
    record,
    seq,
    subflow,
)

ROWS = {"type": "array", "items": record(name="string")}
WRITERS = (
    llm("w", key="order", outputSchema=record(rows=ROWS)),
    if_("user_input == 'x'", llm("m", key="maybe")),
)


def reading(template):
    return canvas(seq(*WRITERS, llm("r", template)))


@pytest.mark.parametrize(
    "text",
    [
        "{% if maybe %}{{ maybe }}{% endif %}",
        "{% if maybe is not defined %}-{% elif order %}{{ maybe }}{% else %}{{ maybe }}{% endif %}",
        "{{ maybe | default('') }}{{ maybe or '-' }}{{ maybe if maybe is defined else '' }}",
        "{% if maybe and maybe | length > 1 %}{{ maybe }}{% endif %}",
        "{% if not maybe %}{% set maybe = 1 %}{% endif %}{{ maybe }}",
        "{% for r in order.rows if r.name %}{{ r.name.upper() }}{{ loop.index }}{% endfor %}",
        "{% for k, v in order.items() %}{{ k }}{{ v.any }}{% endfor %}",
        "{% macro a(x) %}{{ b() }}{{ x }}{% endmacro %}{% macro b() %}{% endmacro %}",
        "{% set n = namespace(i=0) %}{% set n.i = 1 %}{% with z = range(2) %}{{ z }}{% endwith %}",
        "{% raw %}{{ raw }}{% endraw %}{# {{ comment }} #}{{ order.rows[1:][0].name }}",
    ],
)
def test_sound_jinja_gets_no_diagnostic(text):
    assert codes(reading({"jinja": text})) == []


@pytest.mark.parametrize(
    ("text", "code", "marked"),
    [
        ("a\r\n  {{- ordre }}", "UNKNOWN_KEY", "ordre"),
        ("{{ topic }}", "IMPLICIT_INPUT", "topic"),
        ("{% if maybe %}{% else %}{{ maybe }}{% endif %}", "MAYBE_UNSET_KEY", "maybe"),
        (
            "{% if order %}{% set maybe = 1 %}{% endif %}{{ maybe }}",
            "MAYBE_UNSET_KEY",
            "maybe",
        ),
        (
            "{% for r in order.rows | sort %}{{ r.nmae }}{% endfor %}",
            "UNKNOWN_KEY",
            "r.nmae",
        ),
        ("{{ order.rows | join(attribute='nmae') }}", "UNKNOWN_KEY", "nmae"),
        ("{% for item in [] %}{% endfor %}{{ item }}", "IMPLICIT_INPUT", "item"),
        ("{% if order %}{{ order | uper }}{% endif %}", "INVALID_TEMPLATE", "uper"),
        ("{{ order.rows | select('od') }}", "INVALID_TEMPLATE", "'"),
        ("{{ len(order) }}", "INVALID_TEMPLATE", "len"),
        ("{% include 'a.j2' %}", "INVALID_TEMPLATE", "include"),
        ("{% if order %}{% endfor %}", "INVALID_TEMPLATE", "endfor"),
        ("{{ order ? }}", "INVALID_TEMPLATE", "?"),
        ("{{" + "(" * 999 + "1" + ")" * 999 + "}}", "INVALID_TEMPLATE", "{"),
    ],
)
def test_a_fault_in_jinja_is_marked(text, code, marked):
    (found,) = diagnostics(reading({"jinja": text}))
    assert (found.code, found.main.marked) == (code, marked)


def test_a_fault_points_into_its_file_and_back_at_the_canvas():
    files = {
        "part/flow.json": reading({"file": "prompts/a.md"}),
        "part/prompts/a.md": "\ufeffOne\r\nUse {maybe}.\r\n",
    }
    (found,) = diagnostics(canvas(subflow("s", "part/flow.json")), files)
    assert (found.file, found.node_id) == ("part/prompts/a.md", "r")
    assert "--> part/prompts/a.md:2:5\n" in render(found)
    assert "::: part/flow.json:" in render(found)


@pytest.mark.parametrize(
    ("template", "code", "cause"),
    [
        ({"file": "no.md"}, "INVALID_REF", "there is no file `no.md`"),
        ({"file": "/a.md"}, "INVALID_REF", "not a relative path"),
        ({"file": ".env"}, "INVALID_REF", "never copied"),
        ({"file": "latin.md"}, "INVALID_REF", "line 2 of `latin.md` is not UTF-8"),
        ({"file": "empty.md"}, "INVALID_REF", "is empty"),
        ({"file": "key.md"}, "LITERAL_API_KEY", "API key"),
        ({"file": "many.md"}, "LIMIT_EXCEEDED", "200,000 placeholders"),
        ({"jinja": "{{ 1 }}" * 10_001}, "LIMIT_EXCEEDED", "50,000 tokens"),
        ({"flie": "a.md"}, "INVALID_FIELD", '{"file": "PATH"}'),
        ("{% if x %}", "INVALID_TEMPLATE", "plain template"),
        ("prompts/a.md", "INVALID_TEMPLATE", "only a path"),
        ("{order.rows[0].nmae}", "UNKNOWN_KEY", "no field `nmae`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_faults(template, code, cause):
    files = {
        ".env": "A=1",
        "latin.md": "a\né".encode("latin-1"),
        "empty.md": "\n",
        "key.md": "AIza" + "Sy0aB1cD2eF3gH4iJ5kL6mN7oP8qR9sT0uV",
        "many.md": "{" * 200_001,
    }
    found = next(d for d in diagnostics(reading(template), files) if d.code == code)
    assert cause in found.message


def test_a_request_is_checked_in_every_form():
    url = {"jinja": "https://example.com/{{ user_input }}?k=${KEY}"}
    request = node("h", "http", url=url, method="POST", body={"file": "b.txt"})
    package = compiled(canvas(request), {"b.txt": "${OTHER}"})
    assert list(package.manifest.environment) == ["KEY", "OTHER"]
    secret = {"Authorization": {"jinja": "Bearer abcdef0123456789abcdef"}}
    assert codes(canvas(node("h", "http", url=url, headers=secret))) == [
        "LITERAL_API_KEY"
    ]


def test_what_only_looks_like_a_template_still_builds():
    data = assign("s", a={"file": "out.md"}, b={"file": "a.pdf"}, c={"jinja": 1})
    drawn = canvas(seq(data, llm("a", "{% raw %}"), llm("b", "a.md")))
    assert [found.severity for found in diagnostics(drawn)] == ["warning"] * 3
    assert '{"file": "out.md"}' in compiled(drawn).files["agent.py"]


@pytest.mark.parametrize("name", ["a.md", "a.j2"])
def test_how_a_file_is_saved_changes_nothing(name):
    saved = [b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n", b"a\nb", "a\nb".encode("utf-16")]
    drawn = canvas(llm("a", {"file": name}))
    first, *others = (compiled(drawn, {name: data}).files for data in saved)
    assert others == [first] * 3
    assert ("jinja2" in first["requirements.txt"]) == (name == "a.j2")
