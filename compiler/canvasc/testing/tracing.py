"""Notes which nodes a run starts, which branches it takes, and what its models are shown."""

import copy
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import aclosing
from typing import Any

from google.adk.agents import BaseAgent, Context, LlmAgent
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins import BasePlugin
from google.genai.types import Part

from ..bsp import NodeStarted, Progress
from ..compiler.cfg.branch_ids import BranchId, exit_loop_id
from ..run.adk_compat import copy_with
from ..run.calls.interceptors import ModelCall, Responses, Send
from ..run.mock.replies import ScriptedError
from ..run.package.loaded import LoadedPackage
from .target import Target


class Trace(BasePlugin):
    def __init__(self, target: Target, package: LoadedPackage) -> None:
        super().__init__("canvasc_trace")
        self._target, self._package = target, package
        self.nodes: set[str] = set()
        self.branches: set[BranchId] = set()
        # The prompts are kept by node id. Those of a team's part are the team's too.
        self.prompts: dict[str, list[str]] = defaultdict(list)
        # The user's Python made these agents while it ran, so they cannot be scripted.
        self.unscriptable_agents: list[str] = []
        # For each call of a tool that its node lacks, this has the node, the tool's name
        # and the names of the tools that the node has.
        self.unknown_tools: list[tuple[str, str, list[str]]] = []
        # This has the branches that an answer takes, by agent name, attribute and answer.
        self._probes: dict[str, dict[str, dict[Any, list[BranchId]]]] = {}
        for probe in target.coverage_probes:
            of_agent = self._probes.setdefault(probe.agent, {})
            by_answer = of_agent.setdefault(probe.attribute, {})
            by_answer.setdefault(probe.answer, []).append(BranchId(*probe.branch_id))

    def with_probes(self, agent: BaseAgent) -> BaseAgent:
        """Returns a copy of an agent that decides, which notes the branches it takes."""
        for attribute, branches in self._probes.get(agent.name, {}).items():
            probed = self._probed(attribute, getattr(agent, attribute), branches)
            agent = copy_with(agent, **{attribute: probed})
        return agent

    def hear(self, progress: Progress) -> None:
        """The scheduler calls steps directly, so no plug-in hears of them."""
        if (
            isinstance(progress, NodeStarted)
            and progress.node not in self._target.subflow_nodes
        ):
            self.nodes.add(progress.node)

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: Context
    ) -> None:
        if node := self._target.node_of.get(agent.name):
            self.nodes.add(node)

    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> None:
        agent = callback_context.get_invocation_context().agent
        if isinstance(agent, LlmAgent) and self._package.node_of(agent) is None:
            self.unscriptable_agents.append(agent.name)
            raise ScriptedError("a scenario calls no real model")

    def _probed(
        self, attribute: str, decide: Any, branches: dict[Any, list[BranchId]]
    ) -> Callable[..., Any]:
        def probed_decision(given: Any) -> Any:
            answer = decide(given)
            key = answer if attribute in ("choose", "chosen") else bool(answer)
            self.branches.update(branches.get(key, ()))
            return answer

        if attribute != "router":
            return probed_decision
        router = copy.copy(decide())
        ends_workflow = router.ends_workflow

        # Each runtime asks this of a router's answer first.
        def probed_answer(answer: Any) -> Any:
            ends = ends_workflow(answer)
            self.branches.update(branches.get(answer, ()))
            return ends

        object.__setattr__(router, "ends_workflow", probed_answer)
        return lambda: router

    async def intercept(self, call: ModelCall, send: Send) -> Responses:
        """Notes each prompt, and the tools that each reply calls."""
        node, agent, request = call.node, call.agent_name, call.request
        parts = (part for content in request.contents for part in content.parts or ())
        prompt = "\n".join(
            [str(request.config.system_instruction or ""), *map(_text_of, parts)]
        )
        self.prompts[node].append(prompt)
        if team := self._target.teams.get(node):
            self.prompts[team].append(prompt)
        async with aclosing(send()) as responses:
            async for response in responses:
                known = list(request.tools_dict)
                for tool_call in response.get_function_calls():
                    if tool_call.name not in known:
                        self.unknown_tools.append((node, str(tool_call.name), known))
                    elif (
                        tool_call.name == "exit_loop" and agent in self._target.node_of
                    ):
                        self.branches.add(exit_loop_id(node))
                yield response


def _text_of(part: Part) -> str:
    data = None
    if part.function_response:
        data = part.function_response.response
    elif part.function_call:
        data = part.function_call.args
    if part.text or not data:
        return part.text or ""
    # JSON escapes quotes and line breaks, so a text that has any is given as it is too.
    whole = json.dumps(data, ensure_ascii=False, default=str)
    return "\n".join([whole, *(text for text in _texts_in(data) if text not in whole)])


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
