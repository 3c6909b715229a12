"""A test scripts replies with these classes, in terms that hold for every provider."""

import json
import re
from dataclasses import KW_ONLY, dataclass, field


@dataclass
class Reply:
    """Says what the model answers to one call, or how the call fails.

    A stream comes in pieces: each word of the thought and of the text, the image, and
    the tool calls. If the call is not streamed, the faults that count pieces strike in
    the middle of the body instead, and `error_after` gives a plain error.
    """

    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    # Each provider translates STOP, MAX_TOKENS, SAFETY, MALFORMED_FUNCTION_CALL, refusal
    # and model_context_window_exceeded. Any other reason is sent as it is.
    finish: str = "STOP"
    status: int = 200
    # The server is silent for this many seconds before the reply.
    delay: float = 0
    # This is sent as the Retry-After header.
    retry_after: str = ""
    message: str = "scripted"
    _: KW_ONLY
    # These are parallel tool calls, each a name and its arguments.
    calls: list = field(default_factory=list)
    # OpenAI's chat completions never show a thought.
    thought: str = ""
    # This is a PNG file, which only Gemini can send.
    image: bytes = b""
    prompt_tokens: int = 1
    output_tokens: int = 1
    thought_tokens: int = 0
    # So many of the prompt's tokens are read from the provider's cache, or written to it.
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    # Some servers that speak OpenAI's or Gemini's protocol send no counts.
    has_usage: bool = True
    # These seconds are sent as RetryInfo.retryDelay, in the body of Gemini's error.
    retry_delay: float | None = None
    # This is the code in OpenAI's error, such as insufficient_quota.
    code: str = ""
    # The connection closes with no reply.
    drop: bool = False
    # The connection is reset with no reply.
    reset: bool = False
    # This many seconds pass between each piece and the next.
    pace: float = 0
    # The server is silent for this many seconds after the first piece.
    stall: float = 0
    # After this many pieces the stream ends cleanly, but with no finish reason.
    cut_after: int | None = None
    # After this many pieces the connection breaks.
    break_after: int | None = None
    # After this many pieces comes an error event, with `status` if that is set, or 500.
    error_after: int | None = None

    @property
    def tool_calls(self):
        if self.tool:
            return [(self.tool, self.arguments), *self.calls]
        return self.calls


def calling(tool, /, **arguments):
    return Reply(tool=tool, arguments=arguments)


EXIT = calling("exit_loop")

# Thinking spent all the tokens, and left none for an answer.
THINKING_ONLY = Reply(finish="MAX_TOKENS", output_tokens=0, thought_tokens=100)


@dataclass
class Stream:
    """Holds a streamed reply as text for the wire, divided where a fault can strike."""

    pieces: list[str]
    ending: str
    opening: str = ""
    content_type: str = "text/event-stream"


def words(text):
    """Splits a text into the pieces of a stream, which join to give the text again."""
    return re.findall(r"\s*\S+\s*|\s+", text)


def halves(text):
    middle = len(text) // 2
    return text[:middle], text[middle:]


def data_event(value):
    return f"data: {json.dumps(value)}\r\n\r\n"
