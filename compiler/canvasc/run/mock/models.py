"""Models that stand in for the real ones: scripted, and mock."""

import copy
from collections import Counter
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from google.adk.agents import BaseAgent, Context, LlmAgent
from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.genai.types import GenerateContentResponseUsageMetadata
from pydantic import TypeAdapter

from ...bsp.journal import Step
from ...compiler.providers import DEFAULT_MODEL
from ..package.protocol import Shim
from .made_up_replies import MockConstraint, placeholder
from .replies import ScriptedError, as_response, is_result
from .script import Script
from .scripted_nodes import script_node

_CALL = "canvasc call"


@dataclass
class MockSession:
    script: Script
    # Whether placeholders answer where the script does not.
    is_mock: bool
    # By node id.
    wishes: Mapping[str, list[MockConstraint]]
    tool_outputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # The node that each part of a team belongs to.
    teams: Mapping[str, str] = field(default_factory=dict)
    # Whether a node that has no script gets a stand-in too, which fails.
    is_offline: bool = False
    # How many calls each node has made.
    calls: Counter[str] = field(default_factory=Counter)

    def cast(self, agent: LlmAgent, node: str) -> bool:
        """Gives the agent a stand-in, and says so, if it is to have one."""
        own = node
        if node not in self.script and self.teams.get(node) in self.script:
            node = self.teams[node]
        if needs_one := self.is_mock or self.is_offline or node in self.script:
            # ADK's built-in tools look at the model's name.
            name = getattr(agent.model, "model", agent.model) or DEFAULT_MODEL
            agent.model = _StandIn(
                model=str(name), answer=partial(self.answer, agent, node, own)
            )
        if self.writes_for(node):
            writing = partial(_write, self.tool_outputs[node])
            agent.before_model_callback = [
                writing,
                *agent.canonical_before_model_callbacks,
            ]
        return needs_one

    def cast_other(self, agent: BaseAgent, node: str, shim: Shim) -> None:
        """Gives a node that is no model its scripted results, if it has any."""
        if self.has_results_for(node):
            script_node(agent, shim, lambda: self.current().next_result(node))

    def has_results_for(self, node: str) -> bool:
        return any(map(is_result, self.script.get(node, [])[:1]))

    def next_result(self, node: str) -> Any:
        self.calls[node] += 1
        match self.script[node][self.calls[node] - 1 :]:
            case [{"returns": value}, *_]:
                return copy.deepcopy(value)
            case [{"raises": cause}, *_]:
                raise ScriptedError(cause)
        raise ScriptedError(
            f"the replies file has no result {self.calls[node]} for {node!r}. Add one"
        )

    @contextmanager
    def playing(self) -> Iterator[None]:
        """Stand-ins go by this one's script and count, whichever rehearsal cast them."""
        token = _playing.set(self)
        try:
            yield
        finally:
            _playing.reset(token)

    def current(self) -> "MockSession":
        return _playing.get(self)

    def writes_for(self, node: str) -> bool:
        """Whether it writes the keys that the node's tools would."""
        return self.is_mock and node not in self.script and node in self.tool_outputs

    def skip_calls_of(self, steps: Sequence[Step]) -> None:
        """Each reply has its number, so a resumed run goes on where the script was."""
        for event in (message for step in steps for message in step.outcome.messages):
            if mark := event.get("custom_metadata", {}).get(_CALL):
                self.calls |= Counter(mark)
        labels = (step.label or "" for step in steps)
        self.calls |= Counter(filter(self.has_results_for, labels))

    def answer(
        self, agent: LlmAgent, node: str, own: str, request: LlmRequest
    ) -> LlmResponse:
        """`node` is whose replies it takes: its `own`, or its team's."""
        take = self.current()
        take.calls[node] += 1
        response = as_response(
            take._reply(agent, node, take.wishes.get(own, []), request)
        )
        response.usage_metadata = GenerateContentResponseUsageMetadata(
            prompt_token_count=0, candidates_token_count=0, total_token_count=0
        )
        response.custom_metadata = {_CALL: {node: take.calls[node]}}
        return response

    def _reply(
        self,
        agent: LlmAgent,
        node: str,
        wishes: list[MockConstraint],
        request: LlmRequest,
    ) -> Any:
        replies = self.script.get(node, [])
        if self.calls[node] <= len(replies):
            return replies[self.calls[node] - 1]
        if not self.is_mock:
            raise ScriptedError(
                f"the replies file has no reply {self.calls[node]} for {node!r}. "
                "Add one, or add --mock"
            )
        # Every other call, so that the node has written its key by the time it leaves.
        if "exit_loop" in request.tools_dict and self.calls[node] % 2 == 0:
            return {"tool": "exit_loop"}
        text = f"Mock reply {self.calls[node]} from {agent.name}."
        schema: Any = agent.output_schema
        if not schema:
            return placeholder({"type": "string"}, wishes, text)
        described = (
            schema if isinstance(schema, dict) else TypeAdapter(schema).json_schema()
        )
        return {"json": placeholder(described, wishes, text)}


class MockPlugin(BasePlugin):
    """Under `--mock`, answers for the agents that the user's Python makes or runs by itself."""

    def __init__(self, mocks: MockSession) -> None:
        super().__init__("canvasc_understudy")
        self._rehearsal = mocks

    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> LlmResponse | None:
        agent = callback_context.get_invocation_context().agent
        if (
            not self._rehearsal.is_mock
            or not isinstance(agent, LlmAgent)
            or isinstance(agent.model, _StandIn)
        ):
            return None
        return self._rehearsal.answer(agent, agent.name, agent.name, llm_request)


_playing: ContextVar[MockSession] = ContextVar("playing")


class _StandIn(BaseLlm):
    answer: Any

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield self.answer(llm_request)


def _write(
    values: Mapping[str, Any], callback_context: Context, llm_request: LlmRequest
) -> None:
    callback_context.state.update(dict(values))
