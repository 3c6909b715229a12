"""Tests that files are read as people and editors save them."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic.alias_generators import to_snake

from canvasc.compiler.canvas.json_schema import json_schema
from canvasc.compiler.diagnostics.render import render
from canvasc.compiler.pipeline import compile_canvas

from ..support.canvases import (
    EXAMPLES,
    PROJECT,
    canvas,
    codes,
    compiled,
    diagnostics,
    edge,
    if_,
    llm,
    loop,
    node,
    seq,
)
from ..support.random_cases import cases

CLEAN = canvas(
    seq(
        loop(llm("a", "Café ☕", "x"), maxIterations=2),
        if_("x == 'y'"),
        modelConfig={"provider": "openai", "model": "m", "topP": 0.5, "maxTokens": 9},
    ),
    llm("b"),
    edges=[edge("choice", "b", sourceHandle="true"), edge("again", "choice")],
)
TEXT = json.dumps(CLEAN, indent=2, ensure_ascii=False)


def everywhere(change, value=CLEAN):
    if isinstance(value, dict):
        return change({key: everywhere(change, item) for key, item in value.items()})
    return (
        [everywhere(change, item) for item in value]
        if isinstance(value, list)
        else value
    )


def as_an_editor_saves_it():
    drawn = copy.deepcopy(CLEAN) | {
        "$schema": "s.json",
        "viewport": {"zoom": 1},
        "id": None,
    }
    for entry in drawn["nodes"]:
        entry |= {
            "position": {"x": 1, "y": 2},
            "measured": {},
            "selected": True,
            "width": 9,
        }
        defaults = {
            "id": "1",
            "name": "N",
            "type": "llm",
            "isActive": True,
            "tools": [],
        }
        defaults |= {
            "maxIterations": 3,
            "outputKey": "",
            "stateSchema": {"a": 1},
            "apiKey": None,
        }
        defaults["subAgents"] = entry["data"].pop("children", [])
        entry["data"]["config"] = defaults | entry["data"].get("config", {})
    for entry in drawn["edges"]:
        entry |= {
            "type": "smoothstep",
            "animated": True,
            "targetHandle": "in",
            "data": {},
        }
    return drawn


SAVED = {
    "a byte order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 with no mark": TEXT.encode("utf-16-be"),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "snake_case": everywhere(lambda d: {to_snake(k): v for k, v in d.items()}),
    "fields in another order": everywhere(lambda d: dict(reversed(d.items()))),
    "nodes in another order": CLEAN | {"nodes": CLEAN["nodes"][::-1]},
    "capitals": everywhere(
        lambda d: d | {k: d[k].upper() for k in d.keys() & {"type", "provider"}}
    ),
    "numbers in quotes": everywhere(
        lambda d: {k: str(v) if isinstance(v, int | float) else v for k, v in d.items()}
    ),
    "an editor's own fields": as_an_editor_saves_it(),
}


@pytest.mark.parametrize("how", SAVED)
def test_each_spelling_gives_the_same_code_and_no_diagnostic(how):
    assert codes(SAVED[how]) == []
    assert compiled(SAVED[how]).files == compiled(CLEAN).files


def test_the_users_own_data_keeps_its_spelling_order_and_empty_values():
    data = {"z_last": "", "outputKey": None, "a_first": []}
    agent = node("a", "custom", agentClass="m:C", args=data)
    text = compiled(
        canvas(agent, inputs={"k": {"default": data}, "e": {"default": ""}})
    )
    assert 'z_last="", outputKey=None, a_first=[]' in text.files["agent.py"]
    assert '{"z_last": "", "outputKey": None, "a_first": []}' in text.files["agent.py"]
    assert '"e": rt.Input(default="")' in text.files["agent.py"]


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"", 1, "empty"),
        (b'{"a": 1,\n}', 1, "comma"),
        (b'{"a": [1,\n 2', 2, "ends too soon"),
        (b'{\n// note\n"a": 1}', 2, "comments"),
        (b"{'a': 1}", 1, "double quotes"),
        (b'{"a": "x\ny"}', 1, "line break"),
        (b'{\n"a": "\\{k}"}', 2, "backslash"),
        (b'{"a": 1,\n"b": {"a": 1},\n"a": 2}', 3, "duplicate key `a`"),
        (b'{\n"a": NaN}', 2, "NaN"),
        (b'{\n"a": 1e999}', 2, "1e999"),
        (b'{\n"a": ' + b"9" * 5000 + b"}", 2, "not a number that JSON can hold"),
        (b'{\n"a": "\\ud83d"}', 2, "surrogate"),
        (b'{\n"a": "caf\xe9"}', 2, "not valid UTF-8"),
        (b"[]", 1, "must be an object"),
    ],
)
def test_broken_json_gets_its_line_and_cause(data, line, cause):
    (found,) = diagnostics(data)
    assert (found.main.line, cause in found.message) == (line, True), found.message


def test_the_caret_is_under_the_mistake_past_escapes_and_in_any_spelling():
    drawn = canvas(seq(llm("a", key="notes"), llm("b", 'Say "é😀"\n\\ {ntoes} now')))
    snake = everywhere(lambda d: {to_snake(k): v for k, v in d.items()}, drawn)
    (found,) = diagnostics(snake)
    assert (found.main.marked, found.related[0].marked) == ("{ntoes}", '"notes"')
    assert found.node_id == "b"


KEY = "sk-" + "aB3" * 14


@pytest.mark.parametrize(
    "config",
    [
        {"modelConfig": {"model": "openai/m", "apiKey": KEY}},
        {"modelConfig": {"model": "openai/m", "api_key": "aB3aB3"}},
        {"modelConfig": {"model": "openai/m", "apiKeyEnvVar": KEY}},
        {
            "modelConfig": {
                "model": "openai/m",
                "baseUrl": "https://me:aB3aB3@example.com",
            }
        },
        {"description": f"Uses {KEY}"},
    ],
)
def test_a_literal_key_is_refused_and_never_shown(config):
    one_line = json.dumps(canvas(llm("a", "{unwritten}", **config))).encode()
    found = diagnostics(one_line)
    assert [diagnostic.code for diagnostic in found] == [
        "IMPLICIT_INPUT",
        "LITERAL_API_KEY",
    ]
    assert "aB3" not in "".join(map(render, found))


def test_a_message_cannot_drive_the_terminal():
    drawn = json.dumps(canvas(llm("a"), llm("\x1b[2J\u202e")), ensure_ascii=False)
    assert (
        "".join(map(render, diagnostics(drawn.encode())))
        .replace("\n", "")
        .isprintable()
    )


def nested(depth, fan=1):
    nodes = [node(f"n{i}", "sequential", *[f"n{i + 1}"] * fan) for i in range(depth)]
    return canvas(*nodes, node(f"n{depth}", "noop"))


@pytest.mark.parametrize(
    "drawn",
    [
        b" " * (20 * 1024 * 1024 + 1),
        b"[" * 100_000,
        canvas(*(node(str(i), "noop") for i in range(10_001))),
        nested(65),
        nested(5_000),
        nested(60, fan=2),
    ],
    ids=["bytes", "brackets", "nodes", "levels", "many levels", "shared nodes"],
)
def test_limits(drawn):
    assert codes(drawn) == ["LIMIT_EXCEEDED"]


def test_the_deepest_canvas_compiles():
    assert compiled(nested(64)).files["agent.py"].count("SequentialAgent(") == 64


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_json_schema_accepts_the_examples(path):
    Draft202012Validator(json_schema()).validate(json.loads(path.read_bytes()))


def test_the_json_schema_knows_each_types_config():
    assert not Draft202012Validator(json_schema()).is_valid(
        canvas(loop("a", maxIterations=0))
    )


def members_of(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from members_of(item)


ODD_VALUES = [
    None,
    "",
    " ",
    0,
    -1,
    1.5,
    True,
    "{",
    "a.b",
    "loop",
    [],
    [None],
    [[]],
    {},
    {"": {}},
]
STEPS = {
    f"steps/{p.name}": p.read_bytes() for p in (PROJECT / "canvases/steps").glob("*.py")
}


@settings(max_examples=cases(400))
@given(st.sampled_from(EXAMPLES), st.randoms(use_true_random=False))
def test_a_damaged_canvas_gets_diagnostics_or_code_and_never_a_traceback(path, random):
    drawn = json.loads(path.read_bytes())
    for _ in range(random.randint(1, 3)):
        (owner, key), (donor, taken) = random.choices(list(members_of(drawn)), k=2)
        owner[key] = copy.deepcopy(
            random.choice([donor[taken], random.choice(ODD_VALUES)])
        )
    found, package = compile_canvas(json.dumps(drawn).encode(), "c.json", STEPS.get)
    assert all(render(diagnostic) for diagnostic in found)
    assert bool(package) == all(
        diagnostic.severity == "warning" for diagnostic in found
    )
    if package:
        compile(package.files["agent.py"], "agent.py", "exec")
