"""These classes record what the server received, in terms that hold for every provider."""

import json
import re
import time
from dataclasses import dataclass, field
from typing import NamedTuple

_IDENTITY = re.compile(
    r'(.*?)(?:\n\n)?You are an agent\. Your internal name is "([^"]*)".*', re.DOTALL
)
_QUOTED = re.compile(r"said:\n<<<BEGIN\w+>>>\n(.*)\n<<<END\w+>>>", re.DOTALL)


class Attachment(NamedTuple):
    """A file in a request is either sent as data or named by a URI."""

    mime_type: str
    data: bytes = b""
    uri: str = ""


@dataclass
class Turn:
    """A turn is one message of the history. Its role is "user" or "model"."""

    role: str
    text: str = ""
    thoughts: list[str] = field(default_factory=list)
    calls: list[tuple] = field(default_factory=list)
    results: list = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)


@dataclass
class Call:
    """A call is one request for a reply."""

    path: str
    headers: dict
    # If the request names a Gemini cache, what the cache holds is merged in.
    body: dict
    model: str
    system: str
    # This is all the text of each message, as the provider's protocol divides them.
    messages: list[str]
    history: list[Turn]
    # This is the JSON Schema of each offered function's parameters, by the function's name.
    parameters: dict
    # This is the JSON Schema that the reply must follow, if there is one.
    schema: dict | None
    streamed: bool
    came_at: float = field(default_factory=time.monotonic)

    @property
    def agent(self):
        named = _IDENTITY.fullmatch(self.system)
        return named[2] if named else ""

    @property
    def instruction(self):
        """Returns the system prompt, up to where ADK names the agent."""
        named = _IDENTITY.fullmatch(self.system)
        return named[1] if named else self.system

    @property
    def tools(self):
        """Lists the names of the functions that the model is offered."""
        return list(self.parameters)

    @property
    def calls(self):
        """Lists the tool calls in the history, each a name and its arguments."""
        return [call for turn in self.history for call in turn.calls]

    @property
    def results(self):
        """Lists what the tools have returned."""
        return [result for turn in self.history for result in turn.results]

    @property
    def thoughts(self):
        """Lists the model's thoughts that were sent back to it."""
        return [thought for turn in self.history for thought in turn.thoughts]

    @property
    def attachments(self):
        return [file for turn in self.history for file in turn.attachments]

    @property
    def turns(self):
        """Lists each message's role and text, without thoughts and tools' results.

        LiteLLM joins neighbouring messages of one role for Anthropic, and they stay
        joined here.
        """
        return [(turn.role, turn.text) for turn in self.history]

    @property
    def shown(self):
        """Lists each message's text, without the wording that marks it as quoted."""
        return [(_QUOTED.findall(text) or [text])[0] for text in self.messages]


class Refusal(Exception):
    """The real service would reject this request."""

    def __init__(self, message, status=400):
        super().__init__(message)
        self.message = message
        self.status = status
        # The server fills this in, unless the request was about a cache.
        self.call = None


def text_in(value):
    """Joins all the text in a message, a part or a list of either."""
    if isinstance(value, dict):
        return text_in(value.get("parts") or value.get("content") or value.get("text"))
    if isinstance(value, list):
        return "".join(map(text_in, value))
    return value or ""


def json_or_text(text):
    try:
        return json.loads(text)
    except ValueError:
        return text
