"""This loopback server speaks Gemini's, OpenAI's, Anthropic's and Ollama's APIs.

It refuses what the real services refuse, so that a request which would fail in
production fails a test. Each rule names its source, and none was checked against a real
service. Each provider's module has the same functions:

- `read` turns a request into a `Call`.
- `check` raises a `Refusal` if the service would reject the call.
- `whole` and `stream` write a `Reply`.
- `error` writes the body of an error, and `error_event` writes one into a stream.
"""

from .calls import Attachment, Call, Refusal
from .replies import EXIT, THINKING_ONLY, Reply, calling
from .server import ModelServer

__all__ = [
    "EXIT",
    "THINKING_ONLY",
    "Attachment",
    "Call",
    "ModelServer",
    "Refusal",
    "Reply",
    "calling",
]
