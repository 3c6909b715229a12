"""Tests how an export is read and drawn. What its nodes then do is in `cases`."""

import json
from pathlib import Path

import pytest
import yaml

import canvasc

from . import apps
from .running import FAILS, Case, Turn, check_imported, import_app

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(app):
    import_app(app)
    return json.loads(Path("app.json").read_text("utf-8"))


def faults(result):
    return [(found.severity, found.code) for found in result.diagnostics]


def test_a_simple_app_is_drawn_as_a_person_would():
    long = "Be kind. " * 40 + "{{#start.topic#}}"
    ask = apps.llm("ask", f"system: {long}", title="写 稿", desc="Drafts it.")
    app = apps.chatflow(
        apps.start(topic={"type": "text-input", "max_length": 48, "label": "Topic"}),
        ask,
        apps.answer("say", "{{#ask.text#}}!"),
    )
    canvas = drawn(app)
    assert canvas["inputs"] == {
        "topic": {"type": "string", "description": "Topic", "maxLength": 48}
    }
    _, model, answer = canvas["nodes"]
    assert (model["data"]["label"], model["position"]) == ("写 稿", {"x": 300, "y": 80})
    config = model["data"]["config"]
    assert (config["description"], config["outputKey"]) == ("Drafts it.", "写_稿")
    prompt = Path(config["messages"][0]["content"]["file"]).read_text("utf-8")
    assert prompt.endswith("Be kind. {topic}\n")
    assert answer["data"]["config"] == {"text": "{写_稿}!"}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("app.txt", lambda app: yaml.safe_dump(app).encode("utf-16")),
        ("app", lambda app: yaml.safe_dump(app).replace("\n", "\r\n").encode()),
        ("twice.yml", lambda app: b"kind: app\n" + yaml.safe_dump(app).encode()),
        ("export.json", lambda app: json.dumps(app, indent="\t").encode("utf-8-sig")),
    ],
)
def test_an_export_is_known_by_its_content(name, write):
    app = apps.chatflow(apps.start(), apps.answer("say", "Hé"))
    expected = drawn(app)
    Path(name).write_bytes(write(app))
    canvasc.import_workflow(name, "other.json")
    assert json.loads(Path("other.json").read_text("utf-8")) == expected


def test_a_race_is_an_error_in_a_canvas_that_is_written():
    app = apps.chatflow(
        apps.start(),
        apps.template("write", "a"),
        apps.answer("say", "{{#write.output#}}"),
        edges="start > write; start > say",
    )
    assert faults(import_app(app)) == [("error", "PARALLEL_READ")]
    assert Path("app.json").exists()


def test_a_deleted_node_is_a_warning_and_is_missing_as_in_dify(models):
    app = apps.chatflow(
        apps.start(),
        apps.answer("say", "<{{#gone.text#}}>"),
    )
    assert faults(import_app(app)) == [("warning", "IMPLICIT_INPUT")]
    check_imported(Case(app, Turn("<gone.text>")), models)
    app = apps.workflow(apps.start(), apps.llm("ask", "user: {{#gone.text#}}"))
    check_imported(Case(app, Turn(FAILS)), models)


def test_names_may_be_reserved_or_be_those_of_other_keys(models):
    names = dict.fromkeys(["class", "state", "user_input", "a", "b"], "text-input")
    app = apps.workflow(
        apps.start(**names),
        apps.template(
            "loop", "{{ a | upper }}{{ b }}{{ swapped }}", a="start.b", b="start.a"
        ),
        apps.template("swapped", " {{ x ~ y }}", x="start.class", y="start.state"),
        apps.end(a="loop.output", b="swapped.output", c="start.user_input"),
    )
    inputs = {"class": "1", "state": "2", "user_input_value": "3", "a": "a", "b": "b"}
    turn = Turn({"a": "Ba", "b": " 12", "c": "3"}, inputs=inputs)
    check_imported(Case(app, turn), models)


