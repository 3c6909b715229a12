"""What the server offers to the forms' pickers, and the annotations that the forms follow."""

import sys
from pathlib import Path

import pytest

from canvasc.compiler.canvas.json_schema import json_schema
from canvasc.compiler.nodes.config import ModelConfig
from canvasc.compiler.providers import DEFAULT_MODEL, endpoint_of
from canvasc.server.studio.documents import Refused
from canvasc.server.studio.pickers import beside, mcp_tools, models
from canvasc.service.files import CanvasFile

STEPS = '''
open("it_ran", "w")

def tidy(text: str, history, *, width=70) -> str:
    """Tidies a text.

    It says more here.
    """

def route(state): ...
def guard(callback_context, llm_request): ...
def _hidden(): ...
class Mine(BaseAgent): ...
'''


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CanvasFile(Path("canvas.json"))


def test_a_condition_of_a_form_names_a_field_or_a_fact():
    facts = {"isContainer", "isTool", "isSubAgent"}
    for definition in json_schema()["$defs"].values():
        fields = definition["properties"]
        for field in fields.values():
            assert field.get("x-only-if", {}).keys() <= fields.keys() | facts
            assert field.get("x-keys-from") in {None, *fields}


def test_the_compiler_takes_every_model_that_is_offered():
    offered = {entry["name"]: entry["models"] for entry in models.providers()}
    assert offered["gemini"][0]["name"] == DEFAULT_MODEL
    for provider, listed in offered.items():
        for model in listed:
            assert endpoint_of(ModelConfig(provider=provider, model=model["name"]))
    embeds = {model["name"]: model["embeds"] for model in offered["openai"]}
    assert (embeds["gpt-5"], embeds["text-embedding-3-small"]) == (False, True)
    assert "whisper-1" not in embeds


def test_python_is_read_and_never_run(file):
    write({"lib/steps.py": STEPS, "broken.py": "def f(:"})
    write({"env/pyvenv.cfg": "", "env/other.py": "def f(): ..."})
    found = beside.python_beside(file)
    by_name = {entry["ref"].split(":")[1]: entry for entry in found["definitions"]}
    assert list(by_name) == ["tidy", "route", "guard", "Mine"]
    tidy = by_name["tidy"]
    assert (tidy["ref"], tidy["summary"]) == ("lib/steps.py:tidy", "Tidies a text.")
    assert tidy["signature"] == "tidy(text: str, history, *, width=70) -> str"
    required = {entry["name"]: entry["isRequired"] for entry in tidy["parameters"]}
    assert required == {"text": True, "width": False}
    assert by_name["route"]["takesState"] and not tidy["takesState"]
    assert "before_model" in set(by_name["guard"]["roles"]) - {
        *by_name["route"]["roles"]
    }
    assert by_name["Mine"]["roles"] == ["class", "node"]
    assert "`broken.py` is not valid Python" in found["faults"][0]
    assert not Path("it_ran").exists()


def test_only_other_canvases_are_subflows_and_no_env_file_is_offered(file):
    inner = '{"name": "In", "nodes": [], "inputs": {"a": {}, "b": {"default": 1}}}'
    write(
        {"canvas.json": inner, "parts/in.json": inner, "data.json": "[1", "a.env": ""}
    )
    [found] = beside.canvases_beside(file)
    required = {entry["name"]: entry["isRequired"] for entry in found["parameters"]}
    assert found["path"] == "parts/in.json"
    assert required == {"a": True, "b": False, "user_input": False}
    assert beside.paths_beside(file) == ["canvas.json", "data.json", "parts/in.json"]


def test_a_server_that_fails_says_why_and_shows_no_secret(file):
    write({".env": "SHOP_TOKEN=correct-horse-battery"})
    script = "import os; raise SystemExit('bad token ' + os.environ['T'])"
    server = {
        "command": "python",
        "args": ["-c", script],
        "env": {"T": "${SHOP_TOKEN}"},
    }
    with pytest.raises(Refused, match=r"`shop` failed.*bad token \$\{SHOP_TOKEN\}$"):
        mcp_tools.tools_of("shop", server, file.path)
    with pytest.raises(Refused, match="needs either a command or a URL"):
        mcp_tools.tools_of("shop", {}, file.path)
    with pytest.raises(Refused, match="`timeout` must be a number"):
        mcp_tools.tools_of("shop", server | {"timeout": "soon"}, file.path)


def test_a_server_that_never_answers_is_given_up(file):
    arguments = ["-c", "import sys; sys.stdin.read()"]
    server = {"command": sys.executable, "args": arguments, "timeout": 0.1}
    with pytest.raises(Refused, match="`shop`"):
        mcp_tools.tools_of("shop", server, file.path)
