"""`canvasc run` on one message or as a chat, and `canvasc runs`."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest

from ..support.canvases import (
    PROJECT,
    canvas,
    exiting,
    llm,
    loop,
    node,
    par,
    record,
    seq,
)
from ..support.model_server import Reply
from .processes import CANVASC, call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")
both_runtimes = pytest.mark.parametrize("runtime", ["bsp", "adk"])
HAIKU = PROJECT / "canvases" / "haiku.json"


def without_keys():
    return {name: value for name, value in os.environ.items() if "API_KEY" not in name}


@both_runtimes
def test_the_json_document(models, runtime):
    models.script(Slow=Reply("late", delay=0.2))
    save(
        "steps.py",
        "import os\ndef f(state):\n    print('noise')\n    os.system('echo noise')",
    )
    fan = par(llm("slow", key="a", label="Slow"), llm("fast", key="temp:b"))
    drawn = canvas(
        seq(node("step", "custom", function="steps.py:f"), loop(fan, maxIterations=2)),
        inputs={"n": {"type": "integer"}},
    )
    words = [
        save("c.json", drawn),
        "Hi",
        "--input",
        "n=3",
        "--run-id",
        "r",
        "--runtime",
        runtime,
    ]
    assert document("run", *words) == {
        "runId": "r",
        "status": "finished",
        "output": ["Slow 2", "fast 2"],
        "state": {"n": 3, "user_input": "Hi", "a": "Slow 2"},
        "path": ["step", "slow", "fast", "slow", "fast"],
        "error": None,
        "usage": {"calls": 4, "inputTokens": 4, "outputTokens": 4, "cost": ANY},
    }
    assert sorted(path.name for path in Path().iterdir()) == [
        ".canvasc",
        "c.json",
        "steps.py",
    ]


@both_runtimes
def test_a_failed_run_names_its_node_and_keeps_what_was_done(models, runtime):
    models.script(poet=Reply(finish="SAFETY"))
    result = document("run", HAIKU, "Hi", "--runtime", runtime)
    assert result["error"].startswith("poet failed: the reply was blocked")
    assert (result["path"], result["state"]["image"]) == (["muse"], "muse 1")


@both_runtimes
def test_with_no_message_each_line_is_a_turn(models, runtime):
    done = call(
        "run",
        PROJECT / "generated/haiku",
        "--runtime",
        runtime,
        input_="One\nTwo\nexit\nNo",
    )
    assert (done.returncode, done.stdout) == (0, "poet 1\npoet 2\n")
    assert models.last("muse").shown == ["One", "muse 1", "poet 1", "Two"]
    assert "2 nodes in" in done.stderr


def test_a_terminal_shows_each_node(models):
    ours, theirs = pty.openpty()
    models.script(muse="frost \x1b[2J[bold]")
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
    subprocess.run(
        [*CANVASC, "run", HAIKU, "Hi"], stderr=theirs, env=environment, check=True
    )
    shown = os.read(ours, 10**5).decode()
    os.close(ours), os.close(theirs)
    assert "✓ muse" in shown
    assert "2 tokens, $0.0" in shown and r"  frost \x1b[2J[bold]" in shown


@pytest.mark.parametrize(
    ("drawn", "words", "cause"),
    [
        (canvas(seq("absent")), [], "INVALID_CHILD"),
        (canvas(llm("a", "{topic}")), [], "the input `topic` is missing"),
        (canvas(llm("a", "{topic}")), ["--input", "topc=x"], "no input `topc`"),
        (canvas(llm("a")), [], "GOOGLE_API_KEY is not set, and a needs it"),
        (
            canvas(llm("a")),
            ["--model", "anthropic/claude-haiku-4-5"],
            "ANTHROPIC_API_KEY is not",
        ),
        (canvas(llm("a")), ["--model", "gpt-5"], "needs its provider"),
        (
            canvas(llm("a", modelConfig={"model": "openai/m", "apiKeyEnvVar": "OWN"})),
            [],
            "OWN is",
        ),
        (
            canvas(node("a", "custom", function="absent_module:f")),
            [],
            "No module named",
        ),
    ],
)
def test_what_is_missing_is_said_before_any_call(models, drawn, words, cause):
    result = document("run", save("c.json", drawn), "Hi", *words, env=without_keys())
    assert cause in result["error"]
    assert (result["runId"], models.calls, Path(".canvasc").exists()) == (
        None,
        [],
        False,
    )


def test_a_package_that_does_not_import_is_told_which_requirements_it_lacks():
    save("mine/agent.py", "import absent_module")
    save("mine/requirements.txt", "google-adk[mcp]>=2\ngoogle-adk[eval]\nabsent==1\n")
    done = call("run", "mine", "Hi", "--mock")
    assert "run `pip install 'google-adk[eval]' absent`" in done.stderr


def test_one_model_for_all_nodes_with_its_key_from_dot_env(models):
    save(".env", "OPENAI_API_KEY=from-dot-env\nOPENAI_BASE_URL=http://127.0.0.1:1")
    drawn = save(
        "flows/c.json", canvas(seq(llm("a"), loop(exiting("b"), maxIterations=1)))
    )
    assert (
        call("run", drawn, "Hi", "--model", "openai/m", env=without_keys()).stdout
        == "b 1\n"
    )
    sent = {
        (request.body["model"], request.headers["authorization"])
        for request in models.calls
    }
    assert sent == {("m", "Bearer from-dot-env")}


def test_mock_needs_no_key_and_opens_no_connection():
    guard = "import sys\nsys.addaudithook(lambda name, _: name == 'socket.connect' and sys.exit(9))"
    environment = without_keys() | {
        "PYTHONPATH": str(Path(save("g/sitecustomize.py", guard)).parent)
    }
    result = document(
        "run", PROJECT / "canvases/model_panel.json", "Hi", "--mock", env=environment
    )
    assert (result["status"], len(result["path"])) == ("finished", 5)


SCRIPTED = canvas(
    seq(
        loop(exiting("a", key="x")),
        llm("b", key="y", outputSchema=record(n="integer")),
        llm("c"),
    )
)


@both_runtimes
def test_replies_of_each_form_and_placeholders_for_the_rest(models, runtime):
    replies = {
        "a": ["one", {"tool": "exit_loop"}],
        "b": [{"error": 503}, {"json": {"n": 4}}],
    }
    words = [
        save("c.json", SCRIPTED),
        "Hi",
        "--replies",
        save("r.json", replies),
        "--mock",
    ]
    result = document("run", *words, "--runtime", runtime)
    assert result["state"] == {"user_input": "Hi", "x": "one", "y": {"n": 4}}
    assert (result["output"], models.calls) == ("Mock reply 1 from c.", [])


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ({"a": ["one"]}, "no reply 2 for 'a'"),
        ({"a": [{"error": "boom"}]}, "a failed: ScriptedError: boom"),
        ({"z": ["one"]}, "no node `z` calls a model"),
        ({"a": [{"n": 1}]}, "this is not a reply"),
        ('{"a": ["one",]}', "broken JSON"),
    ],
)
def test_replies_that_fail(replies, cause):
    words = [save("c.json", SCRIPTED), "Hi", "--replies", save("r.json", replies)]
    assert cause in document("run", *words)["error"]


def test_runs_lists_and_shows():
    assert call("runs").stdout == ""
    call("run", HAIKU, "Winter", "--mock", "--run-id", "r", "--store", "kept")
    (listed,) = document("runs", "--store", "kept")["runs"]
    assert (listed["runId"], listed["status"], listed["message"]) == (
        "r",
        "finished",
        "Winter",
    )
    steps = document("runs", "r", "--store", "kept")["steps"]
    assert [(step["node"], [*step["writes"]]) for step in steps] == [
        ("muse", ["image"]),
        ("poet", []),
    ]
    assert "Mock reply 1 from poet." in call("runs", "r", "--store", "kept").stdout
    assert call("runs", "r").returncode == 1


def test_a_hand_written_package(models):
    code = "from google.adk.agents import LlmAgent\nroot_agent = LlmAgent(name='a', output_key='x')"
    save("mine/agent.py", code)
    result = document("run", "mine", "Hi")
    assert (result["output"], result["state"], result["path"]) == (
        "a 1",
        {"x": "a 1"},
        ["a"],
    )


def test_a_package_hands_itself_over_to_the_scheduler(models):
    environment = os.environ | {"PYTHONPATH": str(PROJECT / "generated")}
    command = [sys.executable, "-B", "-m", "haiku", "--runtime", "bsp", "--", "-Hi"]
    assert subprocess.check_output(command, env=environment, text=True) == "poet 1\n"
    assert json.loads(call("runs", "--json").stdout)["runs"][0]["message"] == "-Hi"


def test_a_mock_run_calls_no_model_that_an_agent_makes_for_itself(models):
    save(
        "own.py",
        """