def test_a_caller_cannot_set_the_variables_of_an_app():
    text = "{{#env.host#}} {{#conversation.role#}} {{#sys.dialogue_count#}} {{#sys.conversation_id#}}"
    app = apps.chatflow(
        apps.start(),
        apps.answer("say", text),
        env={"host": "here"},
        conversation={"role": "guest"},
    )
    assert "inputs" not in drawn(app)
    with canvasc.load("app.json") as workflow:
        runner = workflow.runner(store=None)
        first = runner.invoke("Hi")
        second = runner.invoke("Hi", after=first)
        other = runner.invoke("Hi")
    *values, id_ = first.output.split()
    assert values == ["here", "guest", "1"]
    assert second.output == f"here guest 2 {id_}"
    assert id_ not in other.output


def test_what_has_no_place_on_a_canvas_is_noted_and_kept():
    note = {
        "root": {"children": [{"type": "paragraph", "children": [{"text": "Mind."}]}]}
    }
    app = apps.chatflow(
        apps.start(),
        apps.answer("say", "Hi"),
        apps.answer("stray", "Never"),
        apps.node("note", "", text=json.dumps(note)) | {"type": "custom-note"},
        edges="start > say",
    )
    app["workflow"]["features"] = {
        "opening_statement": "Welcome.",
        "sensitive_word_avoidance": {"enabled": True},
    }
    notes = " ".join(note.text for note in import_app(app).notes)
    assert all(word in notes for word in ("`stray`", "moderation", "opening statement"))
    kept = Path("app_notes.md").read_text("utf-8")
    assert "Welcome." in kept
    assert "Mind." in kept


def test_a_schema_loses_only_what_cannot_be_enforced():
    tags = {"type": "array", "uniqueItems": True}
    schema = {
        "type": "object",
        "properties": {"tags": tags},
        "required": ["tags", "gone"],
    }
    app = apps.workflow(apps.start(), apps.llm("ask", "user: Go.", schema=schema))
    assert drawn(app)["nodes"][1]["data"]["config"]["outputSchema"] == {
        "type": "object",
        "properties": {"tags": {"type": "array"}},
        "required": ["tags"],
    }


def test_a_trigger_is_a_start_and_is_not_waited_for(models):
    app = apps.workflow(
        apps.node("hook", "trigger-webhook"),
        apps.node("clock", "trigger-schedule"),
        apps.end(got="hook.order.id"),
        edges="hook > end; clock > end",
    )
    check_imported(Case(app, Turn({"got": 7}, inputs={"order": {"id": 7}})), models)


def test_an_old_selector_reads_the_query_from_the_start_node(models):
    end = apps.end(said="start.query")
    end["data"]["outputs"][0]["value_selector"] = ["start", "sys.query"]
    app = apps.workflow(apps.start(), end)
    check_imported(Case(app, Turn({"said": "Hello"})), models)


def test_jinja_that_a_template_node_refuses_is_rendered_by_a_step(models):
    long = "word " * 3000
    app = apps.chatflow(
        apps.start(),
        apps.template("pick", "{{ [x] | random }}", x="conversation.long"),
        apps.answer("say", "{{#pick.output#}}."),
        apps.if_else("test", yes=apps.condition("sys.query", "is", "break")),
        apps.template("broken", "{{ x"),
        edges="start > pick > say > test:yes > broken",
        conversation={"long": long},
    )
    check_imported(Case(app, Turn(f"{long}."), Turn(FAILS, query="break")), models)


def test_a_completion_model_gets_its_history_as_lines(models):
    memory = apps.memory() | {"role_prefix": {"user": "Q", "assistant": "A"}}
    ask = apps.llm("ask", prompt_template={"text": "<#histories#>"}, memory=memory)
    app = apps.chatflow(apps.start(), ask, apps.answer("say", "{{#ask.text#}}!"))
    first = Turn("x!", query="1", replies={"": "x"}, prompts=[["user: 1\n<>"]])
    lines = [["user: 2\n<Q: 1\nA: x!>"]]
    second = Turn("y!", query="2", replies={"": "y"}, prompts=lines)
    check_imported(Case(app, [first, second]), models)


def test_an_empty_reply_is_an_empty_answer_whose_turn_is_remembered(models):
    app = apps.chatflow(
        apps.start(),
        apps.llm("ask", memory=apps.memory()),
        apps.answer("say", "{{#ask.text#}}"),
    )
    first = Turn("", query="One", replies={"": ""}, prompts=[["user: One"]])
    both = [["user: One", "user: Two"]]
    second = Turn("Yes", query="Two", replies={"": "Yes"}, prompts=both)
    check_imported(Case(app, [first, second]), models)
