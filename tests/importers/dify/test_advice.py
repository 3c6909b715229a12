"""What an import, and a first mock run, tell the user to do next."""

import json
from pathlib import Path

import yaml

from .apps import MODEL, answer, chatflow, code, llm, start


def imported(canvasc, *nodes, name="App"):
    app = chatflow(start(), *nodes)
    app["app"]["name"] = name
    Path("app.yml").write_text(yaml.safe_dump(app))
    result = canvasc("import", "app.yml", "-o", "app.json")
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def test_a_model_on_aws_is_ready_only_with_its_credentials(canvasc):
    model = MODEL | {"provider": "langgenius/bedrock/bedrock", "name": "amazon.nova"}
    said = imported(canvasc, llm("ask", "user: Hi", model=model))
    assert "Ready to run, with AWS_ACCESS_KEY_ID" in said
    assert "AWS_REGION_NAME=" in Path(".env.example").read_text()


def test_an_app_that_reads_a_deleted_node_is_not_ready(canvasc):
    said = imported(canvasc, llm("ask", "user: {{#1711.text#}}"))
    assert "to do: `ask`: it reads a node" in said and "Not ready to run" in said


def test_code_that_cannot_use_a_mock_reply_says_how_to_script_one(canvasc):
    parse = code("parse", "{'n': json.loads(a)}", {"n": "number"}, {"a": "ask.text"})
    nodes = llm("ask", "user: Count."), parse, answer("say", "{{#parse.n#}}")
    imported(canvasc, *nodes, name="计数")
    failed = canvasc("run", "app.json", "Go", "--mock")
    assert failed.exit_code == 1
    assert "计数_steps.py" in failed.output and "--replies" in failed.output
    Path("replies.json").write_text(json.dumps({"parse": [{"returns": {"n": 7}}]}))
    scripted = canvasc("run", "app.json", "Go", "--mock", "--replies", "replies.json")
    assert "\n7\n" in scripted.output


def test_an_export_that_was_cut_short_is_not_ready(canvasc):
    app = chatflow(start(), llm("ask", "user: Hi"), answer("say", "{{#ask.text#}}"))
    app["app"]["name"] = "问候"
    app["workflow"]["features"] = {"opening_statement": "Hello"}
    app["workflow"]["graph"]["nodes"].pop()
    Path("app.yml").write_text(yaml.safe_dump(app))
    said = " ".join(canvasc("import", "app.yml").output.split())
    assert "If it was cut short" in said and "Not ready to run" in said
    assert "Hello" in Path("问候_notes.md").read_text()


def test_a_file_of_no_known_kind_is_told_so(canvasc):
    Path("other.json").write_text("{}")
    assert "is not a Dify app" in canvasc("import", "other.json").output
