"""The steps that the shim adds to ADK's building of a request."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest

from ..adk_compat import RequestProcessor
from ..core.events import Events, latest_request
from .model_call import Responses


class OnChosenEvents(RequestProcessor):
    """Runs one of ADK's steps on a session that has only the chosen events."""

    def __init__(
        self, step: RequestProcessor, chosen: Callable[[], list[Event]]
    ) -> None:
        self.name, self._step, self._chosen = step.name, step, chosen

    async def run_async(
        self, invocation_context: InvocationContext, llm_request: LlmRequest
    ) -> Events:
        # Branches and node paths are ADK's way to choose, which would choose again.
        events = [
            event.model_copy(update={"branch": None}) if event.branch else event
            for event in self._chosen()
        ]
        narrowed = invocation_context.model_copy(
            update={
                "session": invocation_context.session.model_copy(
                    update={"events": events}
                ),
                "branch": None,
                "node_path": None,
                "user_content": latest_request(invocation_context).content,
            }
        )
        async with aclosing(self._step.run_async(narrowed, llm_request)) as results:
            async for event in results:
                event.branch = invocation_context.branch
                yield event


class Amendment(RequestProcessor):
    """A step that only changes the request."""

    def __init__(
        self,
        name: str,
        amend: Callable[[InvocationContext, LlmRequest], Awaitable[None]],
    ) -> None:
        self.name, self._amend = name, amend

    async def run_async(
        self, invocation_context: InvocationContext, llm_request: LlmRequest
    ) -> Events:
        await self._amend(invocation_context, llm_request)
        return
        yield


class CalledThrough(BaseLlm):
    """The model that ADK's flow is handed, which leaves the call to a function."""

    call: Callable[..., Responses]

    def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> Responses:
        return self.call(llm_request, stream=stream)
