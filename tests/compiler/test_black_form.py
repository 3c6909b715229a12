"""Black changes nothing in generated code, though it is spared most statements."""

import black
from hypothesis import given, settings
from hypothesis import strategies as st

from canvasc.compiler.emit import layout
from canvasc.compiler.emit.black_form import is_in_black_form
from canvasc.compiler.syntax.templates import literal

from ..support.canvases import canvas, compiled, each, edge, if_, llm, node, par, seq
from ..support.random_cases import cases

# Lengths are drawn evenly, so that many lines end near the limit.
names = st.integers(0, 70).map(lambda length: "n" * length)
MARKS = [
    "",
    "",
    "",
    " ",
    '"',
    "'",
    '\'""',
    "\\",
    "\n",
    " \n",
    "研究" * 9,
    "e\u0301",
    "§",
    "(",
    ",",
]
pieces = st.tuples(st.integers(0, 50).map(lambda n: "x" * n), st.sampled_from(MARKS))
texts = st.lists(pieces.map("".join), max_size=4).map(lambda each: "T" + "".join(each))
scalars = texts | st.sampled_from([None, True, -1, 0.5, 1e22, 1e-7])
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=2)
    ),
    max_leaves=4,
)
FORMULAS = [
    "{k}",
    "{k}[1:3]",
    "{k}[len({k}) - 2:]",
    "({k} + 'a').lower()",
    "[c for c in {k} if c != 'a']",
    "{k} if len({k}) > 2 else 'b'",
    "{{'a': {k}, 'b': -1}}",
    "not (len({k}) > 2 or {k} in ['a', 'b'])",
]
formulas = st.sampled_from(FORMULAS)


@st.composite
def canvases(draw):
    def name(start):
        return start + draw(names)

    def prompt():
        return literal(draw(texts)) + draw(st.sampled_from(["", f"{{{key}}}", "{x?}"]))

    key = name("k")
    choices = {"enum": [draw(texts), "U"], "description": draw(texts)}
    models = [
        llm(name("a"), prompt(), name("r"), description=draw(texts)),
        llm(name("b"), prompt(), input=prompt(), modelConfig={"stop": draw(texts)}),
        llm(
            name("c"),
            label=draw(texts),
            outputSchema={"properties": {name("f"): choices}},
        ),
    ]
    steps = [
        node(name("s"), "custom", set={name("v"): [draw(values)]}),
        node(name("t"), "template", template=prompt(), outputKey=name("w")),
        node(name("e"), "custom", assign={name("y"): draw(formulas).format(k=key)}),
        par(*models, id_=name("p")),
        if_(f"{key} == {draw(texts)!r}", llm(name("d")), id_=name("i")),
        each(f"{key}.split()", llm(name("g")), id_=name("m")),
        node(name("h"), "condition", switch=key),
    ]
    ends = [llm(name("l")), llm(name("o"))]
    switch = steps[-1]["id"]
    return canvas(
        seq(*steps),
        *ends,
        edges=[edge(switch, ends[0]["id"], draw(texts)), edge(switch, ends[1]["id"])],
        name=draw(texts)[:40],
        description=draw(texts),
        inputs={key: {"default": draw(texts)}, "z": {"default": draw(values)}},
    )


@st.composite
def wide_graphs(draw):
    """The first node forks, and some of the paths into the join have a condition."""
    middle = [f"m{n}{draw(names)}" for n in range(draw(st.integers(2, 6)))]
    edges = [edge("first", name) for name in middle]
    for name in middle:
        when = draw(st.sampled_from([None, "len(user_input) > 2"]))
        edges.append(edge(name, "last", when=when))
    return canvas(llm("first"), *map(llm, middle), llm("last"), edges=edges)


@settings(max_examples=cases(50))
@given(canvases() | wide_graphs())
def test_black_changes_nothing(drawn):
    for path, code in compiled(drawn).files.items():
        if path in ("agent.py", "_shim/__init__.py"):
            assert black.format_str(code, mode=black.Mode()) == code


def test_the_statements_of_a_plain_chain_are_spared(monkeypatch):
    verdicts = []

    def recording(code):
        verdicts.append(is_in_black_form(code))
        return verdicts[-1]

    monkeypatch.setattr(layout, "is_in_black_form", recording)
    prompts = ["Go.", "Go on. " * 30, "Go.\nOn.", "研究" * 50]
    steps = [llm(f"spared_{i}", prompts[i % 4], f"key_{i}") for i in range(20)]
    compiled(canvas(seq(*steps)))
    assert len(verdicts) > 20 and all(verdicts)
