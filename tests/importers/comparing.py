"""Helpers that import a project, and compare its run with that of the canvas's build."""

import asyncio
import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from google.adk.artifacts import InMemoryArtifactService
from google.adk.memory import InMemoryMemoryService
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part
from pydantic.alias_generators import to_snake

from ..cli.processes import call
from ..support.running import CHATS, Chat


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

    with _project_on_path():
        expected = calls_of(lambda: asyncio.run(original()))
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


@contextmanager
def _project_on_path():
    sys.path.insert(0, str(Path.cwd()))
    try:
        yield
    finally:
        sys.path.pop(0)
        for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
            del sys.modules[name]


class Answer(str):
    """This turn answers the open question, where a plain string is a new message."""


class _Original(Chat):
    """This holds a conversation with the project itself."""

    def __init__(self, root_agent):
        self.module, self.app_name = SimpleNamespace(root_agent=root_agent), "original"
        self.artifacts, self.memory = InMemoryArtifactService(), InMemoryMemoryService()
        self._last, self._asked = None, {}

    def _questions(self, events):
        for event in events:
            for asked in event.get_function_calls():
                if asked.id in (event.long_running_tool_ids or ()):
                    self._asked[event.author] = [asked]
        return {name: calls for name, calls in self._asked.items() if calls}


# Between them, these two cover both targets and both runtimes.
BUILDS = [("", "adk"), ("workflow", "bsp")]
# docs/reference/adk.md has these differences in wording.
_GO_ON = re.compile(
    "Continue processing|Your last reply is above|Handle the requests as"
)
_QUOTING = re.compile(r"For context: .*? from the user\.|<<<\w+>>>")
_PARENT_HINT = re.compile(r"\nIf neither you nor the other agents .*\n")


def assert_same_conversation(
    load, models, script, turns, whole_prompts=True, unheard=()
):
    """Asserts that the build of `c.json` and the agent from `load()` do the same in each turn.

    It compares each model's requests, all that the user is told, whether the run
    waits, and the state. Only ADK tells the user the texts in `unheard`. Returns the last
    thing that the user was told in each turn.
    """

    def record(chat):
        models.reset()
        models.script(**script)
        records, result, said = [], None, []
        for turn in turns:
            before = len(models.calls)
            if isinstance(turn, Answer):
                result = chat.answer(next(iter(result.questions)), turn)
                if isinstance(chat, CHATS["bsp"]):
                    # The scheduler gives all that the turn has said, also before the question.
                    result.said, said = result.said[len(said) :], result.said
            else:
                result = chat.say(turn)
                said = result.said
            # Parallel branches call in any order.
            calls = sorted(models.calls[before:], key=lambda made: made.instruction)
            requests = [_request(made, whole_prompts) for made in calls]
            records.append((requests, result))
        return records

    with _project_on_path():
        expected = record(_Original(load()))
    for target, runtime in BUILDS:
        folder, options = f"{target}_{runtime}", ["--target", target] if target else []
        done = call("build", "c.json", *options, "-o", folder)
        assert done.returncode == 0, done.stderr
        actual = record(CHATS[runtime](next(Path(folder).iterdir())))
        for turn, (theirs, original), (ours, result) in zip(
            turns, expected, actual, strict=True
        ):
            where = f"{folder}, after {turn!r}"
            assert len(ours) == len(theirs), (where, ours, theirs)
            for our_request, their_request in zip(ours, theirs, strict=True):
                for part, value in their_request.items():
                    assert our_request[part] == value, (where, our_request[part], value)
            assert bool(result.questions) == bool(original.questions), where
            if original.questions:
                continue
            # A canvas also says its output, if that is not one node's reply.
            told = sorted(result.said), sorted(result.said[:-1])
            heard = [text for text in original.said if text not in unheard]
            assert sorted(heard) in told, (where, result.said, original.said)
            kept = {key: result.state.get(key) for key in original.state}
            assert kept == original.state, (where, kept, original.state)
    return [result.output for _, result in actual]


def _request(made, whole_prompts):
    """Returns the parts of a request that must be the same."""
    ignored = ("contents", "messages", "systemInstruction", "tools")
    settings = {k: v for k, v in made.body.items() if k not in ignored}
    if thinking := settings.get("generationConfig", {}).get("thinkingConfig"):
        # Gemini takes either spelling, and google-genai sends both.
        for name in list(thinking):
            thinking[to_snake(name)] = thinking.pop(name)
    if made.schema:
        # A schema's titles differ, as its class is generated.
        settings = sorted(made.schema["properties"])
    request = {
        "model": made.model,
        "instruction": made.instruction,
        "tools": {
            name: {
                field: schema.get("enum")
                for field, schema in (parameters or {}).get("properties", {}).items()
            }
            for name, parameters in made.parameters.items()
        },
        "results": made.results,
        "settings": settings,
    }
    if whole_prompts:
        request["system"] = _PARENT_HINT.sub("", made.system)
        request["messages"] = sorted(
            _QUOTING.sub("", text) for text in made.messages if not _GO_ON.match(text)
        )
    return request
