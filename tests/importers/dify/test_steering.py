"""Tests what Dify's engine cannot confirm about the nodes that steer a run."""

import json
from pathlib import Path

import canvasc

from . import apps
from .running import Case, Turn, check_imported, import_app


def configs_of(app):
    import_app(app)
    nodes = json.loads(Path("app.json").read_text("utf-8"))["nodes"]
    return {node["id"]: node["data"].get("config") for node in nodes}


def test_a_condition_has_only_the_guards_that_its_values_need():
    tests = [
        apps.condition("start.name", "is", "yes"),
        apps.condition("ask.text", "is", "yes"),
        apps.condition("ask.text", "contains", "yes"),
        apps.condition("start.age", "≥", "18"),
    ]
    app = apps.chatflow(
        apps.start(name="text-input", age=apps.optional("number")),
        apps.llm("ask", "user: Well?"),
        apps.if_else("test", yes=["or", *tests]),
    )
    assert configs_of(app)["test"]["condition"] == (
        "name == 'yes' or exact(ask) == 'yes' or 'yes' in ask"
        " or (age is not None and age >= 18)"
    )


def test_a_secret_is_compared_outside_the_state(models, monkeypatch):
    monkeypatch.setenv("PASSWORD", "open sesame")
    app = apps.chatflow(
        apps.start(),
        apps.if_else(
            "test", yes=apps.condition("sys.query", "is", "{{#env.PASSWORD#}}")
        ),
        apps.answer("in", "Come in"),
        apps.answer("out", "Stay out"),
        edges="start > test:yes > in; test:false > out",
        env={"PASSWORD": ("secret", "")},
    )
    runs = Turn("Come in", query="open sesame"), Turn("Stay out", query="${PASSWORD}")
    check_imported(Case(app, *runs), models)


def test_what_an_iteration_assigns_reaches_its_next_element_and_the_next_turn(models):
    keep = apps.assigner("keep", ("conversation.seen", "append", "each.item"))
    count = apps.template("count", "{{ seen | length }}", seen="conversation.seen")
    app = apps.chatflow(
        apps.start(),
        apps.iteration("each", "env.letters", "count.output", keep, count),
        apps.answer("say", "{{#each.output#}}"),
        env={"letters": ["a", "b"]},
        conversation={"seen": []},
    )
    check_imported(Case(app, [Turn("- 1\n- 2"), Turn("- 3\n- 4")]), models)


def test_a_form_asks_for_each_field_and_then_for_the_action():
    form = apps.node(
        "review",
        "human-input",
        form_content="Send {{#sys.query#}} to {{#$output.to#}}?",
        inputs=[
            {
                "type": "paragraph",
                "output_variable_name": "to",
                "default": {"type": "constant", "value": "Ann"},
            },
            {
                "type": "select",
                "output_variable_name": "way",
                "option_source": {"type": "constant", "value": ["post", "fax"]},
            },
        ],
        user_actions=[{"id": "go", "title": "Send it"}, {"id": "no", "title": "Stop"}],
        delivery_methods=[{"type": "email", "enabled": True}],
    )
    said = "{{#review.__action_id#}}, {{#review.way#}}: {{#review.__rendered_content#}}"
    app = apps.chatflow(
        apps.start(),
        form,
        apps.answer("sent", said),
        apps.answer("kept", "Kept"),
        edges="start > review:go > sent; review:no > kept; review:__timeout > kept",
    )
    assert "timeout" in str(import_app(app).notes)
    with canvasc.load("app.json") as workflow:
        for action, output in (
            ("send it", "go, fax: Send tea to Ann?"),
            ("Stop", "Kept"),
        ):
            runner = workflow.runner(store="runs.db")
            run = runner.invoke("tea")
            (question,) = run.questions
            assert question.ask == "reviewer"
            assert question.prompt.startswith("Send tea to [to]?")
            for answer in ("", "Fax", action):
                run = runner.resume(run.run_id, answer=answer)
            assert run.output == output
