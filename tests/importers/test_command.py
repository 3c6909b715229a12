"""What `import` does and says whatever the source is."""

import json
from pathlib import Path

import pytest

from canvasc.importers import ImportNote
from canvasc.importers.report.note_groups import summary_of

from ..support.canvases import canvas, llm

AGENT = "name: greeter\nmodel: gemini-3.5-flash\ninstruction: Greet.\n"


def flow_with(**node):
    return json.dumps({"nodes": [{"id": "a", "type": "x", "data": {}} | node]})


def test_equal_notes_are_merged_and_those_that_need_action_come_first():
    notes = [
        ImportNote("differs", f"a.yml:{n}", f"`N{n}`: it ignores case", f"N{n}")
        for n in range(6)
    ]
    notes.append(ImportNote("to do", "a.yml:9", "`Search`: fill it in", "Search"))
    assert [note[:3] for note in summary_of(notes)] == [
        ("to do", "a.yml:9", "`Search`: fill it in"),
        ("differs", "a.yml:0", "`N0`, `N1`, `N2`, `N3` and 2 more: it ignores case"),
    ]


def test_the_variables_are_added_to_an_env_example_that_is_there(canvasc):
    Path("a.yaml").write_text(AGENT)
    Path(".env.example").write_text("OTHER=1")
    for name in ("one.json", "two.json"):
        last_line = canvasc("import", "a.yaml", "-o", name).stderr.splitlines()[-1]
        assert "Ready to run, with GOOGLE_API_KEY set" in last_line
    lines = Path(".env.example").read_text().splitlines()
    assert [line for line in lines if "=" in line] == ["OTHER=1", "GOOGLE_API_KEY="]


@pytest.mark.parametrize("command", ["check", "build", "run"])
@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("my app.yml", "app:\n  mode: advanced-chat\nworkflow: {}\n", "a Dify app"),
        (
            "flow.json",
            flow_with(data={"name": "startAgentflow"}),
            "a Flowise Agentflow",
        ),
        ("a.yaml", AGENT, "an ADK agent in YAML"),
    ],
)
def test_other_commands_say_to_import_a_source(canvasc, command, name, text, title):
    Path(name).write_text(text)
    result = canvasc(command, name)
    assert result.exit_code and result.stderr.count("error[") == 1
    assert f"this is {title}, not a canvas" in result.stderr
    assert "import it first: `canvasc import " in result.stderr


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (flow_with(data={"baseClasses": [], "inputAnchors": []}), "a Flowise chatflow"),
        (flow_with(type="genericNode"), "a Langflow flow"),
        (flow_with(type="n8n-nodes-base.set"), "an n8n workflow"),
    ],
)
def test_a_format_that_is_not_read_gets_one_sentence(canvasc, text, title):
    Path("flow.json").write_text(text)
    result = canvasc("import", "flow.json")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert title in line and line.endswith("which canvasc does not read")


def test_a_folders_search_passes_over_the_file_that_was_imported(canvasc):
    Path("flow.json").write_text(flow_with(data={"name": "startAgentflow"}))
    Path("canvas.json").write_text(json.dumps(canvas(llm("a"))))
    assert canvasc("check", ".").exit_code == 0


def test_the_source_is_never_overwritten(canvasc):
    Path("flow.json").write_text(text := flow_with(data={"name": "startAgentflow"}))
    result = canvasc("import", "flow.json", "-o", "./flow.json", "--force")
    assert "is the file that is being imported" in result.stderr
    assert Path("flow.json").read_text() == text
