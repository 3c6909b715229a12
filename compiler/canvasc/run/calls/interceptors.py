"""An interceptor is a function that stands between an agent and its model.

It sees each attempt at a call, retries included, which an ADK callback or plugin would
not. It may pass the call on, delay it, or answer in the model's place.
"""

from collections.abc import AsyncGenerator, Callable, Sequence
from functools import partial
from typing import NamedTuple

from google.adk.agents import LlmAgent
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from ..adk_compat import copy_with
from ..package.models import fallbacks_of


class ModelCall(NamedTuple):
    # The id of the node, or the name of a hand-written agent.
    node: str
    agent_name: str
    request: LlmRequest
    # Such a call goes to another model rather than wait for this one.
    has_fallbacks: bool = False


Responses = AsyncGenerator[LlmResponse, None]
Send = Callable[[], Responses]
# The second argument passes the call on to the next interceptor, or to the model.
Interceptor = Callable[[ModelCall, Send], Responses]


def intercepted(
    agent: LlmAgent, node: str, interceptors: Sequence[Interceptor]
) -> LlmAgent:
    """Returns a copy of the agent whose calls pass the interceptors, in their order."""

    def intercept(request: LlmRequest, send: Send) -> Responses:
        call = ModelCall(node, agent.name, request, bool(fallbacks_of(agent)))
        for interceptor in reversed(interceptors):
            send = partial(interceptor, call, send)
        return send()

    if hasattr(agent, "canvasc_interceptors"):
        # The shim calls these outside its timeout, so time in a queue is not silence.
        return copy_with(agent, canvasc_interceptors=[intercept])
    try:
        model = agent.canonical_model
    except ValueError:
        # ADK reports a model that it does not know when the agent calls it.
        return agent

    def generate(llm_request: LlmRequest, stream: bool = False) -> Responses:
        send = partial(model.generate_content_async, llm_request, stream)
        return intercept(llm_request, send)

    # The model is copied and not wrapped, because ADK shapes a request by its class.
    return copy_with(agent, model=copy_with(model, generate_content_async=generate))
