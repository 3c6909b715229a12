"""Tests the forms of an app that few exports have."""

import json
from pathlib import Path

import pytest
import yaml

import canvasc

from ...support.web_server import Reply
from . import apps
from .running import FAILS, Case, Turn, check_imported, import_app

KEY = "sk-Zq10x7Lm2Kp9Rw4Tv8Yb3Nc6Hd1Jf5Gs"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notes_of(app, kind):
    return [note.text for note in import_app(app).notes if note.kind == kind]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_json_may_escape_an_emoji(encoding):
    app = apps.chatflow(apps.start(), apps.answer("say", "😀 \\ud83d \ud83d"))
    Path("export.json").write_text(json.dumps(app), encoding)
    canvasc.import_workflow("export.json", "app.json")
    said = json.loads(Path("app.json").read_text("utf-8"))["nodes"][-1]
    assert said["data"]["config"]["text"] == "😀 \\ud83d \ufffd"


def test_an_end_may_have_more_outputs_than_fit_an_expression(models):
    names = [f"{'long_' * 20}{number}" for number in range(120)]
    end = apps.end(**dict.fromkeys(names, "start.x"))
    app = apps.workflow(apps.start(x="text-input"), end)
    check_imported(
        Case(app, Turn(dict.fromkeys(names, "a"), inputs={"x": "a"})), models
    )


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("{{ 1 + 1 }}<#histories#>", "2<>", "2<Q: a\nA: x>"),
        ("{{ 1 + 1 }}", "\n2", "Q: a\nA: x\n2"),
    ],
)
def test_a_completion_models_jinja_gets_the_history(models, text, first, second):
    memory = apps.memory() | {"role_prefix": {"user": "Q", "assistant": "A"}}
    prompt = {"edition_type": "jinja2", "jinja2_text": text, "text": ""}
    ask = apps.llm("ask", prompt_template=prompt, memory=memory)
    app = apps.chatflow(apps.start(), ask, apps.answer("say", "{{#ask.text#}}"))
    turns = [
        Turn("x", query=query, replies={"": "x"}, prompts=[[f"user: {query}\n{sent}"]])
        for query, sent in (("a", first), ("b", second))
    ]
    check_imported(Case(app, turns), models)


def test_an_object_input_has_to_fit_its_schema(models):
    schema = {"properties": {"age": {"type": "number"}}, "required": ["age"]}
    person = apps.optional("json_object", json_schema=json.dumps(schema))
    app = apps.workflow(apps.start(person=person), apps.end(out="start.person"))
    fitting = Turn({"out": {"age": 3}}, inputs={"person": {"age": 3}})
    unfit = Turn(FAILS, inputs={"person": {"age": "3"}})
    check_imported(Case(app, fitting, unfit, Turn({"out": None})), models)


def test_the_branch_for_a_forms_timeout_is_reported():
    app = apps.chatflow(
        apps.start(),
        apps.node("form", "human-input", user_actions=[{"id": "ok"}]),
        apps.answer("done", "Done"),
        apps.answer("late", "Late"),
        edges="start > form:ok > done; form:__timeout > late",
    )
    form, late = notes_of(app, "not carried over")
    assert "the timeout's branch is never taken" in form
    assert late.startswith("`late`: it runs only after a form's timeout")


@pytest.mark.parametrize("text", ["Bearer {{ key }}", f"Bearer {KEY}"])
def test_a_constant_template_takes_its_secret_to_a_request(models, monkeypatch, text):
    app = apps.workflow(
        apps.start(),
        apps.template("header", text, key="env.api_key"),
        apps.http("call", "/a", headers="Authorization:{{#header.output#}}"),
        apps.end(),
        env={"api_key": ("secret", KEY)},
    )
    monkeypatch.setenv("API_KEY", "open-sesame")
    sent = [{"Authorization": "Bearer open-sesame"}]
    check_imported(Case(app, Turn({}, requests=sent, web={"/a": Reply("ok")})), models)
    assert notes_of(app, "to do") == []


@pytest.mark.parametrize(
    "carrier",
    [
        apps.assigner("keep", ("conversation.kept", "set", KEY)),
        apps.assigner("keep", ("conversation.kept", "over-write", "env.api_key")),
        apps.assigner("keep", ("conversation.kept", "over-write", "text.output")),
    ],
)
def test_a_secret_that_the_state_would_have_to_carry_is_to_do(carrier):
    app = apps.chatflow(
        apps.start(),
        apps.template("text", f"{{{{ x }}}} {KEY}", x="sys.query"),
        carrier,
        apps.code("use", "{}", {}, {"key": "conversation.kept"}),
        env={"api_key": ("secret", "")},
        conversation={"kept": ""},
    )
    (note,) = notes_of(app, "to do")
    assert note.startswith("`use`: it reads a secret through a template or a variable")


def test_an_export_from_the_api_is_the_text_in_a_json_object():
    app = apps.chatflow(apps.start(), apps.answer("say", "Hi 🚐"))
    text = yaml.safe_dump(app, allow_unicode=True)
    Path("app.yml").write_text(json.dumps({"data": text}))
    canvasc.import_workflow("app.yml", "app.json")
    with canvasc.load("app.json") as workflow:
        assert workflow.runner(store=None).invoke("").output == "Hi 🚐"
