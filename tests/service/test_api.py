"""The public functions of `canvasc`, as a program would call them."""

import asyncio
import gc
import json
import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from google.adk.runners import InMemoryRunner
from mypy import api as mypy

import canvasc
from canvasc.bsp import RunFailed, Store
from canvasc.run import Runner

from ..cli.processes import save
from ..support.canvases import PROJECT, canvas, human, llm, node, seq

pytestmark = pytest.mark.usefixtures("command")
HAIKU = PROJECT / "canvases" / "haiku.json"
BROKEN = canvas(seq(llm("a"), "missing"))
WITH_A_STEP = canvas(node("step", "custom", function="steps.py:f"))


def python(code, **options):
    return subprocess.check_output([sys.executable, "-c", code], text=True, **options)


def test_importing_costs_nothing_and_compiling_imports_no_adk():
    code = f"""
import sys, canvasc
assert [name for name in sys.modules if name.startswith("canvasc")] == ["canvasc"]
assert canvasc.check({str(HAIKU)!r}) == []
canvasc.compile({str(HAIKU)!r}), canvasc.build({str(HAIKU)!r})
canvasc.CompileError, canvasc.BuildRefused, canvasc.Diagnostic
print(sorted({{"google.adk", "google.genai", "litellm"}} & sys.modules.keys()))
"""
    assert python(code) == "[]\n"


def test_a_program_that_closes_nothing_ends_quietly_and_leaves_nothing(tmp_path):
    code = f"import canvasc; print(canvasc.load({str(HAIKU)!r}, mock=True).run().path)"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    printed = python(code, env=environment, stderr=subprocess.STDOUT)
    assert (printed, os.listdir(tmp_path)) == ("['muse', 'poet']\n", [])


def test_every_public_name_is_there():
    assert [
        getattr(canvasc, name).__name__ for name in canvasc.__all__
    ] == canvasc.__all__
    assert set(canvasc.__all__) <= set(dir(canvasc))
    assert not hasattr(canvasc, "Builder")


def test_a_path_a_dict_and_bytes_give_what_the_command_builds(command):
    save("canvas.json", HAIKU.read_text())
    command("build", "canvas.json")
    forms = [
        "canvas.json",
        Path("canvas.json"),
        HAIKU.read_bytes(),
        json.loads(HAIKU.read_text()),
    ]
    for form in forms:
        package = canvasc.compile(form)
        assert (package.name, package.target, package.warnings) == (
            "haiku",
            "agents",
            [],
        )
        for path, text in package.files.items():
            assert Path("generated/haiku", path).read_text() == text
    assert canvasc.compile(HAIKU, target="workflow").target == "workflow"


def test_a_dict_finds_its_files_in_the_folder():
    save("project/steps.py", "def f(state): ...")
    assert [fault.code for fault in canvasc.check(WITH_A_STEP)] == ["INVALID_REF"]
    assert "user_code/steps.py" in canvasc.compile(WITH_A_STEP, folder="project").files


@pytest.mark.parametrize("function", ["compile", "build", "load"])
def test_errors_print_as_on_the_command_line(command, function):
    shown = command("check", BROKEN).stderr
    (expected,) = json.loads(command("check", BROKEN, "--json").stdout)["diagnostics"]
    with pytest.raises(canvasc.CompileError) as raised:
        getattr(canvasc, function)("canvas.json")
    assert f"{raised.value}\n" == shown
    assert raised.value.diagnostics == canvasc.check("canvas.json")
    (fault,) = pickle.loads(pickle.dumps(raised.value)).diagnostics
    assert shown.startswith(str(fault))
    for field in ("code", "severity", "message", "hint", "file", "line", "column"):
        assert getattr(fault, field) == expected[field]
    assert os.listdir() == ["canvas.json"]


def test_warnings_come_with_every_result():
    path = save("c.json", canvas(llm("a", temprature=1)))
    (warning,) = canvasc.check(path)
    assert (warning.severity, warning.node_id) == ("warning", "a")
    for function in (canvasc.compile, canvasc.build, canvasc.load):
        assert function(path).warnings == [warning]


def test_arguments_that_make_no_sense():
    for function in (canvasc.check, canvasc.compile, canvasc.build, canvasc.load):
        with pytest.raises(FileNotFoundError):
            function("missing.json")
        with pytest.raises(ValueError, match="not 'graph'"):
            function(HAIKU, target="graph")
        with pytest.raises(ValueError, match="looks like JSON"):
            function(HAIKU.read_text())
    with pytest.raises(ValueError, match="`folder`"):
        canvasc.check(HAIKU, folder=".")
    with pytest.raises(ValueError, match="not both"):
        canvasc.load(HAIKU, mock=True, model="openai/gpt-5")
    assert canvasc.check(b"{")[0].code == "INVALID_JSON"


def test_a_build_has_the_safeguards_of_the_command():
    built = canvasc.build(HAIKU, Path("out"))
    agent = Path(built, "agent.py")
    assert agent == Path("out/haiku/agent.py") and agent in built.changed
    assert canvasc.build(HAIKU, "out").changed == []
    agent.write_text("mine")
    with pytest.raises(canvasc.BuildRefused, match="has been edited"):
        canvasc.build(HAIKU, "out")
    assert agent.read_text() == "mine"
    assert canvasc.build(HAIKU, "out", force=True).changed == [agent]
    with pytest.raises(canvasc.BuildRefused, match="another canvas"):
        canvasc.build(save("other.json", canvas(llm("a"), name="HAIKU")), "out")


