"""A mock session answers for models and other nodes, from a script or with placeholders.

It counts each node's calls, so one session serves one run or one conversation.
"""

import copy
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from google.adk.agents import Context, LlmAgent
from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import GenerateContentResponseUsageMetadata
from pydantic import TypeAdapter

from ...bsp.journal import Step
from ...compiler.providers import DEFAULT_MODEL
from ...shim.core.setup_faults import NOT_SCRIPTED
from ..adk_compat import copy_with
from .delegation import (
    FINISH_TOOL,
    HANDOFF_TOOL,
    call_of,
    handoff_targets,
    just_called,
    tools_to_call,
)
from .placeholders import MockConstraint, placeholder
from .replies import ScriptedError, as_response
from .responses import is_response, placeholder_response
from .script import Script, has_results

# A mock reply has its number under this key of its metadata, which is stored.
CALL_NUMBER = "canvasc call"


@dataclass
class MockSession:
    script: Script
    # Whether placeholders answer where the script does not.
    uses_placeholders: bool
    # Whether placeholders also call the nodes that are tools, and take handoffs.
    delegates: bool
    # What the canvas's conditions ask of each node's placeholders.
    constraints: Mapping[str, list[MockConstraint]]
    # The values of the state keys that each node's tools would write.
    tool_outputs: Mapping[str, Mapping[str, Any]]
    # The node that each part of a team belongs to.
    teams: Mapping[str, str]
    # How many replies each node has given, and how many chances it has had to hand off.
    calls: Counter[str] = field(default_factory=Counter)
    # In a fork, reused steps have had the replies with these numbers, which are passed over.
    taken: Mapping[str, Collection[int]] = field(default_factory=dict)

    def answers_for(self, node: str) -> bool:
        return self.uses_placeholders or self._script_key(node) in self.script

    def writes_for(self, node: str) -> bool:
        """Says whether the mock writes the keys that the node's tools would write."""
        is_scripted = self._script_key(node) in self.script
        return self.uses_placeholders and not is_scripted and node in self.tool_outputs

    def with_mock_model(self, agent: LlmAgent, node: str) -> LlmAgent:
        """Returns a copy of the agent that this session answers for."""
        # The mock keeps the model's name, because ADK's built-in tools check it.
        name = getattr(agent.model, "model", agent.model) or DEFAULT_MODEL
        # An agent is copied each time that it starts, so each visit calls its tools anew.
        called_tools: set[str] = set()
        answer = partial(self._answer, agent, node, called_tools)
        model = _MockModel(model=str(name), answer=answer)
        # The mock also stands for the node's fallbacks, which must never be called.
        agent = copy_with(agent, canvasc_model_is_replaced=True)
        if not self.writes_for(node):
            return copy_with(agent, model=model)
        writer = _OutputWriter(self.tool_outputs[node])
        return copy_with(
            agent,
            model=model,
            before_agent_callback=[
                writer.note_values,
                *agent.canonical_before_agent_callbacks,
            ],
            before_model_callback=[
                writer.write,
                *agent.canonical_before_model_callbacks,
            ],
        )

    def next_result(self, node: str) -> Any:
        """Returns the next scripted result of a node that is no model, or raises it."""
        self._count_call(node)
        match self.script[node][self.calls[node] - 1 :]:
            case [{"returns": value}, *_]:
                return copy.deepcopy(value)
            case [{"raises": cause}, *_]:
                raise ScriptedError(cause)
        raise ScriptedError(
            f"{NOT_SCRIPTED} result {self.calls[node]} for {node!r}. Add one"
        )

    def placeholder_result(self, node: str, schema: Mapping[str, Any]) -> Any:
        """Makes up the result of a leaf that would reach outside the process."""
        text = f"Mock result from {node}."
        constraints = self.constraints.get(node, [])
        if is_response(schema):
            return placeholder_response(constraints, text)
        return placeholder(schema, constraints, text)

    def skip_calls_of(self, steps: Sequence[Step]) -> None:
        """Moves past the replies that stored steps have used, for a resumed run."""
        for step in steps:
            for event in step.outcome.messages:
                if numbers := event.get("custom_metadata", {}).get(CALL_NUMBER):
                    self.calls |= Counter(numbers)
        labels = (step.label or "" for step in steps)
        self.calls |= Counter(node for node in labels if has_results(self.script, node))

    def _count_call(self, key: str) -> None:
        self.calls[key] += 1
        while self.calls[key] in self.taken.get(key, ()):
            self.calls[key] += 1

    def _script_key(self, node: str) -> str:
        """A part of a team takes the team's replies, unless it has its own."""
        if node not in self.script and self.teams.get(node) in self.script:
            return self.teams[node]
        return node

    def _answer(
        self, agent: LlmAgent, node: str, called_tools: set[str], request: LlmRequest
    ) -> LlmResponse:
        key = self._script_key(node)
        # A node that is in the script delegates only where its replies say so.
        may_delegate = (
            self.uses_placeholders and self.delegates and key not in self.script
        )
        reply = None
        if may_delegate and not _exits(request, self.calls[key] + 1):
            reply = _tool_call(agent, called_tools, request)
            reply = reply or self._handoff(agent, node, request)
        if reply is None:
            reply = self._next_reply(agent, node, request)
        response = as_response(reply)
        response.usage_metadata = GenerateContentResponseUsageMetadata(
            prompt_token_count=0, candidates_token_count=0, total_token_count=0
        )
        counted = (name for name in (key, _chances_of(node)) if self.calls[name])
        response.custom_metadata = {
            CALL_NUMBER: {name: self.calls[name] for name in counted}
        }
        return response

    def _handoff(self, agent: LlmAgent, node: str, request: LlmRequest) -> Any:
        """Hands off at every other chance, to each sub-agent in turn.

        In between the model answers itself, as a loop may be waiting for its own key.
        """
        if not (targets := handoff_targets(agent, request)):
            return None
        handoffs, answers_itself = divmod(self.calls[_chances_of(node)], 2)
        self.calls[_chances_of(node)] += 1
        if answers_itself:
            return None
        target = targets[handoffs % len(targets)]
        return {"tool": HANDOFF_TOOL, "args": {"agent_name": target}}

    def _next_reply(self, agent: LlmAgent, node: str, request: LlmRequest) -> Any:
        key = self._script_key(node)
        self._count_call(key)
        number, replies = self.calls[key], self.script.get(key, [])
        if number <= len(replies):
            return replies[number - 1]
        if self.uses_placeholders:
            constraints = self.constraints.get(node, [])
            return _placeholder_reply(agent, number, constraints, request)
        raise ScriptedError(
            f"{NOT_SCRIPTED} reply {number} for {key!r}. Add one, or add --mock"
        )


