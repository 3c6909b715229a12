"""Importing a generated package and talking to it on either runtime."""

import asyncio
import importlib.util
import itertools
import sys
from dataclasses import dataclass

from google.adk.artifacts import InMemoryArtifactService
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai.types import Content, Part

from canvasc.run import Runner as BspRunner

_numbers = itertools.count()


def write_package(package, folder):
    for name, text in package.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def import_package(folder):
    """Under a name of its own, as tests build many packages of one name."""
    name = f"generated_{next(_numbers)}"
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.agent


@dataclass
class Result:
    # Without `user_input`, and without keys that are unset.
    state: dict
    # The last thing that the user is told.
    output: str | None
    events: list


class Chat:
    """Under a plain ADK Runner."""

    def __init__(self, folder):
        self.module = import_package(folder)
        self.app_name = self.module.root_agent.name
        self.artifacts = InMemoryArtifactService()
        self._last = None

    def say(self, text="Hello", run_config=None, **inputs):
        state, events = asyncio.run(self._turn(text, run_config, inputs))
        parts = [part for e in events if e.content for part in e.content.parts]
        texts = [part.text for part in parts if part.text is not None]
        kept = {k: v for k, v in state.items() if v is not None and k != "user_input"}
        return Result(kept, texts[-1] if texts else None, events)

    async def _turn(self, text, run_config, inputs):
        who = {"app_name": self.app_name, "user_id": "user"}
        if not self._last:
            self._last = InMemorySessionService()
            await self._last.create_session(**who, session_id="s", state=inputs)
        runner = Runner(
            agent=self.module.root_agent,
            app_name=self.app_name,
            session_service=self._last,
            artifact_service=self.artifacts,
        )
        message = Content(role="user", parts=[Part(text=text)])
        run = runner.run_async(
            user_id="user", session_id="s", new_message=message, run_config=run_config
        )
        events = [event async for event in run]
        return (await self._last.get_session(**who, session_id="s")).state, events


class BspChat(Chat):
    async def _turn(self, text, run_config, inputs):
        runner = BspRunner(
            self.module.root_agent,
            store=None,
            run_config=run_config,
            artifact_service=self.artifacts,
        )
        earlier = len(self._last.conversation.events) if self._last else 0
        self._last = await runner.ainvoke(
            text, inputs={} if earlier else inputs, after=self._last
        )
        return self._last.state, self._last.conversation.events[earlier + 1 :]


CHATS = {"adk": Chat, "bsp": BspChat}