@pytest.mark.parametrize("target", ["agents", "workflow"])
def test_a_root_agent_outlives_its_workflow_and_keeps_its_mocks(
    models, target, small_heap
):
    root = canvasc.load(HAIKU, mock=True, target=target).root_agent
    gc.collect()
    assert Runner(root, store=None).invoke("Hi").output == "Mock reply 1 from poet."
    events = asyncio.run(InMemoryRunner(root).run_debug("Hi", quiet=True))
    texts = [event.content.parts[0].text for event in events if event.content]
    assert texts[-1] == "Mock reply 2 from poet."
    assert not models.calls


def test_one_program_runs_a_canvas_with_several_models_at_once(models):
    workflows = [
        canvasc.load(HAIKU),
        canvasc.load(HAIKU, model="gemini-9-pro"),
        canvasc.load(canvasc.build(HAIKU), mock=True),
        canvasc.load(HAIKU, replies={"muse": ["ice"], "poet": ["thaw"]}),
    ]

    async def run_each_twice():
        return await asyncio.gather(
            *(w.arun("Hi") for w in workflows for _ in range(2))
        )

    outputs = [result.output for result in asyncio.run(run_each_twice())]
    assert outputs[4:] == ["Mock reply 1 from poet."] * 2 + ["thaw"] * 2
    chosen = [call for call in models.calls if call.model == "gemini-9-pro"]
    assert (len(chosen), len(models.calls)) == (4, 8)
    assert not Path(".canvasc").exists()


def test_an_edited_canvas_is_loaded_beside_the_earlier_one():
    path, loaded = save("c.json", WITH_A_STEP), []
    for number in (1, 2):
        save("steps.py", f"def f(state): return {{'result': {number}}}")
        loaded.append(canvasc.load(path))
    assert [workflow.run().output for workflow in loaded] == [1, 2]


def test_a_runner_goes_on_with_a_run_that_waits():
    path = save("c.json", canvas(seq(human("ask", "Sure?", "answer"), llm("a"))))
    runner = canvasc.load(path, mock=True).runner(store=Store("runs"))
    waiting = runner.invoke("Hi")
    assert runner.resume(waiting.run_id, answer="yes").path == ["ask", "a"]


def test_what_is_missing_is_reported_before_any_call(models, monkeypatch):
    path = save("c.json", canvas(llm("a", "{n}"), inputs={"n": {"type": "integer"}}))
    workflow = canvasc.load(path)
    with pytest.raises(canvasc.CannotRun, match="input"):
        workflow.run("Hi")
    for name in [name for name in os.environ if name.endswith("API_KEY")]:
        monkeypatch.delenv(name)
    with pytest.raises(canvasc.CannotRun, match="GOOGLE_API_KEY is not set") as raised:
        canvasc.load(path).run("Hi", inputs={"n": 1})
    assert "--" not in raised.value.hint
    with pytest.raises(canvasc.CompileError, match="no node `b`"):
        canvasc.load(path, replies={"b": ["text"]})
    with pytest.raises(canvasc.CannotRun):
        canvasc.load(path, model="no-such-model")
    assert not models.calls


def test_a_mocked_run_is_offline_and_the_program_is_not():
    with socket.create_server(("127.0.0.1", 0)) as own_server:
        address = own_server.getsockname()
        connect = f"socket.create_connection({address}).close()"
        save(
            "steps.py",
            f"import socket\ndef f(state): return {connect} or {{'result': 'connected'}}",
        )
        path = save("c.json", WITH_A_STEP)
        with pytest.raises(RunFailed, match="offline"):
            canvasc.load(path, mock=True).run()
        socket.create_connection(address).close()
        assert (
            canvasc.load(path, mock=True, allow_network=True).run().output
            == "connected"
        )


def test_closing_leaves_no_module_and_no_folder():
    with canvasc.load(
        save("c.json", canvas(llm("a"), name="Brief")), mock=True
    ) as workflow:
        folder = Path(sys.modules["brief"].__file__).parent
        assert workflow.run("Hi").path == ["a"]
    assert "brief" not in sys.modules and not folder.parent.exists()
    with pytest.raises(canvasc.CannotRun, match="closed"):
        workflow.run("Hi")


def test_a_project_is_imported_and_saved_only_if_asked():
    save("greeter/root_agent.yaml", "name: greeter\ninstruction: Say hello.\n")
    imported = canvasc.import_workflow(Path("greeter"))
    assert (imported.path, imported.diagnostics, os.listdir()) == (
        None,
        [],
        ["greeter"],
    )
    assert canvasc.compile(imported.canvas).name == "greeter"
    saved = canvasc.import_workflow("greeter", "flows/hello.json")
    assert json.loads(saved.path.read_text()) == imported.canvas
    saved.path.write_text("mine")
    with pytest.raises(canvasc.FileInTheWay):
        canvasc.import_workflow("greeter", saved.path)
    assert saved.path.read_text() == "mine"
    canvasc.import_workflow("greeter", saved.path, force=True)
    assert canvasc.check(saved.path) == []
    with pytest.raises(canvasc.CanvascError, match="missing.yaml"):
        canvasc.import_workflow("missing.yaml")


def test_mypy_knows_the_types(monkeypatch):
    code = """
import canvasc
line: int = canvasc.check("c.json")[0].line
path: list[str] = canvasc.load(canvasc.build("c.json"), mock=True).run("Hi").path
canvasc.compile({}, target="graph")
canvasc.bulid("c.json")
"""
    # The project's own cache spares mypy from reading ADK again.
    monkeypatch.chdir(PROJECT)
    monkeypatch.setenv("MYPYPATH", str(PROJECT / "compiler"))
    report, _, _ = mypy.run(["--strict", "--config-file=", "-c", code])
    errors = [line for line in report.splitlines() if ": error:" in line]
    assert [line.split(":")[:2] for line in errors] == [
        ["<string>", "5"],
        ["<string>", "6"],
    ]
