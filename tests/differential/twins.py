"""Holds one conversation with an agent under ADK's Runner, and records all that it does."""

import asyncio
import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, FunctionResponse, Part

from ..support.canvases import compiled
from ..support.running import import_package, write_package
from . import tools

FILES = {"tools.py": Path(tools.__file__).read_text()}
# The server and ADK number these afresh in each conversation.
_GENERATED_IDS = re.compile(
    r'("(?:id|tool_call_id|tool_use_id|thoughtSignature|signature|cachedContent)": )"[^"]*"'
)


@dataclass
class Answer:
    """This answers the oldest open question. `response` may be a function of the call."""

    response: object


YES, NO = Answer({"confirmed": True}), Answer({"confirmed": False})


@dataclass
class Record:
    """A record holds all that one agent sent, stored and said in a conversation."""

    calls: list
    state: dict
    effects: list
    # These are the texts that the user is shown, and the calls that the user must answer.
    said: list = field(default_factory=list)
    pieces: list = field(default_factory=list)
    asked: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    @property
    def requests(self):
        texts = (json.dumps(call.body, sort_keys=True) for call in self.calls)
        return [json.loads(_GENERATED_IDS.sub(r'\1""', text)) for text in texts]

    def comparable(self):
        return {
            "requests": self.requests,
            "state": self.state,
            "effects": self.effects,
            "said": self.said,
            "pieces": self.pieces,
            "asked": self.asked,
            "errors": self.errors,
        }


class OneNote(BasePlugin):
    """Gives a twin ADK's note on quoted replies once, so that all else can be compared."""

    async def before_model_callback(self, *, callback_context, llm_request):
        quoting = [
            content
            for content in llm_request.contents
            if (content.parts[0].text or "").startswith("For context: below is")
        ]
        for content in quoting[1:]:
            content.parts = content.parts[1:]


@dataclass
class Twins:
    models: object
    folder: Path
    target: str
    # The canvas's record comes first, and then the twin's.
    records: list = field(default_factory=list)
    twin_repeats_note: bool = False

    def __call__(self, drawn, twin, script, turns, app=dict, run_config=None):
        """Returns the records of the canvas and its twin. `app` returns the App's
        keywords.
        """
        package = compiled(drawn | {"target": self.target}, FILES)
        module = import_package(write_package(package, self.folder))
        own = sys.modules.get(f"{module.__package__}.user_code.tools", tools)
        for agent, effects in ((module.root_agent, own.EFFECTS), (twin, tools.EFFECTS)):
            self.models.reset()
            self.models.script(**script)
            effects.clear()
            record = Record([], {}, [])
            named = App(name="twins", root_agent=agent, **app())
            if agent is twin and not self.twin_repeats_note:
                named.plugins.append(OneNote("one_note"))
            asyncio.run(_converse(named, turns, run_config, record))
            record.calls, record.effects = list(self.models.calls), list(effects)
            assert not self.models.refusals
            self.records.append(record)
        return self.records


async def _converse(app, turns, run_config, record):
    waiting = []
    async with InMemoryRunner(app=app) as runner:
        session_ids = {"user_id": "user", "session_id": "s"}
        await runner.session_service.create_session(app_name=app.name, **session_ids)
        for turn in turns:
            message = Content(role="user", parts=_parts_of(turn, waiting))
            events = runner.run_async(
                **session_ids, new_message=message, run_config=run_config
            )
            async for event in events:
                _record_event(event, record, waiting)
        session = await runner.session_service.get_session(
            app_name=app.name, **session_ids
        )
    # A canvas always has `user_input`, and None for a key that a new turn has unset.
    state = session.state.items()
    record.state = {k: v for k, v in state if v is not None and k != "user_input"}


def _parts_of(turn, waiting):
    if not isinstance(turn, Answer):
        return [Part(text=turn)] if isinstance(turn, str) else turn
    call = waiting.pop(0)
    fields = turn.response(call) if callable(turn.response) else turn.response
    response = FunctionResponse(id=call.id, name=call.name, response=fields)
    return [Part(function_response=response)]


def _record_event(event, record, waiting):
    parts = (event.content.parts or []) if event.content else []
    if text := "".join(part.text or "" for part in parts if not part.thought):
        (record.pieces if event.partial else record.said).append(text)
    if event.error_code:
        record.errors.append(event.error_code)
    for call in event.get_function_calls():
        if call.id in (event.long_running_tool_ids or ()) and not event.partial:
            waiting.append(call)
            record.asked.append(call.name)
