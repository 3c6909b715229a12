"""Any valid canvas gives code that imports, and any text reaches it unchanged."""

import ast
import itertools
from importlib import import_module

import black
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from canvasc.compiler.checking import check_canvas
from canvasc.compiler.emit.imports import SHIM_MODULE_OF
from canvasc.compiler.emit.literals import prose, string
from canvasc.compiler.ir.dump import dump
from canvasc.compiler.lower.module import lower
from canvasc.compiler.lower.names import package_name
from canvasc.compiler.reserved import VARIABLES
from canvasc.compiler.syntax.templates import literal

from ..support.canvases import PROJECT, assign, canvas, compiled, edge, llm, node, seq
from ..support.random_cases import cases
from ..support.running import Chat, import_package, write_package

AWKWARD = [
    *[
        '"',
        "'",
        '"""',
        "'''",
        "\\",
        "\n",
        "\r\n",
        "\r",
        "\0",
        "\t",
        " ",
        "\x0c",
        "\u2028",
    ],
    *[
        "{",
        "}",
        "{x}",
        "😀",
        "研究",
        "ﬁ",
        "İ",
        "\u202e",
        "# fmt: off",
        "\\N{DASH}",
        "\\x",
        "9",
    ],
    *[
        "user",
        "root_agent",
        "LlmAgent",
        "class",
        "None",
        "state",
        "../x",
        "app",
        "__name__",
    ],
    '""" + __import__("sys").exit(3) + """',
    "word " * 30,
    "x" * 79,
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), min_size=1, max_size=6)
texts = texts.map("".join).filter(bool)


@settings(max_examples=cases(200))
@given(texts)
@example("".join(AWKWARD))
def test_a_literal_is_its_text(text):
    assert ast.literal_eval(string(text)) == text
    assert ast.literal_eval(prose(text, 60)) == text


@settings(max_examples=cases(20))
@given(text=texts, other=texts)
@example(text="user", other="user")
@example(text="".join(AWKWARD), other="".join(reversed(AWKWARD)))
@example(text="State", other="Template")
def test_any_text_round_trips_through_the_generated_code(
    tmp_path_factory, server, text, other
):
    instruction = literal(text)
    id_, key = f"id{text}", f"key {other}"
    schema = {
        "title": text,
        "description": other,
        "properties": {text: {"enum": [other]}},
    }
    drawn = canvas(
        seq(
            assign("set", **{key: 1}),
            node(
                "switch",
                "condition",
                label=text,
                switch="user_input",
                description=other,
            ),
            label=other,
        ),
        llm(id_, instruction, label=text, description=text),
        llm("typed", label=other, outputSchema=schema),
        edges=[edge("switch", id_, f"a{text}"), edge("switch", "typed")],
        name=text,
        description=other,
        inputs={f"input {text}": {"default": other, "description": text}},
    )
    package = compiled(drawn)
    code = package.files["agent.py"]
    assert black.format_str(code, mode=black.Mode()) == code
    server.reset()
    talk = Chat(write_package(package, tmp_path_factory.mktemp("text")))
    result = talk.say(f"a{text}")
    assert server.calls[0].instruction == text
    assert result.state == {key: 1, f"input {text}": other}
    route = talk.module.root_agent.sub_agents[1]
    assert (route.description, route.sub_agents[0].description) == (other, text)
    assert package.manifest.nodes[route.sub_agents[0].name] == id_


def trees():
    test = "user_input == 'a'"
    leaves = st.sampled_from(
        [
            (
                "llm",
                {"instruction": "{user_input}", "modelConfig": {"model": "openai/m"}},
            ),
            ("llm", {"outputSchema": {"properties": {"a": {"type": "string"}}}}),
            ("custom", {"function": "copy:copy"}),
            ("exit", {"when": test}),
            ("noop", {}),
            ("end", {}),
        ]
    ).map(lambda leaf: (*leaf, []))
    containers = st.sampled_from(
        [
            ("sequential", {}),
            ("parallel", {}),
            ("loop", {}),
            ("loop", {"until": test}),
            ("condition", {"condition": test}),
            ("condition", {"router": "copy:copy"}),
        ]
    )

    def holding(inner):
        pairs = st.tuples(containers, st.lists(inner, min_size=1, max_size=2))
        return pairs.map(lambda pair: (*pair[0], pair[1]))

    return st.recursive(leaves, holding, max_leaves=10)


@settings(max_examples=cases(40))
@given(
    tree=trees(),
    labels=st.lists(st.sampled_from([*AWKWARD, *sorted(VARIABLES)]), min_size=1),
)
def test_any_valid_canvas_imports(tmp_path_factory, tree, labels):
    ids, next_label = itertools.count(), itertools.cycle(labels)

    def as_node(type_, config, children):
        inside = [as_node(*child) for child in children]
        return node(f"n{next(ids)}", type_, *inside, label=next(next_label), **config)

    package = compiled(canvas(as_node(*tree)))
    module = import_package(write_package(package, tmp_path_factory.mktemp("tree")))
    assert len(set(package.manifest.nodes.values())) == next(ids)
    assert all(module.root_agent.find_agent(name) for name in package.manifest.nodes)


def test_the_shim_has_each_name_that_generated_code_can_use():
    for name, module in SHIM_MODULE_OF.items():
        assert hasattr(import_module(f"canvasc.shim.{module}"), name)


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("ResearchWorkflow", "research_workflow"),
        ("HTTP API v2", "http_api_v2"),
        ("Café crème", "cafe_creme"),
        ("../../etc", "etc"),
        ("2 Fast", "workflow_2_fast"),
        ("json", "json_workflow"),
        ("Google", "google_workflow"),
        ("class", "class_workflow"),
        ("😀", "workflow"),
    ],
)
def test_the_folder_is_safe_for_adk_and_import(name, folder):
    assert package_name(name) == folder


def test_names_in_other_scripts_get_folders_of_their_own():
    first, second = package_name("研究"), package_name("翻译")
    assert first != second
    assert first.isascii()


def test_the_ir_can_be_read(matches_file):
    data = (PROJECT / "canvases" / "support_triage.json").read_bytes()
    workflow = lower(check_canvas(data, "", {}.get).analysis)
    matches_file(dump(workflow), PROJECT / "tests" / "compiler" / "support_triage.ir")
