"""Imports a generated package, and holds a conversation with it on either runtime."""

import asyncio
import importlib.util
import itertools
import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from google.adk.artifacts import InMemoryArtifactService
from google.adk.memory import InMemoryMemoryService
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai.types import Content, FunctionResponse, Part

from canvasc.bsp import Store
from canvasc.run import AnswerRefused
from canvasc.run import Runner as BspRunner

_numbers = itertools.count()


def write_package(package, folder):
    for name, content in package.contents().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def import_package(folder):
    """Imports it under a unique name, because tests build many packages of one name."""
    name = f"generated_{next(_numbers)}"
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.agent


@dataclass
class Result:
    """A result holds what one turn did."""

    # This leaves out `user_input` and the keys that are unset.
    state: dict
    # These are the texts that the user is shown, in order.
    said: list
    events: list
    # These are the prompts of the open questions, by node.
    questions: dict
    # Under ADK's Runner, these are the pieces of text that are streamed to the user.
    pieces: list | None = None
    # On the scheduler, this is the run's output.
    returned: object = None

    @property
    def output(self):
        return self.said[-1] if self.said else None


class Chat:
    """This holds a conversation under a plain ADK Runner."""

    def __init__(self, folder):
        self.folder, self.module = folder, import_package(folder)
        self.app_name = self.module.root_agent.name
        self.artifacts, self.memory = InMemoryArtifactService(), InMemoryMemoryService()
        self._last, self._asked = None, {}

    def say(self, text="Hello", run_config=None, **inputs):
        self._asked = {}
        parts = [Part(text=text)] if isinstance(text, str) else text
        return self._result(self._turn(parts, run_config, inputs))

    def answer(self, node, text):
        return self.respond(self._asked[node].pop(0), text)

    def respond(self, call, text):
        fields = {"result": text}
        if call.name == "adk_request_confirmation":
            fields = {"confirmed": text == "yes"}
        response = FunctionResponse(id=call.id, name=call.name, response=fields)
        return self._result(self._turn([Part(function_response=response)], None, {}))

    def _result(self, turn):
        state, events = asyncio.run(turn)
        kept = {k: v for k, v in state.items() if v is not None and k != "user_input"}
        said = _user_texts([event for event in events if not event.partial])
        return Result(
            kept, said, events, self._questions(events), **self._extras(events)
        )

    def _extras(self, events):
        return {"pieces": _user_texts([event for event in events if event.partial])}

    def _questions(self, events):
        ids = json.loads((self.folder / "manifest.json").read_text())["nodes"]
        for event in events:
            for call in event.get_function_calls():
                if call.id in (event.long_running_tool_ids or ()):
                    known = self._asked.setdefault(ids[event.author], [])
                    known[:] = [
                        *(other for other in known if other.id != call.id),
                        call,
                    ]
        return {
            node: _prompt_of(calls[0]) for node, calls in self._asked.items() if calls
        }

    async def _turn(self, parts, run_config, inputs):
        who = {"app_name": self.app_name, "user_id": "user"}
        if not self._last:
            self._last = InMemorySessionService()
            await self._last.create_session(**who, session_id="s", state=inputs)
        async with Runner(
            agent=self.module.root_agent,
            app_name=self.app_name,
            session_service=self._last,
            artifact_service=self.artifacts,
            memory_service=self.memory,
        ) as runner:
            message = Content(role="user", parts=parts)
            run = runner.run_async(
                user_id="user",
                session_id="s",
                new_message=message,
                run_config=run_config,
            )
            events = [event async for event in run]
        return (await self._last.get_session(**who, session_id="s")).state, events


def _user_texts(events):
    parts = [part for event in events if event.content for part in event.content.parts]
    return [part.text for part in parts if part.text is not None and not part.thought]


def _prompt_of(call):
    if message := call.args.get("message"):
        return message.rpartition(" [")[0] or message
    return call.args.get("originalFunctionCall", {}).get("name", call.name)


class BspChat(Chat):
    """This holds a conversation on canvasc's scheduler."""

    def answer(self, node, text):
        return self._result(self._resumed(node, text))

    def _questions(self, events):
        return {question.node: question.prompt for question in self._last.questions}

    def _extras(self, events):
        return {"returned": self._last.output}

    def _runner(self, run_config=None):
        """Returns a new runner, which has a store only if the run may wait."""
        may_wait = (self.folder / "_shim/workflow/root_workflow.py").exists()
        if may_wait and not hasattr(self, "_scratch"):
            self._scratch = TemporaryDirectory()
        return BspRunner(
            self.module.root_agent,
            store=Store(self._scratch.name) if may_wait else None,
            run_config=run_config,
            artifact_service=self.artifacts,
            memory_service=self.memory,
        )

    async def _turn(self, parts, run_config, inputs):
        self._earlier = len(self._last.conversation.events) if self._last else 0
        self._last = await self._runner(run_config).ainvoke(
            Content(role="user", parts=parts),
            inputs={} if self._earlier else inputs,
            after=self._last,
        )
        return self._state_and_events()

    async def _resumed(self, node, text):
        with suppress(AnswerRefused):
            self._last = await self._runner().aresume(
                self._last.run_id, answer=text, node=node
            )
        return self._state_and_events()

    def _state_and_events(self):
        return self._last.state, self._last.conversation.events[self._earlier + 1 :]


CHATS = {"adk": Chat, "bsp": BspChat}
