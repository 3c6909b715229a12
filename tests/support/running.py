"""Importing a generated package and talking to it through a plain ADK Runner."""

import asyncio
import importlib.util
import itertools
import sys
from dataclasses import dataclass

from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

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
    def __init__(self, folder):
        self.module = import_package(folder)
        self.runner = InMemoryRunner(self.module.root_agent, app_name="test")
        self._session = None

    def say(self, text="Hello", run_config=None, **inputs):
        return asyncio.run(self._say(text, run_config, inputs))

    async def _say(self, text, run_config, inputs):
        sessions, who = (
            self.runner.session_service,
            {"app_name": "test", "user_id": "u"},
        )
        self._session = self._session or await sessions.create_session(
            **who, state=inputs
        )
        run = self.runner.run_async(
            user_id="u",
            session_id=self._session.id,
            new_message=Content(role="user", parts=[Part(text=text)]),
            run_config=run_config,
        )
        events = [event async for event in run]
        state = (await sessions.get_session(**who, session_id=self._session.id)).state
        parts = [part for e in events if e.content for part in e.content.parts]
        texts = [part.text for part in parts if part.text is not None]
        kept = {k: v for k, v in state.items() if v is not None and k != "user_input"}
        return Result(kept, texts[-1] if texts else None, events)
