"""Helpers that import a project, and compare its run with that of the canvas's build."""

import asyncio
import json
import sys
from pathlib import Path

from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

from ..cli.processes import call
from ..support.running import CHATS


def imported(source, status=0, **options):
    """Runs `canvasc import`, and returns the canvas and what the command printed."""
    done = call("import", source, "-o", "c.json", **options)
    assert done.returncode == status, done.stderr
    return json.loads(Path("c.json").read_text()), done.stderr


def configs(canvas):
    return {node["id"]: node["data"].get("config", {}) for node in canvas["nodes"]}


def assert_same_calls(load, models, script, targets=("agents", "workflow")):
    """Asserts that the build of `c.json` calls models as the agent from `load()` does.

    Returns the names of the agents that were called, with their instructions.
    """

    def calls_of(run):
        models.reset()
        models.script(**script)
        run()
        return [(call.agent, call.instruction, call.results) for call in models.calls]

    async def original():
        runner = InMemoryRunner(agent=load(), app_name="original")
        session = await runner.session_service.create_session(
            app_name="original", user_id="u"
        )
        message = Content(role="user", parts=[Part(text="Hello")])
        async for _ in runner.run_async(
            user_id="u", session_id=session.id, new_message=message
        ):
            pass

    sys.path.insert(0, str(Path.cwd()))
    try:
        expected = calls_of(lambda: asyncio.run(original()))
    finally:
        sys.path.pop(0)
        for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
            del sys.modules[name]
    for target in targets:
        assert call("build", "c.json", "--target", target, "-o", target).returncode == 0
        for chat in CHATS.values():
            actual = calls_of(chat(next(Path(target).iterdir())).say)
            assert len(actual) == len(expected)
            for (name, *rest), (own_name, *own_rest) in zip(
                expected, actual, strict=True
            ):
                # In a Workflow ADK does not tell a model its name.
                assert (name or own_name, rest) == (own_name, own_rest), (
                    expected,
                    actual,
                )
    return [(name, instruction) for name, instruction, _ in actual]
