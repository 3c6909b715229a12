"""Oversized input of any kind is rejected by a stated limit, before it is processed."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canvasc.compiler import limits
from canvasc.compiler.checking import check_canvas
from canvasc.compiler.diagnostics import Location
from canvasc.compiler.diagnostics.source import Source
from canvasc.compiler.limits import exceeded_python_limit, offset_of_excess_value
from canvasc.compiler.rules import limit_exceeded

from ..support.canvases import (
    assign,
    canvas,
    diagnostics,
    edge,
    llm,
    node,
    seq,
    subflow,
)

PLAIN = canvas(llm("a"))
DOUBLING = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(10)}
SCHEMA = {"properties": {"x": {"$ref": "#/$defs/d0"}}, "$defs": DOUBLING | {"d10": {}}}


def row(count, make):
    return canvas(seq(*(make(f"n{number}") for number in range(count))))


def shared(entry, *others, **fields):
    return canvas(seq(entry, *[entry["id"]] * 300), *others, **fields)


def junk(count, prefix="junk"):
    return {f"{prefix}{number}": 1 for number in range(count)}


JUNK = {
    "1,000,000 values": lambda: PLAIN | {"viewport": [0] * 1_000_000},
    "50,000 entries": lambda: PLAIN | {"edges": [0] * 50_001},
    "has more than 50,000": lambda: PLAIN | junk(50_001),
    "1,000 errors, so": lambda: PLAIN | {"nodes": [0] * 1_001},
    "than 1,000 errors": lambda: canvas(llm("a", tools=[{}] * 1_001)),
    "different unknown fields": lambda: row(11, lambda id_: llm(id_) | junk(100, id_)),
    "200,000 placeholders": lambda: row(3, lambda id_: llm(id_, "{a}" * 70_000)),
    "other braces": lambda: shared(assign("a", k=["{user_input}" * 1_000])),
    "characters of text": lambda: shared(llm("a", "x" * 100_000)),
    "of expressions": lambda: row(
        101, lambda id_: node(id_, "exit", when="x" * 10_000)
    ),
    "and patterns": lambda: canvas(
        llm("a", outputSchema={"properties": {"x": {"pattern": "a" * 1_000_001}}})
    ),
    "50,000 edges": lambda: shared(
        llm("a"), llm("b"), edges=[edge("a", "b", when=f"x == {n}") for n in range(200)]
    ),
    "30,000 inputs": lambda: canvas(
        llm("a", "".join(f"{{{key}}}" for key in junk(30_002)))
    ),
    "placeholder is longer": lambda: canvas(
        llm("a", "{user_input" + ".a" * 5_000 + "}")
    ),
    "entries in `tools`": lambda: canvas(llm("a", tools=["exit_loop"] * 1_001)),
    "`$ref`s are filled in": lambda: row(30, lambda id_: llm(id_, outputSchema=SCHEMA)),
}


@pytest.mark.parametrize("limit", JUNK)
def test_junk_is_refused(limit):
    found = diagnostics(json.dumps(JUNK[limit]()).encode())
    (refusal,) = (
        diagnostic for diagnostic in found if diagnostic.code == "LIMIT_EXCEEDED"
    )
    assert limit in refusal.message and refusal.severity == "error"
    assert len(found) <= limits.MAX_ERRORS + 1


def test_every_limit_is_stated():
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            figure = f"{value >> 20} MB" if name.endswith("BYTES") else f"{value:,}"
            assert re.search(rf"(?<![\d,]){figure}(?!,?\d)", limit_exceeded.__doc__), (
                name
            )


def test_an_editors_own_field_on_every_node_is_no_junk():
    drawn = row(1_200, lambda id_: node(id_, "noop") | {"colour": "red"})
    summary, *shown = diagnostics(drawn)
    assert (summary.severity, summary.message) == (
        "warning",
        "200 more warnings are not shown",
    )
    assert len(shown) == 1_000


@pytest.mark.parametrize(
    ("content", "files_read"),
    [(b"[" * 70 + b"]" * 70, 1), (json.dumps(PLAIN).encode().ljust(8 << 20), 3)],
    ids=["over a limit", "too large together"],
)
def test_no_subflow_is_read_after_a_limit(content, files_read):
    drawn, read = row(9, lambda id_: subflow(id_, f"{id_}.json")), []
    found, _ = check_canvas(
        json.dumps(drawn).encode(), "c.json", lambda path: read.append(path) or content
    )
    assert ([diagnostic.code for diagnostic in found], len(read)) == (
        ["LIMIT_EXCEEDED"],
        files_read,
    )


def test_a_step_file_that_is_refused_is_read_once():
    drawn, read = row(3, lambda id_: node(id_, "custom", function="s.py:f")), []
    source = b"x = [" + b"0," * 250_000 + b"]"
    found, _ = check_canvas(
        json.dumps(drawn).encode(), "c.json", lambda path: read.append(path) or source
    )
    assert {diagnostic.message for diagnostic in found} == {
        "`s.py` is over 500,000 tokens"
    }
    assert read == ["s.py"]


@pytest.mark.parametrize(
    ("start", "end", "is_code"),
    [("f'", "'", True), ("'", "'", False), ('"""\n', '"""', False), ("# '", "", False)],
)
def test_only_code_counts_as_tokens(start, end, is_code):
    assert (
        bool(exceeded_python_limit((start + "{a}" * 200_000 + end).encode())) == is_code
    )


TEXT = st.text('a,[{"\\\n\U0001f600', max_size=4)
DATA = st.recursive(
    st.none() | st.integers(0, 9) | TEXT,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3)
    ),
)


def paths_in(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[step], (*path, step))


@given(data=DATA, indent=st.sampled_from([None, 1]))
def test_values_are_counted_and_found_without_parsing_the_whole(data, indent):
    text, values = json.dumps(data, indent=indent), dict(paths_in(data))
    assert offset_of_excess_value(text, len(values)) is None
    assert offset_of_excess_value(text, len(values) - 1) is not None
    source = Source(text)
    for path, value in values.items():
        start, end = source.span_of(Location(path))
        assert source.line_at(start)[0] == text.count("\n", 0, start) + 1
        if not isinstance(value, dict | list):
            assert json.loads(text[start:end]) == value


@pytest.mark.parametrize("before", [0, 255, 256, 1_000])
def test_a_location_far_into_a_string_with_escapes_is_found(before):
    instruction = ('\n\U0001f600"a' * 250)[:before] + "{user_inptu}"
    (found,) = diagnostics(canvas(llm("a", instruction)))
    assert found.main.marked == "{user_inptu}"
