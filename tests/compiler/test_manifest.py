"""The manifest says what a package takes, gives and needs."""

import json
import os
import re
import zipfile

import pytest

from canvasc.compiler import manifest
from canvasc.compiler.providers import API_KEYS

from ..support.canvases import PROJECT, assign, canvas, compiled, llm, node, seq


def described(drawn, files=None):
    return json.loads(compiled(drawn, files).files["manifest.json"])


def environment(*nodes, **fields):
    variables = described(canvas(seq(*nodes), **fields))["environment"]
    return {name: variable["required"] for name, variable in variables.items()}


def test_it_names_the_source_and_the_target():
    inner = json.dumps(canvas(llm("a"), name="Inner"))
    outer = canvas(node("sub", "subflow", canvas="flows/inner.json"), id="c1")
    fields = described(outer, {"flows/inner.json": inner})
    assert fields["canvas"] == {
        "id": "c1",
        "name": outer["name"],
        "file": "canvas.json",
        "subflows": ["flows/inner.json"],
    }
    assert fields["target"] == "workflow"
    assert described(canvas(llm("a")))["target"] == "agents"


def test_it_says_which_inputs_are_required():
    inputs = {
        "topic": {"type": "string", "description": "What it is about"},
        "words": {"type": "integer", "default": 50},
    }
    assert described(canvas(llm("a", "{topic} {words}"), inputs=inputs))["inputs"] == {
        "topic": {
            "type": "string",
            "required": True,
            "description": "What it is about",
        },
        "words": {"type": "integer", "required": False, "default": 50},
    }


@pytest.mark.parametrize(
    ("expression", "types"),
    [("text", ["string"]), ("[text, count]", ["array"]), ("found", None)],
)
def test_it_describes_the_output(expression, types):
    step = node("find", "custom", function="copy:copy", outputs=["found"])
    drawn = canvas(seq(llm("a", key="text"), assign("set", count=1), step))
    assert described(drawn)["output"] == {"from": "lastReply"}
    answering = canvas(node("say", "answer", text="Hi"))
    assert described(answering)["output"] == {"from": "answers"}
    output = described(drawn | {"output": expression})["output"]
    assert (output["expression"], output.get("types")) == (expression, types)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, {"GOOGLE_API_KEY": True}),
        ({"model": "openai/m"}, {"OPENAI_API_KEY": True}),
        ({"model": "openai/m", "apiKeyEnvVar": "MINE"}, {"MINE": True}),
        ({"model": "openai/m", "baseUrl": "http://localhost:1/v1"}, {}),
        ({"model": "projects/p/locations/l/endpoints/e"}, {}),
        (
            {"model": "ollama/m"},
            {"OLLAMA_API_BASE": False, "OLLAMA_CONTEXT_LENGTH": False},
        ),
    ],
)
def test_a_model_needs_its_key(config, expected):
    assert environment(llm("a", modelConfig=config)) == expected


def test_only_a_server_that_is_used_needs_its_variables():
    servers = {
        "used": {"url": "https://${HOST}/mcp", "headers": {"X-Token": "${TOKEN}"}},
        "idle": {"command": "tool", "env": {"A": "${IDLE}"}},
    }
    found = environment(llm("a", tools=["mcp:used"]), mcpServers=servers)
    assert found == {"GOOGLE_API_KEY": True, "HOST": True, "TOKEN": True}


def test_a_key_that_the_canvas_names_has_no_alternative():
    named = llm(
        "b", modelConfig={"model": "gemini-x", "apiKeyEnvVar": "GOOGLE_API_KEY"}
    )
    variables = described(canvas(seq(llm("a"), named)))["environment"]
    assert "alternatives" not in variables["GOOGLE_API_KEY"]


def test_the_usual_keys_are_those_that_litellm_asks_for(monkeypatch):
    from litellm.utils import validate_environment

    for name in [name for name in os.environ if name.endswith(("_KEY", "_TOKEN"))]:
        monkeypatch.delenv(name)
    for provider, (key, *_) in API_KEYS.items():
        assert key in validate_environment(f"{provider}/m")["missing_keys"], provider


def test_the_manual_shows_an_example_as_it_is(examples):
    manual = (PROJECT / "docs/reference/package.md").read_text("utf-8")
    shown = re.search(
        r"```json\n(.*?)```", manual.partition("## The manifest")[2], re.DOTALL
    )
    fields = json.loads((examples / "data_analyst/manifest.json").read_text())
    assert json.loads(shown[1]) == fields["environment"]


def test_it_is_read_as_it_was_written(examples):
    text = (examples / "course_builder/manifest.json").read_text()
    assert manifest.loads(text.encode()).dumps() == text
    assert json.loads(text).keys() <= manifest.FIELDS


def test_format_1_is_still_read():
    with zipfile.ZipFile(PROJECT / "tests/released/package.zip") as package:
        fields = json.loads(package.read("orders/manifest.json"))
    fields["mock"] = {"find": [[[], "==", "yes"]]}
    read = manifest.loads(json.dumps(fields).encode())
    assert (read.nodes, read.files) == (fields["nodes"], fields["files"])
    assert (read.mock_constraints, read.target) == (fields["mock"], "")
