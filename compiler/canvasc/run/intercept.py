"""Coming between an agent and its model."""

from collections.abc import AsyncGenerator, Callable
from functools import partial

from google.adk.agents import LlmAgent
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from .package.protocol import options_of

Replies = AsyncGenerator[LlmResponse, None]
# Takes the request, and a function that makes the call.
Around = Callable[[LlmRequest, Callable[[], Replies]], Replies]


def intercept(agent: LlmAgent, around: Around) -> None:
    """Callbacks would miss the shim's retries, and ADK and the shim go by a model's class."""
    if options := options_of(agent):
        options.interceptors.append(around)
        return
    model = agent.canonical_model.model_copy()
    call = agent.canonical_model.generate_content_async

    def generate(llm_request: LlmRequest, stream: bool = False) -> Replies:
        return around(llm_request, partial(call, llm_request, stream))

    object.__setattr__(model, "generate_content_async", generate)
    agent.model = model
