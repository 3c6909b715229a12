"""The feature for a model with `messages`, which is sent exactly those and no conversation.

They are given to ADK as events, so it still builds the request, and tools, schemas, plugins
and streaming work as for any other model.
"""

from typing import Any

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow
from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.genai.types import Content, Part

from ..adk_compat import RequestProcessor
from ..core.earlier_turns import EarlierTurn, earlier_turns
from ..core.errors import Unusable, node_id
from ..core.events import Events, is_attachment, notes_on, parts_of, text_of
from ..core.transcript import conversation_of, transcript_of, whole_messages
from . import prompt
from .litellm_arguments import Arguments, is_litellm, with_edited_arguments
from .model_call import ModelCall, SilenceLimit
from .model_run import ModelRun
from .run_log import RunLog

# Gemini and Claude demand a user's turn at the end, and ADK would add a sentence of its own.
_FILLER = {"canvasc_filler": True}
_NEEDS_NO_FILLER = ("openai/", "azure/", "ollama_chat/")
_LEFT_OUT = "\0canvasc leaves this message out\0"


class ExactMessages(ModelRun):
    """A run that opens with the node's `messages`."""

    _system: list[str]

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        return bool(agent.canvasc_options.messages)

    async def opening(self) -> list[Event]:
        context = ReadonlyContext(self.ctx)
        messages = []
        for role, content in self.options.messages:
            text = content if isinstance(content, str) else await content(context)
            if role == "conversation":
                messages += self._conversation(text)
            else:
                messages.append((role, text))
        ends_on_user = [role for role, _ in messages if role != "system"][-1:] == [
            "user"
        ]
        # Providers refuse an empty message.
        messages = [(role, text) for role, text in messages if text.strip()]
        self._system = [text for role, text in messages if role == "system"]
        said = [(role, text) for role, text in messages if role != "system"]
        if all(role != "conversation" for role, _ in self.options.messages):
            place = _place_of_question(said, ends_on_user and bool(self.options.attach))
            said[place:place] = self._history(self.options.history or 0)
        return [self._event(role, Part(text=text)) for role, text in said]

    def prompt(self, opening: list[Event], log: RunLog) -> list[Event]:
        if not (opening or self._system):
            raise Unusable("each of its `messages` is empty")
        if not opening or opening[-1].author != "user":
            text = "Continue." if opening else "Begin."
            filler = self._event("user", Part(text=text, part_metadata=_FILLER))
            opening = [*opening, filler]
        return [*opening, *prompt.own_work(log)]

    def adjust(self, flow: BaseLlmFlow, agent: LlmAgent) -> None:
        super().adjust(flow, agent)
        flow.replace_request_processor("identity", _SystemMessages(self._system))

    def _conversation(self, request: str) -> list[tuple[str, str]]:
        """Returns the earlier turns, the request, and this turn's replies so far."""
        opening = [*self._history(self.options.history), ("user", request)]
        messages = list(opening)
        for event, text in whole_messages(transcript_of(self.ctx).before_in_turn()):
            role = self.options.replies.get(node_id(event.author))
            if role == "reset":
                messages = list(opening)
            elif role:
                # A person's answer means little without the question.
                messages.append(("assistant", notes_on(event).get("question", "")))
                messages.append((role, text))
        messages = [(role, text) for role, text in messages if text.strip()]
        return messages[-(self.options.last_messages or len(messages)) :]

    def _history(self, limit: int | None) -> list[tuple[str, str]]:
        if limit == 0:
            return []
        answered = self._answered_turns(limit)
        if limit and len(answered) < limit:
            # Some of the last turns have no answer, so earlier ones take their place.
            answered = self._answered_turns(None)
        messages = []
        for request, output, _ in answered[-(limit or len(answered)) :]:
            messages.append(("user", _text_for(request)))
            if output.strip():
                messages.append(("assistant", output))
        return messages

    def _answered_turns(self, among_last: int | None) -> list[EarlierTurn]:
        turns = earlier_turns(conversation_of(self.ctx, among_last))
        return [turn for turn in turns if turn.output.strip() or turn.has_answer]

    def _event(self, role: str, part: Part) -> Event:
        if role == "user":
            return Event(author="user", content=Content(role="user", parts=[part]))
        return Event(
            author=self.agent.name, content=Content(role="model", parts=[part])
        )


def _place_of_question(said: list[tuple[str, str]], ends_on_files: bool) -> int:
    """Returns the index of the last user's message that is sent, which may be the filler."""
    asked = [index for index, (role, _) in enumerate(said) if role == "user"]
    # If the last message is empty, the files of `attach` are sent in its place.
    if not asked or (ends_on_files and said[-1][0] != "user"):
        return len(said)
    return asked[-1]


def _text_for(request: Event) -> str:
    """Returns an earlier message's text. It is never empty, so the roles still alternate."""
    if (text := text_of(request.content)).strip():
        return text
    has_files = any(map(is_attachment, parts_of(request.content)))
    return "[Files, with no text.]" if has_files else "[No text.]"


class _SystemMessages(RequestProcessor):
    """Takes the place of the step in which ADK tells a model its name."""

    name = "identity"

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts

    async def run_async(
        self, invocation_context: InvocationContext, llm_request: LlmRequest
    ) -> Events:
        llm_request.append_instructions(self._texts)
        return
        yield


class WithoutFiller(ModelCall):
    """A call that has the filler only if its provider demands one."""

    def __init__(
        self, model: BaseLlm, request: LlmRequest, stream: bool, silence: SilenceLimit
    ) -> None:
        super().__init__(model, request, stream, silence)
        contents, name = self._request.contents, model.model.lower()
        is_relayed = "claude" in name or "gemini" in name
        can_go_without = name.startswith(_NEEDS_NO_FILLER) and not is_relayed
        for index, content in enumerate(contents):
            parts = parts_of(content)
            if not parts or parts[0].part_metadata != _FILLER:
                continue
            # Files that `attach` has added to the filler make a user's turn by themselves.
            filler, *files = parts
            if not files and can_go_without and is_litellm(model):
                # It is taken out only once ADK has seen a user's turn in its place.
                filler = Part(text=_LEFT_OUT)
                self._model = with_edited_arguments(self._model, _leave_out_filler)
            contents[index] = Content(
                role="user", parts=files or [Part(text=filler.text)]
            )


def _leave_out_filler(arguments: Arguments) -> None:
    messages = arguments["messages"]
    arguments["messages"] = [m for m in messages if m.get("content") != _LEFT_OUT]
