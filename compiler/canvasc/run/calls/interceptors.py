"""An interceptor is a function that stands between an agent and its model.

It sees each attempt at a call, retries included, which an ADK callback or plugin would
not. It may pass the call on, delay it, or answer in the model's place.
"""

from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from ...bsp.usage import NO_USAGE, Usage
from ..adk_compat import copy_with
from ..package.models import fallbacks_of


@dataclass
class Receipt:
    """This is what one attempt has cost, and how long its model took: see `timing`."""

    usage: Usage = NO_USAGE
    seconds: float = 0


class ModelCall(NamedTuple):
    # The id of the node, or the name of a hand-written agent.
    node: str
    agent_name: str
    request: LlmRequest
    # This attempt is sent to this model, which may be one of the fallbacks.
    model: BaseLlm
    fallbacks: Sequence[Any]
    # Whether the shim reviews the reply, and fails the node if it gets no usable one.
    is_reviewed: bool
    receipt: Receipt

    @property
    def has_fallbacks(self) -> bool:
        """Such a call goes to another model rather than wait for this one."""
        return bool(self.fallbacks)


Responses = AsyncGenerator[LlmResponse, None]
Send = Callable[[], Responses]
# The second argument passes the call on to the next interceptor, or to the model.
Interceptor = Callable[[ModelCall, Send], Responses]


def intercepted(
    agent: LlmAgent, node: str, interceptors: Sequence[Interceptor]
) -> LlmAgent:
    """Returns a copy of the agent whose calls pass the interceptors, in their order."""

    is_shims = hasattr(agent, "canvasc_interceptors")

    def intercept(model: BaseLlm, request: LlmRequest, send: Send) -> Responses:
        call = ModelCall(
            node, agent.name, request, model, fallbacks_of(agent), is_shims, Receipt()
        )
        for interceptor in reversed(interceptors):
            send = partial(interceptor, call, send)
        return send()

    if is_shims:
        # The shim calls these outside its timeout, so time in a queue is not silence.
        return copy_with(agent, canvasc_interceptors=[intercept])
    try:
        model = agent.canonical_model
    except ValueError:
        # ADK reports a model that it does not know when the agent calls it.
        return agent

    def generate(llm_request: LlmRequest, stream: bool = False) -> Responses:
        send = partial(model.generate_content_async, llm_request, stream)
        return intercept(model, llm_request, send)

    # The model is copied and not wrapped, because ADK shapes a request by its class.
    return copy_with(agent, model=copy_with(model, generate_content_async=generate))