class _MockModel(BaseLlm):
    # Meters leave its replies out, as no model is called and nothing is paid.
    canvasc_is_unmetered: ClassVar[bool] = True

    answer: Callable[[LlmRequest], LlmResponse]

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield self.answer(llm_request)


def _chances_of(node: str) -> str:
    """Returns the name under which a session counts the node's chances to hand off."""
    return f"handoffs\tof {node}"


def _tool_call(agent: LlmAgent, called_tools: set[str], request: LlmRequest) -> Any:
    """Returns a call of the first tool that this visit has not called, or None."""
    # ADK starts an agent again after each of its tasks, and so does a resumed run.
    called_tools |= just_called(request)
    for tool in tools_to_call(agent, request):
        if tool.name not in called_tools:
            called_tools.add(tool.name)
            return call_of(tool, f"Mock request from {agent.name}.")
    return None


def _placeholder_reply(
    agent: LlmAgent, number: int, constraints: list[MockConstraint], request: LlmRequest
) -> Any:
    if _exits(request, number):
        return {"tool": "exit_loop"}
    text = f"Mock reply {number} from {agent.name}."
    if getattr(agent, "mode", None) == "task" and FINISH_TOOL in request.tools_dict:
        return call_of(request.tools_dict[FINISH_TOOL], text)
    schema: Any = agent.output_schema
    if not schema:
        return placeholder({"type": "string"}, constraints, text)
    if getattr(schema, "canvasc_is_list", False):
        wrapper = schema.model_json_schema()
        schema = wrapper["properties"]["items"] | {"$defs": wrapper.get("$defs", {})}
    elif not isinstance(schema, dict):
        schema = TypeAdapter(schema).json_schema()
    return {"json": placeholder(schema, constraints, text)}


def _exits(request: LlmRequest, number: int) -> bool:
    """A node exits in place of every second reply, so that it has written its key by then."""
    return "exit_loop" in request.tools_dict and number % 2 == 0


class _OutputWriter:
    """Writes placeholders to a node's `outputs`, except those that its callbacks write."""

    def __init__(self, placeholders: Mapping[str, Any]) -> None:
        self._placeholders = placeholders
        self._at_start: dict[str, Any] = {}

    def note_values(self, callback_context: Context) -> None:
        state = callback_context.state
        self._at_start = {
            key: copy.deepcopy(state.get(key)) for key in self._placeholders
        }

    def write(self, callback_context: Context, llm_request: LlmRequest) -> None:
        state = callback_context.state
        for key, value in self._placeholders.items():
            if state.get(key) == self._at_start.get(key):
                # The value is the manifest's, which every run of the package shares.
                state[key] = copy.deepcopy(value)