from google.adk.agents import BaseAgent, LlmAgent

class Own(BaseAgent):
    async def _run_async_impl(self, ctx):
        async for event in LlmAgent(name="made", model="gemini-3.5-flash").run_async(ctx):
            yield event
""",
    )
    save("c.json", canvas(node("own", "custom", agentClass="own.py:Own")))
    assert (
        document("run", "c.json", "Hi", "--mock")["output"] == "Mock reply 1 from made."
    )
    assert not models.calls


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_an_image_in_the_reply_is_saved(models, runtime):
    models.script(a=Reply(image=b"\x89PNG fake"))
    done = document(
        "run", save("c.json", canvas(llm("a"))), "Draw", "--runtime", runtime
    )
    assert done["output"] == "[image/png, 9 bytes]"
    assert [Path(file).read_bytes() for file in done["files"]] == [b"\x89PNG fake"]


GUARDED = """
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.genai.types import Content, Part

from generated.flow.agent import root_agent

class Guard(BasePlugin):
    async def on_user_message_callback(self, *, invocation_context, user_message):
        text = user_message.parts[0].text.replace("4111", "[card]")
        return Content(role="user", parts=[Part(text=text)])

    async def before_run_callback(self, *, invocation_context):
        if "bomb" in invocation_context.user_content.parts[0].text:
            return Content(role="model", parts=[Part(text="No.")])

    async def before_model_callback(self, *, callback_context, llm_request):
        llm_request.append_instructions(["Be kind."])

    async def after_run_callback(self, *, invocation_context):
        print("The run is over")

app = App(name="guarded", root_agent=root_agent, plugins=[Guard("guard")])
"""


@both_runtimes
def test_the_plugins_of_an_app_around_a_package_are_run(runtime, models):
    call("build", save("c.json", canvas(seq(llm("a"), llm("b")), name="Flow")))
    save("guarded/agent.py", GUARDED)
    done = call("run", "guarded", "Pay with 4111", "--runtime", runtime)
    assert (done.stdout, "The run is over" in done.stderr) == ("b 1\n", True)
    sent = repr([request.body for request in models.calls])
    assert "4111" not in sent and sent.count("Be kind.") == 2
    assert document("run", "guarded", "A bomb", "--runtime", runtime)["output"] == "No."
    assert len(models.calls) == 2
