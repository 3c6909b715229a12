"""The small commands, wrong usage, and what each command imports."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from canvasc import __version__
from canvasc.compiler.advice import unread_key

from ..support.canvases import PROJECT, canvas, edge, llm, node, seq

WARNED = canvas(llm("a", "{topic}"))


def test_check_json_is_one_document(canvasc):
    result = canvasc(
        "check", "--json", canvas(seq(llm("a")), edges=[edge("a", "b", id="e1")])
    )
    assert (result.exit_code, result.stderr) == (1, "")
    assert json.loads(result.stdout) == {
        "valid": False,
        "diagnostics": [
            {
                "code": "INVALID_EDGE",
                "severity": "error",
                "message": "the target `b` of this edge is not a node",
                "hint": "give the `id` of one of `nodes`",
                "file": "canvas.json",
                "line": 1,
                "column": Path("canvas.json").read_text().index('"b"') + 1,
                "nodeId": "a",
                "nodeLabel": None,
                "edgeId": "e1",
                "alsoAt": [],
            }
        ],
    }


def test_warnings_fail_only_a_strict_check(canvasc):
    assert canvasc("check", WARNED).exit_code == 0
    assert canvasc("check", "--strict", WARNED).exit_code == 1
    assert canvasc("build", WARNED).exit_code == 0


@pytest.mark.parametrize(
    "words",
    [
        ["build"],
        ["check", "absent.json"],
        ["explain", "NO"],
        ["build", WARNED, "--check", "--watch"],
    ],
)
def test_wrong_usage_is_status_2(canvasc, words):
    assert canvasc(*words).exit_code == 2


def test_explain_schema_and_version(canvasc):
    assert "{notes?}" in canvasc("explain", "maybe_unset_key").stdout
    assert "did you mean `ORPHAN_NODE`" in canvasc("explain", "ORPHAN_NOD").stderr
    assert "PARALLEL_READ" in canvasc("explain").stdout
    assert json.loads(canvasc("schema").stdout)["required"] == [
        "name",
        "rootAgentId",
        "nodes",
    ]
    assert canvasc("--version").stdout == f"canvasc {__version__}\n"


def test_init_writes_a_clean_canvas_and_overwrites_nothing(canvasc):
    assert canvasc("init").exit_code == 0
    assert canvasc("check", "--strict", "canvas.json").exit_code == 0
    Path("canvas.json").write_text("mine")
    assert canvasc("init").exit_code == 1
    assert Path("canvas.json").read_text() == "mine"


def test_a_step_file_is_read_and_never_run(canvasc):
    Path("steps.py").write_text("open('ran', 'w')\ndef f(state): pass\n")
    assert (
        canvasc("build", canvas(node("s", "custom", function="steps.py:f"))).exit_code
        == 0
    )
    assert not Path("ran").exists()


def test_a_folder_that_cannot_be_written_is_no_traceback(tmp_path):
    (tmp_path / "file").touch()
    command = [
        sys.executable,
        "-m",
        "canvasc",
        "build",
        PROJECT / "canvases/haiku.json",
    ]
    done = subprocess.run(
        [*command, "-o", "file/out"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (1, "error: file/out: Not a directory\n")


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("check", {"black", "jinja2", "google", "litellm"}),
        ("build", {"asyncio", "black", "google", "litellm"}),
    ],
)
def test_commands_import_only_what_they_need(tmp_path, command, unwanted):
    python = [sys.executable, "-X", "importtime", "-m", "canvasc", command]
    done = subprocess.run(
        [*python, PROJECT / "canvases/model_panel.json"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & unwanted


def test_each_command_in_the_help_has_a_help_of_its_own(canvasc):
    listing = canvasc("--help").stdout.partition("Commands:\n")[2]
    names = [line.split()[0] for line in listing.splitlines()]
    assert {"build", "import", "runs"} <= set(names)
    for name in names:
        assert f" {name} [OPTIONS]" in canvasc(name, "--help").stdout
    assert "Did you mean 'build'?" in canvasc("biuld").stderr


def test_advice_is_apart_from_warnings_and_fails_nothing(canvasc):
    Path("c.json").write_text(unread_key.RULE.example)
    shown = canvasc("check", "--strict", "c.json")
    assert shown.exit_code == 0 and "advice[UNREAD_KEY]" in shown.stderr
    report = json.loads(canvasc("check", "--strict", "--json", "c.json").stdout)
    assert report["valid"] and report["diagnostics"] == []
    assert [each["code"] for each in report["advice"]] == ["UNREAD_KEY"]
    assert canvasc("check", "--format", "github", "c.json").stdout.startswith(
        "::notice"
    )
    for words in (["check", "--no-advice"], ["build"]):
        assert "advice" not in canvasc(*words, "c.json").stderr
